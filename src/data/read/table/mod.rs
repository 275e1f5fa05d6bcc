//! Text tables. The first rows settle the layout; then one thread splits blocks of rows while the others parse them.

mod cell;
mod delimiter;
mod header;
mod marks;
mod records;
mod survey;

use std::collections::HashMap;

use rayon::prelude::*;

use self::cell::Cell;
use self::delimiter::Sample;
use self::header::Header;
use self::records::{Block, Records, Row};
use self::survey::Survey;
use super::columns::{Content, Plan, Rows};
use super::input::{Input, Stream, peek};
use crate::data::conventions::Mark;
use crate::data::dataset::block_rows;
use crate::data::error::excerpt;
use crate::data::{DataError, Dataset, ReadOptions, Result, TextColumn, limits};

pub fn read(input: Input, options: &ReadOptions) -> Result<Dataset> {
    let (head, text) = head(input.into_text())?;
    let sample = Sample::best(&head);
    let header = Header::find(&sample, options)?;
    let (width, delimiter) = (sample.width, sample.delimiter);
    drop((head, sample));

    let mut records = Records::new(text, delimiter);
    let (mut block, mut next) = (Block::default(), Block::default());
    records.read(&mut block, header.rows)?;
    records.empty_rows = 0;
    let mut read_block = |block: &mut Block| loop {
        records.read(block, block_rows(width))?;
        let ended = block.is_empty();
        block.drop_comments(width);
        if ended || !block.is_empty() {
            return check_widths(block, width);
        }
    };
    read_block(&mut block)?;
    if block.is_empty() {
        return Err(DataError::Empty);
    }

    let mut table = Table::new(header, &block, delimiter, options)?;
    loop {
        let (pushed, read) = rayon::join(|| table.push(&block), || read_block(&mut next));
        pushed.and(read)?;
        if next.is_empty() {
            break;
        }
        std::mem::swap(&mut block, &mut next);
    }
    if records.empty_rows > 0 {
        table.plan.notices.push(format!("skipped the rows in which every cell is empty: {}", records.empty_rows));
    }
    let mut dataset = table.finish(block.row(block.len() - 1))?;
    dataset.conventions.comma_delimited = delimiter == b',';
    Ok(dataset)
}

/// The lines of a text that must have one cell in each.
pub fn read_one_column(input: Input) -> Result<TextColumn> {
    let mut records = Records::new(head(input.into_text())?.1, b',');
    let (mut block, mut cells) = (Block::default(), TextColumn::empty(""));
    loop {
        records.read(&mut block, block_rows(1))?;
        if block.is_empty() {
            return Ok(cells);
        }
        for row in block.rows() {
            if row.used() > 1 || row.cell(0).iter().any(|byte| b";\t".contains(byte)) {
                return Err(DataError::NotLabels(format!("several cells in line {}", row.line)));
            }
            cells.push(row.text(0)?);
        }
    }
}

/// The first whole lines, more than a few even if they are long, and the text from its start.
fn head(mut text: Stream) -> Result<(Vec<u8>, Stream)> {
    let mut wanted = 1 << 18;
    loop {
        let mut head;
        (head, text) = peek(text, wanted)?;
        if head.contains(&0) {
            return Err(DataError::UnknownInput("binary data, or UTF-16 with no byte-order mark,"));
        }
        if (head.len() as u64) < wanted {
            return Ok((head, text));
        }
        if memchr::memchr2_iter(b'\r', b'\n', &head).count() >= 64 || wanted >= 2 * limits::MAX_ROW_BYTES {
            head.truncate(memchr::memrchr2(b'\r', b'\n', &head).ok_or(DataError::LongRow { line: 1 })?);
            return Ok((head, text));
        }
        wanted *= 2;
    }
}

fn check_widths(block: &Block, width: usize) -> Result<()> {
    match block.rows().find(|row| row.len() < width || row.used() > width) {
        Some(row) => Err(DataError::Ragged { line: row.line, found: row.len(), expected: width }),
        None => Ok(()),
    }
}

struct Table {
    plan: Plan,
    rows: Rows,
    /// For each column, where it is known.
    marks: Vec<Option<Mark>>,
    /// For each undecided column, the error that it gives if it turns out to hold numbers.
    strays: HashMap<usize, Option<DataError>>,
    /// The first line in which every feature is missing.
    hollow_line: Option<u64>,
    features: Vec<f64>,
}

