//! Turns a table's rows of cells into a dataset.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::block::{Block, Row};
use super::body::Body;
use super::cell::{Cell, Value};
use super::layout::Layout;
use super::marks::{self, Marks};
use super::source::{Head, Table};
use super::survey::Survey;
use super::totals::{self, Kind};
use crate::data::form::numbered_names;
use crate::data::read::columns::{Content, Plan, Rows};
use crate::data::read::decision::{Decision, Lines};
use crate::data::read::names;
use crate::data::{DataError, Dataset, Mark, ReadOptions, Result};

/// So many rows with a word among their numbers are read past, since each may turn out to be a row of totals.
const MOST_WORDED_ROWS: usize = 1000;
/// The years 1968 to 2064, as a spreadsheet saves dates that have lost their format.
const SPREADSHEET_DAYS: Range<f64> = 25_000.0..60_000.0;

pub fn read(Table { source, head, delimiter }: Table, options: &ReadOptions) -> Result<Dataset> {
    let (aligned, mut decisions) = (delimiter == Some(b' '), Vec::new());
    let layout = match head {
        Head::Rows(sample) => Layout::find(&sample, aligned, options, &mut decisions)?,
        Head::Names(names) => Layout { names, named: true, ..Layout::default() },
        Head::Unnamed(width) => Layout { names: numbered_names("x", width), ..Layout::default() },
    };
    let (names, named) = (layout.names.clone(), layout.named);
    let mut body = Body::new(source, layout, aligned)?;
    let (mut block, mut next) = (Block::default(), Block::default());
    body.read(&mut block)?;
    if block.is_empty() {
        return Err(DataError::Empty);
    }

    let plan = plan(names, named, &block, options, decisions)?;
    let mut parser = Parser::new(plan, delimiter, options)?;
    while !block.is_empty() {
        let (pushed, read) = rayon::join(|| parser.push(&block), || body.read(&mut next));
        pushed.and(read)?;
        std::mem::swap(&mut block, &mut next);
    }
    parser.plan.decisions.extend(body.decisions());
    let mut dataset = parser.finish()?;
    dataset.conventions.comma_delimited = delimiter == Some(b',');
    Ok(dataset)
}

/// Gives each column its use, by its name and its first cells.
fn plan(
    mut names: Vec<String>,
    named: bool,
    first: &Block,
    options: &ReadOptions,
    mut decisions: Vec<Decision>,
) -> Result<Plan> {
    let survey = |column| Survey::of(first.rows().map(|row| row.cell(column)));
    let surveys: Vec<Survey> = (0..names.len()).into_par_iter().map(survey).collect();
    let mut contents: Vec<Content> = surveys.iter().map(Survey::content).collect();
    for (column, name) in names.iter_mut().enumerate() {
        let leads = column == 0 && name.is_empty() && contents[0] != Content::Nothing;
        // These are what pandas calls an index with no name.
        let index = leads || name.starts_with("Unnamed: 0") || name.starts_with("__index_level_");
        let is_day = |row: Row| row.cell(column).guess().number().is_none_or(|it| SPREADSHEET_DAYS.contains(&it));
        let dates = names::is_date(name) && contents[column] == Content::Numbers && first.rows().all(is_day);
        if dates || (index && !surveys[column].has_fractions) {
            contents[column] = Content::Text;
        } else if name.is_empty() {
            *name = format!("column {}", column + 1);
        }
    }
    decisions.extend(names::number_repeats(&mut names));
    let mut plan = Plan::new(names, named, &contents, options)?;
    for &column in plan.features.iter().filter(|_| options.expect.is_none()) {
        if names::is_identifier(&plan.names[column]) && !surveys[column].has_fractions {
            decisions.push(Decision::NumericId(plan.names[column].clone()));
        }
    }
    plan.decisions.splice(0..0, decisions);
    Ok(plan)
}

/// Turns blocks of cells into features and carried text.
struct Parser<'a> {
    plan: Plan,
    rows: Rows,
    marks: Marks<'a>,
    /// For each undecided column, the error that it gives if it turns out to hold numbers.
    strays: HashMap<usize, Option<DataError>>,
    /// For each example with a word among its numbers, the error that it gives unless it is a row of totals.
    worded: BTreeMap<usize, DataError>,
    /// The first example of each run of adjacent lines, and its line.
    lines: Vec<(usize, u64)>,
    failed: Lines,
    hollow: Lines,
    features: Vec<f64>,
}

impl<'a> Parser<'a> {
    fn new(plan: Plan, delimiter: Option<u8>, options: &'a ReadOptions) -> Result<Self> {
        let strays = plan.undecided.iter().map(|&column| (column, None)).collect();
        let (rows, marks) =
            (plan.start(options, None, Default::default())?, Marks::new(plan.features.len(), delimiter, options));
        let (worded, lines, failed, hollow, features) = Default::default();
        Ok(Self { plan, rows, marks, strays, worded, lines, failed, hollow, features })
    }

