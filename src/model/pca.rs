//! Probabilistic PCA: two projections on the device, and a density in closed form, in the network's units.

use std::f64::consts::TAU;

use super::{Model, ModelKind, Result, Scaling};
use crate::data::Form;
use crate::graph::{Array, Graph, Value, Weights};

pub(crate) const PCA_COMPONENTS: &str = "pca.components";
pub(crate) const PCA_VARIANCES: &str = "pca.variances";
pub(crate) const PCA_NOISE: &str = "pca.noise_variance";
/// The components, transposed.
const PROJECTION: &str = "pca.projection";

/// Beyond this ratio of two columns' deviations, the rounding of the wider one nears the whole of the narrower.
const WIDEST_SPAN: f64 = 1e5;

/// How an example lies relative to the components. The NLL and the KL are linear in it, so a mean over examples gives their means.
pub(crate) struct Projection {
    pub squared_codes: Vec<f64>,
    /// The squared distance of the present cells from their reconstruction.
    pub squared_error: f64,
    /// The number of cells that are present, less that of the components.
    pub residual_dimensions: f64,
}

pub(crate) struct Pca<'a> {
    /// Empty until the model is fitted, as the variances are.
    components: &'a [f32],
    /// The data's variance along each component, never below the noise's.
    variances: Vec<f64>,
    pub noise: f64,
    latent: usize,
    features: usize,
}

/// The inverse of the covariance P (Λ - s) Pᵀ + s I, which is P Λ⁻¹ Pᵀ + (I - P Pᵀ) / s.
/// P has the components as columns, Λ is their variances, and s is the noise's.
pub(crate) struct InverseCovariance {
    /// The rows of P Λ⁻¹, one for each feature.
    loadings: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
    inverse_noise: f64,
}

impl Model {
    /// Advice, if this is a PCA of unscaled columns whose variances span too much for f32.
    pub fn imbalance(&self) -> Option<String> {
        let unscaled = (self.architecture().model, self.architecture().scaling) == (ModelKind::Pca, Scaling::None);
        let (Form::Table { columns, .. }, true) = (self.form(), unscaled) else { return None };
        let deviations = self.scaler.ranges.iter().map(|range| range.variance.sqrt());
        let varying = deviations.zip(columns).filter(|&(deviation, _)| deviation > 0.0);
        let (least, narrowest) = varying.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let (most, widest) = varying.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (most > WIDEST_SPAN * least).then(|| {
            format!(
                "column `{widest}` varies {:.0e} times as much as `{narrowest}`, so it takes a component for itself \
                 and the others lose precision; try option `scaling=standard`, or leave it out with option `ignore`",
                most / least
            )
        })
    }
}

impl<'a> Pca<'a> {
    pub fn new(model: &'a Model) -> Self {
        let tensor = |name: &str| model.weights.get(name).map_or(&[][..], |it| &it.values);
        let noise = tensor(PCA_NOISE).first().map_or(0.0, |&it| it.into());
        let variances = tensor(PCA_VARIANCES).iter().map(|&it| f64::from(it).max(noise)).collect();
        let (latent, features) = (model.architecture().latent, model.form().features());
        Self { components: tensor(PCA_COMPONENTS), variances, noise, latent, features }
    }

    /// The name and shape of each tensor that it stores.
    pub(super) fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let Self { latent, features, .. } = *self;
        [(PCA_COMPONENTS, vec![latent, features]), (PCA_VARIANCES, vec![latent]), (PCA_NOISE, vec![1])]
            .map(|(name, shape)| (name.into(), shape))
            .into()
    }

    pub(super) fn encode(&self, graph: &mut Graph, x: Value) -> Result<Value> {
        Ok(graph.project(PROJECTION, x, self.latent, 1.0)?)
    }

    pub(super) fn decode(&self, graph: &mut Graph, codes: Value) -> Result<Value> {
        Ok(graph.project(PCA_COMPONENTS, codes, self.features, 1.0)?)
    }

    pub(super) fn derived_weights(&self) -> Weights {
        let Self { components, latent, features, .. } = *self;
        let values = (0..components.len()).map(|at| components[at % latent * features + at / latent]).collect();
        Weights::from([(PROJECTION.into(), Array { shape: vec![features, latent], values })])
    }

    pub fn inverse_covariance(&self) -> InverseCovariance {
        let Self { ref variances, noise, features, .. } = *self;
        let inverse_noise = if variances.len() == features { 0.0 } else { noise.recip() };
        let (mut loadings, mut within) = (vec![Vec::new(); features], vec![[0.0; 2]; features]);
        for (component, variance) in self.components.chunks(features).zip(variances) {
            // Its length is 1 only to f32's precision, which is too little for a column that dwarfs the noise.
            let squared_length: f64 = component.iter().map(|&x| f64::from(x).powi(2)).sum();
            for ((&x, loadings), [share, precision]) in component.iter().zip(&mut loadings).zip(&mut within) {
                let x = f64::from(x);
                loadings.push(x / variance);
                *share += x * x / squared_length;
                *precision += x * x / variance;
            }
        }
        let diagonal = within.iter().map(|[share, precision]| precision + (1.0 - share).max(0.0) * inverse_noise);
        InverseCovariance { loadings, diagonal: diagonal.collect(), inverse_noise }
    }

    /// -log p(x).
    pub fn nll(&self, projection: &Projection) -> f64 {
        let Projection { squared_codes, squared_error, residual_dimensions } = projection;
        let along: f64 =
            squared_codes.iter().zip(&self.variances).map(|(square, it)| square / it + (TAU * it).ln()).sum();
        // With as many components as features nothing is left over, and the error is only rounding.
        let error = if self.variances.len() == self.features { 0.0 } else { squared_error / self.noise };
        0.5 * (along + error + residual_dimensions * (TAU * self.noise).ln())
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
}

impl InverseCovariance {
    /// How many deviations, squared, a cell lies from what the example's other cells predict. Its residual alone
    /// would not do: the components follow a faulty cell, and so spread its error over the others.
    pub fn squared_deviations(&self, feature: usize, residual: f64, codes: &[f32]) -> f64 {
        let along: f64 = self.loadings[feature].iter().zip(codes).map(|(loading, &z)| loading * f64::from(z)).sum();
        (along + residual * self.inverse_noise).powi(2) / self.diagonal[feature]
    }
}
