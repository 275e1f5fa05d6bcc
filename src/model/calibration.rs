//! How ordinary examples score: what turns an example's misfit into its score, its p-value and its flag.
//! Ordinary examples are the training and held-out ones, less any far outliers.

use serde::{Deserialize, Serialize};

/// The share of ordinary examples that are flagged, unless another is asked for.
pub const FALSE_ALARMS: f64 = 0.01;

/// The ways in which an example can be strange: by how badly the model fits it, and for a row by -log of its density
/// under the table's clusters. The first alone is fooled by far rows that are easy to encode.
pub(crate) type Criteria = [f32; 2];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// Each criterion's offset and scale, from its deciles among ordinary rows. Without them the score is the first criterion.
    pub standards: Vec<[f32; 2]>,
    /// Falling shares of the ordinary examples, each with the score that so many exceed. Empty if there were too few.
    pub quantiles: Vec<(f64, f32)>,
}

impl Calibration {
    /// The worst of the standardised criteria. Always finite.
    pub fn score(&self, criteria: Criteria) -> f32 {
        if criteria[0] == f32::MAX {
            return f32::MAX;
        }
        let standardised = criteria.iter().zip(&self.standards).map(|(it, [offset, scale])| (it - offset) / scale);
        standardised.reduce(f32::max).unwrap_or(criteria[0]).clamp(f32::MIN, f32::MAX)
    }

    /// The score that this share of the ordinary examples exceed.
    pub fn threshold(&self, share: f64) -> Option<f32> {
        let after = self.quantiles.partition_point(|&(known, _)| known >= share);
        let &(high, lower) = self.quantiles.get(after.saturating_sub(1))?;
        Some(match self.quantiles.get(after).filter(|_| after > 0) {
            Some(&(low, upper)) => {
                (f64::from(lower) + (f64::from(upper) - f64::from(lower)) * (share / high).log(low / high)) as f32
            }
            None => lower,
        })
    }

    /// The inverse of [`Self::threshold`], or NaN.
    pub fn p_value(&self, score: f32) -> f32 {
        let after = self.quantiles.partition_point(|&(_, known)| known < score);
        (match (after.checked_sub(1).map(|before| self.quantiles[before]), self.quantiles.get(after)) {
            (Some((high, lower)), Some(&(low, upper))) => {
                let [score, lower, upper] = [score, lower, upper].map(f64::from);
                high * (low / high).powf((score - lower) / (upper - lower))
            }
            (Some((least, _)), None) => least,
            (None, Some(_)) => 1.0,
            (None, None) => f64::NAN,
        }) as f32
    }

    pub(super) fn is_sensible(&self) -> bool {
        self.standards.iter().all(|&[offset, scale]| offset.is_finite() && scale > 0.0 && scale.is_finite())
            && self.quantiles.iter().all(|&(share, score)| share > 0.0 && share <= 1.0 && score.is_finite())
            && self.quantiles.is_sorted_by(|a, b| a.0 > b.0 && a.1 <= b.1)
    }
}
