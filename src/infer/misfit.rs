//! How badly examples fit a model. An example's misfit depends on that example alone.

use super::Inference;
use super::gaps::Stop;
use super::passes::all_of;
use super::pca::projections;
use super::residuals::{Cell, Residuals};
use crate::data::{Dataset, Form, block_rows};
use crate::model::{Algorithm, COMPLETION, Criteria, Error, LARGEST_INPUT, Model, Observed, Pass, Purpose, Result};

/// Draws behind a score, for a network of at most [`SMALL_NETWORK`] weights and for a larger one.
const DRAWS: [usize; 2] = [64, 16];
const SMALL_NETWORK: usize = 200_000;
/// The work that a threshold may take, and the examples that it then rests on.
const THRESHOLD_FLOPS: f64 = 3e9;
const THRESHOLD_EXAMPLES: [usize; 2] = [200, 5000];
/// The work that a stop may wait for, in submissions, and the fewest examples that a threshold then rests on.
const QUICK_SUBMISSIONS: f64 = 1.5;
const QUICK_EXAMPLES: usize = 20;
/// Keeps the logarithm of a squared distance from making much of one that is tiny anyway.
const LEAST_SQUARED_DISTANCE: f64 = 0.05;

/// How badly a cell fits, given its example's codes and the decoder's means.
type CellMisfit<'a> = Box<dyn Fn(&Cell, &[f32], &[f32]) -> f64 + Sync + 'a>;

#[derive(Clone, Copy, Default)]
pub(super) struct Misfit {
    /// -log p of the cells that are present.
    pub nll: f32,
    /// Of the completed example.
    pub criteria: Criteria,
    pub worst_column: u32,
    /// That column's reconstruction, in the network's units.
    pub decoded: f32,
}

