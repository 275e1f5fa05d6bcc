//! An autoencoder's training step, and the weights that it starts from.

use super::autoencoder::Losses;
use super::layers::Layer;
use super::{Autoencoder, COMPLETION, Completion, LARGE_TABLE, LrScaling, Purpose, Recipe, Result};
use crate::graph::{Adam, Graph, Value, Weights};

/// Under [`LrScaling::FanIn`], a layer with so many inputs has the rate as it is given.
const USUAL_FAN_IN: f32 = 400.0;
/// The most that the rate is multiplied by, which is also the factor of biases and other vectors.
const HIGHEST_RATE_SCALE: f32 = 7.0;
/// The encoder's last layer sets the noise that the decoder sees, so it moves slower. The decoder's can move faster.
const LAST_LAYERS_RATE_SCALES: [f32; 2] = [0.6, 2.5];
/// A small table gets the steps that its completion network needs. Its VAE finds anomalies better if it learns less.
const SMALL_TABLE_RATE_SCALE: f32 = 0.3;
/// The posterior starts narrow, so that the decoder sees the codes, and not noise, from the first step.
const INITIAL_LOG_VARIANCE: f32 = -4.0;

impl Autoencoder<'_> {
    /// The graph of a step. It reports `reconstruction`, any `kl` and, if it minimises that, `iwae_loss`.
    pub fn training_graph(&self, bytes: bool, batch: usize) -> Result<Graph> {
        let Recipe { importance_samples, weight_decay, clip_norm, ema, lr_scaling, freeze, .. } = *self.model.recipe();
        let (mut graph, draws) = (Graph::new(batch)?, importance_samples.unwrap_or(1));
        let Losses { cells, completion, outputs, .. } =
            self.losses(&mut graph, bytes, draws, self.prior(true), Purpose::Validate)?;
        let bound = outputs.iwae_loss.filter(|_| importance_samples.is_some());
        // By cell, as sums would make the step a dispatch longer.
        for (name, value) in [("reconstruction", Some(cells)), ("kl", outputs.kl_by_latent), ("iwae_loss", bound)] {
            value.into_iter().for_each(|value| graph.report(name, value));
        }

        let frozen = freeze.map(|half| format!("{half}."));
        let is_fixed = |name: &str| self.likelihood.freezes(name) || frozen.iter().any(|it| name.starts_with(it));
        let trained = graph.parameters().filter(|(name, _)| !is_fixed(name));
        let (trained, scales): (Vec<Value>, Vec<f32>) =
            trained.map(|(name, it)| (it, self.rate_scale(&graph, name))).unzip();
        for (&parameter, scale) in trained.iter().zip(scales).filter(|_| lr_scaling == LrScaling::FanIn) {
            graph.scale_rate(parameter, scale)?;
        }
        let (term, beta_term) = bound.map_or((cells, outputs.kl_by_latent), |bound| (bound, None));
        let terms = [vec![term], completion].concat();
        Adam { weight_decay, clip_norm, ema }.minimise(&mut graph, &terms, beta_term.as_slice(), &trained)?;
        Ok(graph)
    }

    /// Weights as PyTorch draws them, but with a narrow posterior, and with the likelihood's own.
    pub fn random_weights(&self) -> Result<Weights> {
        let mut weights = self.training_graph(false, 1)?.initial_weights(self.model.recipe().seed);
        weights.extend(self.likelihood.initial_weights(&Vec::from_iter(self.model.scaler.variances())));
        Completion::initialise(&mut weights);
        if let Some(Layer::Heads { log_variance, .. }) = self.encoder.last() {
            bias_of(&mut weights, log_variance).iter_mut().for_each(|bias| *bias += INITIAL_LOG_VARIANCE);
        }
        Ok(weights)
    }

    /// The same, but with a decoder that starts at these means of the features.
    pub(super) fn initial_weights(&self, means: &[f64]) -> Result<Weights> {
        let mut weights = self.random_weights()?;
        let biases = bias_of(&mut weights, self.decoder.last().and_then(Layer::name).expect("it ends in a layer"));
        // A convolution has one for all the pixels of a channel.
        let cells_a_bias = (means.len() / biases.len()).max(1);
        for (bias, means) in biases.iter_mut().zip(means.chunks(cells_a_bias)) {
            let output = self.likelihood.initial_output(means.iter().sum::<f64>() / cells_a_bias as f64);
            *bias = output.map_or(*bias, |output| output as f32);
        }
        Ok(weights)
    }

    /// Adam moves each weight by about the rate, so a layer's outputs move the more, the more inputs they have.
    fn rate_scale(&self, graph: &Graph, tensor: &str) -> f32 {
        let shape = graph.tensors().find(|(name, _)| *name == tensor).map_or(&[][..], |(_, shape)| shape);
        let is_small_table =
            self.model.card.completion.is_some() && self.model.training.position.examples < LARGE_TABLE;
        let by_model = if is_small_table { SMALL_TABLE_RATE_SCALE } else { 1.0 };
        let of_half = |(layers, last_scale): (&Vec<Layer>, f32)| {
            let index = layers
                .iter()
                .position(|layer| layer.name().is_some_and(|it| Some(it) == tensor.strip_suffix(".weight")))?;
            let by_fan_in = (USUAL_FAN_IN / layers[index].fan_in(shape) as f32).sqrt();
            Some(by_model * by_fan_in * if index + 1 == layers.len() { last_scale } else { 1.0 })
        };
        let of_completion =
            (tensor.starts_with(COMPLETION) && shape.len() == 2).then(|| (USUAL_FAN_IN / shape[1] as f32).sqrt());
        let scale = [&self.encoder, &self.decoder].into_iter().zip(LAST_LAYERS_RATE_SCALES).find_map(of_half);
        scale.or(of_completion).map_or(HIGHEST_RATE_SCALE, |scale| scale.min(HIGHEST_RATE_SCALE))
    }
}

fn bias_of<'a>(weights: &'a mut Weights, layer: &str) -> &'a mut [f32] {
    &mut weights.get_mut(&format!("{layer}.bias")).expect("every layer has a bias").values
}
