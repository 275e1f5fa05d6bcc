//! Finds the header among a table's first rows, below any title.

use super::cell::Cell;
use super::delimiter::Sample;
use super::records::Row;
use crate::data::form::numbered_names;
use crate::data::write::formula;
use crate::data::{DataError, Expected, ReadOptions, Result};

pub struct Header {
    /// A name for each column; empty where the file leaves one out.
    pub names: Vec<String>,
    pub named: bool,
    /// How many rows come before the data.
    pub rows: usize,
    pub notices: Vec<String>,
}

impl Header {
    pub fn find(sample: &Sample, options: &ReadOptions) -> Result<Self> {
        let top = Top::new(sample);
        let width = sample.width;
        let first_data = top.rows.iter().position(|&row| top.is_data(row));
        let above = &top.rows[..first_data.unwrap_or(top.rows.len())];
        let with_first = &top.rows[..first_data.map_or(top.rows.len(), |first| first + 1)];
        let found = (with_first.iter().position(|&row| has_expected_names(row, options)))
            .or_else(|| top.best_header(above))
            .or_else(|| first_data.filter(|&first| top.is_numbered_header(first)));

        let mut notices = Vec::new();
        let is_title = |row: &&Row| {
            row.cell(0).starts_with(b"#") || (width > 1 && row.used() == 1 && Cell::guess(row.cell(0)) == Cell::Word)
        };
        let titles = found.unwrap_or_else(|| above.iter().take_while(is_title).count());
        if let Some(row) = top.rows.get(titles).filter(|_| titles > 0) {
            notices.push(format!("skipped the text above line {}", row.line));
        }
        let Some(row) = found.map(|at| top.rows[at]) else {
            notices.push("found no header, so the columns are called x0, x1 and so on".to_owned());
            return Ok(Self { names: numbered_names("x", width), named: false, rows: titles, notices });
        };
        if found == first_data {
            notices.push(format!("line {} is read as the header, although it holds numbers", row.line));
        }
        Ok(Self { names: top.names(row)?, named: true, rows: titles + 1, notices })
    }
}

fn has_expected_names(row: Row, options: &ReadOptions) -> bool {
    let Some(columns) = options.expect.as_ref().and_then(Expected::given_names) else { return false };
    let cells: std::collections::HashSet<&[u8]> = row.cells().collect();
    columns.iter().all(|name| cells.contains(name.as_bytes()))
}

struct Top<'a> {
    rows: Vec<Row<'a>>,
    width: usize,
    /// For each column, whether it holds numbers further down.
    numeric: Vec<bool>,
}

impl<'a> Top<'a> {
    fn new(sample: &'a Sample) -> Self {
        let full: Vec<Row> = sample.rows.rows().filter(|row| row.len() == sample.width).collect();
        let numeric = |column| {
            let (numbers, words) = count(full[full.len() / 2..].iter().map(|row| row.cell(column)));
            numbers > 0 && numbers >= words
        };
        Self {
            rows: sample.rows.rows().collect(),
            width: sample.width,
            numeric: (0..sample.width).map(numeric).collect(),
        }
    }

    /// The numbers and the words that the row has in columns of numbers.
    fn tally(&self, row: Row) -> (usize, usize) {
        count(row.cells().zip(&self.numeric).filter(|(_, numeric)| **numeric).map(|(cell, _)| cell))
    }

    fn is_data(&self, row: Row) -> bool {
        let (numbers, words) = self.tally(row);
        row.len() == self.width && numbers > words && 2 * filled(row) > self.width
    }

    /// The fullest row of names. Of equals, the first wins, unless a blank line sets a later one apart.
    fn best_header(&self, above: &[Row]) -> Option<usize> {
        let rank = |row: Row| {
            let fits = row.len() == self.width || row.used() == self.width;
            let (numbers, words) = if self.numeric.contains(&true) { self.tally(row) } else { count(row.cells()) };
            let full = 2 * filled(row) > self.width || (fits && row.cell(0).is_empty());
            let comment = row.cell(0).starts_with(b"#") && !fits && self.names(row).is_err();
            (words > 0 && words >= numbers && full && !comment).then_some((fits, filled(row)))
        };
        let ranked = above.iter().enumerate().filter_map(|(at, &row)| Some((at, rank(row)?)));
        let apart = |at: usize| above[at].line > above[at - 1].line + 1;
        let best = ranked
            .reduce(|best, next| if next.1 > best.1 || (next.1 == best.1 && apart(next.0)) { next } else { best });
        best.map(|(at, _)| at)
    }

    /// Whether a row of numbers names the columns, as pandas' `0,1,2` and `country,2019,2020` do.
    fn is_numbered_header(&self, at: usize) -> bool {
        let numbers = |row: Row| row.cells().filter_map(|cell| Cell::guess(cell).number()).collect::<Vec<f64>>();
        let counts = |numbers: &[f64]| numbers.len() > 1 && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        let (row, below) = (self.rows[at], &self.rows[at + 1..]);
        let names = numbers(row);
        if !counts(&names)
            || row.cells().any(|cell| cell.contains(&b'.'))
            || below.iter().all(|&row| counts(&numbers(row)))
        {
            return false;
        }
        let is_year = |number: &f64| (1900.0..2100.0).contains(number);
        let years = names.iter().all(is_year) && !below.iter().any(|&row| numbers(row).iter().all(is_year));
        let fractions = below.iter().all(|&row| numbers(row).iter().any(|number| number.fract() != 0.0));
        let beside_index = self.numeric[0] && Cell::guess(row.cell(0)).number().is_none();
        years || beside_index || (names[0] == 0.0 && fractions)
    }

    fn names(&self, row: Row) -> Result<Vec<String>> {
        let mut names = (0..row.len()).map(|column| row.text(column)).collect::<Result<Vec<&str>>>()?;
        // NumPy writes its header as a comment.
        if names[0] == "#" && names.len() > self.width {
            names.remove(0);
        } else if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name;
        }
        let ends_empty = self.rows.iter().all(|row| row.len() != self.width || row.used() < self.width);
        if names.len() + 1 == self.width && !row.cell(0).starts_with(b"#") {
            // Either the rows end in a delimiter, or they start with a row name, as R writes them.
            names.insert(if ends_empty { names.len() } else { 0 }, "");
        }
        if names.len() < self.width || names[self.width..].iter().any(|name| !name.is_empty()) {
            return Err(DataError::HeaderWidth { line: row.line, names: names.len(), cells: self.width });
        }
        Ok(names[..self.width].iter().map(|name| formula::unguard(name).to_owned()).collect())
    }
}

fn filled(row: Row) -> usize {
    row.cells().filter(|cell| !cell.is_empty()).count()
}

/// The numbers and the words among the cells.
fn count<'a>(cells: impl Iterator<Item = &'a [u8]>) -> (usize, usize) {
    cells.map(Cell::guess).fold((0, 0), |(numbers, words), cell| {
        (numbers + usize::from(cell.number().is_some()), words + usize::from(cell == Cell::Word))
    })
}
