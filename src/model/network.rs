//! The four models, as functions that build graphs.

use super::{Architecture, Likelihood, Model, ModelKind, Recipe, Result, Variance};
use crate::data::{Dataset, Form, Values};
use crate::graph::{Activation, Array, Draws, Examples, Graph, Layout, Source, Value, Weights};

pub(crate) const LOG_VARIANCE: &str = "decoder.log_variance";
pub(crate) const PRIOR_MEANS: &str = "prior.means";
pub(crate) const PCA_COMPONENTS: &str = "pca.components";
pub(crate) const PCA_VARIANCES: &str = "pca.variances";
pub(crate) const PCA_NOISE: &str = "pca.noise_variance";
/// Tensors that inference derives from the model's.
const PCA_PROJECTION: &str = "pca.projection";
const MIXTURES: [&str; 2] = ["prior.mixture_at_draws", "prior.mixture_at_means"];

/// Prior means that start this far apart keep the classes apart, so that a class's samples look like it.
const PRIOR_DEVIATION: f32 = 3.0;

/// The prior that codes are measured against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prior {
    Standard,
    /// That of each example's class.
    OfClass,
    /// All the classes', weighted by their counts.
    Mixture,
}

/// A model's graph under construction.
pub(crate) struct Network<'a> {
    pub graph: Graph,
    model: &'a Model,
    architecture: &'a Architecture,
}

/// A batch's losses. Each has a row for each example, or for each draw of each.
pub(crate) struct Losses {
    /// -log p(x|z) of each cell and draw.
    pub reconstruction: Value,
    /// The same, summed along each row.
    pub reconstruction_sums: Value,
    pub posterior: Option<Posterior>,
}

pub(crate) struct Posterior {
    pub heads: Value,
    /// Each latent's KL to the example's prior; for the mixture, to N(0, 1).
    pub kl: Value,
    /// -log of the sum of the draws' importance weights.
    pub bound: Value,
}

impl<'a> Network<'a> {
    pub fn new(model: &'a Model, batch: usize) -> Result<Self> {
        Ok(Self { graph: Graph::new(batch)?, model, architecture: model.architecture() })
    }

    /// The graph of a training step.
    pub fn training(model: &'a Model, bytes: bool, batch: usize) -> Result<Graph> {
        let importance_samples = model.recipe().importance_samples;
        let prior = if model.classes().is_empty() { Prior::Standard } else { Prior::OfClass };
        let mut network = Self::new(model, batch)?;
        let Losses { reconstruction, posterior, .. } = network.losses_of_recipe(bytes, prior)?;
        let mut graph = network.graph;
        // By cell, as a sum would make the step a dispatch longer.
        graph.report("reconstruction", reconstruction);
        let (mut terms, mut beta_terms) = (vec![reconstruction], vec![]);
        if let Some(Posterior { kl, bound, .. }) = posterior {
            graph.report("kl", kl);
            if importance_samples.is_some() {
                graph.report("bound", bound);
                terms = vec![bound];
            } else {
                beta_terms.push(kl);
            }
        }
        graph.minimise(&terms, &beta_terms)?;
        Ok(graph)
    }

    /// The graph that outputs each example's part of the training loss that beta leaves alone; that of K importance
    /// samples, less log K. Any KL follows and then, with free bits, each latent's KL and mean.
    pub fn validation(model: &'a Model, bytes: bool, batch: usize, prior: Prior) -> Result<Graph> {
        let mut network = Self::new(model, batch)?;
        let Losses { reconstruction_sums, posterior, .. } = network.losses_of_recipe(bytes, prior)?;
        let outputs = match posterior {
            None => vec![reconstruction_sums],
            Some(posterior) if model.recipe().importance_samples.is_some() => vec![posterior.bound],
            Some(posterior) => {
                let mut outputs = vec![reconstruction_sums, network.total_kl(&posterior, prior)?];
                if model.recipe().free_bits > 0.0 {
                    outputs.extend([posterior.kl, network.graph.means(posterior.heads)?]);
                }
                outputs
            }
        };
        outputs.into_iter().for_each(|output| network.graph.output(output));
        Ok(network.graph)
    }

    pub fn examples(&mut self, bytes: bool, binarize: bool) -> Result<Examples> {
        let source =
            Source { layout: self.example_layout(), bytes, by_feature: self.model.units.by_feature(), binarize };
        Ok(self.graph.examples(source)?)
    }

    /// Codes from the feed, in place of the encoder's.
    pub fn given_codes(&mut self) -> Result<Value> {
        Ok(self.graph.examples(Source::floats(self.code_layout()))?.input)
    }

