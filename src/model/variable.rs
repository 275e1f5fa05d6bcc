//! One of the things that the completion network predicts, and what its prediction means.

use serde::{Deserialize, Serialize};

use super::quantiles::Quantiles;
use crate::data::{DAY, Derivation, Schema};
use crate::graph::COMPONENTS;

/// A number with at most so many values is predicted as a category is.
const MOST_VALUES_AS_LEVELS: usize = 20;
/// A mixture's mean is taken over so many quantiles of each logistic.
const QUANTILES: usize = 16;
/// As in `shaders/math/tables.wgsl`.
const LEAST_SCALE: f64 = 0.003;
const LARGEST_LOG_SCALE: f64 = 3.0;

/// A random variable of a row, such as a column or whether its cell is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub of: Subject,
    pub marginal: Marginal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    /// A `cvae`'s label.
    Class,
    /// 1 if this column's cell is missing.
    Gap(usize),
    Cell(usize),
    /// The days since 1970 of this column's time.
    Day(usize),
}

/// The variable's distribution among the training rows, as far as the network needs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Marginal {
    /// The first levels have a logit each. Any others share one more, and are drawn by these running totals of their cells.
    Levels {
        own: usize,
        others: Vec<u32>,
    },
    Numbers(Quantiles),
}

impl Subject {
    pub fn column(self) -> Option<usize> {
        if let Self::Gap(column) | Self::Cell(column) | Self::Day(column) = self { Some(column) } else { None }
    }

    /// Its value in a row, or NaN.
    pub fn value(self, schema: &Schema, cell: impl Fn(usize) -> f64, class: Option<u32>) -> f64 {
        match self {
            Self::Class => class.map_or(f64::NAN, f64::from),
            Self::Gap(column) => cell(column).is_nan().into(),
            Self::Cell(column) => cell(column),
            Self::Day(column) => {
                let time_of_day = schema.derived(column, Derivation::TimeOfDay).map_or(0.0, &cell);
                ((cell(column) - time_of_day) / DAY).round()
            }
        }
    }
}

impl Marginal {
    /// Its number of logits, unless it has a mixture of logistics.
    pub fn levels(&self) -> Option<usize> {
        match self {
            Self::Levels { own, others } => Some(own + usize::from(!others.is_empty())),
            Self::Numbers(it) => {
                it.may_have_at_most(MOST_VALUES_AS_LEVELS).then(|| it.exact_values().map(|values| values.len()))?
            }
        }
    }

    /// How many numbers the network gives for it.
    pub fn outputs(&self) -> usize {
        self.levels().unwrap_or(3 * COMPONENTS)
    }

    /// What the network sees of a value: a level, a normal score, or NaN for nothing.
    pub fn encode(&self, value: f64) -> f32 {
        match self {
            _ if value.is_nan() => f32::NAN,
            Self::Levels { own, others } if (0.0..(own + others.len()) as f64).contains(&value) => value as f32,
            Self::Levels { .. } => f32::NAN,
            Self::Numbers(it) if self.levels().is_some() => it.nearest_knot(value) as f32,
            Self::Numbers(it) => it.score(value),
        }
    }

    /// A draw from the network's prediction, given two uniform numbers.
    pub fn draw(&self, outputs: &[f32], temperature: f64, [first, second]: [f64; 2]) -> f64 {
        let pick = |logits: &[f32]| {
            let mut totals = softmax(logits, temperature).into_iter().scan(0.0, |total, chance| {
                *total += chance;
                Some(*total)
            });
            totals.position(|total| first < total).unwrap_or(0)
        };
        match (self, self.levels()) {
            (Self::Numbers(it), None) => {
                let [location, scale] = logistic(outputs, pick(&outputs[2 * COMPONENTS..3 * COMPONENTS]));
                it.nearest(it.value(location + temperature * scale * logit(second)))
            }
            _ => self.value_of_level(pick(&outputs[..self.outputs()]), second),
        }
    }

    /// The best single guess: a category's likeliest level, or the possible number that is nearest to the mean.
    pub fn estimate(&self, outputs: &[f32]) -> f64 {
        match (self, self.levels()) {
            (Self::Levels { own, .. }, _) => {
                (0..*own).rev().max_by(|&a, &b| outputs[a].total_cmp(&outputs[b])).unwrap_or(0) as f64
            }
            (Self::Numbers(it), Some(levels)) => {
                it.nearest(softmax(&outputs[..levels], 1.0).iter().enumerate().map(|(at, p)| p * it.knot(at)).sum())
            }
            (Self::Numbers(it), None) => {
                let mean = |component: usize| {
                    let [location, scale] = logistic(outputs, component);
                    let scores =
                        (0..QUANTILES).map(|at| location + scale * logit((at as f64 + 0.5) / QUANTILES as f64));
                    scores.map(|score| it.value(score)).sum::<f64>() / QUANTILES as f64
                };
                let weights = softmax(&outputs[2 * COMPONENTS..3 * COMPONENTS], 1.0);
                it.nearest(weights.iter().enumerate().map(|(component, weight)| weight * mean(component)).sum())
            }
        }
    }

    pub fn is_sensible(&self) -> bool {
        match self {
            Self::Levels { own, others } => (1..=1 << 20).contains(own) && others.is_sorted(),
            Self::Numbers(it) => it.is_sensible(),
        }
    }

    fn value_of_level(&self, level: usize, uniform: f64) -> f64 {
        match self {
            Self::Levels { own, others } if level == *own => {
                let cell = uniform * f64::from(others[others.len() - 1]);
                (own + others.partition_point(|&total| f64::from(total) <= cell).min(others.len() - 1)) as f64
            }
            Self::Levels { .. } => level as f64,
            Self::Numbers(it) => it.knot(level),
        }
    }
}

/// The location and the scale of one of a mixture's logistics.
fn logistic(outputs: &[f32], component: usize) -> [f64; 2] {
    let log_scale = f64::from(outputs[COMPONENTS + component]).min(LARGEST_LOG_SCALE);
    [outputs[component].into(), LEAST_SCALE + log_scale.exp()]
}

fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

pub(super) fn softmax(logits: &[f32], temperature: f64) -> Vec<f64> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let mut odds = Vec::from_iter(logits.iter().map(|it| (f64::from(it - highest) / temperature.max(1e-9)).exp()));
    let total: f64 = odds.iter().sum();
    odds.iter_mut().for_each(|it| *it /= total);
    odds
}
