//! What a model's graphs hand back, by name.

use crate::graph::{Graph, Value};

/// For a batch, one example's values after another. What a graph does not output is empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outputs<T = Vec<f32>> {
    pub codes: T,
    /// The likelihood's means, or the completion network's prediction.
    pub decoded: T,
    /// -log of the sum of the draws' importance weights. An `ae`'s is its loss.
    pub iwae_loss: T,
    /// -log p(x|z) of each draw.
    pub reconstruction: T,
    pub kl: T,
    /// Each latent's KL to the example's prior; for a mixture, to N(0, 1).
    pub kl_by_latent: T,
    /// The completion network's loss.
    pub completion: T,
    /// A row's, under the mixture of its table's clusters.
    pub density: T,
}

pub(crate) type OutputValues = Outputs<Option<Value>>;

impl OutputValues {
    /// Makes them the graph's outputs.
    pub(super) fn declare(self, graph: &mut Graph) -> Self {
        self.in_order().into_iter().flatten().for_each(|value| graph.output(value));
        self
    }

    /// Names what a step of that graph gave.
    pub fn name(&self, received: Vec<Vec<f32>>) -> Outputs {
        let mut received = received.into_iter();
        let [codes, decoded, iwae_loss, reconstruction, kl, kl_by_latent, completion, density] =
            self.in_order().map(|value| value.and_then(|_| received.next()).unwrap_or_default());
        Outputs { codes, decoded, iwae_loss, reconstruction, kl, kl_by_latent, completion, density }
    }

    fn in_order(&self) -> [Option<Value>; 8] {
        [
            self.codes,
            self.decoded,
            self.iwae_loss,
            self.reconstruction,
            self.kl,
            self.kl_by_latent,
            self.completion,
            self.density,
        ]
    }
}
