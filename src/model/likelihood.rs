//! The decoder's distribution over each cell. Its formulas are in `shaders/math/likelihood.wgsl`.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

use super::distribution::{Distribution, Observed};
use super::mixed::Mixed;
use super::{Result, Variance, VarianceUpdate};
use crate::data::Schema;
use crate::graph::{Activation, Array, Graph, Init, Layout, Target, Value, Weights};
use crate::kernels::Formula;

const LOG_VARIANCE: &str = "decoder.log_variance";
/// A mean of 0 or 1 starts this far from it, so that its logit is one that training can move.
const LEAST_PROBABILITY: f64 = 1e-3;

/// The decoder's distribution over each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Likelihood {
    /// Binary cross-entropy, for values from 0 to 1
    Bernoulli,
    /// Squared error over twice the variance, plus the normalising term
    Gaussian,
    /// Each column of a table by its kind, with a second network that draws and fills rows
    Mixed,
}

/// What a model says of its likelihood, beyond its kind.
#[derive(Clone, Copy)]
pub(super) struct LikelihoodSettings {
    pub variance: Variance,
    pub variance_floor: f64,
    pub variance_update: VarianceUpdate,
    /// One variance for each of so many columns, or else one for all cells.
    pub columns: Option<usize>,
    pub sigmoid_mean: bool,
}

impl LikelihoodSettings {
    /// The centre of a continuous distribution, from the decoder's output.
    fn location(&self, graph: &mut Graph, output: Value) -> Value {
        if self.sigmoid_mean { graph.activate(output, Activation::Sigmoid) } else { output }
    }

    /// The output whose location is this mean, where a random one would be far off.
    fn initial_output(&self, mean: f64) -> Option<f64> {
        self.sigmoid_mean.then(|| logit(mean))
    }
}

impl Likelihood {
    /// Whether it takes only values from 0 to 1.
    pub fn needs_unit_range(self) -> bool {
        match self {
            Self::Bernoulli => true,
            Self::Gaussian | Self::Mixed => false,
        }
    }

    /// Whether it has a [`Variance`].
    pub fn has_variance(self) -> bool {
        match self {
            Self::Bernoulli => false,
            Self::Gaussian | Self::Mixed => true,
        }
    }

    pub(super) fn distribution(
        self,
        settings: LikelihoodSettings,
        schema: &Schema,
        weights: &Weights,
    ) -> Box<dyn Distribution> {
        match self {
            Self::Bernoulli => Box::new(Bernoulli),
            Self::Mixed => Box::new(Mixed::new(schema, settings.columns.unwrap_or(0), |numbers| {
                Self::Gaussian.distribution(LikelihoodSettings { columns: Some(numbers), ..settings }, schema, weights)
            })),
            Self::Gaussian => {
                let logarithms = weights.get(LOG_VARIANCE).into_iter().flat_map(|it| &it.values);
                Box::new(Gaussian { settings, deviations: logarithms.map(|&it| (0.5 * f64::from(it)).exp()).collect() })
            }
        }
    }
}

struct Bernoulli;

impl Distribution for Bernoulli {
    fn loss(&self, graph: &mut Graph, logits: Value, target: Target) -> Result<Value> {
        Ok(graph.bernoulli(logits, target)?)
    }

    fn mean(&self, graph: &mut Graph, logits: Value) -> Result<Value> {
        Ok(graph.activate(logits, Activation::Sigmoid))
    }

    fn draw(&self, _column: usize, mean: f64, random: &mut ChaCha8Rng) -> f64 {
        f64::from(random.random::<f64>() < mean)
    }

    fn residual_score(&self, _column: usize, observed: Observed) -> f64 {
        observed.error.powi(2)
    }

    fn initial_output(&self, mean: f64) -> Option<f64> {
        Some(logit(mean))
    }
}

struct Gaussian {
    settings: LikelihoodSettings,
    /// Empty until the model has weights.
    deviations: Vec<f64>,
}

impl Distribution for Gaussian {
    fn loss(&self, graph: &mut Graph, output: Value, target: Target) -> Result<Value> {
        let LikelihoodSettings { variance_floor, variance_update, columns, .. } = self.settings;
        let (mean, layout) = (self.mean(graph, output)?, columns.map_or(Layout::Scalar, Layout::Plain));
        let log_variance = graph.parameter(LOG_VARIANCE, layout, Init::Constant(0.0))?;
        graph.set_minimum(log_variance, variance_floor.ln() as f32)?;
        if variance_update == VarianceUpdate::RunningMean {
            let cells = graph.layout(mean).features() / layout.features();
            let update = Formula::new("follow_squared_error", &[]).with_constant(cells as f32);
            graph.parameter_mut(log_variance)?.update = Some(update);
        }
        Ok(graph.gaussian(mean, log_variance, target)?)
    }

    fn mean(&self, graph: &mut Graph, output: Value) -> Result<Value> {
        Ok(self.settings.location(graph, output))
    }

    fn draw(&self, column: usize, mean: f64, random: &mut ChaCha8Rng) -> f64 {
        mean + self.deviations[column] * random.sample::<f64, _>(StandardNormal)
    }

    fn residual_score(&self, column: usize, observed: Observed) -> f64 {
        (observed.error / self.deviations[column]).powi(2)
    }

    fn initial_output(&self, mean: f64) -> Option<f64> {
        self.settings.initial_output(mean)
    }

    fn initial_weights(&self, variances: &[f64]) -> Weights {
        let first = |&of_data: &f64| match self.settings.variance {
            Variance::Fixed(variance) => variance.ln() as f32,
            Variance::Learned => of_data.max(self.settings.variance_floor).ln() as f32,
        };
        Weights::from([(LOG_VARIANCE.into(), Array::vector(variances.iter().map(first).collect()))])
    }

    fn freezes(&self, tensor: &str) -> bool {
        tensor == LOG_VARIANCE && self.settings.variance != Variance::Learned
    }
}

fn logit(probability: f64) -> f64 {
    let probability = probability.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
    (probability / (1.0 - probability)).ln()
}
