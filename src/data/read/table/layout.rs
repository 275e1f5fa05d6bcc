//! Finds the header and the first example among a table's first rows.
//!
//! The lower half of those rows shows which columns hold numbers. A row is then known by what it has in these columns.

use std::collections::{BTreeMap, HashSet};

use super::block::{Block, Row};
use super::cell::{Cell, CellValue};
use super::counts::CellCounts;
use crate::data::form::numbered_names;
use crate::data::read::columns::ColumnType;
use crate::data::read::names;
use crate::data::read::notice::Notice;
use crate::data::write::formula;
use crate::data::{DataError, Expected, Header, ReadOptions, Result};

pub const SAMPLE_ROWS: usize = 200;
/// A logger may write units, a kind of reading and a rule below the names.
const MAX_UNIT_ROWS: usize = 3;

#[derive(Default)]
pub struct TableLayout {
    /// A name for each column; empty where the file leaves one out.
    pub names: Vec<String>,
    pub named: bool,
    /// The rows above the first example.
    pub above: Block,
    /// For each column, whether the first rows show numbers in it.
    pub numeric: Vec<bool>,
}

/// The first rows, which show the layout. `read` adds rows to a block, up to a count.
pub fn sample(options: &ReadOptions, read: impl FnOnce(&mut Block, usize) -> Result<bool>) -> Block {
    let mut rows = Block::default();
    // The rows before a fault serve as well, and the full reading reports it.
    read(&mut rows, SAMPLE_ROWS.saturating_add(options.first_line() as usize)).ok();
    rows
}

/// The most usual number of cells in a row. Rows with numbers vote first, so a long title cannot outvote a short table.
pub fn usual_width<'a>(rows: impl Iterator<Item = Row<'a>>) -> usize {
    let mut votes = BTreeMap::new();
    for row in rows {
        let (with_numbers, all) = votes.entry(row.len()).or_insert((0, 0));
        *with_numbers += usize::from(numbers(row).next().is_some());
        *all += 1;
    }
    votes.into_iter().max_by_key(|&(_, votes)| votes).map_or(0, |(width, _)| width)
}

impl TableLayout {
    /// Where cells are `aligned` by spaces, an empty one leaves no trace, so no row may be short.
    pub fn find(sample: &Block, aligned: bool, options: &ReadOptions, notices: &mut Vec<Notice>) -> Result<Self> {
        let top = FirstRows::new(sample, options.first_line());
        let header = match options.header {
            None => top.find_header(options),
            Some(Header::None) => None,
            Some(Header::Line(line)) => {
                Some(top.rows.iter().position(|row| row.line == line).ok_or(DataError::NoHeader { line })?)
            }
        };
        let titles = header.unwrap_or_else(|| top.rows.iter().take_while(|&&row| top.is_title(row)).count());
        let mut first = titles;
        notices.extend(top.rows.get(titles).filter(|_| titles > 0).map(|row| Notice::Title { line: row.line }));
        let names = match header {
            None => numbered_names("x", top.width),
            Some(header) => {
                let units = top.rows[header + 1..].iter().take(MAX_UNIT_ROWS).take_while(|&&row| top.is_units(row));
                first = header + 1 + units.count();
                notices.extend(top.rows[header + 1..first].iter().map(|row| Notice::Units { line: row.line }));
                top.joined_names(header, first > header + 1, aligned, notices)?
            }
        };
        match header.map(|header| top.rows[header]) {
            _ if options.header.is_some() => {}
            None => notices.push(Notice::NoHeader),
            Some(row) if top.is_data(row) => notices.push(Notice::HeaderOfNumbers { line: row.line }),
            Some(_) => {}
        }
        let mut above = Block::default();
        top.rows[..first].iter().for_each(|&row| above.push_row(row, row.len()));
        Ok(Self { names, named: header.is_some(), above, numeric: top.numeric })
    }
}

/// The numbers and the words that a row has in the columns that are `numeric`.
pub fn tally(row: Row, numeric: &[bool]) -> CellCounts {
    CellCounts::of(row.cells().zip(numeric).filter(|(_, numeric)| **numeric).map(|(cell, _)| cell))
}

struct FirstRows<'a> {
    rows: Vec<Row<'a>>,
    width: usize,
    /// How many cells the median row fills.
    filled: usize,
    numeric: Vec<bool>,
}

