//! An autoencoder is an encoder, a decoder, a likelihood and, if it is variational, a prior.

use super::distribution::Distribution;
use super::layers::{Layer, sequential};
use super::likelihood::LikelihoodSettings;
use super::prior::Prior;
use super::{Architecture, Model, OutputValues, Result};
use crate::data::Form;
use crate::graph::{Axis, Examples, Graph, Source, Target, Value, Weights};

/// Behind a mixed likelihood's `nll` in a score. More would cost most of the time, and change no score.
pub(crate) const EXPLAINING_DRAWS: usize = 2;
/// A graph uses each tensor in one layer, so the decoder of the mean codes has copies with this prefix.
const SECOND_COPY: &str = "of_means.";

pub(crate) struct Autoencoder<'a> {
    pub(super) model: &'a Model,
    pub(super) encoder: Vec<Layer>,
    pub(super) decoder: Vec<Layer>,
    pub likelihood: Box<dyn Distribution>,
}

/// Why losses are measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The IWAE loss alone, of the examples as they are, and with the same noise for all.
    Score,
    /// The IWAE loss and the ELBO's parts.
    Evaluate,
    /// The parts of what training minimises.
    Validate,
}

/// A batch's losses.
pub(super) struct Losses {
    pub target: Target,
    /// -log p(x|z) of each cell and draw.
    pub cells: Value,
    /// The terms of any completion network's loss.
    pub completion: Vec<Value>,
    pub outputs: OutputValues,
}

impl<'a> Autoencoder<'a> {
    pub fn new(model: &'a Model) -> Self {
        let architecture = model.architecture();
        let Architecture { likelihood, variance, variance_floor, sigmoid_mean, .. } = *architecture;
        let columns = matches!(model.form(), Form::Table { .. }).then(|| model.form().features());
        let variance_update = model.recipe().variance_update;
        let settings = LikelihoodSettings { variance, variance_floor, variance_update, columns, sigmoid_mean };
        let likelihood = likelihood.distribution(settings, model.schema(), &model.weights);
        let decoder = architecture.decoder(likelihood.output_layout(model.source(false).layout));
        Self { model, encoder: architecture.encoder(), decoder, likelihood }
    }

