//! Turns a table's rows of cells into a dataset.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::block::{Block, Row};
use super::body::Body;
use super::cell::{Cell, CellValue};
use super::counts::CellCounts;
use super::decimal_marks::{self, DecimalMarks};
use super::layout::TableLayout;
use super::roles::assign_roles;
use super::source::{Head, OpenTable};
use super::totals::{self, Aggregate};
use crate::data::form::numbered_names;
use crate::data::read::columns::{ColumnRoles, ColumnType, RowStore};
use crate::data::read::names;
use crate::data::read::notice::{Lines, Notice};
use crate::data::{DataError, Dataset, DecimalMark, ReadOptions, Result};

/// So many rows with a word among their numbers are read past, since each may turn out to be a row of totals.
const MAX_ROWS_WITH_TEXT: usize = 1000;

pub fn read(OpenTable { source, head, delimiter }: OpenTable, options: &ReadOptions) -> Result<Dataset> {
    let (aligned, mut notices) = (delimiter == Some(b' '), Vec::new());
    let layout = match head {
        Head::Rows(sample) => TableLayout::find(&sample, aligned, options, &mut notices)?,
        Head::Names(names) => TableLayout { names, named: true, ..TableLayout::default() },
        Head::Unnamed(width) => TableLayout { names: numbered_names("x", width), ..TableLayout::default() },
    };
    let (names, named) = (layout.names.clone(), layout.named);
    let mut body = Body::new(source, layout, aligned)?;
    let (mut block, mut next) = (Block::default(), Block::default());
    body.read(&mut block)?;
    if block.is_empty() {
        return Err(DataError::Empty);
    }

    let roles = assign_roles(names, named, &block, options, notices)?;
    let mut parser = Parser::new(roles, delimiter, options)?;
    while !block.is_empty() {
        let (pushed, read) = rayon::join(|| parser.push(&block), || body.read(&mut next));
        pushed.and(read)?;
        std::mem::swap(&mut block, &mut next);
    }
    parser.roles.notices.extend(body.notices());
    let mut dataset = parser.finish(options)?;
    dataset.conventions.comma_delimited = delimiter == Some(b',');
    Ok(dataset)
}

/// Turns blocks of cells into features and carried text.
struct Parser<'a> {
    roles: ColumnRoles,
    rows: RowStore,
    marks: DecimalMarks<'a>,
    /// For each undecided column, the error that it gives if it turns out to hold numbers.
    deferred_errors: HashMap<usize, Option<DataError>>,
    /// For each example with a word among its numbers, the error that it gives unless it is a row of totals.
    with_text: BTreeMap<usize, DataError>,
    /// The first example of each run of adjacent lines, and its line.
    lines: Vec<(usize, u64)>,
    failed: Lines,
    all_missing: Lines,
    features: Vec<f64>,
}

impl<'a> Parser<'a> {
    fn new(roles: ColumnRoles, delimiter: Option<u8>, options: &'a ReadOptions) -> Result<Self> {
        let deferred_errors = roles.undecided.iter().map(|&column| (column, None)).collect();
        let (rows, marks) = (
            roles.start(options, None, Default::default())?,
            DecimalMarks::new(roles.features.len(), delimiter, options),
        );
        let (with_text, lines, failed, all_missing, features) = Default::default();
        Ok(Self { roles, rows, marks, deferred_errors, with_text, lines, failed, all_missing, features })
    }

    fn push(&mut self, block: &Block) -> Result<()> {
        self.marks.choose(block, &self.roles)?;
        let Self { roles, marks, deferred_errors, .. } = self;
        let values = |row| values(row, roles, marks);

        // Only a row with a gap needs a second look.
        self.features.resize(block.len() * roles.features.len(), 0.0);
        let parse = |(at, features): (usize, &mut [f64])| {
            for (feature, (_, value)) in features.iter_mut().zip(values(block.row(at))) {
                *feature = value.number().unwrap_or(f64::NAN);
            }
            let row = block.row(at);
            let gaps = || features.iter().zip(&roles.features).filter(|(feature, _)| feature.is_nan());
            let all_missing = gaps().count() == features.len();
            (all_missing || gaps().any(|(_, &column)| row.cell(column).value(DecimalMark::Point) != CellValue::Missing))
                .then_some((at, all_missing))
        };
        let odd: Vec<(usize, bool)> =
            self.features.par_chunks_mut(roles.features.len().max(1)).enumerate().filter_map(parse).collect();
        for (at, all_missing) in odd {
            let row = block.row(at);
            self.all_missing.note(all_missing, row.line);
            self.failed.note(values(row).any(|(_, value)| value == CellValue::Error), row.line);
            for (column, _) in values(row).filter(|&(_, value)| value == CellValue::Word) {
                let error = || {
                    let (line, column, cell) = row.locate(column, &roles.names);
                    DataError::NotANumber { line, column, cell }
                };
                match deferred_errors.get_mut(&column) {
                    Some(deferred) => deferred.get_or_insert_with(error),
                    None => self.with_text.entry(self.rows.len() + at).or_insert_with(error),
                };
            }
        }
        if self.with_text.len() > MAX_ROWS_WITH_TEXT || self.rows.table().is_none() {
            self.with_text.pop_first().map_or(Ok(()), |(_, error)| Err(error))?;
        }

        for (row, example) in block.rows().zip(self.rows.len()..) {
            if self.lines.last().is_none_or(|&(first, line)| line + (example - first) as u64 != row.line) {
                self.lines.push((example, row.line));
            }
        }
        for (column, cells) in &mut self.rows.carried {
            block.rows().try_for_each(|row| row.text(*column).map(|text| cells.push(&text)))?;
        }
        self.rows.push(block.len(), &self.features)
    }

