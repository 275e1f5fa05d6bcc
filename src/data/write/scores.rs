//! Anomaly scores, a row an example.

use std::io;
use std::path::Path;

use super::column::{OutputColumn, Values};
use super::npy::NpyFile;
use super::rows::{RowWriter, check_count};
use crate::data::dataset::block_rows;
use crate::data::paths::extension;
use crate::data::{DataError, Domain, Result, Scores, TextColumn};

impl Scores {
    /// Writes the scores alone to `.npy`. To `.csv`, `.parquet` or `-` it writes the columns `carried`, `score`,
    /// `anomaly`, for a table `worst_column` (one of `columns`) and `expected`, and then `p_value` and `nll`.
    pub fn write(&self, path: &Path, carried: &[TextColumn], columns: &[String]) -> Result<()> {
        let Self { values, anomalies, p_values, nll, worst_columns, expected, .. } = self;
        let lengths = carried.iter().map(TextColumn::len).chain([anomalies.len(), p_values.len(), nll.len()]);
        let mut lengths = lengths.chain(worst_columns.iter().map(Vec::len)).chain(expected.iter().map(Vec::len));
        let written =
            lengths.try_for_each(|length| check_count(length, values.len())).and_then(|()| {
                match extension(path).as_str() {
                    "npy" => self.write_npy(path).map_err(DataError::Write),
                    _ => self.write_rows(path, carried, columns),
                }
            });
        written.map_err(|error| error.in_file(path))
    }

    fn write_npy(&self, path: &Path) -> io::Result<()> {
        let mut file = NpyFile::create(path, &[self.values.len()], vec![0])?;
        self.values.chunks(block_rows(1)).try_for_each(|block| file.write(block))?;
        file.finish()
    }

    fn write_rows(&self, path: &Path, carried: &[TextColumn], columns: &[String]) -> Result<()> {
        let names = Vec::from_iter(self.output_columns(columns).map(|(name, _)| name.to_owned()));
        let (step, count) = (block_rows(carried.len() + names.len()), self.values.len());
        let mut file =
            RowWriter::create(path, || names)?.ok_or(DataError::UnknownOutput(".csv or .npy or .parquet"))?;
        for first in (0..count.max(1)).step_by(step) {
            let own = self.output_columns(columns).map(|(_, column)| column).collect();
            file.write(carried, own, first..count.min(first + step))?;
        }
        file.finish().map_err(DataError::Write)
    }

    fn output_columns<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = (&'static str, OutputColumn<'a>)> {
        let name_of =
            |worst: &'a Vec<u32>| move |row: usize| names.get(worst[row] as usize).map_or("", String::as_str).into();
        let expected = |values: &'a Vec<f64>| {
            let value = Values::new(&Domain::Numbers, |row| values[row]);
            match self.worst_columns.as_ref().filter(|_| !self.schema.has_only_numbers()) {
                Some(worst) => OutputColumn::Text(Box::new(|row| self.schema.text(worst[row] as usize, values[row]))),
                None => OutputColumn::Values(value),
            }
        };
        [
            Some(("score", OutputColumn::Scores(&self.values))),
            Some(("anomaly", OutputColumn::Flags(&self.anomalies))),
            self.worst_columns.as_ref().map(|it| ("worst_column", OutputColumn::Text(Box::new(name_of(it))))),
            self.expected.as_ref().map(|it| ("expected", expected(it))),
            Some(("p_value", OutputColumn::Scores(&self.p_values))),
            Some(("nll", OutputColumn::Scores(&self.nll))),
        ]
        .into_iter()
        .flatten()
    }
}