    /// Its prior for data with labels or without. A plain autoencoder's only serves to draw codes from.
    pub fn prior(&self, labelled: bool) -> Prior<'a> {
        Prior::new(&self.model.card.class_counts, &self.model.weights, labelled)
    }

    /// Whether its encoder gives a posterior.
    pub fn is_variational(&self) -> bool {
        matches!(self.encoder.last(), Some(Layer::Heads { .. }))
    }

    /// The mean codes, or else one draw of them.
    pub(super) fn encode(&self, graph: &mut Graph, examples: Examples, drawn: bool) -> Result<Value> {
        let x = self.likelihood.input(graph, examples)?;
        let encoded = sequential(&self.encoder, graph, x)?;
        Ok(match (self.is_variational(), drawn) {
            (false, _) => encoded,
            (true, false) => graph.means(encoded)?,
            (true, true) => graph.draws(1, false).and_then(|draws| graph.draw(encoded, draws))?,
        })
    }

    /// The likelihood's means.
    pub(super) fn decode(&self, graph: &mut Graph, codes: Value) -> Result<Value> {
        let output = sequential(&self.decoder, graph, codes)?;
        self.likelihood.mean(graph, output)
    }

    /// Adds the batch and all its losses. The planner drops those that nothing uses.
    pub(super) fn losses(
        &self,
        graph: &mut Graph,
        bytes: bool,
        draws: usize,
        prior: Prior,
        purpose: Purpose,
    ) -> Result<Losses> {
        let (&Architecture { latent, binarize, .. }, scoring) = (self.model.architecture(), purpose == Purpose::Score);
        let mut source = Source { binarize: binarize && !scoring, ..self.model.source(bytes) };
        let features = source.layout.features();
        let completion = self.model.card.completion.as_ref().filter(|_| purpose == Purpose::Validate);
        if let Some(completion) = completion {
            source = Source { layout: (features + completion.training_features()).into(), by_feature: true, ..source };
        }
        let examples = graph.examples(source)?;
        let completion = completion.map_or(Ok(vec![]), |it| it.losses(graph, examples.target, features))?;
        let draws = graph.draws(draws, scoring)?;
        // Before the encoder, so that all that follows the heads fuses into their epilogue.
        let prior_means = prior.means(graph, latent)?;
        let input = self.likelihood.input(graph, examples)?;
        let encoded = sequential(&self.encoder, graph, input)?;
        let reconstruct = |graph: &mut Graph, z: Value| -> Result<(Value, Value)> {
            let output = sequential(&self.decoder, graph, z)?;
            let cells = self.likelihood.loss(graph, output, examples.target)?;
            Ok((cells, graph.sum(cells, Axis::Features)?))
        };
        if !self.is_variational() {
            let (cells, sums) = reconstruct(graph, encoded)?;
            let [codes, iwae_loss, reconstruction] = [encoded, sums, sums].map(Some);
            let outputs = OutputValues { codes, iwae_loss, reconstruction, ..Default::default() };
            return Ok(Losses { target: examples.target, cells, completion, outputs });
        }
        let z = graph.draw(encoded, draws)?;
        let relative = prior_means.map_or(Ok(encoded), |means| graph.relative_to(encoded, means))?;
        let kl_by_latent = graph.kl(relative, self.model.recipe().free_bits as f32)?;
        let (log_ratios, codes) = (graph.log_ratio(relative, draws)?, graph.means(encoded)?);
        // Before the decoder, so that they run beside its first layer and not after its last.
        let [log_ratio, kl] = [graph.sum(log_ratios, Axis::Features)?, graph.sum(kl_by_latent, Axis::Features)?];
        let [log_ratio, kl] = [prior.log_ratio(graph, log_ratio, z)?, prior.kl(graph, kl, codes)?];
        let (cells, reconstruction) = reconstruct(graph, z)?;

        let negated_log_weights = graph.add(reconstruction, log_ratio)?;
        let log_weights = graph.negate(negated_log_weights);
        let log_total_weight = graph.logsumexp(log_weights, Axis::Draws)?;
        let [codes, iwae_loss, reconstruction, kl, kl_by_latent] =
            [codes, graph.negate(log_total_weight), reconstruction, kl, kl_by_latent].map(Some);
        let outputs = OutputValues { codes, iwae_loss, reconstruction, kl, kl_by_latent, ..Default::default() };
        Ok(Losses { target: examples.target, cells, completion, outputs })
    }

    /// The outputs of [`Pass::Explain`](super::Pass::Explain), which share one run of the encoder.
    pub(super) fn explain(&self, graph: &mut Graph) -> Result<OutputValues> {
        let Losses { target, outputs: OutputValues { codes, iwae_loss, kl, .. }, .. } =
            self.losses(graph, false, EXPLAINING_DRAWS, self.prior(false), Purpose::Score)?;
        let again = Vec::from_iter(self.decoder.iter().map(|layer| layer.renamed(SECOND_COPY)));
        let decoded = codes.map(|codes| sequential(&again, graph, codes)).transpose()?;
        let density = self.model.card.clusters.density(graph, target)?;
        Ok(OutputValues { decoded, iwae_loss, kl, density, ..Default::default() })
    }

    /// The tensors that its graphs need beyond the model's own.
    pub(super) fn derived_weights(&self) -> Weights {
        let own = self
            .model
            .weights
            .iter()
            .filter(|(name, _)| name.starts_with("decoder.") && self.model.card.completion.is_some());
        let copies = own.map(|(name, array)| (format!("{SECOND_COPY}{name}"), array.clone()));
        self.prior(false).derived_weights().into_iter().chain(copies).collect()
    }

    /// The losses that this purpose needs, with so many draws of z.
    pub(super) fn measure(
        &self,
        graph: &mut Graph,
        bytes: bool,
        draws: usize,
        labelled: bool,
        purpose: Purpose,
    ) -> Result<OutputValues> {
        let Losses { completion, outputs: all, .. } =
            self.losses(graph, bytes, draws, self.prior(labelled), purpose)?;
        let completion = (!completion.is_empty()).then(|| graph.sum_of_features(&completion)).transpose()?;
        let (recipe, bound) = (self.model.recipe(), OutputValues { iwae_loss: all.iwae_loss, ..Default::default() });
        let outputs = match purpose {
            Purpose::Score => bound,
            Purpose::Evaluate => OutputValues { codes: None, ..all },
            Purpose::Validate if recipe.importance_samples.is_some() => bound,
            Purpose::Validate if recipe.free_bits > 0.0 => OutputValues { iwae_loss: None, ..all },
            Purpose::Validate => OutputValues { reconstruction: all.reconstruction, kl: all.kl, ..Default::default() },
        };
        Ok(OutputValues { completion, ..outputs })
    }
}