impl<'a> FirstRows<'a> {
    fn new(sample: &'a Block, first_line: u64) -> Self {
        let table = sample.rows().filter(|row| row.line >= first_line);
        let width = usual_width(table.clone());
        let full: Vec<Row> = table.filter(|row| row.len() == width).collect();
        let lower = &full[full.len() / 2..];
        let numeric =
            |column| CellCounts::of(lower.iter().map(|row| row.cell(column))).content() == ColumnType::Numbers;
        let mut filled: Vec<usize> = full.iter().map(|row| row.filled()).collect();
        filled.sort_unstable();
        let filled = filled.get(filled.len() / 2).copied().unwrap_or(0);
        Self { rows: sample.rows().collect(), width, filled, numeric: (0..width).map(numeric).collect() }
    }

    fn is_data(&self, row: Row) -> bool {
        let CellCounts { numbers, words, .. } = tally(row, &self.numeric);
        row.len() == self.width && numbers > words && 2 * row.filled() > self.filled
    }

    fn is_title(&self, row: Row) -> bool {
        let lone_word = self.width > 1 && row.used() == 1 && row.cell(0).guess() == CellValue::Word;
        !self.is_data(row)
            && (lone_word || (row.cell(0).bytes().starts_with(b"#") && row.cell(0).guess() == CellValue::Word))
    }

    /// Whether a row below the header is a rule, or has words where numbers belong and no quantity among them.
    fn is_units(&self, row: Row) -> bool {
        let is_rule = |cell: Cell| matches!(cell, Cell::Text(text) if text.iter().all(|byte| b"-+=:".contains(byte)));
        let is_quantity = |cell: Cell| match cell {
            Cell::Text(text) => text.split(|&it| it == b' ').any(|word| {
                // Units have powers of ten, as in `1`, `per 100 g` and `1000 EUR`.
                let is_factor = word.strip_prefix(b"1").is_some_and(|zeros| zeros.iter().all(|&it| it == b'0'));
                !is_factor && word.split(|it| b"<>~".contains(it)).any(|it| Cell::Text(it).guess().number().is_some())
            }),
            Cell::Number(_) => true,
        };
        let mut columns = row.cells().zip(&self.numeric);
        // One word beside an id or a date is more likely a slip in an example.
        let enough = match tally(row, &self.numeric) {
            CellCounts { words: 1, numbers: 0, .. } => columns.clone().all(|(cell, &numeric)| numeric || is_rule(cell)),
            CellCounts { words, numbers, .. } => words > numbers,
        };
        row.cells().all(is_rule) || (enough && !columns.any(|(cell, &numeric)| numeric && is_quantity(cell)))
    }

    fn find_header(&self, options: &ReadOptions) -> Option<usize> {
        let first_data = self.rows.iter().position(|&row| self.is_data(row));
        let above = &self.rows[..first_data.unwrap_or(self.rows.len())];
        let expected = options.expect.as_ref().and_then(Expected::given_names).and_then(|columns| {
            let has_all = |&row: &Row| {
                let cells: Vec<String> = (0..row.len()).filter_map(|at| Some(row.text(at).ok()?.into())).collect();
                names::find(columns, &cells).iter().all(Option::is_some)
            };
            self.rows.iter().take(above.len() + 1).position(has_all)
        });
        let numbered = || first_data.filter(|&first| self.is_header_of_numbers(first, options.expect.is_some()));
        expected.or_else(|| self.best_header(above)).or_else(numbered)
    }

    /// The fullest row of distinct words. Of equals, the first wins, unless a blank line sets a later one apart.
    fn best_header(&self, above: &[Row]) -> Option<usize> {
        let longer = self.rows[above.len()..].iter().map(|row| row.used()).filter(|&used| used > self.width);
        let widths: HashSet<usize> = longer.chain([self.width]).collect();
        let rank = |row: Row| {
            let fits = row.len() == self.width || widths.contains(&row.used());
            let CellCounts { numbers, words, .. } =
                if self.numeric.contains(&true) { tally(row, &self.numeric) } else { CellCounts::of(row.cells()) };
            let full = 2 * row.filled() > self.filled || (fits && row.cell(0).is_empty());
            let comment = row.cell(0).bytes().starts_with(b"#") && !fits && self.names(row, true).is_err();
            let distinct = row.cells().map(Cell::bytes).collect::<HashSet<_>>().len();
            (words > 0 && words >= numbers && full && !comment).then_some((fits, row.filled(), distinct))
        };
        let ranked = above.iter().enumerate().filter_map(|(at, &row)| Some((at, rank(row)?)));
        let apart = |at: usize| above[at].line > above[at - 1].line + 1;
        let best = ranked
            .reduce(|best, next| if next.1 > best.1 || (next.1 == best.1 && apart(next.0)) { next } else { best });
        best.map(|(at, _)| at)
    }

