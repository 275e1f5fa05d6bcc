//! Completes a table's rows, so that a row with gaps is judged as a whole one is.

use super::Inference;
use crate::data::Dataset;
use crate::model::{Error, Model, Pass, Result};

/// A gap starts at its column's mean, and takes its own reconstruction so many times.
const ROUNDS: usize = 16;

/// Says whether to give up, as cancelled.
pub(crate) type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

impl Inference<'_> {
    /// A copy of these rows with their gaps filled. With `hidden`, that column of each row counts as a gap too.
    pub(super) fn completed(
        &mut self,
        data: &Dataset,
        rows: &[u32],
        hidden: Option<&[u32]>,
        stop: Stop,
    ) -> Result<Dataset> {
        let (model, width, origin) = (self.model, data.form().features(), data.origin());
        let mut cells = Vec::from_iter(rows.iter().flat_map(|&row| data.stored_row(row as usize)).copied());
        let mut gaps = Vec::new();
        for (place, &row) in rows.iter().enumerate() {
            let columns = model.gaps(data, row).chain(hidden.map(|columns| columns[place] as usize));
            gaps.extend(columns.map(|column| place * width + column));
        }
        gaps.iter().for_each(|&gap| cells[gap] = f32::NAN);
        let algorithm = model.algorithm();
        for _ in (0..ROUNDS).filter(|_| !gaps.is_empty()) {
            let mut decoded = Vec::with_capacity(cells.len());
            self.pass_over(&data.with_cells(cells.clone()), Pass::Explain, |_, outputs| {
                decoded.extend_from_slice(&algorithm.cells(&outputs.decoded));
                if stop() { Err(Error::Cancelled) } else { Ok(()) }
            })?;
            for &gap in &gaps {
                let (column, value) = (gap % width, model.scaler.restore_cell(gap % width, decoded[gap]));
                cells[gap] = (value - origin[column]).clamp(f32::MIN.into(), f32::MAX.into()) as f32;
            }
        }
        Ok(data.with_cells(cells))
    }
}

impl Model {
    /// The columns in which a row says nothing: it has no value, or a clock has left the span of the training rows.
    pub(super) fn gaps<'a>(&'a self, data: &'a Dataset, row: u32) -> impl Iterator<Item = usize> + 'a {
        let cells = data.stored_row(row as usize);
        let has_moved_on = move |&column: &usize| {
            let (value, range) = (data.origin()[column] + f64::from(cells[column]), self.scaler.ranges[column]);
            value < range.min || value > range.max
        };
        let missing = (0..cells.len()).filter(move |&column| cells[column].is_nan() && self.schema().is_scored(column));
        missing.chain(self.card.clocks.iter().copied().filter(has_moved_on))
    }
}
