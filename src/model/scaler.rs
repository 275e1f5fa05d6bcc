//! Between the user's units and the network's, which sees (x - offset) / scale.

use super::{Error, Result, Scaling};
use crate::data::{Dataset, Domain, FeatureStatistics, Form, Schema, Values};
use crate::graph::{Array, FILL, GAIN, SHIFT, Weights};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scaler {
    /// One for each feature, or one for all; likewise the scale.
    pub offset: Vec<f64>,
    pub scale: Vec<f64>,
    /// What the training values were like: for each column of a table, or for all pixels.
    pub ranges: Vec<ColumnStatistics>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ColumnStatistics {
    pub mean: f64,
    pub variance: f64,
    pub min: f64,
    pub max: f64,
    pub is_integer: bool,
}

impl Scaler {
    pub fn fit(scaling: Scaling, form: &Form, schema: &Schema, statistics: &[FeatureStatistics]) -> Self {
        let of = |it: &FeatureStatistics| ColumnStatistics {
            mean: it.mean,
            variance: it.variance,
            min: it.min,
            max: it.max,
            is_integer: it.whole,
        };
        let mut ranges: Vec<ColumnStatistics> = statistics.iter().map(of).collect();
        if matches!(form, Form::Pictures { .. }) {
            let average =
                |of: &dyn Fn(&ColumnStatistics) -> f64| ranges.iter().map(of).sum::<f64>() / ranges.len() as f64;
            let mean = average(&|pixel| pixel.mean);
            let variance = average(&|pixel| pixel.variance + (pixel.mean - mean).powi(2));
            let min = ranges.iter().map(|pixel| pixel.min).fold(f64::MAX, f64::min);
            let max = ranges.iter().map(|pixel| pixel.max).fold(f64::MIN, f64::max);
            ranges = vec![ColumnStatistics { mean, variance, min, max, is_integer: false }];
        }
        let (offset, scale) = match scaling {
            Scaling::None => (vec![0.0; ranges.len()], vec![1.0; ranges.len()]),
            // A constant column is only centred.
            Scaling::Standard => {
                let of_column = |(column, it): (usize, &ColumnStatistics)| match schema.domain(column) {
                    Domain::Levels { .. } => (0.0, 1.0),
                    _ => (it.mean, if it.variance > 1e-70 { it.variance.sqrt() } else { 1.0 }),
                };
                ranges.iter().enumerate().map(of_column).unzip()
            }
        };
        Self { offset, scale, ranges }
    }

    /// The same, but with each feature centred on its own mean.
    pub fn centred(self, statistics: &[FeatureStatistics]) -> Self {
        let scale = (0..statistics.len()).map(|feature| self.scale_of(feature)).collect();
        Self { offset: statistics.iter().map(|feature| feature.mean).collect(), scale, ..self }
    }

    /// Lets the ranges hold the values of other data too.
    pub fn widen(&mut self, other: &Self) {
        for (own, other) in self.ranges.iter_mut().zip(&other.ranges) {
            (own.min, own.max, own.is_integer) =
                (own.min.min(other.min), own.max.max(other.max), own.is_integer && other.is_integer);
        }
    }

    /// A feature's value in the network's units.
    pub fn standardise(&self, feature: usize, value: f64) -> f64 {
        (value - self.offset[feature.min(self.offset.len() - 1)]) / self.scale_of(feature)
    }

    /// Each range's variance in the network's units.
    pub fn variances(&self) -> impl Iterator<Item = f64> {
        self.ranges.iter().zip(&self.scale).map(|(range, scale)| range.variance / (scale * scale))
    }

    pub fn by_feature(&self) -> bool {
        self.offset.len() > 1
    }

    pub fn scale_of(&self, feature: usize) -> f64 {
        self.scale[feature.min(self.scale.len() - 1)]
    }

    /// Turns whole examples from the network's units into the user's.
    pub fn restore(&self, values: impl IntoIterator<Item = impl Into<f64>>) -> Vec<f64> {
        let scaler = self.offset.iter().zip(&self.scale).cycle();
        values.into_iter().zip(scaler).map(|(value, (offset, scale))| offset + scale * value.into()).collect()
    }

    /// One cell of a table in the user's units, within its column's range.
    pub fn restore_cell(&self, column: usize, decoded: f32) -> f64 {
        let (value, range) = (self.offset[column] + self.scale[column] * f64::from(decoded), self.ranges[column]);
        if value.is_nan() { range.mean } else { value.clamp(range.min, range.max) }
    }

    /// The nearest value within a column's range, which is whole if all of its were.
    pub fn possible(&self, column: usize, value: f64) -> f64 {
        let range = self.ranges[column];
        // Adding zero turns the -0 that rounding can give into 0.
        if range.is_integer { value.round() + 0.0 } else { value }.clamp(range.min, range.max)
    }

    /// The tensors with which the device turns this data's stored values into the network's. Missing values
    /// become their column's mean, which for `centred` units is the offset.
    pub fn feed_tensors(&self, data: &Dataset, centred: bool) -> Weights {
        let unit = if holds_bytes(data) { 255.0 } else { 1.0 };
        // Training may feed more features after the model's own, which stay as they are.
        let count = if let Form::Table { columns, .. } = data.form() { columns.len() } else { self.offset.len() };
        let tensor = |of: &dyn Fn(usize) -> f64, neutral: f32| {
            Array::vector((0..count).map(|i| if i < self.offset.len() { of(i) as f32 } else { neutral }).collect())
        };
        let mean = |i: usize| if centred { self.offset[i] } else { self.ranges[i].mean };
        Weights::from([
            (SHIFT.into(), tensor(&|i| (self.offset[i] - data.origin()[i]) * unit, 0.0)),
            (GAIN.into(), tensor(&|i| 1.0 / (self.scale[i] * unit), 1.0)),
            (FILL.into(), tensor(&|i| (mean(i) - self.offset[i]) / self.scale[i], 0.0)),
        ])
    }
}

/// Names the first value that lies outside 0 to 1 by more than the rounding of its storage.
pub(super) fn check_unit_range(data: &Dataset) -> Result<()> {
    let Values::Floats(stored) = data.values() else { return Ok(()) };
    let mut values =
        stored.iter().zip(data.origin().iter().cycle()).map(|(&x, origin)| origin + f64::from(x)).enumerate();
    let Some((at, value)) = values.find(|&(_, value)| (value - 0.5).abs() > 0.5 + 1e-6) else { return Ok(()) };
    let place = place_of(data.form(), at / data.origin().len(), at % data.origin().len());
    Err(Error::OutOfRange { place, value: value as f32 })
}

/// A value's place, as an error names it.
pub(super) fn place_of(form: &Form, example: usize, feature: usize) -> String {
    match form {
        Form::Table { columns, .. } => format!("column `{}` of row {}", columns[feature], example + 1),
        Form::Pictures { .. } => format!("a pixel of picture {}", example + 1),
    }
}

pub(crate) fn holds_bytes(data: &Dataset) -> bool {
    matches!(data.values(), Values::Bytes(_))
}
