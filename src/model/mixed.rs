//! The likelihood of a table with columns of several kinds: Gaussian for its numbers, and a softmax for each category.

use rand::rngs::ChaCha8Rng;

use super::Result;
use super::distribution::{Distribution, Observed};
use super::variable::softmax;
use crate::data::{Domain, Schema};
use crate::graph::{Examples, Graph, Layout, Slot, Target, Value, Weights};

/// A category's commonest levels, which have a logit each. All others share one, with those that are never seen.
const MOST_LEVELS: usize = 255;

/// The decoder gives the numbers' means, and then each category's logits.
pub(super) struct Mixed {
    gaussian: Box<dyn Distribution>,
    numbers: Vec<usize>,
    /// Each one's column, and its number of logits.
    categories: Vec<(usize, usize)>,
    /// For each column, where its outputs start, and how many logits it has.
    outputs: Vec<Option<(usize, Option<usize>)>>,
    width: usize,
}

impl Mixed {
    /// `gaussian` makes the likelihood of so many numbers.
    pub fn new(schema: &Schema, features: usize, gaussian: impl FnOnce(usize) -> Box<dyn Distribution>) -> Self {
        let (mut numbers, mut categories, mut outputs) = (Vec::new(), Vec::new(), vec![None; features]);
        for column in (0..features).filter(|&column| schema.is_scored(column)) {
            match schema.domain(column) {
                Domain::Levels { repeated, .. } => categories.push((column, MOST_LEVELS.min(*repeated) + 1)),
                _ => numbers.push(column),
            }
        }
        let mut width = 0;
        for (column, levels) in
            numbers.iter().map(|&it| (it, None)).chain(categories.iter().map(|it| (it.0, Some(it.1))))
        {
            outputs[column] = Some((width, levels));
            width += levels.unwrap_or(1);
        }
        Self { gaussian: gaussian(numbers.len()), numbers, categories, outputs, width }
    }
}

impl Distribution for Mixed {
    fn input(&self, graph: &mut Graph, examples: Examples) -> Result<Value> {
        let one_hot = self.categories.iter().flat_map(|&(column, levels)| Slot::one_hot(column, levels));
        let slots = Vec::from_iter(self.numbers.iter().copied().map(Slot::Value).chain(one_hot));
        Ok(graph.encode_cells(examples.target, &slots, None)?)
    }

    fn output_layout(&self, _example: Layout) -> Layout {
        Layout::Plain(self.width)
    }

    fn loss(&self, graph: &mut Graph, output: Value, target: Target) -> Result<Value> {
        let mut terms = Vec::new();
        if !self.numbers.is_empty() {
            let (means, numbers) = (graph.slice(output, 0..self.numbers.len())?, graph.select(target, &self.numbers)?);
            terms.push(self.gaussian.loss(graph, means, numbers)?);
        }
        if !self.categories.is_empty() {
            let logits = graph.slice(output, self.numbers.len()..self.width)?;
            terms.extend(graph.categorical(logits, target, &self.categories, None)?);
        }
        match terms[..] {
            [only] => Ok(only),
            _ => Ok(graph.sum_of_features(&terms)?),
        }
    }

    fn mean(&self, _graph: &mut Graph, output: Value) -> Result<Value> {
        Ok(output)
    }

    fn cells(&self, means: &[f32]) -> Option<Vec<f32>> {
        let cell = |row: &[f32], outputs: Option<(usize, Option<usize>)>| match outputs {
            None => 0.0,
            Some((at, None)) => row[at],
            Some((at, Some(levels))) => {
                // The last logit is for no level in particular.
                (0..levels - 1).rev().max_by(|a, b| row[at + a].total_cmp(&row[at + b])).unwrap_or(0) as f32
            }
        };
        let is_plain = self.numbers.len() == self.outputs.len();
        (!is_plain).then(|| {
            means.chunks(self.width).flat_map(|row| self.outputs.iter().map(move |&it| cell(row, it))).collect()
        })
    }

    fn draw(&self, column: usize, mean: f64, random: &mut ChaCha8Rng) -> f64 {
        if let Some((at, None)) = self.outputs[column] { self.gaussian.draw(at, mean, random) } else { mean }
    }

    fn residual_score(&self, column: usize, observed: Observed) -> f64 {
        match self.outputs[column] {
            None => 0.0,
            Some((at, None)) => self.gaussian.residual_score(at, observed),
            // Twice the -log probability, as a squared error over its variance is.
            Some((at, Some(levels))) => {
                -2.0 * softmax(&observed.means[at..][..levels], 1.0)[(observed.value.round() as usize).min(levels - 1)]
                    .ln()
            }
        }
    }

    fn initial_output(&self, _mean: f64) -> Option<f64> {
        None
    }

    fn initial_weights(&self, variances: &[f64]) -> Weights {
        let mut weights = self.gaussian.initial_weights(&Vec::from_iter(self.numbers.iter().map(|&it| variances[it])));
        weights.retain(|_, _| !self.numbers.is_empty());
        weights
    }

    fn freezes(&self, tensor: &str) -> bool {
        self.gaussian.freezes(tensor)
    }
}
