//! Completes a table's rows, so that a row with gaps is judged as a whole one is.

use super::Inference;
use crate::data::{Dataset, Values};
use crate::model::{Error, Model, Pass, Result};

/// A gap starts at its column's mean, and takes its own reconstruction so many times.
const ROUNDS: usize = 16;
/// The cells that are completed at a time.
const BLOCK_CELLS: usize = 1 << 20;

/// Says whether to give up, as cancelled.
pub(super) type Stop<'a> = &'a dyn Fn() -> bool;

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
        let mut cells = Vec::from_iter(rows.iter().flat_map(|&row| stored_row(data, row)).copied());
        let mut gaps = Vec::new();
        for (place, &row) in rows.iter().enumerate() {
            let columns = model.gaps(data, row).chain(hidden.map(|columns| columns[place] as usize));
            gaps.extend(columns.map(|column| place * width + column));
        }
        gaps.iter().for_each(|&gap| cells[gap] = f32::NAN);
        for _ in 0..ROUNDS {
            let mut decoded = Vec::with_capacity(cells.len());
            self.pass_over(&data.with_cells(cells.clone()), Pass::Reconstruct, |_, outputs| {
                decoded.extend(outputs.decoded);
                if stop() { Err(Error::Cancelled) } else { Ok(()) }
            })?;
            for &gap in &gaps {
                let (scaler, column) = (&model.scaler, gap % width);
                let value = scaler.offset[column] + scaler.scale[column] * f64::from(decoded[gap]);
                let range = scaler.ranges[column];
                let value = if value.is_nan() { range.mean } else { value.clamp(range.min, range.max) };
                cells[gap] = (value - origin[column]).clamp(f32::MIN.into(), f32::MAX.into()) as f32;
            }
        }
        Ok(data.with_cells(cells))
    }
}

impl Model {
    /// The columns in which a row says nothing: it has no value, or a clock has left the span of the training rows.
    pub(super) fn gaps<'a>(&'a self, data: &'a Dataset, row: u32) -> impl Iterator<Item = usize> + 'a {
        let cells = stored_row(data, row);
        let has_moved_on = move |&column: &usize| {
            let (value, range) = (data.origin()[column] + f64::from(cells[column]), self.scaler.ranges[column]);
            value < range.min || value > range.max
        };
        let missing = (0..cells.len()).filter(move |&column| cells[column].is_nan());
        missing.chain(self.card.clocks.iter().copied().filter(has_moved_on))
    }

    pub(super) fn rows_a_block(&self) -> usize {
        BLOCK_CELLS.div_ceil(self.form().features())
    }
}

/// Empty for 8-bit pictures.
pub(super) fn stored_row(data: &Dataset, row: u32) -> &[f32] {
    let (Values::Floats(stored), width) = (data.values(), data.form().features()) else { return &[] };
    &stored[row as usize * width..][..width]
}
