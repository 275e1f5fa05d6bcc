//! A table as it was read, with its gaps filled.

use std::path::{Path, PathBuf};

use super::column::{OutputColumn, Values};
use super::rows::{RowWriter, check_count};
use crate::data::dataset::block_rows;
use crate::data::read::{is_gap, names};
use crate::data::{ColumnKind, DataError, Dataset, DecimalMark, Domain, Form, Result, TextColumn};

/// Writes a table that was read with [`keep_text`](crate::data::ReadOptions::keep_text) to `.csv`, `.parquet` or `-`:
/// the same columns in the same order, with every present cell as it was written.
pub struct FilledWriter<'a> {
    path: PathBuf,
    data: &'a Dataset,
    rows: RowWriter,
    /// For each of the file's columns, the feature that it is.
    features: Vec<Option<usize>>,
    /// Whether each copy of the table has its number in a first column.
    numbered: bool,
    written: usize,
}

impl<'a> FilledWriter<'a> {
    /// Starts an output of one copy of the table or, if they are `numbered` in a column `draw`, of several.
    pub fn create(path: &Path, data: &'a Dataset, numbered: bool) -> Result<Self> {
        let mut header = Vec::from_iter(data.carried.iter().map(|it| it.name().to_owned()));
        let features = Vec::from_iter((0..header.len()).map(|at| data.places.iter().position(|&it| it == at)));
        if !matches!(data.form, Form::Table { .. }) || data.places.is_empty() {
            return Err(DataError::Mismatch { found: data.form.to_string(), expected: "a table with its text".into() });
        }
        if numbered {
            header.push("draw".into());
            names::number_repeats(&mut header);
            header.rotate_right(1);
        }
        let unknown = DataError::UnknownOutput(".csv or .parquet or .npy");
        let rows = RowWriter::create(path, || header).and_then(|it| it.ok_or(unknown));
        Ok(Self { path: path.into(), data, rows: rows.map_err(|it| it.in_file(path))?, features, numbered, written: 0 })
    }

    /// Adds the next rows, given their features with no gaps. None of them may belong to a second copy.
    pub fn push(&mut self, filled: &[f64]) -> Result<()> {
        let (data, width) = (self.data, self.data.form.features());
        for block in filled.chunks(block_rows(width) * width) {
            let rows = self.written..self.written + block.len() / width;
            let (first, draw) = (rows.start, (rows.start / data.len() + 1) as f64);
            let column = |(text, feature): (&'a TextColumn, &Option<usize>)| {
                let Some(feature) = *feature else { return OutputColumn::Carried(text) };
                let domain = data.schema().domain(feature);
                let written = move |row: usize| {
                    let (row, is_number) = (row % text.len(), domain.kind() == ColumnKind::Number);
                    let is_gap = if is_number { data.cell(row, feature).is_nan() } else { is_gap(text.get(row)) };
                    (!is_gap).then(|| text.get(row))
                };
                let values = Values::new(domain, move |row| block[(row - first) * width + feature]);
                OutputColumn::Values(Values { written: Box::new(written), mark: data.mark(feature), ..values })
            };
            let draws = self.numbered.then(|| OutputColumn::Values(Values::new(&Domain::Numbers, move |_| draw)));
            let columns = draws.into_iter().chain(data.carried.iter().zip(&self.features).map(column)).collect();
            self.written = rows.end;
            self.rows.write(&[], columns, rows).map_err(|error| error.in_file(&self.path))?;
        }
        Ok(())
    }

    /// Puts the finished output in place.
    pub fn finish(self) -> Result<()> {
        let whole = check_count(self.written, self.written.next_multiple_of(self.data.len()));
        whole.and_then(|()| self.rows.finish().map_err(DataError::Write)).map_err(|error| error.in_file(&self.path))
    }
}

impl Dataset {
    /// The decimal mark that a feature's cells were written with.
    fn mark(&self, feature: usize) -> DecimalMark {
        let among_numbers = (0..feature).filter(|&it| self.schema().domain(it).kind() == ColumnKind::Number).count();
        self.conventions.decimal_marks.get(among_numbers).copied().flatten().unwrap_or(DecimalMark::Point)
    }
}