impl Table {
    fn new(header: Header, first: &Block, delimiter: u8, options: &ReadOptions) -> Result<Self> {
        let Header { mut names, named, mut notices, .. } = header;
        let survey = |column| Survey::of(first.rows().map(|row| row.cell(column)));
        let surveys: Vec<Survey> = (0..names.len()).into_par_iter().map(survey).collect();
        let mut contents: Vec<Content> = surveys.iter().map(Survey::content).collect();
        for (column, name) in names.iter_mut().enumerate() {
            let leads = column == 0 && contents[0] != Content::Nothing && !surveys[0].has_fractions();
            if (leads && name.is_empty()) || (name.starts_with("Unnamed: 0") && !surveys[column].has_fractions()) {
                contents[column] = Content::Text;
            } else if name.is_empty() {
                *name = format!("column {}", column + 1);
            }
        }
        let mut plan = Plan::new(names, named, &contents, options)?;

        let features: Vec<&Survey> = plan.features.iter().map(|&column| &surveys[column]).collect();
        let mut marks = vec![None; surveys.len()];
        for (&column, mark) in plan.features.iter().zip(marks::choose(&features, delimiter, options.conventions())) {
            if let (None, Some(at)) = (mark, surveys[column].ambiguous) {
                let (line, column, cell) = place(first.row(at), column, &plan);
                return Err(DataError::AmbiguousNumber { line, column, cell });
            }
            marks[column] = mark;
            let name = &plan.names[column];
            if options.expect.is_none() && is_identifier(name) && !surveys[column].has_fractions() {
                notices.push(format!(
                    "{name:?} holds numbers, so it is a feature; if it only names rows, pass --ignore {name:?}"
                ));
            }
        }
        if marks.contains(&Some(Mark::Comma)) {
            notices.push("commas in numbers are read as decimal marks".to_owned());
        }
        plan.notices.splice(0..0, notices);
        let strays = plan.undecided.iter().map(|&column| (column, None)).collect();
        Ok(Self { rows: plan.start(options, None)?, plan, marks, strays, hollow_line: None, features: Vec::new() })
    }

    fn push(&mut self, block: &Block) -> Result<()> {
        let Self { plan, marks, strays, .. } = self;
        let value = |row: Row, column: usize| match Cell::parse(row.cell(column), marks[column].unwrap_or(Mark::Point))
        {
            Cell::Number(number) if number.is_finite() => Some(number),
            Cell::Missing => Some(f64::NAN),
            _ => None,
        };
        let not_a_number = |row, column| {
            let (line, column, cell) = place(row, column, plan);
            DataError::NotANumber { line, column, cell }
        };

        self.features.resize(block.len() * plan.features.len(), 0.0);
        let failure = self.features.par_chunks_mut(plan.features.len()).enumerate().find_map_first(|(at, features)| {
            let row = block.row(at);
            for (feature, &column) in features.iter_mut().zip(&plan.features) {
                *feature = match value(row, column) {
                    Some(value) => value,
                    None if strays.contains_key(&column) => f64::NAN,
                    None => return Some(not_a_number(row, column)),
                };
            }
            None
        });
        failure.map_or(Ok(()), Err)?;
        for (&column, stray) in strays.iter_mut().filter(|(_, stray)| stray.is_none()) {
            *stray = block.rows().find(|&row| value(row, column).is_none()).map(|row| not_a_number(row, column));
        }
        if self.hollow_line.is_none() {
            let hollow = self.features.chunks(plan.features.len()).position(|row| row.iter().all(|x| x.is_nan()));
            self.hollow_line = hollow.map(|at| block.row(at).line);
        }
        for (column, cells) in &mut self.rows.carried {
            block.rows().try_for_each(|row| row.text(*column).map(|text| cells.push(text)))?;
        }
        self.rows.push(&self.features)
    }

    fn finish(mut self, last: Row) -> Result<Dataset> {
        let mut contents = HashMap::new();
        for (column, cells) in &self.rows.carried {
            if is_totals(cells) {
                return Err(DataError::Totals { line: last.line });
            }
            if let Some(stray) = self.strays.remove(column) {
                let content = Survey::of(cells.cells().map(str::as_bytes)).content();
                stray.filter(|_| content == Content::Numbers).map_or(Ok(()), Err)?;
                contents.insert(*column, content);
            }
        }
        if let Some(line) = self.hollow_line {
            self.plan.notices.push(format!("line {line} has no numbers; such rows count as examples with all missing"));
        }
        self.plan.settle(&mut self.rows, &contents)?;
        let marks = self.plan.features.iter().map(|&column| self.marks[column]).collect();
        let mut dataset = self.plan.finish(self.rows)?;
        dataset.conventions.decimal_marks = marks;
        Ok(dataset)
    }
}

/// A cell's line, column and text, for a message.
fn place(row: Row, column: usize, plan: &Plan) -> (u64, String, String) {
    (row.line, excerpt(&plan.names[column]), excerpt(&String::from_utf8_lossy(row.cell(column))))
}

fn is_identifier(name: &str) -> bool {
    let last_word = name.rsplit(['_', ' ', '-', '.']).next().unwrap_or_default();
    last_word.eq_ignore_ascii_case("id") || name.ends_with("Id") || name.eq_ignore_ascii_case("index")
}

/// Whether the last cell, and no other, is a word that spreadsheets put before a row of sums.
fn is_totals(column: &TextColumn) -> bool {
    let says_total = |cell: &str| {
        ["total", "totals", "grand total", "sum"]
            .iter()
            .any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
    };
    let last = column.len() - 1;
    last > 1 && says_total(column.get(last)) && !column.cells().take(last).any(says_total)
}
