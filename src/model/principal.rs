//! The density of probabilistic PCA, in closed form and in the network's units.

use std::f64::consts::TAU;

use super::{Model, PCA_NOISE, PCA_VARIANCES};

pub(crate) struct PrincipalComponents {
    /// The data's variance along each component, never below the noise's.
    variances: Vec<f64>,
    pub noise: f64,
    features: usize,
}

impl Model {
    /// Only for a `pca` model.
    pub(crate) fn principal_components(&self) -> PrincipalComponents {
        let noise = f64::from(self.weights[PCA_NOISE].values[0]);
        let variances = self.weights[PCA_VARIANCES].values.iter().map(|&it| f64::from(it).max(noise)).collect();
        PrincipalComponents { variances, noise, features: self.form().features() }
    }
}

impl PrincipalComponents {
    /// -log p(x), from x's codes and the squared distance of its `present` cells from their reconstruction.
    pub fn nll(&self, squared_codes: impl Iterator<Item = f64>, squared_error: f64, present: usize) -> f64 {
        let along: f64 = squared_codes.zip(&self.variances).map(|(square, it)| square / it + (TAU * it).ln()).sum();
        // With as many components as features nothing is left over, and the error is only rounding.
        let error = if self.variances.len() == self.features { 0.0 } else { squared_error / self.noise };
        0.5 * (along + error + present.saturating_sub(self.variances.len()) as f64 * (TAU * self.noise).ln())
    }

    /// Each latent's KL from the exact posterior to N(0, 1).
    pub fn kl(&self, squared_codes: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
        squared_codes.zip(&self.variances).map(|(square, variance)| {
            let shrunk = self.noise / variance;
            0.5 * (square * (1.0 - shrunk) / variance + shrunk - shrunk.ln() - 1.0)
        })
    }

    /// The deviation of each code before the noise is added.
    pub fn deviations(&self) -> impl Iterator<Item = f64> {
        self.variances.iter().map(|variance| (variance - self.noise).sqrt())
    }

    /// The mean -log p(x) and KL of the `count` training examples, whose features' variances add up to `total`.
    pub fn expected_figures(&self, total: f64, count: usize) -> [f64; 2] {
        let biased = (count - 1) as f64 / count as f64;
        let squares = || self.variances.iter().map(|variance| biased * variance);
        let error = (biased * total - squares().sum::<f64>()).max(0.0);
        [self.nll(squares(), error, self.features), self.kl(squares()).sum()]
    }
}
