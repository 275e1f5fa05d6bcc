//! Whether one row is the sum or the mean of some others.
//!
//! An ordinary row can agree too, as the middle of a ramp does or small counts do. So a row that agrees is only taken
//! if the rows nearest to it show that this was unlikely to happen by chance.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::data::origin::StoredTable;

/// The share of tables that may lose an ordinary row, about.
const MAX_CHANCE: f64 = 1e-4;
/// No other row may come within this many tolerances of agreeing.
const MIN_DISTANCE: f64 = 20.0;
/// In a ramp, the third row is the sum of the first two.
const MIN_ROWS: usize = 4;
/// How many neighbours show the number of directions in which rows vary.
const NEIGHBOURS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    Mean,
}

/// Whether a row is named as a total of this kind, so that it need only agree.
pub type IsLabelled<'a> = &'a (dyn Fn(usize, Aggregate) -> bool + Sync);

/// A column's values in some rows.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    count: f64,
    sum: f64,
    pub absolute: f64,
    /// The most that storing them can have changed their sum.
    error: f64,
}

impl Sums {
    /// With a cell put in, or taken out if `times` is -1.
    #[inline]
    pub fn with(mut self, cell: Option<(f64, f64)>, times: f64) -> Self {
        if let Some((value, error)) = cell {
            self.add(&Self { count: times, sum: times * value, absolute: times * value.abs(), error: times * error });
        }
        self
    }

    #[inline]
    pub fn add(&mut self, more: &Self) {
        self.count += more.count;
        self.sum += more.sum;
        self.absolute += more.absolute;
        self.error += more.error;
    }
}

/// The evenly spaced values that a column takes, as round numbers do even when standardised. They agree more easily.
#[derive(Clone, Copy)]
struct Lattice {
    start: f64,
    step: f64,
}

impl Lattice {
    fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        values.dedup();
        let gap = values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min)?;
        let parts = (1..=8).map(|parts| gap / f64::from(parts));
        let powers = (0..15).map(|power| 10f64.powi(power)).filter(|&step| step < gap);
        let lattices = parts.chain(powers).map(|step| Self { start: values[0], step });
        lattices.filter(|lattice| values.iter().all(|&it| lattice.holds(it))).max_by(|a, b| a.step.total_cmp(&b.step))
    }

    fn holds(self, value: f64) -> bool {
        let steps = (value - self.start) / self.step;
        (steps - steps.round()).abs() < 1e-3
    }
}

/// A cell that agrees with its column.
#[derive(Clone)]
struct Agreement {
    column: usize,
    value: f64,
    tolerance: f64,
}

pub struct AggregateTest<'a> {
    table: StoredTable<'a>,
    /// The last decimal place that each column shows.
    rounding: Vec<f64>,
    lattices: Vec<Option<Lattice>>,
    is_labelled: IsLabelled<'a>,
}

impl<'a> AggregateTest<'a> {
    pub fn new(table: StoredTable<'a>, is_labelled: IsLabelled<'a>) -> Self {
        let first_cells = |column| (0..table.rows().min(32)).filter_map(move |row| table.get(row, column));
        let rounding = (0..table.columns()).map(|column| {
            let mut units: Vec<f64> = first_cells(column).map(|cell| last_place(cell, 0.0)).collect();
            units.sort_by(f64::total_cmp);
            units.get(units.len() / 2).copied().unwrap_or(0.0)
        });
        let lattices =
            (0..table.columns()).map(|column| Lattice::of(first_cells(column).map(|(value, _)| value).collect()));
        Self { table, rounding: rounding.collect(), lattices: lattices.collect(), is_labelled }
    }

    /// `sums` are of the rows of `span`, less this row and those `found`.
    #[inline]
    pub fn summarises(
        &self,
        row: usize,
        kind: Aggregate,
        sums: impl Fn(usize) -> Sums,
        span: &Range<usize>,
        found: &BTreeSet<usize>,
    ) -> bool {
        let Some(cells) = self.agreements(row, kind, sums) else { return false };
        let others = span.clone().filter(|other| *other != row && !found.contains(other));
        let as_near_an_end = (2 * (1 + row.min(self.table.rows() - 1 - row))) as f64 / span.len() as f64;
        (self.is_labelled)(row, kind) || self.chance(kind, &cells, others, as_near_an_end.min(1.0)) < MAX_CHANCE
    }

    /// Whether it agrees with the `sums` of a `span`, and no row there comes near to that. This alone may be chance.
    #[inline]
    pub fn alone_agrees(&self, row: usize, kind: Aggregate, sums: &[Sums], span: Range<usize>) -> bool {
        self.agreements(row, kind, |column| sums[column]).is_some_and(|cells| !self.is_near(&cells, span))
    }

    /// False if no row of a chunk is large enough to be a total of `sums`, with or without the chunk's other rows.
    pub fn may_hold_sum(&self, chunk: &[Sums], rows: usize, sums: &[Sums]) -> bool {
        let (mut may_agree, mut must_differ) = (0, 0);
        for (column, (chunk, sums)) in chunk.iter().zip(sums).enumerate() {
            let tolerance = 0.5 + sums.error + chunk.error + self.rounding_of(column, sums.count + chunk.count);
            if sums.sum.abs() <= 2.0 * chunk.absolute + tolerance {
                may_agree += usize::from(chunk.absolute > 0.0);
            } else {
                must_differ += usize::from(chunk.count == rows as f64);
            }
        }
        may_agree > 0 && may_agree >= must_differ
    }

