//! A model's metrics on a data set.

use serde::Serialize;

use super::Inference;
use super::passes::all_of;
use super::pca::projections;
use super::residuals::{Cell, Residuals};
use crate::data::{ColumnKind, Dataset};
use crate::model::{Algorithm, Pass, Purpose, Result, check_count, require_examples};

const MAX_DRAWS: usize = 1_000_000;
/// Draws in one step, at most, and the device memory that one example's may take.
const DRAWS_A_STEP: usize = 1024;
const BYTES_AN_EXAMPLE: usize = 64 << 20;
/// A latent is active if the variance of its mean is above this.
const ACTIVE_VARIANCE: f64 = 0.01;

/// Means over the examples, in nats, with every constant included and in the units of the user's data.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    /// How many examples there were.
    pub examples: usize,
    /// -ELBO: the reconstruction plus the KL.
    pub loss: f64,
    /// -log p(x|z), over all the draws of z.
    pub reconstruction: f64,
    /// The KL from the posterior to the prior; 0 for an `ae`.
    pub kl: f64,
    /// The mean squared error of a number of [`Inference::reconstruct`].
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
    /// The metrics, with at least `importance_samples` draws for `nll`: by default those of a score. With
    /// labels, a `cvae`'s are for p(x|y).
    pub fn evaluate(&mut self, data: &Dataset, importance_samples: Option<usize>, seed: u64) -> Result<Metrics> {
        importance_samples.iter().try_for_each(|&draws| check_count("importance_samples", draws, MAX_DRAWS))?;
        require_examples("eval", 1, data.len())?;
        self.check_unclipped(data)?;
        let (model, algorithm, latent) = (self.model, self.model.algorithm(), self.model.architecture().latent);
        let mut sums = Sums { kl_by_latent: vec![0.0; latent], codes: vec![[0.0; 2]; latent], ..Sums::default() };
        self.add_reconstructions(data, &algorithm, &mut sums)?;
        let (has_density, draws) = match algorithm {
            Algorithm::Pca(_) => (true, None),
            Algorithm::Autoencoder(it) if it.is_variational() => {
                let wanted = importance_samples.unwrap_or(model.usual_draws());
                (true, Some(self.add_draws(data, wanted, seed, &mut sums)?))
            }
            Algorithm::Autoencoder(_) => self.add_draws(data, 1, seed, &mut sums).map(|_| (false, None))?,
        };

        let count = data.len() as f64;
        let log_scale = (0..data.len()).map(model.log_scales(data)).sum::<f64>() / count;
        let (reconstruction, kl) = (sums.reconstruction / count + log_scale, sums.kl / count);
        let is_active = |[sum, squares]: &&[f64; 2]| squares / count - (sum / count).powi(2) > ACTIVE_VARIANCE;
        Ok(Metrics {
            examples: data.len(),
            loss: reconstruction + kl,
            reconstruction,
            kl,
            mse: sums.squared_error / sums.cells.max(1) as f64,
            active_units: sums.codes.iter().filter(is_active).count(),
            nll: has_density.then_some(sums.nll / count + log_scale),
            importance_samples: draws,
            kl_by_latent: sums.kl_by_latent.iter().map(|sum| sum / count).collect(),
        })
    }

    /// Adds what follows from the mean codes, which for PCA is everything.
    fn add_reconstructions(&mut self, data: &Dataset, algorithm: &Algorithm, sums: &mut Sums) -> Result<()> {
        let (model, latent) = (self.model, self.model.architecture().latent);
        let residuals = Residuals::new(model, data);
        self.pass_over(data, Pass::Reconstruct, |examples, outputs| {
            let add = |(sum, cells), it: Cell| match model.schema().domain(it.feature).kind() {
                ColumnKind::Number if !model.schema().is_part_of_time(it.feature) => {
                    (sum + (it.error * model.scaler.scale_of(it.feature)).powi(2), cells + 1)
                }
                _ => (sum, cells),
            };
            for (squared_error, cells) in residuals.fold(examples, &algorithm.cells(&outputs.decoded), (0.0, 0), add) {
                sums.squared_error += squared_error;
                sums.cells += cells;
            }
            for codes in outputs.codes.chunks(latent) {
                for ([sum, squares], &code) in sums.codes.iter_mut().zip(codes) {
                    (*sum, *squares) = (*sum + f64::from(code), *squares + f64::from(code).powi(2));
                }
                let kls = match algorithm {
                    Algorithm::Pca(pca) => pca.kl(codes.iter().map(|&code| f64::from(code).powi(2))).collect(),
                    Algorithm::Autoencoder(it) => it.prior(data.labels().is_some()).kl_corrections(codes),
                };
                add_each(&mut sums.kl_by_latent, kls.into_iter());
            }
            if let Algorithm::Pca(pca) = algorithm {
                sums.nll += projections(&residuals, examples, &outputs).map(|it| pca.nll(&it)).sum::<f64>();
                sums.kl = sums.kl_by_latent.iter().sum();
                sums.reconstruction = sums.nll - sums.kl;
            }
            Ok(())
        })
    }

    /// Adds what follows from draws of z, a bounded number at a time, and returns how many there were.
    fn add_draws(&mut self, data: &Dataset, wanted: usize, seed: u64, sums: &mut Sums) -> Result<usize> {
        let pass = |draws| Pass::Measure { draws, labelled: data.labels().is_some(), purpose: Purpose::Evaluate };
        let bytes = self.cost(pass(1))?.bytes;
        let rounds = wanted.div_ceil((BYTES_AN_EXAMPLE / bytes).clamp(1, DRAWS_A_STEP));
        let draws = wanted.div_ceil(rounds);
        let (all, pass) = ((rounds * draws) as f64, pass(draws));
        let total = |values: &[f32]| values.iter().fold(0.0, |sum, &value| sum + f64::from(value));
        let (mut bounds, mut step) = (Vec::new(), 0);
        self.pass_over_some(data, &all_of(data), pass, rounds, seed, |examples, outputs| {
            bounds.resize(examples.len(), f64::INFINITY);
            for (bound, &more) in bounds.iter_mut().zip(&outputs.iwae_loss) {
                *bound = bound.min(more.into()) - (-(*bound - f64::from(more)).abs()).exp().ln_1p();
            }
            sums.reconstruction += total(&outputs.reconstruction) / all;
            step += 1;
            if step % rounds == 0 {
                sums.nll += bounds.drain(..).map(|bound| bound + all.ln()).sum::<f64>();
                sums.kl += total(&outputs.kl);
                for row in outputs.kl_by_latent.chunks(sums.kl_by_latent.len()) {
                    add_each(&mut sums.kl_by_latent, row.iter().map(|&kl| kl.into()));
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
