//! Anomaly scores, with their flags and their reasons.

use super::Inference;
use super::complete::Method;
use super::explain::Misfit;
use super::passes::all_of;
use crate::data::{Dataset, Domain, Form, Schema, Scores, block_rows};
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
            raise_for_unseen_values(model, data, &mut values, &mut misfits);
        }
        let mut scores = Scores {
            anomalies: values.iter().map(|&score| score > threshold).collect(),
            p_values: values.iter().map(|&score| calibration.p_value(score)).collect(),
            nll: misfits.iter().map(|misfit| misfit.nll).collect(),
            worst_columns: is_table.then(|| misfits.iter().map(|misfit| misfit.worst_column).collect()),
            expected: None,
            schema: model.schema().clone(),
            values,
        };
        scores.expected = is_table.then(|| self.expected_cells(data, &misfits, &scores)).transpose()?;
        Ok(scores)
    }

    /// A suspect row's worst cell is hidden, and filled from the others. Any other row's reconstruction will do.
    fn expected_cells(&mut self, data: &Dataset, misfits: &[Misfit], scores: &Scores) -> Result<Vec<f64>> {
        let (model, features) = (self.model, data.form().features());
        let decoded = misfits.iter().map(|it| model.scaler.restore_cell(it.worst_column as usize, it.decoded));
        let mut expected = Vec::from_iter(decoded);
        let mut suspects = all_of(data);
        suspects.retain(|&row| scores.anomalies[row as usize] || scores.p_values[row as usize] < SUSPECT);
        for rows in suspects.chunks(block_rows(features)) {
            let columns = Vec::from_iter(rows.iter().map(|&row| misfits[row as usize].worst_column));
            let cells = match &model.card.completion {
                Some(completion) => {
                    let (mut cells, is_worst) = (data.examples(rows), |place, it| columns[place] == it as u32);
                    cells
                        .chunks_mut(features)
                        .zip(&columns)
                        .for_each(|(row, &worst)| hide(model.schema(), row, worst as usize));
                    self.complete(completion, &mut cells, None, Method::Estimate, is_worst)?;
                    cells
                }
                None => {
                    let completed = self.completed(data, rows, Some(&columns), &|| false)?;
                    completed.examples(&all_of(&completed))
                }
            };
            for ((&row, &column), cells) in rows.iter().zip(&columns).zip(cells.chunks(features)) {
                if !cells[column as usize].is_nan() {
                    expected[row as usize] = cells[column as usize];
                }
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

/// A part of a time takes that time with it, or it would be worked out from it again.
fn hide(schema: &Schema, row: &mut [f64], column: usize) {
    row[column] = f64::NAN;
    if let Some((time, _)) = schema.derivation(column).filter(|_| schema.is_part_of_time(column)) {
        row[time] = f64::NAN;
    }
}

/// A column that never varied has no scale to judge a change by, and a category with no rare levels says nothing of a new
/// one. But what n rows never showed has a p-value of at most 1 / (n + 1), in any units.
fn raise_for_unseen_values(model: &Model, data: &Dataset, scores: &mut [f32], misfits: &mut [Misfit]) {
    let is_closed = |(column, range): &(usize, [f64; 2])| match model.schema().domain(*column) {
        Domain::Levels { names, repeated } => *repeated == names.len() && model.schema().is_own(*column),
        _ => range[0] == range[1] && model.schema().is_scored(*column),
    };
    let closed = Vec::from_iter(model.scaler.ranges.iter().map(|it| [it.min, it.max]).enumerate().filter(is_closed));
    let Some(least) = model.card.calibration.threshold((model.training.position.examples as f64 + 1.0).recip()) else {
        return;
    };
    for (row, (score, misfit)) in scores.iter_mut().zip(misfits).enumerate().filter(|(_, (it, _))| **it <= least) {
        let changed = closed.iter().find(|&&(column, [min, max])| {
            let value = data.cell(row, column);
            (value - value.clamp(min, max)).abs() > ROUNDING * max.abs()
        });
        if let Some(&(column, _)) = changed {
            (*score, misfit.worst_column) = (least.next_up().min(f32::MAX), column as u32);
        }
    }
}
