//! How badly examples fit a model. An example's misfit depends on that example alone.

use super::Inference;
use super::explain::{Explainer, Misfit};
use super::gaps::Stop;
use super::passes::all_of;
use super::pca::projections;
use super::residuals::Residuals;
use crate::data::{Dataset, Form, block_rows};
use crate::model::{
    Algorithm, COMPLETION, Criteria, EXPLAINING_DRAWS, Error, LARGEST_INPUT, Model, Outputs, Pass, Purpose, Result,
};

/// Draws behind a score, for a network of at most [`SMALL_NETWORK`] weights and for a larger one.
const DRAWS: [usize; 2] = [64, 16];
const SMALL_NETWORK: usize = 200_000;
/// The work that a threshold may take, and the examples that it then rests on.
const THRESHOLD_FLOPS: f64 = 3e9;
const THRESHOLD_EXAMPLES: [usize; 2] = [200, 5000];
/// The work that a stop may wait for, in submissions, and the fewest examples that a threshold then rests on.
const QUICK_SUBMISSIONS: f64 = 1.5;
const QUICK_EXAMPLES: usize = 20;

impl Inference<'_> {
    /// Fails as cancelled once it is told to `stop`.
    pub(crate) fn criteria(&mut self, data: &Dataset, examples: &[u32], stop: Stop) -> Result<Vec<Criteria>> {
        Ok(self.misfits(data, examples, stop)?.iter().map(|misfit| misfit.criteria).collect())
    }

    pub(crate) fn mean_nll(&mut self, data: &Dataset, examples: &[u32]) -> Result<f64> {
        let misfits = self.misfits_as_given(data, examples, &|| false)?;
        Ok(misfits.iter().map(|it| f64::from(it.nll)).sum::<f64>() / examples.len() as f64)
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
        if model.card.completion.is_some() {
            let finite = misfits.iter_mut().map(|misfit| &mut misfit.criteria[0]).filter(|it| **it < f32::MAX);
            finite.for_each(|nats| *nats = nats.max(0.0).ln_1p());
        }
        Ok(misfits)
    }

    fn misfits_as_given(&mut self, data: &Dataset, examples: &[u32], stop: Stop) -> Result<Vec<Misfit>> {
        let pass = self.model.scoring_pass();
        let mut misfits = Vec::with_capacity(examples.len());
        let nlls_of = self.model.nlls_of_batches(data);
        let explain = matches!(data.form(), Form::Table { .. }).then(|| Explainer::new(self.model, data));
        let check = |done: usize| if done < examples.len() && stop() { Err(Error::Cancelled) } else { Ok(()) };
        self.pass_over_some(data, examples, pass, 1, 0, |batch, outputs| {
            let first = misfits.len();
            let of_nll = |nll| Misfit { nll, criteria: [nll, 0.0], ..Misfit::default() };
            misfits.extend(nlls_of(batch, &outputs).into_iter().map(of_nll));
            explain
                .iter()
                .filter(|_| pass == Pass::Explain)
                .for_each(|it| it.add(batch, &outputs, &mut misfits[first..]));
            check(misfits.len())
        })?;
        if let Some(explain) = explain.filter(|_| pass != Pass::Explain) {
            let mut done = 0;
            self.pass_over_some(data, examples, Pass::Explain, 1, 0, |batch, outputs| {
                explain.add(batch, &outputs, &mut misfits[done..]);
                done += batch.len();
                check(done)
            })?;
        }
        Ok(misfits)
    }
}

impl Model {
    /// Turns a batch's outputs of the scoring pass into its examples' -log p, in the user's units.
    fn nlls_of_batches<'a>(&'a self, data: &'a Dataset) -> impl Fn(&[u32], &Outputs) -> Vec<f32> + 'a {
        let (log_scale, residuals, largest_input) =
            (self.log_scales(data), Residuals::new(self, data), self.largest_inputs(data));
        let is_explained = self.scoring_pass() == Pass::Explain && self.architecture().model.is_variational();
        let (algorithm, draws) = (self.algorithm(), if is_explained { EXPLAINING_DRAWS } else { self.usual_draws() });
        move |examples, outputs| {
            let nlls: Vec<f64> = match &algorithm {
                Algorithm::Autoencoder(_) => {
                    outputs.iwae_loss.iter().map(|&it| f64::from(it) + (draws as f64).ln()).collect()
                }
                Algorithm::Pca(pca) => projections(&residuals, examples, outputs).map(|it| pca.nll(&it)).collect(),
            };
            // Only an extreme example overflows or is clipped, so it gets the highest value.
            let finite = |(nll, &example): (f64, &u32)| match (nll + log_scale(example as usize)) as f32 {
                nll if nll.is_finite() && largest_input(example as usize).1 <= LARGEST_INPUT => nll,
                _ => f32::MAX,
            };
            nlls.into_iter().zip(examples).map(finite).collect()
        }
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
            _ if self.card.completion.is_some() => Pass::Explain,
            Algorithm::Pca(_) if matches!(self.form(), Form::Table { .. }) => Pass::Explain,
            Algorithm::Pca(_) => Pass::Reconstruct,
            Algorithm::Autoencoder(_) => {
                Pass::Measure { draws: self.usual_draws(), labelled: false, purpose: Purpose::Score }
            }
        }
    }
}
