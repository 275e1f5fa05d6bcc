//! A model is an autoencoder or PCA. This makes the graphs of inference for either.

use std::borrow::Cow;

use super::{Autoencoder, Model, ModelKind, OutputValues, Pca, Purpose, Result};
use crate::graph::{Examples, Graph, Source, Value, Weights};

pub(crate) enum Algorithm<'a> {
    Autoencoder(Autoencoder<'a>),
    Pca(Pca<'a>),
}

/// A graph of inference, by what it outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// The mean codes.
    Encode,
    /// One draw of the codes, where they have noise.
    Draw,
    /// The mean codes, and their decoding.
    Reconstruct,
    /// The decoding of codes that are fed in place of examples.
    Decode,
    /// As `Reconstruct`, with all else that a table's score needs: the clusters' density and, for a mixed likelihood,
    /// the KL and the IWAE loss of a few draws.
    Explain,
    /// So many outputs of the completion network, for its variables in place of examples.
    Predict { outputs: usize },
    /// An autoencoder's losses.
    Measure { draws: usize, labelled: bool, purpose: Purpose },
}

impl Model {
    pub(crate) fn algorithm(&self) -> Algorithm<'_> {
        match self.architecture().model {
            ModelKind::Pca => Algorithm::Pca(Pca::new(self)),
            ModelKind::Vae | ModelKind::Cvae | ModelKind::Ae => Algorithm::Autoencoder(Autoencoder::new(self)),
        }
    }

    /// The graph of a pass over batches of this size, for data that is stored as bytes or else as floats.
    pub(crate) fn graph(&self, pass: Pass, bytes: bool, batch: usize) -> Result<(Graph, OutputValues)> {
        let (mut graph, algorithm, mut outputs) = (Graph::new(batch)?, self.algorithm(), OutputValues::default());
        match pass {
            Pass::Measure { draws, labelled, purpose } => {
                outputs = Autoencoder::new(self).measure(&mut graph, bytes, draws, labelled, purpose)?;
            }
            Pass::Predict { outputs: count } => {
                outputs.decoded =
                    self.card.completion.as_ref().map(|it| it.prediction(&mut graph, count)).transpose()?;
            }
            Pass::Decode => {
                let codes = graph.examples(Source::floats(self.architecture().latent))?.input;
                outputs.decoded = Some(algorithm.decode(&mut graph, codes)?);
            }
            Pass::Explain if self.card.completion.is_some() => outputs = Autoencoder::new(self).explain(&mut graph)?,
            Pass::Encode | Pass::Draw | Pass::Reconstruct | Pass::Explain => {
                let examples = graph.examples(self.source(bytes))?;
                let codes = algorithm.encode(&mut graph, examples, pass == Pass::Draw)?;
                outputs.codes = Some(codes);
                if matches!(pass, Pass::Reconstruct | Pass::Explain) {
                    outputs.decoded = Some(algorithm.decode(&mut graph, codes)?);
                }
                if pass == Pass::Explain {
                    outputs.density = self.card.clusters.density(&mut graph, examples.target)?;
                }
            }
        }
        let outputs = outputs.declare(&mut graph);
        Ok((graph, outputs))
    }
}

impl Algorithm<'_> {
    /// The tensors that its graphs need beyond the model's own.
    pub fn derived_weights(&self) -> Weights {
        match self {
            Self::Autoencoder(it) => it.derived_weights(),
            Self::Pca(it) => it.derived_weights(),
        }
    }

    /// Each cell's typical value, from the decoder's means for a batch.
    pub fn cells<'m>(&self, means: &'m [f32]) -> Cow<'m, [f32]> {
        let cells = if let Self::Autoencoder(it) = self { it.likelihood.cells(means) } else { None };
        cells.map_or(Cow::Borrowed(means), Cow::Owned)
    }

    /// The name and shape of each tensor that a whole model has.
    pub(super) fn tensors(&self) -> Result<Vec<(String, Vec<usize>)>> {
        Ok(match self {
            Self::Autoencoder(it) => {
                it.training_graph(false, 1)?.tensors().map(|(name, shape)| (name.into(), shape.into())).collect()
            }
            Self::Pca(it) => it.tensors(),
        })
    }

    fn encode(&self, graph: &mut Graph, examples: Examples, drawn: bool) -> Result<Value> {
        match self {
            Self::Autoencoder(it) => it.encode(graph, examples, drawn),
            Self::Pca(it) => it.encode(graph, examples.input),
        }
    }

    fn decode(&self, graph: &mut Graph, codes: Value) -> Result<Value> {
        match self {
            Self::Autoencoder(it) => it.decode(graph, codes),
            Self::Pca(it) => it.decode(graph, codes),
        }
    }
}
