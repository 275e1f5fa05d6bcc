//! Values too large for the device, which would clip them.

use rayon::prelude::*;

use super::scaler::place_of;
use super::{Error, Model, Result};
use crate::data::{Dataset, Values};
use crate::kernels::Precision;

/// What `standardise` in `shaders/math/examples.wgsl` clips the network's inputs to, codes included,
pub(crate) const LARGEST_INPUT: f64 = 1e15;
/// and what `read_floats` clips stored values to.
const LARGEST_STORED: f32 = 1e38;

impl Model {
    /// Names the largest value of the data, if the device would clip it.
    pub(crate) fn check_magnitudes(&self, data: &Dataset, precision: Precision) -> Result<()> {
        let limit = if precision == Precision::F16 { half::f16::MAX.to_f64() } else { LARGEST_INPUT };
        let largest_input = self.largest_inputs(data);
        let largest = (0..data.len()).into_par_iter().map(|example| (example, largest_input(example)));
        match largest.filter(|(_, (_, size))| *size > limit).max_by(|(_, (_, a)), (_, (_, b))| a.total_cmp(b)) {
            Some((example, (feature, _))) => Err(Error::TooLarge {
                place: place_of(data.form(), example, feature),
                value: data.example(example)[feature],
            }),
            None => Ok(()),
        }
    }

    /// For an example, the feature that is largest as the network sees it, and its size.
    pub(crate) fn largest_inputs<'a>(&self, data: &'a Dataset) -> impl Fn(usize) -> (usize, f64) + Sync + 'a {
        let scaler = self.scaler.offset.iter().zip(&self.scaler.scale).cycle().zip(data.origin());
        let scaler: Vec<(f64, f64)> =
            scaler.map(|((offset, scale), origin)| (offset - origin, scale.recip())).collect();
        move |example| {
            let Values::Floats(stored) = data.values() else { return (0, 0.0) };
            let sizes = stored[example * scaler.len()..].iter().zip(&scaler).map(|(&value, (shift, gain))| {
                if value.abs() > LARGEST_STORED { f64::INFINITY } else { ((f64::from(value) - shift) * gain).abs() }
            });
            sizes.enumerate().fold((0, 0.0), |largest, next| if next.1 > largest.1 { next } else { largest })
        }
    }
}
