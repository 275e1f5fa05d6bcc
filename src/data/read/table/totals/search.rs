//! Compares each row with the group that it ends or starts, the rows above it, those below it, and all the others.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::aggregate::{Aggregate, AggregateTest, IsLabelled, Sums};
use crate::data::origin::StoredTable;

/// How many rows at each end may be a block of totals and averages.
const EDGE_ROWS: usize = 8;
/// So many groups, with no row left over, do not each agree with their last row by chance.
const MIN_GROUPS: usize = 3;
/// The search for such groups gives up at a longer one.
const MAX_GROUP_ROWS: usize = 10_000;
const CHUNK_ROWS: usize = 256;

const KINDS: [Aggregate; 2] = [Aggregate::Sum, Aggregate::Mean];

/// The rows of totals, subtotals and averages.
pub fn find(table: StoredTable, is_labelled: IsLabelled) -> BTreeSet<usize> {
    let test = AggregateTest::new(table, is_labelled);
    let [down, up] = [false, true].map(|upwards| Walk { table, test: &test, upwards });
    if let Some(found) = KINDS.into_iter().find_map(|kind| down.groups(kind).or_else(|| up.groups(kind))) {
        return found;
    }
    let chunk = |index: usize| Chunk::of(table, index * CHUNK_ROWS..table.rows().min((index + 1) * CHUNK_ROWS));
    let chunks: Vec<Chunk> = (0..table.rows().div_ceil(CHUNK_ROWS)).into_par_iter().map(chunk).collect();
    let ((mut found, sums), (above, _)) = rayon::join(|| down.totals(chunks.iter()), || up.totals(chunks.iter().rev()));
    found.extend(above);
    if found.is_empty() {
        found = of_all_others(table, &test, &chunks, &sums, BTreeSet::new());
    }
    if found.is_empty() {
        // Totals that stand apart, or beside an average, each spoil the other's sum. So the largest rows are set aside.
        let is_large = |part: &[Sums]| {
            2 * part.iter().zip(&sums).filter(|(part, all)| 4.0 * part.absolute > all.absolute).count() > sums.len()
        };
        let rows = chunks.iter().filter(|chunk| is_large(&chunk.sums)).flat_map(|chunk| chunk.rows.clone());
        let large: BTreeSet<usize> = rows.filter(|&row| is_large(&Chunk::of(table, row..row + 1).sums)).collect();
        if !large.is_empty() {
            found = of_all_others(table, &test, &chunks, &sums, large);
        }
    }
    found
}

/// Whether most of this row's values are over twice the size of any other in their column.
pub fn dominates(table: StoredTable, row: usize) -> bool {
    let dominates = |column| {
        let size = |row| Some(table.get(row, column)?.0.abs());
        let greatest = (0..table.rows()).filter(|&other| other != row).filter_map(size).reduce(f64::max);
        Some(if size(row)? > 2.0 * greatest? { 1 } else { -1 })
    };
    (0..table.columns()).filter_map(dominates).sum::<i64>() > 0
}

/// The rows that summarise all the others but the `suspects`, and the suspects too; or none, if a suspect is no total.
fn of_all_others(
    table: StoredTable,
    test: &AggregateTest,
    chunks: &[Chunk],
    all: &[Sums],
    suspects: BTreeSet<usize>,
) -> BTreeSet<usize> {
    let without = |rows: &BTreeSet<usize>| {
        let mut sums = all.to_vec();
        rows.iter().for_each(|&row| add_row(&mut sums, table, row, -1.0));
        sums
    };
    let (span, rest) = (0..table.rows(), without(&suspects));
    let summarises = |&(row, kind): &(usize, Aggregate)| {
        let others = |column: usize| rest[column].with(table.get(row, column), -1.0);
        !suspects.contains(&row) && test.summarises(row, kind, others, &span, &suspects)
    };
    let candidates = chunks.par_iter().flat_map_iter(|chunk| {
        let kinds =
            if test.may_hold_sum(&chunk.sums, chunk.rows.len(), &rest) { &KINDS[..] } else { &[Aggregate::Mean] };
        kinds.iter().flat_map(|&kind| chunk.rows.clone().map(move |row| (row, kind))).filter(summarises)
    });
    let found = &candidates.map(|(row, _)| row).collect::<BTreeSet<usize>>() | &suspects;
    let rest = without(&found);
    let confirmed =
        suspects.iter().all(|&row| test.summarises(row, Aggregate::Sum, |column| rest[column], &span, &found));
    if confirmed { found } else { BTreeSet::new() }
}

