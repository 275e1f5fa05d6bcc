//! Clusters of a table's training rows. A row that is far from all of them is strange, however well it is reconstructed.

use serde::{Deserialize, Serialize};

use super::Result;
use crate::graph::{Axis, Graph, Init, Slot, Target, Value, Weights};

pub(crate) const MOST_CLUSTERS: usize = 32;

/// What the names of its tensors start with.
pub(super) const CLUSTERS: &str = "clusters.";
pub(crate) const MEDIANS: &str = "clusters.medians";
pub(crate) const SPREADS: &str = "clusters.spreads";
pub(crate) const WHITENING: &str = "clusters.whitening";
pub(crate) const SHARES: &str = "clusters.shares";
pub(crate) const SOFTENING: &str = "clusters.softening";

/// Found by k-means among the numbers, each less its median and over its spread. Each has a covariance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clusters {
    pub columns: Vec<usize>,
    /// With none, distances are plain ones from the medians.
    pub count: usize,
    #[serde(skip)]
    pub tensors: Weights,
}

impl Clusters {
    /// Each row's density under a heavy-tailed mixture: the sum of share / (squared distance + softening)³.
    pub(super) fn density(&self, graph: &mut Graph, target: Target) -> Result<Option<Value>> {
        if self.columns.is_empty() {
            return Ok(None);
        }
        let (width, count) = (self.columns.len(), self.count.max(1));
        let cells = graph.encode_cells(target, &Vec::from_iter(self.columns.iter().copied().map(Slot::Value)), None)?;
        let tensors = [(MEDIANS, width), (SPREADS, width), (SHARES, count), (SOFTENING, count)];
        let [medians, spreads, shares, softening] =
            tensors.map(|(name, length)| graph.parameter(name, length, Init::Constant(1.0)));
        let centred = graph.subtract(cells, medians?)?;
        let point = graph.divide(centred, spreads?)?;
        let (whitened, axis) = match self.count {
            0 => (point, Axis::Features),
            _ => (graph.dense(WHITENING, point, [count, width, 1])?, Axis::Pixels),
        };
        let squares = graph.square(whitened);
        let distances = graph.sum(squares, axis)?;
        let softened = graph.add(distances, softening?)?;
        let squared = graph.square(softened);
        let cubed = graph.multiply(squared, softened)?;
        let terms = graph.divide(shares?, cubed)?;
        Ok(Some(graph.sum(terms, Axis::Features)?))
    }

    pub(super) fn is_sensible(&self, features: usize) -> bool {
        let has = |name: &str, length: usize| self.tensors.get(name).is_some_and(|it| it.values.len() == length);
        let (width, count) = (self.columns.len(), self.count.clamp(1, MOST_CLUSTERS));
        let has_whitening = has(&format!("{WHITENING}.weight"), count * width * width)
            && has(&format!("{WHITENING}.bias"), count * width);
        let has_all = has(MEDIANS, width) && has(SPREADS, width) && has(SHARES, count) && has(SOFTENING, count);
        let is_whole = has_all && (self.count == 0 || (self.count == count && has_whitening));
        self.columns.iter().all(|&column| column < features) && (width == 0 || is_whole)
    }
}
