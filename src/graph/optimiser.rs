//! The optimiser, as pointwise ops on gradients. The planner fuses them into each gradient's epilogue where it can.

use super::error::Result;
use super::shape::Shape;
use super::{Graph, GraphError, Op, Value};
use crate::kernels::{Formula, Pointwise, Reducer};

/// What the names of a tensor's two Adam moments start with, in the optimiser's state.
pub const MOMENTS: [&str; 2] = ["mean.", "variance."];
/// The same for its moving average.
pub const AVERAGE: &str = "average.";

/// Adam. With every field at its default of 0, it is PyTorch's. Each [`Step`](crate::exec::Step) gives the rate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Adam {
    /// AdamW's decoupled weight decay. It spares biases and other vectors.
    pub weight_decay: f64,
    /// Scales the gradients down where their joint norm is above this. All updates then wait for all gradients.
    pub clip_norm: f64,
    /// The decay of an exponential moving average of the weights. At step t it is at most 1 - 10 / t.
    pub ema: f64,
}

impl Graph {
    /// Makes every step one of plain [`Adam`] on all parameters, for the objective that [`Graph::gradients`] describes.
    /// Call it once, after the last layer.
    pub fn minimise(&mut self, terms: &[Value], beta_terms: &[Value]) -> Result<()> {
        let parameters = Vec::from_iter(self.parameters().map(|(_, value)| value));
        Adam::default().minimise(self, terms, beta_terms, &parameters)
    }

    /// Has the optimiser keep a parameter from falling below a minimum.
    pub fn set_minimum(&mut self, parameter: Value, minimum: f32) -> Result<()> {
        if !minimum.is_finite() {
            return Err(GraphError::Number("a minimum", minimum.into()));
        }
        self.parameter_mut(parameter)?.minimum = Some(minimum);
        Ok(())
    }

    /// Multiplies the learning rate of a parameter, as a parameter group does in PyTorch.
    pub fn scale_rate(&mut self, parameter: Value, factor: f32) -> Result<()> {
        if !(0.0..=f32::MAX).contains(&factor) {
            return Err(GraphError::Number("a rate's factor", factor.into()));
        }
        self.parameter_mut(parameter)?.rate_scale = factor;
        Ok(())
    }

    /// One of the formulas of `shaders/math/optimiser.wgsl`.
    fn update(&mut self, formula: Formula, inputs: &[Value]) -> Value {
        self.pointwise(Pointwise::Update(formula), inputs, self.shape(inputs[0]))
    }

    /// Adds a state of the optimiser, which each step moves by a formula of it and `input`. Gives its new value.
    fn running(&mut self, parameter: Value, prefix: &'static str, formula: Formula, input: Value) -> Result<Value> {
        let name = format!("{prefix}{}", self.node(parameter).name);
        let state = self.push(&name, Op::State, &[], self.shape(parameter));
        self.parameter_mut(parameter)?.states.push((prefix, state));
        let moved = self.update(formula, &[state, input]);
        self.assign(state, moved);
        Ok(moved)
    }

    /// The sum of the squares of all their elements.
    fn squared_norm(&mut self, gradients: impl Iterator<Item = Value>) -> Option<Value> {
        let mut total = None;
        for gradient in gradients {
            let squares = self.square(gradient);
            let sum = self.reduced(squares, Reducer::Sum, Shape::SCALAR);
            total = Some(total.map_or(sum, |total| self.pointwise(Pointwise::Add, &[sum, total], Shape::SCALAR)));
        }
        total
    }
}

impl Adam {
    /// Makes every step update these parameters, and no others, to minimise an [objective](Graph::gradients).
    pub fn minimise(
        &self,
        graph: &mut Graph,
        terms: &[Value],
        beta_terms: &[Value],
        parameters: &[Value],
    ) -> Result<()> {
        let gradients = graph.gradients(terms, beta_terms, parameters)?;
        let pairs =
            Vec::from_iter(parameters.iter().zip(gradients).filter_map(|(&it, gradient)| Some((it, gradient?))));
        if let Some(&term) = terms.iter().chain(beta_terms).next() {
            graph.require(!pairs.is_empty(), "minimise", "a value that weights affect", term)?;
        }
        self.step(graph, &pairs)
    }

    /// Makes every step update each parameter by its gradient. A parameter may be given to one optimiser, once.
    pub fn step(&self, graph: &mut Graph, parameters_and_gradients: &[(Value, Value)]) -> Result<()> {
        self.check()?;
        let mut clipped = Vec::new();
        for &(weight, gradient) in parameters_and_gradients {
            let fits = graph.shape(gradient).is_like(graph.shape(weight));
            graph.require(fits, "Adam", "a gradient of its parameter's shape", gradient)?;
            clipped.extend((self.clip_norm > 0.0 && graph.parameter_mut(weight)?.update.is_none()).then_some(gradient));
        }
        let squared_norm = graph.squared_norm(clipped.into_iter());
        parameters_and_gradients
            .iter()
            .try_for_each(|&(weight, gradient)| self.update(graph, weight, gradient, squared_norm))
    }

    fn update(&self, graph: &mut Graph, weight: Value, gradient: Value, squared_norm: Option<Value>) -> Result<()> {
        let is_new = !graph.nodes.iter().any(|node| node.op == Op::Assign(weight));
        graph.require(is_new, "Adam", "a parameter that has no update yet", weight)?;
        let parameter = graph.parameter_mut(weight)?;
        let (own_update, minimum, is_matrix) =
            (parameter.update, parameter.minimum, parameter.parts[0].shape.len() > 1);
        let rate_scale = parameter.rate_scale;
        let formula = |function| Formula::new(function, &[]);
        let mut updated = if let Some(own_update) = own_update {
            graph.update(own_update, &[weight, gradient])
        } else {
            let clip = formula("clip_gradient").with_constant(self.clip_norm as f32);
            let gradient = squared_norm.map_or(gradient, |norm| graph.update(clip, &[gradient, norm]));
            let mean = graph.running(weight, MOMENTS[0], formula("adam_mean"), gradient)?;
            let variance = graph.running(weight, MOMENTS[1], formula("adam_variance"), gradient)?;
            let step = match is_matrix && self.weight_decay > 0.0 {
                true => formula("adamw_step").with_constant(self.weight_decay as f32),
                false => formula("adam_step"),
            };
            let rate_scale = graph.literal(rate_scale);
            graph.update(step, &[weight, mean, variance, rate_scale])
        };
        if let Some(minimum) = minimum {
            let clamp = Pointwise::Formula(formula("clamp_min").with_constant(minimum));
            updated = graph.pointwise(clamp, &[updated], graph.shape(weight));
        }
        graph.assign(weight, updated);
        if self.ema > 0.0 {
            graph.running(
                weight,
                AVERAGE,
                formula("moving_average").with_constant((1.0 - self.ema) as f32),
                updated,
            )?;
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let fields =
            [("weight_decay", self.weight_decay, 1e30), ("clip_norm", self.clip_norm, 1e30), ("ema", self.ema, 1.0)];
        let wrong = fields.into_iter().find(|&(_, value, most)| !(0.0..=most).contains(&value));
        wrong.map_or(Ok(()), |(name, value, _)| Err(GraphError::Number(name, value)))
    }
}
