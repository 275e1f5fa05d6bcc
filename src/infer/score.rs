//! Anomaly scores. An example's score depends on that example alone.

use super::Inference;
use super::passes::all_of;
use super::pca::projections;
use super::residuals::{Cell, Residuals};
use crate::data::{Dataset, Form};
use crate::model::{Algorithm, Error, LARGEST_INPUT, Model, Pass, Purpose, Result};

/// Draws behind a score, for a network of at most [`SMALL_NETWORK`] weights and for a larger one.
const DRAWS: [usize; 2] = [64, 16];
const SMALL_NETWORK: usize = 200_000;
/// The work that a threshold may take, and the examples that it then rests on.
const THRESHOLD_FLOPS: f64 = 3e9;
const THRESHOLD_EXAMPLES: [usize; 2] = [200, 5000];
/// The work that a stop may wait for, in submissions, and the fewest examples that a threshold then rests on.
const QUICK_SUBMISSIONS: f64 = 1.5;
const QUICK_EXAMPLES: usize = 20;

/// How badly a cell fits, given its example's codes.
type Misfit<'a> = Box<dyn Fn(&Cell, &[f32]) -> f64 + Sync + 'a>;

/// How anomalous each example is.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// -log p(x), or an `ae`'s loss: higher is more anomalous. Always finite: an example too extreme to compute with has
    /// `f32::MAX`.
    pub values: Vec<f32>,
    /// Whether each is above the model's threshold.
    pub anomalies: Vec<bool>,
    /// For a table, the index of each example's column that fits worst.
    pub worst_columns: Option<Vec<u32>>,
}

impl Inference<'_> {
    /// Scores every example. For the same bits whatever file a row is in, read it with [`Model::expected`].
    pub fn score(&mut self, data: &Dataset) -> Result<Scores> {
        let values = self.score_some(data, &all_of(data), &|| false)?;
        let threshold = self.model.threshold().unwrap_or(f32::MAX);
        let anomalies = values.iter().map(|&score| score > threshold).collect();
        let table = matches!(data.form(), Form::Table { .. });
        Ok(Scores { values, anomalies, worst_columns: table.then(|| self.worst_columns(data)).transpose()? })
    }

    pub(crate) fn mean_score(&mut self, data: &Dataset, examples: &[u32]) -> Result<f64> {
        Ok(self.score_some(data, examples, &|| false)?.into_iter().map(f64::from).sum::<f64>() / examples.len() as f64)
    }

    /// How many examples a threshold should be estimated from.
    pub(crate) fn affordable_scores(&mut self) -> Result<usize> {
        let affordable = THRESHOLD_FLOPS / self.cost(self.model.scoring_pass())?.flops;
        Ok((affordable as usize).clamp(THRESHOLD_EXAMPLES[0], THRESHOLD_EXAMPLES[1]))
    }

    /// How many of those can be scored in a moment.
    pub(crate) fn quick_scores(&mut self) -> Result<usize> {
        let flops = QUICK_SUBMISSIONS * self.gpu.profile().submission_flops;
        let quick = flops / self.cost(self.model.scoring_pass())?.flops;
        Ok((quick as usize).clamp(QUICK_EXAMPLES, self.affordable_scores()?))
    }

    /// Fails as cancelled once it is told to `stop`.
    pub(crate) fn score_some(&mut self, data: &Dataset, examples: &[u32], stop: &dyn Fn() -> bool) -> Result<Vec<f32>> {
        let (model, pass, count) = (self.model, self.model.scoring_pass(), examples.len());
        let (log_scale, mut scores) = (model.scaler.log_scales(data), Vec::with_capacity(examples.len()));
        let (residuals, largest_input) = (Residuals::new(model, data), model.largest_inputs(data));
        let (algorithm, log_draws) = (model.algorithm(), (model.usual_draws() as f64).ln());
        self.pass_over_some(data, examples, pass, 1, 0, |examples, outputs| {
            let nlls: Vec<f64> = match &algorithm {
                Algorithm::Autoencoder(_) => outputs.iwae_loss.iter().map(|&it| f64::from(it) + log_draws).collect(),
                Algorithm::Pca(pca) => projections(&residuals, examples, &outputs).map(|it| pca.nll(&it)).collect(),
            };
            // Only an extreme example overflows or is clipped, so it gets the highest score.
            let finite = |(nll, &example): (f64, &u32)| match (nll + log_scale(example as usize)) as f32 {
                score if score.is_finite() && largest_input(example as usize).1 <= LARGEST_INPUT => score,
                _ => f32::MAX,
            };
            scores.extend(nlls.into_iter().zip(examples).map(finite));
            if scores.len() < count && stop() { Err(Error::Cancelled) } else { Ok(()) }
        })?;
        Ok(scores)
    }

    /// The column that lies the most deviations from its decoding; for PCA, from what the other columns predict.
    fn worst_columns(&mut self, data: &Dataset) -> Result<Vec<u32>> {
        let (model, algorithm, mut worst) = (self.model, self.model.algorithm(), Vec::with_capacity(data.len()));
        let misfit_of: Misfit = match &algorithm {
            Algorithm::Autoencoder(it) => {
                Box::new(|cell, _| it.likelihood.residual_score(cell.feature, cell.excess_error))
            }
            Algorithm::Pca(pca) => {
                let inverse = pca.inverse_covariance();
                Box::new(move |cell, codes| {
                    inverse.squared_deviations(cell.feature, cell.excess_error.copysign(cell.error), codes)
                })
            }
        };
        let latent = model.architecture().latent;
        let (residuals, largest_input) = (Residuals::new(model, data), model.largest_inputs(data));
        self.pass_over(data, Pass::Reconstruct, |examples, outputs| {
            let keep_worse = |worst: (u32, f64), cell: Cell| {
                let misfit = misfit_of(&cell, &outputs.codes[cell.row * latent..][..latent]);
                // An overflow's NaN counts as the worst, whatever its sign.
                if misfit.abs().total_cmp(&worst.1).is_ge() { (cell.feature as u32, misfit.abs()) } else { worst }
            };
            let by_misfit = residuals.fold(examples, &outputs.decoded, (0, 0.0), keep_worse);
            worst.extend(examples.iter().zip(by_misfit).map(|(&example, (column, _))| {
                match largest_input(example as usize) {
                    (clipped, size) if size > LARGEST_INPUT => clipped as u32,
                    _ => column,
                }
            }));
            Ok(())
        })?;
        Ok(worst)
    }
}

impl Model {
    /// The draws behind a score, and behind `nll` unless more are asked for.
    pub(super) fn usual_draws(&self) -> usize {
        let small = self.parameter_count() <= SMALL_NETWORK;
        match self.architecture().model.is_variational() {
            true => DRAWS[usize::from(!small || !self.architecture().conv.is_empty())],
            false => 1,
        }
    }

    fn scoring_pass(&self) -> Pass {
        match self.algorithm() {
            Algorithm::Pca(_) => Pass::Reconstruct,
            Algorithm::Autoencoder(_) => {
                Pass::Measure { draws: self.usual_draws(), labelled: false, purpose: Purpose::Score }
            }
        }
    }
}
