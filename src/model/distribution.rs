//! What every likelihood does.

use rand::rngs::ChaCha8Rng;

use super::Result;
use crate::graph::{Examples, Graph, Layout, Target, Value, Weights};

/// A table's cell beside its decoding, in the network's units.
#[derive(Clone, Copy)]
pub(crate) struct Observed<'a> {
    pub value: f64,
    /// How far it lies from its typical value.
    pub error: f64,
    /// Those of its whole row.
    pub means: &'a [f32],
}

/// All values are in the network's units.
pub(crate) trait Distribution: Sync {
    /// What the encoder sees of a batch.
    fn input(&self, _graph: &mut Graph, examples: Examples) -> Result<Value> {
        Ok(examples.input)
    }

    /// What the decoder must give for an example of this layout.
    fn output_layout(&self, example: Layout) -> Layout {
        example
    }

    /// Each cell's -log p(x|z), from the decoder's output.
    fn loss(&self, graph: &mut Graph, output: Value, target: Target) -> Result<Value>;

    /// Each cell's mean, from the decoder's output.
    fn mean(&self, graph: &mut Graph, output: Value) -> Result<Value>;

    /// Each cell's typical value, where the means of a batch are not just those.
    fn cells(&self, _means: &[f32]) -> Option<Vec<f32>> {
        None
    }

    /// A value of a table's column, given its mean.
    fn draw(&self, column: usize, mean: f64, random: &mut ChaCha8Rng) -> f64;

    /// How badly a cell fits, on a scale that compares across columns.
    fn residual_score(&self, column: usize, observed: Observed) -> f64;

    /// The output that the decoder should start with, for a cell with this mean in the data. None leaves it random.
    fn initial_output(&self, mean: f64) -> Option<f64>;

    /// What its own tensors start as, given the data's variance in each column.
    fn initial_weights(&self, _variances: &[f64]) -> Weights {
        Weights::new()
    }

    /// Whether it keeps this tensor from being trained.
    fn freezes(&self, _tensor: &str) -> bool {
        false
    }
}
