//! Where training stands: all that an exact resume needs, beyond the model itself.

use serde::{Deserialize, Serialize};

use crate::gpu::Tuning;
use crate::graph::Weights;

/// What the names of the last step's weights start with, where the model's own are others.
pub(crate) const LATEST: &str = "latest.";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TrainingState {
    pub position: Position,
    /// The optimiser's state, and the [`LATEST`] weights. An average that is the model's own weights is left out.
    pub tensors: Weights,
}

/// How far training has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position {
    /// Examples in the data, and the hashes of the data and of any separate validation data.
    pub examples: usize,
    pub fingerprints: [Option<String>; 2],
    /// What a table's values were stored relative to.
    #[serde(default)]
    pub origin: Vec<f64>,
    pub steps: u64,
    /// Examples of the present epoch that are done, and the sums of their loss, reconstruction and KL.
    pub examples_done: usize,
    pub sums: [f64; 3],
    /// The epoch whose weights the model has, if it keeps the best.
    pub best: Option<Best>,
    /// The time spent so far, if the recipe limits it. Other runs leave it at zero, so that they give the same bytes.
    #[serde(default)]
    pub seconds: f64,
    /// Whether a schedule of steps leaves the rate as it is, as a run of format 1 did.
    #[serde(default)]
    pub constant_rate: bool,
    /// Whether the threshold is a quick estimate, which the end of the run replaces.
    #[serde(default)]
    pub threshold_is_rough: bool,
    /// The device that it was last trained on, and the tuning of its plans there.
    #[serde(default)]
    pub tuning: Option<(String, Tuning)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Best {
    pub epoch: usize,
    /// Its objective on the validation examples. None once the objective has changed, so that any epoch beats it.
    pub objective: Option<f64>,
    /// The lowest loss of any completion network, which has the weights of its own best epoch.
    #[serde(default)]
    pub completion: Option<f64>,
}

/// One epoch's losses, in nats an example and in the units of the user's data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counts from 1.
    pub epoch: usize,
    /// The mean -ELBO of the training examples as they were trained on; for IWAE, the importance-weighted bound.
    pub loss: f64,
    /// The -ELBO's -log p(x|z).
    pub reconstruction: f64,
    /// The -ELBO's KL.
    pub kl: f64,
    /// The loss of the held-out examples at the end of the epoch.
    pub validation_loss: Option<f64>,
}