    /// The heads of a variational encoder; the codes of another.
    pub fn encode(&mut self, mut x: Value) -> Result<Value> {
        let Architecture { model, latent, ref hidden, ref conv, activation, .. } = *self.architecture;
        let graph = &mut self.graph;
        for (index, &channels) in conv.iter().enumerate() {
            x = graph.convolution(&format!("encoder.conv.{index}"), x, channels)?;
            x = graph.activate(x, activation);
        }
        for (index, &width) in hidden.iter().enumerate() {
            x = graph.dense(&format!("encoder.dense.{index}"), x, Layout::Plain(width))?;
            x = graph.activate(x, activation);
        }
        Ok(match model {
            ModelKind::Pca => graph.project(PCA_PROJECTION, x, Layout::Plain(latent), 1.0)?,
            ModelKind::Ae => graph.dense("encoder.mean", x, Layout::Plain(latent))?,
            ModelKind::Vae | ModelKind::Cvae => graph.heads("encoder.mean", "encoder.log_variance", x, latent)?,
        })
    }

    /// The mean codes among what [`Self::encode`] gave.
    pub fn codes(&mut self, encoded: Value) -> Result<Value> {
        Ok(if self.architecture.model.is_variational() { self.graph.means(encoded)? } else { encoded })
    }

    /// The decoder's mean, in the network's units.
    pub fn decoded_mean(&mut self, z: Value) -> Result<Value> {
        let output = self.decode(z)?;
        Ok(if self.architecture.sigmoid_mean { self.graph.activate(output, Activation::Sigmoid) } else { output })
    }

    pub fn losses(&mut self, examples: Examples, draws: Draws, prior: Prior, free_bits: f32) -> Result<Losses> {
        // Before the encoder, so that all that follows the heads fuses into their end.
        let prior_means = (prior == Prior::OfClass).then(|| self.prior_means()).transpose()?;
        let heads = self.encode(examples.input)?;
        if !self.architecture.model.is_variational() {
            let reconstruction = self.reconstruction(heads, examples.target)?;
            let reconstruction_sums = self.graph.row_sums(reconstruction);
            return Ok(Losses { reconstruction, reconstruction_sums, posterior: None });
        }
        let z = self.graph.draw(heads, draws)?;
        let relative = prior_means.map_or(Ok(heads), |means| self.graph.relative_to(heads, means))?;
        let kl = self.graph.kl(relative, free_bits)?;
        let log_ratio = self.graph.log_ratio(relative, draws)?;
        // Before the decoder, so that it runs beside the first layer and not after the last.
        let log_ratio_sums = self.graph.row_sums(log_ratio);
        let reconstruction = self.reconstruction(z, examples.target)?;

        let reconstruction_sums = self.graph.row_sums(reconstruction);
        let mut surprise = self.graph.add(reconstruction_sums, log_ratio_sums)?;
        if prior == Prior::Mixture {
            let correction = self.mixture_correction(MIXTURES[0], z)?;
            surprise = self.graph.add(surprise, correction)?;
        }
        let bound = self.graph.soft_minimum_of_draws(surprise)?;
        Ok(Losses { reconstruction, reconstruction_sums, posterior: Some(Posterior { heads, kl, bound }) })
    }

    /// Each example's KL; for the mixture, the bound -log(sum over y of pi_y exp(-KL_y)).
    pub fn total_kl(&mut self, posterior: &Posterior, prior: Prior) -> Result<Value> {
        let kl = self.graph.row_sums(posterior.kl);
        if prior != Prior::Mixture {
            return Ok(kl);
        }
        let means = self.graph.means(posterior.heads)?;
        let correction = self.mixture_correction(MIXTURES[1], means)?;
        Ok(self.graph.add(kl, correction)?)
    }

    fn losses_of_recipe(&mut self, bytes: bool, prior: Prior) -> Result<Losses> {
        let Recipe { importance_samples, free_bits, .. } = *self.model.recipe();
        let examples = self.examples(bytes, self.architecture.binarize)?;
        let draws = self.graph.draws(importance_samples.unwrap_or(1), false)?;
        self.losses(examples, draws, prior, free_bits as f32)
    }

    /// -log(sum over y of pi_y N(z; mu_y, 1) / N(z; 0, 1)), a soft minimum of terms that are linear in z.
    fn mixture_correction(&mut self, name: &str, z: Value) -> Result<Value> {
        let terms = self.graph.dense(name, z, Layout::Plain(self.model.classes().len()))?;
        Ok(self.graph.row_soft_minima(terms))
    }

    fn prior_means(&mut self) -> Result<Value> {
        let labels = self.graph.labels(self.model.classes().len())?;
        Ok(self.graph.project(PRIOR_MEANS, labels, self.code_layout(), PRIOR_DEVIATION)?)
    }

