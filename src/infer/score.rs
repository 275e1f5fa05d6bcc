//! Anomaly scores, with their flags and their reasons.

use super::Inference;
use super::gaps::stored_row;
use super::misfit::Misfit;
use super::passes::all_of;
use crate::data::{Dataset, Form, Scores};
use crate::model::{FALSE_ALARMS, Model, Result, require};

/// The p-value below which a row's worst cell may have misled its reconstruction.
const SUSPECT: f32 = 0.1;
/// How far a cell may lie from a constant, as a share of it, by having been stored as an f32.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;

impl Inference<'_> {
    /// Scores every example, and flags about one ordinary example in a hundred. For the same bits whatever file a row
    /// is in, read it with [`Model::expected`].
    pub fn score(&mut self, data: &Dataset) -> Result<Scores> {
        self.score_with(data, FALSE_ALARMS)
    }

    /// The same, but it flags this share of ordinary examples.
    pub fn score_with(&mut self, data: &Dataset, false_alarms: f64) -> Result<Scores> {
        let (model, calibration) = (self.model, &self.model.card.calibration);
        let threshold = model.threshold_for(false_alarms)?.unwrap_or(f32::MAX);
        let mut misfits = self.misfits(data, &all_of(data), &|| false)?;
        // The threshold of a picture model, and of any of format 1, is on the NLL.
        let score =
            |it: &Misfit| if calibration.standards.is_empty() { it.nll } else { calibration.score(it.criteria) };
        let mut values = Vec::from_iter(misfits.iter().map(score));
        let is_table = matches!(data.form(), Form::Table { .. });
        if is_table {
            raise_for_changed_constants(model, data, &mut values, &mut misfits);
        }
        let mut scores = Scores {
            anomalies: values.iter().map(|&score| score > threshold).collect(),
            p_values: values.iter().map(|&score| calibration.p_value(score)).collect(),
            nll: misfits.iter().map(|misfit| misfit.nll).collect(),
            worst_columns: is_table.then(|| misfits.iter().map(|misfit| misfit.worst_column).collect()),
            expected: None,
            values,
        };
        scores.expected = is_table.then(|| self.expected_cells(data, &misfits, &scores)).transpose()?;
        Ok(scores)
    }

    /// A suspect row's worst cell is hidden, and filled from the others. Any other row's reconstruction will do.
    fn expected_cells(&mut self, data: &Dataset, misfits: &[Misfit], scores: &Scores) -> Result<Vec<f64>> {
        let scaler = &self.model.scaler;
        let mut expected = Vec::from_iter(misfits.iter().map(|misfit| {
            let (column, range) = (misfit.worst_column as usize, scaler.ranges[misfit.worst_column as usize]);
            (scaler.offset[column] + scaler.scale[column] * f64::from(misfit.decoded)).clamp(range.min, range.max)
        }));
        let mut suspects = all_of(data);
        suspects.retain(|&row| scores.anomalies[row as usize] || scores.p_values[row as usize] < SUSPECT);
        for rows in suspects.chunks(self.model.rows_a_block()) {
            let columns = Vec::from_iter(rows.iter().map(|&row| misfits[row as usize].worst_column));
            let completed = self.completed(data, rows, Some(&columns), &|| false)?;
            for (place, (&row, &column)) in rows.iter().zip(&columns).enumerate() {
                expected[row as usize] = completed.example(place)[column as usize];
            }
        }
        Ok(expected)
    }
}

impl Model {
    /// The score that this share of ordinary examples exceed. None if it was trained on too few examples to tell.
    pub fn threshold_for(&self, false_alarms: f64) -> Result<Option<f32>> {
        require((1e-6..=0.5).contains(&false_alarms), "false_alarms", "must be from 0.000001 to 0.5")?;
        let (usual, calibrated) = (self.threshold(), self.card.calibration.threshold(false_alarms));
        if false_alarms == FALSE_ALARMS || usual.is_none() {
            return Ok(usual);
        }
        let problem = "needs a model of a later release than 0.1.0; train it again";
        require(calibrated.is_some(), "false_alarms", problem).map(|()| calibrated)
    }
}

/// A column that never varied has no scale to judge a change by. But what n rows never showed has a p-value of at most
/// 1 / (n + 1), in any units.
fn raise_for_changed_constants(model: &Model, data: &Dataset, scores: &mut [f32], misfits: &mut [Misfit]) {
    let ranges = model.scaler.ranges.iter().enumerate();
    let constants = Vec::from_iter(ranges.filter(|(_, it)| it.min == it.max).map(|(column, it)| (column, it.min)));
    let Some(least) = model.card.calibration.threshold((model.training.position.examples as f64 + 1.0).recip()) else {
        return;
    };
    for (row, (score, misfit)) in scores.iter_mut().zip(misfits).enumerate().filter(|(_, (it, _))| **it <= least) {
        let changed = constants.iter().find(|&&(column, constant)| {
            let value = data.origin()[column] + f64::from(stored_row(data, row as u32)[column]);
            (value - constant).abs() > ROUNDING * constant.abs()
        });
        if let Some(&(column, _)) = changed {
            (*score, misfit.worst_column) = (least.next_up().min(f32::MAX), column as u32);
        }
    }
}