    /// Whether a row of numbers is an axis, such as of years or wavelengths: in order, and unlike the rows below.
    /// A `later` file may start with an anomaly, so there it must also be evenly spaced.
    fn is_header_of_numbers(&self, at: usize, later: bool) -> bool {
        let (row, axis) = (self.rows[at], numbers(self.rows[at]).collect::<Vec<f64>>());
        let below: Vec<Vec<f64>> = self.rows[at + 1..].iter().map(|&row| numbers(row).collect()).collect();
        let ordered = |it: &[f64]| it.len() > 1 && (it.is_sorted_by(|a, b| a < b) || it.is_sorted_by(|a, b| a > b));
        let even = |it: &[f64]| {
            let step = if it.len() > 2 { it[1] - it[0] } else { 1.0 };
            ordered(it) && it.windows(2).all(|pair| pair[1] - pair[0] == step)
        };
        if !ordered(&axis) || below.iter().all(|row| even(row)) {
            return false;
        }
        let is_far = |column: usize| {
            let cells = self.rows[at + 1..].iter().filter_map(|row| row.cell(column).guess().number());
            let (min, max) = cells.fold((f64::MAX, f64::MIN), |(min, max), it| (min.min(it), max.max(it)));
            row.cell(column).guess().number().is_none_or(|it| it < 2.0 * min - max || it > 2.0 * max - min)
        };
        let far = axis.len() > 2 && below.len() >= 5 && (0..self.width).all(is_far);
        let alone_in_order = axis.len() >= 10 && below.len() >= 5 && !below.iter().any(|row| ordered(row));
        if !even(&axis) || row.cells().any(|cell| cell.bytes().contains(&b'.')) {
            return !later && (far || alone_in_order);
        }
        let are_years = |row: &[f64]| row.iter().all(|number| (1900.0..2100.0).contains(number));
        let fractions = below.iter().all(|row| row.iter().any(|number| number.fract() != 0.0));
        let beside_index = self.numeric[0] && row.cell(0).guess().number().is_none();
        (far || alone_in_order || beside_index)
            || (are_years(&axis) && !below.iter().any(|row| are_years(row)))
            || (fractions && (axis[0] == 0.0 || axis.len() > 4))
    }

    /// The header's names, joined with those of the row next to it if they do not tell the columns of numbers apart.
    fn joined_names(&self, at: usize, units: bool, aligned: bool, notices: &mut Vec<Notice>) -> Result<Vec<String>> {
        let names = self.names(self.rows[at], aligned)?;
        let mut seen = HashSet::new();
        let mut of_numbers = names.iter().zip(&self.numeric).enumerate().filter(|(_, (_, numeric))| **numeric);
        let unclear =
            of_numbers.any(|(at, (name, _))| if name.is_empty() { units && at > 0 } else { !seen.insert(name) });
        let upper = if units { Some(at) } else { at.checked_sub(1).filter(|&it| self.rows[it].filled() > 1) };
        let Some(upper) = upper.filter(|&it| unclear && self.rows[it].line + 1 == self.rows[it + 1].line) else {
            return Ok(names);
        };
        notices.push(Notice::TwoRowHeader { line: self.rows[upper].line });
        let mut group = String::new();
        let join = |column| {
            // A merged cell has its text in the first of its columns.
            let above = self.rows[upper].text(column)?;
            if !above.is_empty() {
                group = above.into();
            }
            Ok(format!("{group} {}", self.rows[upper + 1].text(column)?).trim().to_owned())
        };
        (0..names.len()).map(join).collect()
    }

    /// There may be more names than most rows have cells, unless the count must be `exact`.
    fn names(&self, row: Row, exact: bool) -> Result<Vec<String>> {
        let text = |column| row.text(column).map(|name| formula::unguard(&name).to_owned());
        let mut names = (0..row.len()).map(text).collect::<Result<Vec<String>>>()?;
        // NumPy writes its header as a comment.
        let comment = names[0].starts_with('#');
        if names[0] == "#" && names.len() > self.width && exact {
            names.remove(0);
        } else if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.to_owned();
        }
        if names.len() + 1 == self.width && !comment {
            // Either the rows end in a delimiter, or they start with a row name, as R writes them.
            let ends_empty = self.rows.iter().all(|row| row.len() != self.width || row.used() < self.width);
            names.insert(if ends_empty { names.len() } else { 0 }, String::new());
        }
        let width = self.width.max(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
        if names.len() < width || (exact && width > self.width) {
            return Err(DataError::HeaderWidth { line: row.line, names: names.len(), cells: self.width });
        }
        names.truncate(width);
        Ok(names)
    }
}

fn numbers(row: Row) -> impl Iterator<Item = f64> {
    row.cells().filter_map(|cell| cell.guess().number())
}
