//! CSV, formatted in parallel.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::column::{OutputColumn, RowFormat};
use super::formula;
use super::number::NumberFormat;
use crate::data::files::Draft;
use crate::data::{DecimalMark, Domain};

type Cells = csv::Writer<Vec<u8>>;

pub struct CsvFile {
    /// Standard output has none.
    file: Option<Draft>,
    /// For each column, from the first block.
    number_formats: Vec<NumberFormat>,
}

impl CsvFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: Some(Draft::create(path)?), number_formats: Vec::new() })
    }

    pub fn standard_output() -> Self {
        Self { file: None, number_formats: Vec::new() }
    }

    fn put(&mut self, cells: Cells) -> io::Result<()> {
        let bytes = cells.into_inner().map_err(csv::IntoInnerError::into_error)?;
        match &mut self.file {
            Some(file) => file.write_all(&bytes),
            None => io::stdout().write_all(&bytes),
        }
    }

    fn format(&self, columns: &[OutputColumn], rows: Range<usize>) -> csv::Result<Cells> {
        let (mut cells, mut buffer) = (Cells::from_writer(Vec::new()), ryu::Buffer::new());
        for row in rows {
            // Readers skip a row of empty cells.
            let is_gap = |it: &OutputColumn| matches!(it, OutputColumn::Values(it) if (it.value)(row).is_nan());
            if columns.iter().all(is_gap) {
                cells.write_record(columns.iter().map(|_| "NaN"))?;
                continue;
            }
            columns.iter().zip(&self.number_formats).try_for_each(|(column, number_format)| match column {
                OutputColumn::Carried(column) => {
                    cells.write_field(formula::guard(column.get(row % column.len())).as_bytes())
                }
                OutputColumn::Text(cell) => cells.write_field(formula::guard(&cell(row)).as_bytes()),
                OutputColumn::Values(values) => match values.text(row) {
                    // A number such as -1,5 is no formula.
                    Some(text) if *values.domain == Domain::Numbers => cells.write_field(text.as_bytes()),
                    Some(text) => cells.write_field(formula::guard(&text).as_bytes()),
                    None => match number_format.print((values.value)(row), &mut buffer) {
                        number if values.mark == DecimalMark::Comma => cells.write_field(number.replace('.', ",")),
                        number => cells.write_field(number),
                    },
                },
                OutputColumn::Scores(scores) if scores[row].is_nan() => cells.write_field(""),
                OutputColumn::Scores(scores) => cells.write_field(buffer.format(scores[row])),
                OutputColumn::Flags(flags) => cells.write_field(if flags[row] { "1" } else { "0" }),
            })?;
            cells.write_record(None::<&[u8]>)?;
        }
        Ok(cells)
    }
}

impl RowFormat for CsvFile {
    fn write(&mut self, names: &[String], columns: &[OutputColumn], rows: Range<usize>) -> io::Result<()> {
        if rows.start == 0 {
            let mut header = Cells::from_writer(Vec::new());
            header.write_record(names.iter().map(|name| formula::guard(name).into_owned()))?;
            self.put(header)?;
            let number_format = |column: &OutputColumn| match column {
                OutputColumn::Values(values) => NumberFormat::of(rows.clone().map(&values.value)),
                _ => NumberFormat::of(std::iter::empty()),
            };
            self.number_formats = columns.par_iter().map(number_format).collect();
        }
        let step = rows.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        let format = |first: usize| self.format(columns, first..rows.end.min(first + step));
        let parts: Vec<Cells> = rows.clone().into_par_iter().step_by(step).map(format).collect::<csv::Result<_>>()?;
        parts.into_iter().try_for_each(|part| self.put(part))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.file.map_or_else(|| io::stdout().flush(), Draft::publish)
    }
}
