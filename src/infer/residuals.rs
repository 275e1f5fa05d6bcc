//! How far examples lie from their decodings, in the network's units.

use rayon::prelude::*;

use crate::data::Dataset;
use crate::model::Model;

/// What f32 cannot resolve in a decoded cell, as a share of its size plus its column's deviation.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;
/// Fewer cells than these are not worth a thread.
const CELLS_A_THREAD: usize = 1 << 14;

pub(super) struct Residuals<'a> {
    data: &'a Dataset,
    features: Vec<Feature>,
}

struct Feature {
    offset: f64,
    gain: f64,
    deviation: f64,
    is_scored: bool,
}

/// A cell that is scored, and not missing.
pub(super) struct Cell {
    /// Its example's place in the batch.
    pub row: usize,
    pub feature: usize,
    pub value: f64,
    pub error: f64,
    /// The error's size, less what rounding explains. In a column of huge values, rounding alone would outweigh
    /// the real errors of all the others.
    pub excess_error: f64,
}

impl<'a> Residuals<'a> {
    pub fn new(model: &Model, data: &'a Dataset) -> Self {
        let scaler =
            model.scaler.offset.iter().zip(&model.scaler.scale).cycle().zip(model.scaler.ranges.iter().cycle());
        let features =
            scaler.take(model.form().features()).enumerate().map(|(feature, ((&offset, scale), range))| Feature {
                is_scored: model.schema().is_scored(feature),
                offset,
                gain: scale.recip(),
                deviation: range.variance.sqrt() / scale,
            });
        Self { data, features: features.collect() }
    }

    /// Folds the cells of each example of a batch.
    pub fn fold<T: Copy + Send + Sync>(
        &self,
        examples: &[u32],
        decoded: &[f32],
        start: T,
        add: impl Fn(T, Cell) -> T + Sync,
    ) -> Vec<T> {
        let width = self.features.len();
        let rows = examples.par_iter().zip(decoded.par_chunks(width)).with_min_len(CELLS_A_THREAD.div_ceil(width));
        rows.enumerate().map(|(row, (&example, decoded))| self.cells(row, example, decoded).fold(start, &add)).collect()
    }

    fn cells(&self, row: usize, example: u32, decoded: &[f32]) -> impl Iterator<Item = Cell> {
        let cells = self.data.example(example as usize).into_iter().zip(&self.features).zip(decoded).enumerate();
        cells.filter(|(_, ((value, it), _))| !value.is_nan() && it.is_scored).map(
            move |(feature, ((value, scaler), &decoded))| {
                let value = (value - scaler.offset) * scaler.gain;
                let error = value - f64::from(decoded);
                let excess = error.abs() - ROUNDING * (f64::from(decoded).abs() + scaler.deviation);
                // Unlike `max`, this keeps the NaN of an overflow.
                Cell { row, feature, value, error, excess_error: if excess < 0.0 { 0.0 } else { excess } }
            },
        )
    }
}
