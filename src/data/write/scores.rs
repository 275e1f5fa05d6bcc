//! Anomaly scores, a row an example.

use std::io;
use std::path::Path;

use super::column::OutputColumn;
use super::npy::NpyFile;
use super::rows::{RowWriter, check_count};
use crate::data::dataset::block_rows;
use crate::data::paths::extension;
use crate::data::{DataError, Result, TextColumn};

/// Writes the scores alone to `.npy`, or the columns `carried`, `score`, `anomaly` and `worst_column` to `.csv`,
/// `.parquet` or `-`.
///
/// `worst_column` holds a table's column names and, for each example, an index into them. An index beyond the names
/// gives an empty cell.
pub fn write_scores(
    path: &Path,
    carried: &[TextColumn],
    scores: &[f32],
    anomalies: &[bool],
    worst_column: Option<(&[String], &[u32])>,
) -> Result<()> {
    let lengths = carried.iter().map(TextColumn::len).chain([anomalies.len()]);
    let mut lengths = lengths.chain(worst_column.map(|(_, worst)| worst.len()));
    let written = lengths.try_for_each(|length| check_count(length, scores.len())).and_then(|()| {
        match extension(path).as_str() {
            "npy" => write_npy(path, scores).map_err(DataError::Write),
            _ => write_rows(path, carried, scores, anomalies, worst_column),
        }
    });
    written.map_err(|error| error.in_file(path))
}

fn write_npy(path: &Path, scores: &[f32]) -> io::Result<()> {
    let mut file = NpyFile::create(path, &[scores.len()], vec![0])?;
    scores.chunks(block_rows(1)).try_for_each(|block| file.write(block))?;
    file.finish()
}

fn write_rows(
    path: &Path,
    carried: &[TextColumn],
    scores: &[f32],
    anomalies: &[bool],
    worst_column: Option<(&[String], &[u32])>,
) -> Result<()> {
    let names = &["score", "anomaly", "worst_column"][..2 + usize::from(worst_column.is_some())];
    let file = RowWriter::create(path, || names.iter().map(|&name| name.into()).collect())?;
    let mut file = file.ok_or(DataError::UnknownOutput(".csv or .npy or .parquet"))?;
    let step = block_rows(carried.len() + names.len());
    for first in (0..scores.len().max(1)).step_by(step) {
        let mut columns = vec![OutputColumn::Scores(scores), OutputColumn::Flags(anomalies)];
        if let Some((names, worst)) = worst_column {
            columns.push(OutputColumn::Text(Box::new(|row| names.get(worst[row] as usize).map_or("", String::as_str))));
        }
        file.write(carried, columns, first..scores.len().min(first + step))?;
    }
    file.finish().map_err(DataError::Write)
}