    fn finish(mut self, options: &ReadOptions) -> Result<Dataset> {
        let totals = self.find_totals()?;
        if let Some((_, error)) = self.with_text.into_iter().find(|(example, _)| !totals.contains(example)) {
            return Err(error);
        }
        self.rows.remove(&totals)?;
        let mut contents = HashMap::new();
        for (column, cells) in &self.rows.carried {
            if let Some(deferred) = self.deferred_errors.remove(column) {
                let content = CellCounts::of(cells.cells().map(|cell| Cell::Text(cell.as_bytes()))).content();
                deferred.filter(|_| content == ColumnType::Numbers).map_or(Ok(()), Err)?;
                contents.insert(*column, content);
            }
        }
        let of_model = options.conventions().is_some_and(|it| !it.schema.has_only_numbers());
        let has_categories = of_model || (options.types.is_some() && !self.rows.carried.is_empty());
        let notices = [
            self.marks.notice(),
            self.failed.any().map(Notice::Errors),
            self.all_missing.any().filter(|_| !has_categories).map(Notice::NoNumbers),
        ];
        self.roles.notices.extend(notices.into_iter().flatten());
        let mark_of: HashMap<usize, _> = self.roles.features.iter().copied().zip(self.marks.of_feature).collect();
        self.roles.settle(&mut self.rows, &contents);

        let marks = self.roles.features.iter().map(|column| mark_of[column]).collect();
        let magnitudes = self.rows.table().map(|table| {
            let values = |column| (0..table.rows().min(1 << 14)).filter_map(move |row| Some(table.get(row, column)?.0));
            (0..table.columns()).map(|column| decimal_marks::magnitude(values(column))).collect()
        });
        let mut dataset = self.roles.finish(self.rows, options)?;
        dataset.conventions.decimal_marks = marks;
        dataset.conventions.magnitudes = magnitudes.unwrap_or_default();
        Ok(dataset)
    }

    fn find_totals(&mut self) -> Result<BTreeSet<usize>> {
        let Some(table) = self.rows.table() else { return Ok(BTreeSet::new()) };
        // A word settles only what the numbers of a short table leave open.
        let says_total = |example| self.rows.carried.iter().any(|(_, cells)| names::says_total(cells.get(example)));
        let is_labelled =
            |example, kind| says_total(example) || (kind == Aggregate::Sum && self.with_text.contains_key(&example));
        let totals = totals::find(table, &is_labelled);
        let line = |example: usize| {
            let (first, line) = self.lines[self.lines.partition_point(|&(first, _)| first <= example) - 1];
            line + (example - first) as u64
        };
        let mut lines = Lines::default();
        totals.iter().for_each(|&example| lines.note(true, line(example)));
        self.roles.notices.extend(lines.any().map(Notice::Totals));
        // The total of a filtered table counts rows that the file lacks.
        let doubtful = |&end: &usize| says_total(end) && !totals.contains(&end) && totals::dominates(table, end);
        match [0, table.rows() - 1].into_iter().find(doubtful) {
            Some(end) => Err(DataError::Totals { line: line(end) }),
            None => Ok(totals),
        }
    }
}

/// Each feature's column, and its value in this row.
fn values<'a>(
    row: Row<'a>,
    roles: &'a ColumnRoles,
    marks: &'a DecimalMarks,
) -> impl Iterator<Item = (usize, CellValue)> {
    let value = move |(&column, mark): (&usize, &Option<DecimalMark>)| {
        (column, row.cell(column).value(mark.unwrap_or(DecimalMark::Point)))
    };
    roles.features.iter().zip(&marks.of_feature).map(value)
}
