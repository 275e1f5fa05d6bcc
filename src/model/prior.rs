//! The distribution that codes are measured against, and drawn from.

use super::Result;
use crate::graph::{Array, Axis, Graph, Layout, MemoryFormat, Value, Weights};

const MEANS: &str = "prior.means";
/// Dense layers that the host derives from the means. A graph uses one on draws of z, and one on the mean codes.
const MIXTURE_LAYERS: [&str; 2] = ["prior.mixture_at_draws", "prior.mixture_at_means"];
/// Means that start this far apart keep the classes apart, so that a class's samples look like it.
const FIRST_DEVIATION: f32 = 3.0;

/// Every prior is made of Gaussians of variance 1.
#[derive(Clone, Copy)]
pub(crate) enum Prior<'a> {
    Standard,
    /// That of each example's class.
    OfClass(Classes<'a>),
    /// All the classes', weighted by their counts.
    Mixture(Classes<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct Classes<'a> {
    counts: &'a [usize],
    /// A row for each. Empty until the model has weights.
    means: &'a [f32],
}

impl<'a> Prior<'a> {
    /// The prior of a model with these counts of its classes, for data with labels or without.
    pub fn new(counts: &'a [usize], weights: &'a Weights, labelled: bool) -> Self {
        let classes = Classes { counts, means: weights.get(MEANS).map_or(&[], |it| &it.values) };
        match (counts.is_empty(), labelled) {
            (true, _) => Self::Standard,
            (false, true) => Self::OfClass(classes),
            (false, false) => Self::Mixture(classes),
        }
    }

    /// Each example's mean, where the prior is one Gaussian that is not at zero.
    pub(super) fn means(&self, graph: &mut Graph, latents: usize) -> Result<Option<Value>> {
        let Self::OfClass(classes) = self else { return Ok(None) };
        let (labels, like_codes) =
            (graph.labels(classes.counts.len())?, (Layout::Plain(latents), MemoryFormat::EvenLanes));
        Ok(Some(graph.project_as(MEANS, labels, like_codes, FIRST_DEVIATION)?))
    }

    /// Turns log(q(z) / N(z; 0, 1)) at draws of z into log(q(z) / p(z)).
    pub(super) fn log_ratio(&self, graph: &mut Graph, to_standard: Value, z: Value) -> Result<Value> {
        self.corrected(graph, MIXTURE_LAYERS[0], to_standard, z)
    }

    /// Turns each example's KL to N(0, 1) into that to the prior; for a mixture, the bound -log(sum of pi_y exp(-KL_y)).
    pub(super) fn kl(&self, graph: &mut Graph, to_standard: Value, mean_codes: Value) -> Result<Value> {
        self.corrected(graph, MIXTURE_LAYERS[1], to_standard, mean_codes)
    }

    /// What to add to each latent's KL to N(0, 1) for these mean codes: a mixture's is to the nearest class.
    pub fn kl_corrections(&self, codes: &[f32]) -> Vec<f64> {
        let Self::Mixture(classes) = self else { return vec![0.0; codes.len()] };
        let to_class = |mean: &[f32]| Vec::from_iter(mean.iter().zip(codes).map(|(m, z)| f64::from(m * (0.5 * m - z))));
        let all = classes.means.chunks(codes.len()).map(to_class);
        all.min_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum())).unwrap_or_default()
    }

    /// The weight and the mean of each Gaussian to draw from: all, or that of one class.
    pub fn components(&self, latents: usize, class: Option<u32>) -> Vec<(f64, Vec<f64>)> {
        let (Self::OfClass(classes) | Self::Mixture(classes)) = self else { return vec![(1.0, vec![0.0; latents])] };
        let weight = |(index, &count): (u32, &usize)| class.map_or(count as f64, |class| f64::from(class == index));
        let means = classes.means.chunks(latents).map(|mean| mean.iter().map(|&x| f64::from(x)).collect());
        (0..).zip(classes.counts).map(weight).zip(means).collect()
    }

    /// The tensors that its graphs need beyond the model's own.
    pub fn derived_weights(&self) -> Weights {
        let Self::Mixture(Classes { counts, means }) = *self else { return Weights::new() };
        let (latents, total) = (means.len() / counts.len(), counts.iter().map(|&count| count as f64).sum::<f64>());
        let bias = |(mean, &count): (&[f32], &usize)| {
            (count as f64 / total).max(1e-30).ln() as f32 - 0.5 * mean.iter().map(|x| x * x).sum::<f32>()
        };
        let weight = Array { shape: vec![counts.len(), latents], values: means.into() };
        let bias = Array::vector(means.chunks(latents).zip(counts).map(bias).collect());
        let tensors = |name| [(format!("{name}.weight"), weight.clone()), (format!("{name}.bias"), bias.clone())];
        MIXTURE_LAYERS.into_iter().flat_map(tensors).collect()
    }

    /// Subtracts log(p(z) / N(z; 0, 1)). For a mixture, that is a logsumexp of terms that are linear in z.
    fn corrected(&self, graph: &mut Graph, layer: &str, value: Value, z: Value) -> Result<Value> {
        let Self::Mixture(classes) = self else { return Ok(value) };
        let terms = graph.dense(layer, z, classes.counts.len())?;
        let correction = graph.logsumexp(terms, Axis::Features)?;
        Ok(graph.subtract(value, correction)?)
    }
}
