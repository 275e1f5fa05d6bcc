//! A model's figures on a data set.

use serde::Serialize;

use super::Inference;
use super::passes::{Pass, all_of};
use super::residuals::{Cell, Residuals};
use crate::data::Dataset;
use crate::model::{ModelKind, Prior, Result, check_count, require_examples};

const MAX_DRAWS: usize = 1_000_000;
/// Draws in one step, at most, and the device memory that one example's may take.
const DRAWS_A_STEP: usize = 1024;
const BYTES_AN_EXAMPLE: usize = 64 << 20;
/// A latent is active if the variance of its mean is above this.
const ACTIVE_VARIANCE: f64 = 0.01;

/// Means over the examples, in nats, with every constant included and in the units of the user's data.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figures {
    /// How many examples there were.
    pub examples: usize,
    /// -ELBO: the reconstruction plus the KL.
    pub loss: f64,
    /// -log p(x|z), over all the draws of z.
    pub reconstruction: f64,
    /// The KL from the posterior to the prior; 0 for an `ae`.
    pub kl: f64,
    /// The mean squared error of a cell of [`Inference::reconstruct`].
    pub mse: f64,
    /// How many latents' means vary by more than 0.01.
    pub active_units: usize,
    /// -log p(x): importance-sampled, but exact for PCA. An `ae` has none.
    pub nll: Option<f64>,
    /// The draws of z behind `nll`, where it is sampled.
    pub importance_samples: Option<usize>,
    /// Each latent's part of the KL. For a `cvae` without labels, it is to the nearest class's prior.
    pub kl_by_latent: Vec<f64>,
}

/// Sums over the examples, in the network's units.
#[derive(Default)]
struct Sums {
    nll: f64,
    reconstruction: f64,
    kl: f64,
    kl_by_latent: Vec<f64>,
    squared_error: f64,
    cells: usize,
    /// Of each latent's mean, and of its square.
    codes: Vec<[f64; 2]>,
}

impl Inference<'_> {
    /// The figures, with at least `importance_samples` draws for `nll`: by default those of a score. With
    /// labels, a `cvae`'s are for p(x|y).
    pub fn evaluate(&mut self, data: &Dataset, importance_samples: Option<usize>, seed: u64) -> Result<Figures> {
        check_count("importance-samples", importance_samples, MAX_DRAWS)?;
        require_examples("eval", 1, data.len())?;
        self.check_unclipped(data)?;
        let (model, kind, latent) = (self.model, self.model.architecture().model, self.model.architecture().latent);
        let prior = model.prior_for(data);
        let mut sums = Sums { kl_by_latent: vec![0.0; latent], codes: vec![[0.0; 2]; latent], ..Sums::default() };
        self.add_reconstructions(data, prior, &mut sums)?;
        let wanted = importance_samples.filter(|_| kind.is_variational()).unwrap_or(model.usual_draws());
        let draws =
            (kind != ModelKind::Pca).then(|| self.add_draws(data, prior, wanted, seed, &mut sums)).transpose()?;

        let count = data.len() as f64;
        let log_scale = (0..data.len()).map(model.units.log_scales(data)).sum::<f64>() / count;
        let (reconstruction, kl) = (sums.reconstruction / count + log_scale, sums.kl / count);
        let is_active = |[sum, squares]: &&[f64; 2]| squares / count - (sum / count).powi(2) > ACTIVE_VARIANCE;
        Ok(Figures {
            examples: data.len(),
            loss: reconstruction + kl,
            reconstruction,
            kl,
            mse: sums.squared_error / sums.cells.max(1) as f64,
            active_units: sums.codes.iter().filter(is_active).count(),
            nll: (kind != ModelKind::Ae).then_some(sums.nll / count + log_scale),
            importance_samples: draws.filter(|_| kind.is_variational()),
            kl_by_latent: sums.kl_by_latent.iter().map(|sum| sum / count).collect(),
        })
    }

    /// Adds what follows from the mean codes, which for PCA is everything.
    fn add_reconstructions(&mut self, data: &Dataset, prior: Prior, sums: &mut Sums) -> Result<()> {
        let (model, latent) = (self.model, self.model.architecture().latent);
        let components = (model.architecture().model == ModelKind::Pca).then(|| model.principal_components());
        let residuals = Residuals::new(model, data);
        self.pass_over(data, Pass::Reconstruct, |examples, outputs| {
            let add = |(sum, cells), it: Cell| (sum + (it.error * model.units.scale_of(it.feature)).powi(2), cells + 1);
            for (squared_error, cells) in residuals.fold(examples, &outputs[1], (0.0, 0), add) {
                sums.squared_error += squared_error;
                sums.cells += cells;
            }
            for codes in outputs[0].chunks(latent) {
                for ([sum, squares], &code) in sums.codes.iter_mut().zip(codes) {
                    (*sum, *squares) = (*sum + f64::from(code), *squares + f64::from(code).powi(2));
                }
                if let Some(components) = &components {
                    add_each(&mut sums.kl_by_latent, components.kl(codes.iter().map(|&code| f64::from(code).powi(2))));
                } else if prior == Prior::Mixture {
                    add_each(&mut sums.kl_by_latent, model.kl_moves_to_nearest_class(codes).into_iter());
                }
            }
            if components.is_some() {
                sums.nll += model.principal_nlls(&residuals, examples, &outputs).iter().sum::<f64>();
                sums.kl = sums.kl_by_latent.iter().sum();
                sums.reconstruction = sums.nll - sums.kl;
            }
            Ok(())
        })
    }

    /// Adds what follows from draws of z, a bounded number at a time, and returns how many there were.
    fn add_draws(&mut self, data: &Dataset, prior: Prior, wanted: usize, seed: u64, sums: &mut Sums) -> Result<usize> {
        let (_, bytes) = self.cost(Pass::Measure { draws: 1, prior, evaluate: true })?;
        let rounds = wanted.div_ceil((BYTES_AN_EXAMPLE / bytes).clamp(1, DRAWS_A_STEP));
        let draws = wanted.div_ceil(rounds);
        let (all, pass) = ((rounds * draws) as f64, Pass::Measure { draws, prior, evaluate: true });
        let total = |values: &[f32]| values.iter().map(|&value| f64::from(value)).sum::<f64>();
        let (mut bounds, mut step) = (Vec::new(), 0);
        self.pass_over_some(data, &all_of(data), pass, rounds, seed, |examples, outputs| {
            bounds.resize(examples.len(), f64::INFINITY);
            for (bound, &more) in bounds.iter_mut().zip(&outputs[0]) {
                *bound = bound.min(more.into()) - (-(*bound - f64::from(more)).abs()).exp().ln_1p();
            }
            sums.reconstruction += total(&outputs[1]) / all;
            step += 1;
            if step % rounds == 0 {
                sums.nll += bounds.drain(..).map(|bound| bound + all.ln()).sum::<f64>();
                if let [_, _, kl, by_latent] = outputs.as_slice() {
                    sums.kl += total(kl);
                    for row in by_latent.chunks(sums.kl_by_latent.len()) {
                        add_each(&mut sums.kl_by_latent, row.iter().map(|&kl| kl.into()));
                    }
                }
            }
            Ok(())
        })?;
        Ok(rounds * draws)
    }
}

fn add_each(sums: &mut [f64], terms: impl Iterator<Item = f64>) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
