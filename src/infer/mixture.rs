//! Mixtures of Gaussians to draw codes from: the models' priors, and mixtures fitted to real examples' codes.

use linfa::DatasetBase;
use linfa::traits::Fit;
use linfa_clustering::GaussianMixtureModel;
use linfa_linalg::cholesky::Cholesky;
use ndarray::{Array1, Array2, Axis};
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::model::{Error, Result};

const MOST_COMPONENTS: usize = 10;
/// A component needs this many codes for each latent to estimate its covariance from.
const CODES_A_LATENT: usize = 10;

pub(super) struct Mixture {
    chooser: WeightedIndex<f64>,
    means: Vec<Array1<f64>>,
    /// Each latent's deviation, and for a fitted mixture each component's Cholesky factor before that.
    deviations: Array1<f64>,
    factors: Vec<Array2<f64>>,
}

impl Mixture {
    /// Components that differ only in their means.
    pub fn diagonal(weights: Vec<f64>, means: Vec<Array1<f64>>, deviations: Array1<f64>) -> Result<Self> {
        let chooser = WeightedIndex::new(weights).map_err(|_| Error::Numerical("weighting the mixture"))?;
        Ok(Self { chooser, means, deviations, factors: vec![] })
    }

    /// Components with full covariances, fitted to the rows of `codes`.
    pub fn fit(codes: Array2<f64>) -> Result<Self> {
        let failed = || Error::Numerical("fitting a mixture to the codes");
        // Standardised, so that one regulariser suits every model's scale.
        let deviations = codes.std_axis(Axis(0), 0.0).mapv(|deviation| deviation.max(1e-6));
        let codes =
            Some(codes / &deviations).filter(|codes| codes.iter().all(|code| code.is_finite())).ok_or_else(failed)?;
        let most = (codes.nrows() / (CODES_A_LATENT * codes.ncols())).clamp(1, MOST_COMPONENTS);
        let codes = DatasetBase::from(codes);
        let fit = |components| {
            GaussianMixtureModel::params(components)
                .reg_covariance(1e-3)
                .tolerance(1e-2)
                .max_n_iterations(200)
                .fit(&codes)
                .ok()
        };
        // Codes that repeat can leave a component empty.
        let fitted = [most, most.div_ceil(2), 1].into_iter().find_map(fit).ok_or_else(failed)?;
        let factors =
            fitted.covariances().outer_iter().map(|it| it.cholesky().map_err(|_| failed())).collect::<Result<_>>()?;
        let means = fitted.means().outer_iter().map(|mean| &mean * &deviations).collect();
        Ok(Self { factors, ..Self::diagonal(fitted.weights().to_vec(), means, deviations)? })
    }

    /// Appends one code, with the spread about its component's mean scaled by `temperature`.
    pub fn draw(&self, temperature: f64, random: &mut impl Rng, codes: &mut Vec<f32>) {
        let component = random.sample(&self.chooser);
        let mut noise = Array1::from_shape_simple_fn(self.deviations.len(), || random.sample::<f64, _>(StandardNormal));
        if let Some(factor) = self.factors.get(component) {
            noise = factor.dot(&noise);
        }
        let latents = self.means[component].iter().zip(&self.deviations).zip(noise);
        codes.extend(latents.map(|((mean, deviation), noise)| (mean + temperature * deviation * noise) as f32));
    }
}