    fn push(&mut self, block: &Block) -> Result<()> {
        self.marks.choose(block, &self.plan)?;
        let Self { plan, marks, strays, .. } = self;
        let values = |row| values(row, plan, marks);

        // Only a row with a gap needs a second look.
        self.features.resize(block.len() * plan.features.len(), 0.0);
        let parse = |(at, features): (usize, &mut [f64])| {
            for (feature, (_, value)) in features.iter_mut().zip(values(block.row(at))) {
                *feature = value.number().unwrap_or(f64::NAN);
            }
            let row = block.row(at);
            let gaps = || features.iter().zip(&plan.features).filter(|(feature, _)| feature.is_nan());
            let hollow = gaps().count() == features.len();
            (hollow || gaps().any(|(_, &column)| row.cell(column).value(Mark::Point) != Value::Missing))
                .then_some((at, hollow))
        };
        let odd: Vec<(usize, bool)> =
            self.features.par_chunks_mut(plan.features.len()).enumerate().filter_map(parse).collect();
        for (at, hollow) in odd {
            let row = block.row(at);
            self.hollow.note(hollow, row.line);
            self.failed.note(values(row).any(|(_, value)| value == Value::Error), row.line);
            for (column, _) in values(row).filter(|&(_, value)| value == Value::Word) {
                let error = || {
                    let (line, column, cell) = row.locate(column, &plan.names);
                    DataError::NotANumber { line, column, cell }
                };
                match strays.get_mut(&column) {
                    Some(stray) => stray.get_or_insert_with(error),
                    None => self.worded.entry(self.rows.len() + at).or_insert_with(error),
                };
            }
        }
        if self.worded.len() > MOST_WORDED_ROWS || self.rows.table().is_none() {
            self.worded.pop_first().map_or(Ok(()), |(_, error)| Err(error))?;
        }

        for (row, example) in block.rows().zip(self.rows.len()..) {
            if self.lines.last().is_none_or(|&(first, line)| line + (example - first) as u64 != row.line) {
                self.lines.push((example, row.line));
            }
        }
        for (column, cells) in &mut self.rows.carried {
            block.rows().try_for_each(|row| row.text(*column).map(|text| cells.push(&text)))?;
        }
        self.rows.push(&self.features)
    }

    fn finish(mut self) -> Result<Dataset> {
        let totals = self.find_totals()?;
        if let Some((_, error)) = self.worded.into_iter().find(|(example, _)| !totals.contains(example)) {
            return Err(error);
        }
        self.rows.remove(&totals)?;
        let mut contents = HashMap::new();
        for (column, cells) in &self.rows.carried {
            if let Some(stray) = self.strays.remove(column) {
                let content = Survey::of(cells.cells().map(|cell| Cell::Text(cell.as_bytes()))).content();
                stray.filter(|_| content == Content::Numbers).map_or(Ok(()), Err)?;
                contents.insert(*column, content);
            }
        }
        let decisions = [
            self.marks.decision(),
            self.failed.any().map(Decision::Errors),
            self.hollow.any().map(Decision::NoNumbers),
        ];
        self.plan.decisions.extend(decisions.into_iter().flatten());
        let mark_of: HashMap<usize, _> = self.plan.features.iter().copied().zip(self.marks.of_feature).collect();
        self.plan.settle(&mut self.rows, &contents)?;

        let marks = self.plan.features.iter().map(|column| mark_of[column]).collect();
        let magnitudes = self.rows.table().map(|table| {
            let values = |column| (0..table.rows().min(1 << 14)).filter_map(move |row| Some(table.get(row, column)?.0));
            (0..table.columns()).map(|column| marks::magnitude(values(column))).collect()
        });
        let mut dataset = self.plan.finish(self.rows)?;
        dataset.conventions.decimal_marks = marks;
        dataset.conventions.magnitudes = magnitudes.unwrap_or_default();
        Ok(dataset)
    }

    fn find_totals(&mut self) -> Result<BTreeSet<usize>> {
        let Some(table) = self.rows.table() else { return Ok(BTreeSet::new()) };
        // A word settles only what the numbers of a short table leave open.
        let says_total = |example| self.rows.carried.iter().any(|(_, cells)| names::says_total(cells.get(example)));
        let is_labelled =
            |example, kind| says_total(example) || (kind == Kind::Sum && self.worded.contains_key(&example));
        let totals = totals::find(table, &is_labelled);
        let line = |example: usize| {
            let (first, line) = self.lines[self.lines.partition_point(|&(first, _)| first <= example) - 1];
            line + (example - first) as u64
        };
        let mut lines = Lines::default();
        totals.iter().for_each(|&example| lines.note(true, line(example)));
        self.plan.decisions.extend(lines.any().map(Decision::Totals));
        // The total of a filtered table counts rows that the file lacks.
        let doubtful = |&end: &usize| says_total(end) && !totals.contains(&end) && totals::towers(table, end);
        match [0, table.rows() - 1].into_iter().find(doubtful) {
            Some(end) => Err(DataError::Totals { line: line(end) }),
            None => Ok(totals),
        }
    }
}

/// Each feature's column, and its value in this row.
fn values<'a>(row: Row<'a>, plan: &'a Plan, marks: &'a Marks) -> impl Iterator<Item = (usize, Value)> {
    let value =
        move |(&column, mark): (&usize, &Option<Mark>)| (column, row.cell(column).value(mark.unwrap_or(Mark::Point)));
    plan.features.iter().zip(&marks.of_feature).map(value)
}
