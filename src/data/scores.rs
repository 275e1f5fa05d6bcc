//! Anomaly scores.

use super::Schema;

/// How anomalous each example is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// Higher is more anomalous. Always finite: an example too extreme to compute with has `f32::MAX`.
    pub values: Vec<f32>,
    /// Whether each is above the threshold.
    pub anomalies: Vec<bool>,
    /// The share of ordinary examples that score higher. NaN if the model cannot tell.
    pub p_values: Vec<f32>,
    /// -log p of the cells that are present, or an `ae`'s loss.
    pub nll: Vec<f32>,
    /// For a table, the index of each row's column that fits worst.
    pub worst_columns: Option<Vec<u32>>,
    /// For a table, what the model would have put in that column.
    pub expected: Option<Vec<f64>>,
    /// What those values stand for.
    pub schema: Schema,
}