#[inline]
fn add_row(sums: &mut [Sums], table: StoredTable, row: usize, times: f64) {
    sums.iter_mut().enumerate().for_each(|(column, sums)| *sums = sums.with(table.get(row, column), times));
}

fn add_sums(sums: &mut [Sums], more: &[Sums]) {
    sums.iter_mut().zip(more).for_each(|(sums, more)| sums.add(more));
}

/// Adjacent rows. In a long table most chunks are too small to hold a total, and are passed over.
struct Chunk {
    rows: Range<usize>,
    sums: Vec<Sums>,
}

impl Chunk {
    fn of(table: StoredTable, rows: Range<usize>) -> Self {
        let mut sums = vec![Sums::default(); table.columns()];
        rows.clone().for_each(|row| add_row(&mut sums, table, row, 1.0));
        Self { rows, sums }
    }
}

/// The rows in steps from one end to the other.
#[derive(Clone, Copy)]
struct Walk<'a> {
    table: StoredTable<'a>,
    test: &'a AggregateTest<'a>,
    upwards: bool,
}

impl Walk<'_> {
    /// The rows of these steps, and also the steps of these rows.
    fn rows(&self, steps: Range<usize>) -> Range<usize> {
        if self.upwards { self.table.rows() - steps.end..self.table.rows() - steps.start } else { steps }
    }

    /// The rows that summarise rows before them, and the sums of the rest.
    fn totals<'a>(&self, chunks: impl Iterator<Item = &'a Chunk>) -> (BTreeSet<usize>, Vec<Sums>) {
        let (mut found, mut group_start) = (BTreeSet::new(), 0);
        let [mut before, mut group] = [(); 2].map(|()| vec![Sums::default(); self.table.columns()]);
        // A block of summary rows may start with some that are no totals, such as each column's least value.
        let mut ends: Vec<(usize, Vec<Sums>)> = Vec::new();
        for chunk in chunks {
            let steps = self.rows(chunk.rows.clone());
            if steps.end + EDGE_ROWS <= self.table.rows() && !self.test.may_hold_sum(&chunk.sums, steps.len(), &group) {
                add_sums(&mut before, &chunk.sums);
                add_sums(&mut group, &chunk.sums);
                continue;
            }
            for step in steps {
                let row = self.rows(step..step + 1).start;
                let summarises = |kind, sums: &[Sums], steps| {
                    self.test.summarises(row, kind, |column| sums[column], &self.rows(steps), &found)
                };
                if self.table.rows() - step <= EDGE_ROWS {
                    ends.push((step, before.clone()));
                }
                let summarises_all =
                    |(end, sums): &(usize, Vec<Sums>)| KINDS.into_iter().any(|kind| summarises(kind, sums, 0..*end));
                if summarises(Aggregate::Sum, &group, group_start..step) || ends.iter().any(summarises_all) {
                    found.insert(row);
                    group.fill(Sums::default());
                    group_start = step + 1;
                } else {
                    add_row(&mut before, self.table, row, 1.0);
                    add_row(&mut group, self.table, row, 1.0);
                }
            }
        }
        (found, before)
    }

    /// Each group's last row, if the table is nothing but groups that it summarises, and perhaps a grand total.
    /// The groups together rule out chance, where a small one or an average could not by itself.
    fn groups(&self, kind: Aggregate) -> Option<BTreeSet<usize>> {
        let (Self { table, test, .. }, mut found, mut start, mut groups) = (*self, BTreeSet::new(), 0, 0);
        let [mut before, mut group] = [(); 2].map(|()| vec![Sums::default(); table.columns()]);
        let values = |row| (0..table.columns()).map(move |column| table.get(row, column).map(|it| it.0));
        for step in 0..table.rows() {
            let (row, span) = (self.rows(step..step + 1).start, self.rows(start..step));
            let closes = match span.len() {
                0 => groups >= MIN_GROUPS && step + 1 == table.rows() && test.alone_agrees(row, kind, &before, span),
                1 => values(row).eq(values(span.start)),
                MAX_GROUP_ROWS.. => return None,
                _ => test.alone_agrees(row, kind, &group, span),
            };
            if closes {
                found.insert(row);
                group.fill(Sums::default());
                (groups, start) = (groups + usize::from(step - start > 1), step + 1);
            } else {
                add_row(&mut before, table, row, 1.0);
                add_row(&mut group, table, row, 1.0);
            }
        }
        (start == table.rows() && groups >= MIN_GROUPS).then_some(found)
    }
}
