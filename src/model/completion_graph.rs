//! The completion network's graphs: its loss on rows with random cells hidden, and its prediction of one variable.

use super::Result;
use super::completion::Completion;
use super::variable::Subject;
use crate::graph::{Activation, Array, COMPONENTS, Graph, Mask, Slot, Source, Target, Value, Weights};

/// What the names of its tensors start with.
pub(crate) const COMPLETION: &str = "completion.";
/// Its last layers: three for the mixtures of all continuous variables, and one for all levels.
const MIXTURE_LAYERS: [&str; 3] = ["completion.locations", "completion.log_scales", "completion.mixture_logits"];
const LEVELS_LAYER: &str = "completion.logits";
/// In a prediction, the host gives this layer the rows of those that belong to one variable.
const PREDICTING_LAYER: &str = "completion.variable";
/// Where each mixture starts: spread over the normal scores.
const INITIAL_LOCATIONS: [f32; COMPONENTS] = [-1.0, -0.3, 0.3, 1.0];
const INITIAL_LOG_SCALE: f32 = -1.0;
/// Most variables need no more outputs than these, and share a program that is cheap for it.
const FEW_OUTPUTS: usize = 32;

impl Completion {
    /// The terms of the loss. The batch has the features of [`Completion::training_data`] from the `first`.
    pub(super) fn losses(&self, graph: &mut Graph, target: Target, first: usize) -> Result<Vec<Value>> {
        let mask = graph.mask(first, self.variables.len(), self.in_order);
        let (hidden, mut terms) = (self.hidden_layers(graph, target, first, Some(mask))?, Vec::new());
        let ends = (first + self.variables.len()..).step_by(2);
        let numbers = Vec::from_iter(self.continuous().map(|(index, _)| first + index).zip(ends));
        if !numbers.is_empty() {
            let mixtures = MIXTURE_LAYERS.map(|name| graph.dense(name, hidden, COMPONENTS * numbers.len()));
            let [locations, log_scales, logits] = mixtures;
            terms.push(graph.interval_loss([locations?, log_scales?, logits?], target, &numbers, mask)?);
        }
        let categories = (first..).zip(&self.variables).filter_map(|(at, it)| Some((at, it.marginal.levels()?)));
        let categories = Vec::from_iter(categories);
        if !categories.is_empty() {
            let logits = graph.dense(LEVELS_LAYER, hidden, categories.iter().map(|it| it.1).sum::<usize>())?;
            terms.extend(graph.categorical(logits, target, &categories, Some(mask))?);
        }
        Ok(terms)
    }

    /// For a batch of encoded variables, so many outputs of the layer that [`Completion::last_layer`] gives.
    pub(super) fn prediction(&self, graph: &mut Graph, outputs: usize) -> Result<Value> {
        let target = graph.examples(Source::floats(self.variables.len()))?.target;
        let hidden = self.hidden_layers(graph, target, 0, None)?;
        Ok(graph.dense(PREDICTING_LAYER, hidden, outputs)?)
    }

    /// The outputs of the program that predicts a variable, and the weights of its last layer.
    pub fn last_layer(&self, weights: &Weights, variable: usize) -> (usize, Weights) {
        let (earlier, marginal) = (&self.variables[..variable], &self.variables[variable].marginal);
        let rows = match marginal.levels() {
            Some(levels) => vec![(LEVELS_LAYER, earlier.iter().filter_map(|it| it.marginal.levels()).sum(), levels)],
            None => {
                let first = COMPONENTS * earlier.iter().filter(|it| it.marginal.levels().is_none()).count();
                MIXTURE_LAYERS.map(|name| (name, first, COMPONENTS)).into()
            }
        };
        let most = self.variables.iter().map(|it| it.marginal.outputs()).max().unwrap_or(0);
        let outputs = if marginal.outputs() <= FEW_OUTPUTS { FEW_OUTPUTS.min(most) } else { most };
        let tensor = |part: &str, shape: Vec<usize>| {
            let width: usize = shape[1..].iter().product();
            let of_layer = |&(name, first, count): &(&str, usize, usize)| {
                &weights[&format!("{name}.{part}")].values[first * width..][..count * width]
            };
            let mut values = Vec::from_iter(rows.iter().flat_map(of_layer).copied());
            values.resize(outputs * width, 0.0);
            (format!("{PREDICTING_LAYER}.{part}"), Array { shape, values })
        };
        (outputs, Weights::from([tensor("weight", vec![outputs, self.width]), tensor("bias", vec![outputs])]))
    }

    /// Spreads out the mixtures of random weights.
    pub(super) fn initialise(weights: &mut Weights) {
        for (name, biases) in MIXTURE_LAYERS.into_iter().zip([INITIAL_LOCATIONS, [INITIAL_LOG_SCALE; COMPONENTS]]) {
            let all = weights.get_mut(&format!("{name}.bias")).into_iter().flat_map(|it| &mut it.values);
            all.zip(biases.into_iter().cycle()).for_each(|(bias, initial)| *bias = initial);
        }
    }

    fn hidden_layers(&self, graph: &mut Graph, target: Target, first: usize, mask: Option<Mask>) -> Result<Value> {
        let has_gaps = self.variables.iter().any(|it| matches!(it.of, Subject::Gap(_)));
        let slots = (first..).zip(&self.variables).flat_map(|(feature, it)| match it.marginal.levels() {
            Some(levels) => {
                Slot::one_hot(feature, levels).chain(has_gaps.then_some(Slot::IsPresent(feature))).collect()
            }
            None => vec![Slot::Value(feature), Slot::IsPresent(feature)],
        });
        let input = graph.encode_cells(target, &Vec::from_iter(slots), mask)?;
        let first = graph.dense(&format!("{COMPLETION}dense.0"), input, self.width)?;
        let mut x = graph.activate(first, Activation::Silu);
        for index in 1..self.depth {
            let linear = graph.dense(&format!("{COMPLETION}dense.{index}"), x, self.width)?;
            x = graph.activate(linear, Activation::Silu);
        }
        // The skip connection carries the straight-line ties between columns.
        Ok(graph.add(x, first)?)
    }
}