    fn reconstruction(&mut self, z: Value, target: Value) -> Result<Value> {
        let Architecture { likelihood, variance, variance_floor, .. } = *self.architecture;
        if likelihood == Likelihood::Bernoulli {
            let logits = self.decode(z)?;
            return Ok(self.graph.bernoulli(logits, target)?);
        }
        let (mean, by_column) = (self.decoded_mean(z)?, matches!(self.model.form(), Form::Table { .. }));
        let floor = (variance == Variance::Learned).then_some(variance_floor.ln() as f32);
        Ok(self.graph.gaussian(LOG_VARIANCE, mean, target, by_column, floor)?)
    }

    fn decode(&mut self, mut x: Value) -> Result<Value> {
        let Architecture { model, ref hidden, ref conv, activation, .. } = *self.architecture;
        let example = self.example_layout();
        if model == ModelKind::Pca {
            return Ok(self.graph.project(PCA_COMPONENTS, x, example, 1.0)?);
        }
        // The encoder's layouts, from the example inwards. The decoder makes them in reverse.
        let mut layouts = vec![example];
        if let Layout::Blocks([_, height, width]) = example {
            layouts.extend(
                (1..).zip(conv).map(|(halved, &count)| Layout::Picture([count, height >> halved, width >> halved])),
            );
        }
        layouts.extend(hidden.iter().map(|&width| Layout::Plain(width)));
        for (index, &layout) in layouts.iter().rev().enumerate() {
            x = match index.checked_sub(hidden.len() + 1) {
                None => self.graph.dense(&format!("decoder.dense.{index}"), x, layout)?,
                Some(index) => self.graph.transposed_convolution(&format!("decoder.conv.{index}"), x, layout)?,
            };
            if index + 1 < layouts.len() {
                x = self.graph.activate(x, activation);
            }
        }
        Ok(x)
    }

    fn example_layout(&self) -> Layout {
        match *self.model.form() {
            Form::Pictures { channels, height, width, .. } if !self.architecture.conv.is_empty() => {
                Layout::Blocks([channels, height, width])
            }
            ref form => Layout::Plain(form.features()),
        }
    }

    fn code_layout(&self) -> Layout {
        let latent = self.architecture.latent;
        if self.architecture.model.is_variational() { Layout::Codes(latent) } else { Layout::Plain(latent) }
    }
}

impl Model {
    /// The weights that its training graph starts from.
    pub(crate) fn first_weights(&self, graph: &Graph) -> Weights {
        let mut weights = graph.initial_weights(self.recipe().seed);
        // Adam moves a log-variance by only about the rate a step, so it starts at the data's.
        let Architecture { variance, variance_floor, .. } = *self.architecture();
        let starts = weights.get_mut(LOG_VARIANCE).into_iter().flat_map(|array| &mut array.values);
        for (feature, (start, range)) in starts.zip(&self.units.ranges).enumerate() {
            let of_data = (range.variance / self.units.scale_of(feature).powi(2)).max(variance_floor);
            *start = if let Variance::Fixed(value) = variance { value } else { of_data }.ln() as f32;
        }
        weights
    }

    /// What turns each latent's KL to N(0, 1) into that to the prior of the class that is nearest to these mean codes.
    pub(crate) fn kl_moves_to_nearest_class(&self, codes: &[f32]) -> Vec<f64> {
        let moves = |mean: &[f32]| Vec::from_iter(mean.iter().zip(codes).map(|(m, z)| f64::from(m * (0.5 * m - z))));
        let classes = self.weights[PRIOR_MEANS].values.chunks(codes.len()).map(moves);
        classes.min_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum())).unwrap_or_default()
    }

    /// The tensors that inference graphs need beyond the model's own.
    pub(crate) fn derived_weights(&self) -> Weights {
        let mut derived = Weights::new();
        if let Some(Array { shape, values }) = self.weights.get(PCA_COMPONENTS) {
            let (latent, features) = (shape[0], shape[1]);
            let transposed = (0..values.len()).map(|at| values[at % latent * features + at / latent]).collect();
            derived.insert(PCA_PROJECTION.into(), Array { shape: vec![features, latent], values: transposed });
        }
        if let Some(Array { shape, values }) = self.weights.get(PRIOR_MEANS) {
            let total = self.card.class_counts.iter().map(|&count| count as f64).sum::<f64>();
            let bias = values.chunks(shape[1]).zip(&self.card.class_counts).map(|(mean, &count)| {
                0.5 * mean.iter().map(|x| x * x).sum::<f32>() - (count as f64 / total).max(1e-30).ln() as f32
            });
            let weight = Array { shape: shape.clone(), values: values.iter().map(|x| -x).collect() };
            let bias = Array::vector(bias.collect());
            for name in MIXTURES {
                derived.extend([(format!("{name}.weight"), weight.clone()), (format!("{name}.bias"), bias.clone())]);
            }
        }
        derived
    }
}

pub(crate) fn holds_bytes(data: &Dataset) -> bool {
    matches!(data.values(), Values::Bytes(_))
}
