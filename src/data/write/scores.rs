//! Anomaly scores, a row an example.

use std::io;
use std::path::Path;

use super::check_count;
use super::csv::{Cells, write_header, write_rows, write_text};
use super::npy::NpyFile;
use crate::data::dataset::block_rows;
use crate::data::files::{Draft, extension};
use crate::data::{DataError, Result, TextColumn};

/// Writes the scores alone to `.npy`, or the columns `carried`, `score`, `anomaly` and `worst_column` to `.csv`.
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
            "csv" => write_csv(path, carried, scores, anomalies, worst_column).map_err(DataError::Write),
            _ => Err(DataError::UnknownOutput(".csv or .npy")),
        }
    });
    written.map_err(|error| error.in_file(path))
}

fn write_npy(path: &Path, scores: &[f32]) -> io::Result<()> {
    let mut file = NpyFile::create(path, &[scores.len()], vec![0])?;
    scores.chunks(block_rows(1)).try_for_each(|block| file.write(block))?;
    file.finish()
}

fn write_csv(
    path: &Path,
    carried: &[TextColumn],
    scores: &[f32],
    anomalies: &[bool],
    worst_column: Option<(&[String], &[u32])>,
) -> io::Result<()> {
    let mut file = Draft::create(path)?;
    let names = &["score", "anomaly", "worst_column"][..2 + usize::from(worst_column.is_some())];
    write_header(&mut file, carried, names)?;
    let rest = |row: usize, cells: &mut Cells| {
        cells.write_field(ryu::Buffer::new().format(scores[row]))?;
        cells.write_field(if anomalies[row] { "1" } else { "0" })?;
        let worst = worst_column.map(|(names, worst)| names.get(worst[row] as usize).map_or("", String::as_str));
        worst.map_or(Ok(()), |name| write_text(cells, name))
    };
    let step = block_rows(carried.len() + names.len());
    for first in (0..scores.len()).step_by(step) {
        write_rows(&mut file, carried, first..scores.len().min(first + step), rest)?;
    }
    file.publish()
}
