//! Each feature's moments and range.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{Dataset, Values};

/// The rows that a column's quantiles are taken from.
const QUANTILE_ROWS: usize = 10_000;

/// What one feature's values are like, in the user's units. Missing values are skipped; with no others, all is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeatureStatistics {
    /// How many values are not missing.
    pub count: usize,
    /// Their mean.
    pub mean: f64,
    /// Their population variance.
    pub variance: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// Whether all are whole numbers. Pixels are on 0 to 1, so only black and white are.
    pub whole: bool,
    /// Whether all are 0 or 1.
    pub binary: bool,
}

impl Dataset {
    /// The statistics of each feature. They do not depend on the number of threads.
    pub fn statistics(&self) -> Vec<FeatureStatistics> {
        let features = self.form.features();
        match &self.values {
            Values::Bytes(bytes) => {
                summarise::<ByteSums>(bytes, features, 0..features).iter().map(ByteSums::finish).collect()
            }
            Values::Floats(floats) => {
                let moments = summarise::<Moments>(floats, features, 0..features);
                moments.iter().zip(&self.origin).map(|(moments, &origin)| moments.finish(origin)).collect()
            }
        }
    }

    /// A table's stored cells of one column, from rows all through it, without the missing ones.
    pub(crate) fn sorted_sample(&self, column: usize) -> Vec<f32> {
        let cells = self.sample_of_rows(QUANTILE_ROWS).into_iter().map(|row| self.stored_row(row)[column]);
        let mut cells = Vec::from_iter(cells.filter(|it| !it.is_nan()));
        cells.sort_unstable_by(f32::total_cmp);
        cells
    }

    /// At most so many rows: one from anywhere in each run, as the rows of several machines may take turns.
    pub(crate) fn sample_of_rows(&self, most: usize) -> Vec<usize> {
        let step = self.len().div_ceil(most).max(1);
        (0..self.len() / step).map(|run| run * step + xxh3_64(&(run as u64).to_le_bytes()) as usize % step).collect()
    }
}

/// A summary of one feature's values that can be built in parts.
trait Summary: Copy + Send {
    type Value: Copy + Sync;
    fn of(values: impl Iterator<Item = Self::Value> + Clone) -> Self;
    fn merge(self, other: Self) -> Self;
}

/// Halves the data until a tile fits the cache. The halves follow from the shape alone, so sums have a fixed order.
fn summarise<S: Summary>(values: &[S::Value], width: usize, columns: std::ops::Range<usize>) -> Vec<S> {
    const TILE: usize = 256;
    let rows = values.len() / width;
    if columns.len() > TILE {
        let middle = columns.start + columns.len() / 2;
        let halves = [columns.start..middle, middle..columns.end];
        halves.into_par_iter().flat_map_iter(|half| summarise(values, width, half)).collect()
    } else if rows > TILE {
        let (top, bottom) = values.split_at(rows / 2 * width);
        let part = |values| summarise::<S>(values, width, columns.clone());
        let (top, bottom) = rayon::join(|| part(top), || part(bottom));
        top.into_iter().zip(bottom).map(|(top, bottom)| top.merge(bottom)).collect()
    } else {
        columns.map(|column| S::of(values.chunks_exact(width).map(|row| row[column]))).collect()
    }
}

#[derive(Clone, Copy)]
struct ByteSums {
    count: u64,
    sum: u64,
    squares: u64,
    min: u8,
    max: u8,
}

impl Summary for ByteSums {
    type Value = u8;

    fn of(bytes: impl Iterator<Item = u8>) -> Self {
        let one = |byte| Self { count: 1, sum: u64::from(byte), squares: u64::from(byte).pow(2), min: byte, max: byte };
        bytes.map(one).fold(Self { count: 0, sum: 0, squares: 0, min: u8::MAX, max: 0 }, Self::merge)
    }

    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

impl ByteSums {
    fn finish(&self) -> FeatureStatistics {
        if self.count == 0 {
            return FeatureStatistics::default();
        }
        let scale = self.count as f64 * 255.0;
        let spread = u128::from(self.count) * u128::from(self.squares) - u128::from(self.sum).pow(2);
        // b * b falls short of 255 * b for every byte but 0 and 255.
        let binary = self.squares == 255 * self.sum;
        FeatureStatistics {
            count: self.count as usize,
            mean: self.sum as f64 / scale,
            variance: spread as f64 / (scale * scale),
            min: f64::from(self.min) / 255.0,
            max: f64::from(self.max) / 255.0,
            whole: binary,
            binary,
        }
    }
}

#[derive(Clone, Copy)]
struct Moments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
    min: f32,
    max: f32,
    whole: bool,
}

impl Summary for Moments {
    type Value = f32;

    fn of(values: impl Iterator<Item = f32> + Clone) -> Self {
        let present = values.filter(|value| !value.is_nan());
        let (mut count, mut sum, mut min, mut max, mut whole) = (0.0, 0.0, f32::MAX, f32::MIN, true);
        for value in present.clone() {
            count += 1.0;
            sum += f64::from(value);
            min = min.min(value);
            max = max.max(value);
            whole = whole && value.fract() == 0.0;
        }
        let mean = sum / f64::max(count, 1.0);
        let squared_deviations = present.map(|value| f64::from(value) - mean).fold(0.0, |sum, d| sum + d * d);
        Self { count, mean, squared_deviations, min, max, whole }
    }

    /// Chan's rule, which never subtracts two large sums.
    fn merge(self, other: Self) -> Self {
        let count = self.count + other.count;
        let (step, share) = (other.mean - self.mean, other.count / count.max(1.0));
        Self {
            count,
            mean: self.mean + step * share,
            squared_deviations: self.squared_deviations + other.squared_deviations + step * step * self.count * share,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            whole: self.whole && other.whole,
        }
    }
}

impl Moments {
    fn finish(&self, origin: f64) -> FeatureStatistics {
        if self.count == 0.0 {
            return FeatureStatistics::default();
        }
        let (min, max) = (origin + f64::from(self.min), origin + f64::from(self.max));
        let whole = self.whole && origin.fract() == 0.0;
        FeatureStatistics {
            count: self.count as usize,
            mean: origin + self.mean,
            variance: self.squared_deviations / self.count,
            min,
            max,
            whole,
            binary: whole && min >= 0.0 && max <= 1.0,
        }
    }
}