impl Inference<'_> {
    /// Fails as cancelled once it is told to `stop`.
    pub(crate) fn criteria(&mut self, data: &Dataset, examples: &[u32], stop: Stop) -> Result<Vec<Criteria>> {
        Ok(self.misfits(data, examples, stop)?.iter().map(|misfit| misfit.criteria).collect())
    }

    pub(crate) fn mean_nll(&mut self, data: &Dataset, examples: &[u32]) -> Result<f64> {
        Ok(self.nlls(data, examples, &|| false)?.into_iter().map(f64::from).sum::<f64>() / examples.len() as f64)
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

    pub(super) fn misfits(&mut self, data: &Dataset, examples: &[u32], stop: Stop) -> Result<Vec<Misfit>> {
        let model = self.model;
        let mut misfits = self.misfits_as_given(data, examples, stop)?;
        if matches!(data.form(), Form::Pictures { .. }) {
            return Ok(misfits);
        }
        // A filled cell fits perfectly, where a real one would cost half a nat more on average. A probability does not.
        let nats_a_gap = if model.architecture().likelihood.has_variance() { 0.5 } else { 0.0 };
        let gaps = examples.iter().map(|&row| model.gaps(data, row).count()).enumerate();
        for block in Vec::from_iter(gaps.filter(|&(_, gaps)| gaps > 0)).chunks(block_rows(data.form().features())) {
            let rows = Vec::from_iter(block.iter().map(|&(place, _)| examples[place]));
            let completed = self.completed(data, &rows, None, stop)?;
            for (&(place, gaps), whole) in
                block.iter().zip(self.misfits_as_given(&completed, &all_of(&completed), stop)?)
            {
                misfits[place] = Misfit { nll: misfits[place].nll, ..whole };
                misfits[place].criteria[0] += nats_a_gap * gaps as f32;
            }
        }
        Ok(misfits)
    }

    fn misfits_as_given(&mut self, data: &Dataset, examples: &[u32], stop: Stop) -> Result<Vec<Misfit>> {
        let of_nll = |nll| Misfit { nll, criteria: [nll, 0.0], ..Misfit::default() };
        let mut misfits = Vec::from_iter(self.nlls(data, examples, stop)?.into_iter().map(of_nll));
        if matches!(data.form(), Form::Table { .. }) {
            self.add_reconstructions_to(&mut misfits, data, examples)?;
        }
        Ok(misfits)
    }

    fn nlls(&mut self, data: &Dataset, examples: &[u32], stop: Stop) -> Result<Vec<f32>> {
        let (model, pass, count) = (self.model, self.model.scoring_pass(), examples.len());
        let (log_scale, mut all) = (model.log_scales(data), Vec::with_capacity(examples.len()));
        let (residuals, largest_input) = (Residuals::new(model, data), model.largest_inputs(data));
        let (algorithm, log_draws) = (model.algorithm(), (model.usual_draws() as f64).ln());
        self.pass_over_some(data, examples, pass, 1, 0, |examples, outputs| {
            let nlls: Vec<f64> = match &algorithm {
                Algorithm::Autoencoder(_) => outputs.iwae_loss.iter().map(|&it| f64::from(it) + log_draws).collect(),
                Algorithm::Pca(pca) => projections(&residuals, examples, &outputs).map(|it| pca.nll(&it)).collect(),
            };
            // Only an extreme example overflows or is clipped, so it gets the highest value.
            let finite = |(nll, &example): (f64, &u32)| match (nll + log_scale(example as usize)) as f32 {
                nll if nll.is_finite() && largest_input(example as usize).1 <= LARGEST_INPUT => nll,
                _ => f32::MAX,
            };
            all.extend(nlls.into_iter().zip(examples).map(finite));
            if all.len() < count && stop() { Err(Error::Cancelled) } else { Ok(()) }
        })?;
        Ok(all)
    }

    /// The worst column lies the most deviations from its decoding; for PCA, from what the other columns predict.
    fn add_reconstructions_to(&mut self, misfits: &mut [Misfit], data: &Dataset, rows: &[u32]) -> Result<()> {
        let (model, algorithm, mut misfits) = (self.model, self.model.algorithm(), misfits.iter_mut());
        let misfit_of: CellMisfit = match &algorithm {
            Algorithm::Autoencoder(it) => Box::new(|cell, _, means| {
                it.likelihood
                    .residual_score(cell.feature, Observed { value: cell.value, error: cell.excess_error, means })
            }),
            Algorithm::Pca(pca) => {
                let inverse = pca.inverse_covariance();
                Box::new(move |cell, codes, _| {
                    inverse.squared_deviations(cell.feature, cell.excess_error.copysign(cell.error), codes)
                })
            }
        };
        let (latent, width) = (model.architecture().latent, data.form().features());
        let (residuals, largest_input) = (Residuals::new(model, data), model.largest_inputs(data));
        self.pass_over_some(data, rows, Pass::Reconstruct, 1, 0, |rows, outputs| {
            let (decoded, means) = (algorithm.cells(&outputs.decoded), outputs.decoded.len() / rows.len());
            let keep_worse = |worst: (usize, f64), cell: Cell| {
                let misfit = misfit_of(
                    &cell,
                    &outputs.codes[cell.row * latent..][..latent],
                    &outputs.decoded[cell.row * means..][..means],
                )
                .abs();
                // An overflow's NaN counts as the worst.
                if misfit.total_cmp(&worst.1).is_ge() { (cell.feature, misfit) } else { worst }
            };
            let worst = residuals.fold(rows, &decoded, (0, 0.0), keep_worse);
            let each = rows.iter().zip(worst).zip(decoded.chunks(width)).zip(&mut misfits);
            for (((&row, (worst, _)), decoded), misfit) in each {
                let (largest, size) = largest_input(row as usize);
                let column = if size > LARGEST_INPUT { largest } else { worst };
                (misfit.worst_column, misfit.decoded) = (column as u32, decoded[column]);
                misfit.criteria[1] = model.log_distance(data, row);
            }
            Ok(())
        })
    }
}

impl Model {
    /// How far a row lies from the columns' medians, in their spreads.
    fn log_distance(&self, data: &Dataset, row: u32) -> f32 {
        let cells = data.stored_row(row as usize).iter().zip(data.origin()).zip(&self.card.medians_and_spreads);
        let distances = cells.map(|((&cell, origin), [median, spread])| (origin + f64::from(cell) - median) / spread);
        let squared: f64 = distances.filter(|it| !it.is_nan()).map(|it| it * it).sum();
        (squared.min(f64::MAX) + LEAST_SQUARED_DISTANCE).ln() as f32
    }

    /// The draws behind a score, and behind `nll` unless more are asked for.
    pub(super) fn usual_draws(&self) -> usize {
        let own = self.parameters().filter(|(name, _)| !name.starts_with(COMPLETION));
        let small = own.map(|(_, array)| array.values.len()).sum::<usize>() <= SMALL_NETWORK;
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