    /// A spreadsheet sums what its cells hold, and a file shows them rounded: four deviations of that are allowed.
    fn rounding_of(&self, column: usize, cells: f64) -> f64 {
        4.0 * self.rounding[column] * (cells / 12.0).sqrt()
    }

    /// The cells that agree, if enough do.
    #[inline]
    fn agreements(&self, row: usize, kind: Aggregate, sums: impl Fn(usize) -> Sums) -> Option<Vec<Agreement>> {
        let columns = self.table.columns();
        // Ids and ratios are not summed. Rows agree with a mean far more easily, so there only an id may differ.
        let may_differ = |present: usize| if kind == Aggregate::Sum { present / 2 } else { usize::from(present > 2) };
        let (mut cells, mut differ) = (Vec::<Agreement>::new(), 0);
        for column in 0..columns {
            let Some(cell) = self.table.get(row, column) else { continue };
            match self.agreement(column, cell, kind, sums(column)) {
                // Zero agrees with any column that is sparse or centred, and so says nothing.
                Some(cell) => cells.extend((cell.value.abs() > cell.tolerance).then_some(cell)),
                None if differ == may_differ(columns) => return None,
                None => differ += 1,
            }
        }
        for cell in &mut cells {
            let lattice = self.lattices[cell.column].filter(|lattice| lattice.holds(cell.value));
            cell.tolerance = cell.tolerance.max(lattice.map_or(0.0, |lattice| lattice.step / 2.0));
        }
        (!cells.is_empty() && differ <= may_differ(cells.len() + differ)).then_some(cells)
    }

    #[inline]
    fn agreement(&self, column: usize, cell: (f64, f64), kind: Aggregate, sums: Sums) -> Option<Agreement> {
        let (value, error) = cell;
        let share = if kind == Aggregate::Sum { 1.0 } else { 1.0 / sums.count };
        let (miss, most_rounding) = ((value - sums.sum * share).abs(), 1e-3 * sums.absolute);
        if sums.count < 2.0 || miss > 0.5 + error + (sums.error + most_rounding) * share {
            return None;
        }
        let rounding = self.rounding_of(column, sums.count).min(most_rounding);
        let noise = error + (sums.error + rounding) * share;
        let tolerance = noise + last_place(cell, 2.0 * (miss - noise)) / 2.0;
        (miss <= tolerance).then_some(Agreement { column, value, tolerance })
    }

    /// How likely it is that an ordinary row agrees so well, given the share of rows that are in such a `place`.
    fn chance(
        &self,
        kind: Aggregate,
        cells: &[Agreement],
        others: impl Iterator<Item = usize> + Clone,
        place: f64,
    ) -> f64 {
        if self.is_near(cells, others.clone()) {
            return 1.0;
        }
        // The middle of a ramp or a grid is its mean, and the last of a doubling series is the sum of the others.
        let (mut cells, mut dominates) = (cells.to_vec(), kind == Aggregate::Sum);
        cells.retain(|cell| {
            let values = others.clone().filter_map(|other| Some(self.table.get(other, cell.column)?.0));
            let (min, max) = values.fold((f64::MAX, f64::MIN), |(min, max), it| (min.min(it), max.max(it)));
            let regular = if kind == Aggregate::Sum { 2.0 * max.max(-min) } else { (min + max).abs() / 2.0 };
            dominates &= cell.value.abs() > regular;
            (cell.value.abs() - regular).abs() > 2.0 * cell.tolerance
        });
        let mut nearest = Vec::new();
        for distance in others.filter_map(|other| self.distance(other, &cells)) {
            nearest.insert(nearest.partition_point(|&it| it < distance), distance);
            nearest.truncate(NEIGHBOURS);
        }
        if nearest.len() < MIN_ROWS {
            return 1.0;
        }
        let [first @ (MIN_DISTANCE..), .., last] = nearest[..] else { return 1.0 };
        // Levina and Bickel's estimate, so that columns which repeat each other count once.
        let dimension = (nearest.len() - 2) as f64 / nearest.iter().map(|it| (last / it).ln()).sum::<f64>();
        // Few ordinary rows are over twice the size of every other.
        first.powf(-dimension.max(1.0).min(cells.len() as f64)) * place * if dominates { 0.01 } else { 1.0 }
    }

    fn is_near(&self, cells: &[Agreement], mut others: impl Iterator<Item = usize>) -> bool {
        others.any(|other| self.distance(other, cells).is_some_and(|it| it < MIN_DISTANCE))
    }

    /// How many tolerances a row lies from these cells.
    fn distance(&self, row: usize, cells: &[Agreement]) -> Option<f64> {
        let apart = |cell: &Agreement| Some((self.table.get(row, cell.column)?.0 - cell.value).abs() / cell.tolerance);
        cells.iter().filter_map(apart).reduce(f64::max)
    }
}

/// The last decimal place that a stored value needs, such as 0.01 for 3.25; or any below `least`, if it is.
fn last_place((value, error): (f64, f64), least: f64) -> f64 {
    let mut scale = 1.0;
    while (value * scale - (value * scale).round()).abs() > error * scale && least * scale <= 1.0 && scale < 1e30 {
        scale *= 10.0;
    }
    1.0 / scale
}
