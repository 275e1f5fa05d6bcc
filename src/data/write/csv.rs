//! CSV files, formatted in parallel.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::number::Precision;
use super::{check_count, formula};
use crate::data::files::Draft;
use crate::data::form::{PIXEL_PREFIX, numbered_names};
use crate::data::{DataError, Form, Result, TextColumn};

/// Takes the cells of some rows.
pub type Cells = csv::Writer<Vec<u8>>;

/// Writes the names of the carried columns, changed where they are taken, and then `names`.
pub fn write_header(file: &mut Draft, carried: &[TextColumn], names: &[impl AsRef<str>]) -> io::Result<()> {
    let mut taken: HashSet<String> = names.iter().map(|name| name.as_ref().to_owned()).collect();
    let mut cells = Cells::from_writer(Vec::new());
    for column in carried {
        let mut name = column.name().to_owned();
        while !taken.insert(name.clone()) {
            name.push_str("_input");
        }
        write_text(&mut cells, &name)?;
    }
    names.iter().try_for_each(|name| write_text(&mut cells, name.as_ref()))?;
    cells.write_record(None::<&[u8]>)?;
    file.write_all(&into_bytes(cells)?)
}

/// Writes each row's carried cells, and then what `rest` adds for that row.
pub fn write_rows(
    file: &mut Draft,
    carried: &[TextColumn],
    rows: Range<usize>,
    rest: impl Fn(usize, &mut Cells) -> csv::Result<()> + Sync,
) -> io::Result<()> {
    let step = rows.len().div_ceil(4 * rayon::current_num_threads()).max(1);
    let format = |first: usize| {
        let mut cells = Cells::from_writer(Vec::new());
        for row in first..rows.end.min(first + step) {
            carried.iter().try_for_each(|column| write_text(&mut cells, column.get(row)))?;
            rest(row, &mut cells)?;
            cells.write_record(None::<&[u8]>)?;
        }
        into_bytes(cells)
    };
    let parts: Vec<Vec<u8>> = rows.clone().into_par_iter().step_by(step).map(format).collect::<io::Result<_>>()?;
    parts.iter().try_for_each(|part| file.write_all(part))
}

pub fn write_text(cells: &mut Cells, text: &str) -> csv::Result<()> {
    cells.write_field(formula::guard(text).as_bytes())
}

fn into_bytes(cells: Cells) -> io::Result<Vec<u8>> {
    cells.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// A row an example.
pub struct CsvRows {
    file: Draft,
    names: Vec<String>,
    order: Vec<usize>,
    carried: Vec<TextColumn>,
    /// For each feature, from the first block.
    precisions: Vec<Precision>,
    examples: usize,
    written: usize,
}

impl CsvRows {
    pub fn create(path: &Path, form: &Form, examples: usize) -> io::Result<Self> {
        let names = match form {
            Form::Table { columns, .. } => columns.clone(),
            Form::Pictures { .. } => numbered_names(PIXEL_PREFIX, form.features()),
        };
        let (file, order) = (Draft::create(path)?, form.file_order());
        Ok(Self { file, names, order, carried: Vec::new(), precisions: Vec::new(), examples, written: 0 })
    }

    pub fn carry(&mut self, columns: &[TextColumn]) {
        assert_eq!(self.written, 0, "columns are carried from the first row or not at all");
        self.carried.extend_from_slice(columns);
    }

    pub fn write(&mut self, examples: &[f64]) -> Result<()> {
        let (features, first) = (self.order.len(), self.written);
        if first == 0 {
            self.carried.iter().try_for_each(|column| check_count(column.len(), self.examples))?;
            write_header(&mut self.file, &self.carried, &self.names).map_err(DataError::Write)?;
            let precision = |feature| Precision::of(examples.chunks(features).map(|example| example[feature]));
            self.precisions = (0..features).into_par_iter().map(precision).collect();
        }
        self.written += examples.len() / features;
        let numbers = |row: usize, cells: &mut Cells| {
            let (example, mut buffer) = (&examples[(row - first) * features..], ryu::Buffer::new());
            self.order.iter().try_for_each(|&at| cells.write_field(self.precisions[at].print(example[at], &mut buffer)))
        };
        write_rows(&mut self.file, &self.carried, first..self.written, numbers).map_err(DataError::Write)
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.publish()
    }
}
