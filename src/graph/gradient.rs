//! Reverse-mode gradients, in one table, and the Adam step that uses them.

use super::{Activation, Graph, Layout, Op, Result, Value};
use crate::kernels::{Direction, Pointwise, Reduction};

impl Graph {
    /// Makes every step one of Adam, on the batch mean of the sum of all cells of `terms`, plus the step's
    /// beta times that of `beta_terms`. Call it once, after the last layer.
    pub fn minimise(&mut self, terms: &[Value], beta_terms: &[Value]) -> Result<()> {
        let forward = self.nodes.len();
        let mut trained = vec![false; forward];
        for (index, node) in self.nodes.iter().enumerate() {
            trained[index] = match node.op {
                Op::Parameter(parameter) => self.parameters[parameter].floor.is_some(),
                _ => node.inputs.iter().any(|input| trained[input.0]),
            };
        }

        let mut gradients: Vec<Option<Value>> = vec![None; forward];
        for (&term, beta) in terms.iter().map(|it| (it, false)).chain(beta_terms.iter().map(|it| (it, true))) {
            let shape = self.shape(term);
            self.require(shape.batched && trained[term.0], "minimise", "a batch's value that weights affect", term)?;
            let seed = self.push("seed", Op::Seed { beta }, &[], shape.with_layout(Layout::Scalar));
            self.contribute(&mut gradients, term, seed);
        }
        for index in (0..forward).rev() {
            let Some(upstream) = gradients[index] else { continue };
            self.require_no_border(Value(index), upstream)?;
            // In order, so that a layer's input gradient reads the weights before their update is planned.
            for (position, input) in self.nodes[index].inputs.clone().into_iter().enumerate() {
                if trained[input.0] {
                    let first_new = self.nodes.len();
                    let gradient = self.gradient(Value(index), position, upstream);
                    let gradient = self.undo_repeats(gradient, Value(index), input);
                    self.name_gradient(first_new, Value(index), input);
                    self.contribute(&mut gradients, input, gradient);
                }
            }
        }
        for index in 0..self.parameters.len() {
            let (weight, floor) = (self.parameters[index].value, self.parameters[index].floor);
            if let (Some(gradient), Some(floor)) = (gradients[weight.0], floor) {
                let moments = ["mean", "variance"].map(|name| self.push(name, Op::State, &[], self.shape(weight)));
                self.pointwise(
                    Pointwise::Adam { floor },
                    &[gradient, weight, moments[0], moments[1]],
                    self.shape(weight),
                );
                self.parameters[index].moments = Some(moments);
            }
        }
        Ok(())
    }

    /// Only a likelihood leaves out the border of blocks, so nothing else may take a gradient for its whole row.
    fn require_no_border(&self, y: Value, upstream: Value) -> Result<()> {
        let summed = matches!(self.layout(y), Layout::Blocks(_)) && self.layout(upstream) == Layout::Scalar;
        let masked = matches!(self.node(y).op, Op::Pointwise(Pointwise::Bernoulli | Pointwise::Gaussian));
        self.require(!summed || masked, "minimise", "Blocks to end in a likelihood", y)
    }

    /// The gradient by input `position` of `y`. A pointwise op's has the extent of `y`.
    ///
    /// `upstream` may be a scalar a row that stands for all of its cells.
    fn gradient(&mut self, y: Value, position: usize, upstream: Value) -> Value {
        use Pointwise::*;
        let (op, inputs) = (self.node(y).op, self.node(y).inputs.clone());
        let (x, input_shape) = (inputs[0], self.shape(inputs[position]));
        let with_inputs = [&[upstream], inputs.as_slice()].concat();
        let (op, arguments) = match (op, position) {
            (Op::Pointwise(Add), _) | (Op::Pointwise(Subtract), 0) => return upstream,
            (Op::Sum(Reduction { soft: false, .. }), _) => return upstream,
            (Op::Sum(_), _) => return self.pointwise(SoftMinimumGradient, &[upstream, x, y], input_shape),
            (Op::Product(product), _) => {
                let (upstream, other) = (self.spell_out(upstream, y), inputs[1 - position]);
                let (direction, operands) = match (product.direction, position) {
                    (Direction::Down, 0) => (Direction::Up, [upstream, other]),
                    (Direction::Down, _) => (Direction::Outer, [other, upstream]),
                    (Direction::Up, 0) => (Direction::Down, [upstream, other]),
                    (Direction::Up, _) => (Direction::Outer, [upstream, other]),
                    (Direction::Outer, _) => unreachable!("no op turns a cross product back into a batch"),
                };
                return self.derive(Op::Product(product.towards(direction)), &operands, input_shape);
            }
            (Op::Pointwise(Copy), _) => {
                let masked = self.pointwise(Copy, &[upstream], self.shape(y));
                (Copy, vec![masked])
            }
            (Op::Pointwise(Square), _) => (SquareGradient, with_inputs),
            (Op::Pointwise(Subtract), _) => (Negate, vec![upstream]),
            (Op::Pointwise(Activate { function }), _) => {
                (ActivateGradient { function }, vec![upstream, if function == Activation::Silu { x } else { y }])
            }
            (Op::Pointwise(Draw { noise }), _) => (DrawGradient { noise }, with_inputs),
            (Op::Pointwise(Kl { free_bits }), _) => (KlGradient { free_bits }, with_inputs),
            (Op::Pointwise(LogRatio { noise }), _) => (LogRatioGradient { noise }, with_inputs),
            (Op::Pointwise(Bernoulli), 0) => (BernoulliGradient, with_inputs),
            (Op::Pointwise(Gaussian), 0) => (GaussianMeanGradient, with_inputs),
            (Op::Pointwise(Gaussian), 2) => (GaussianVarianceGradient, with_inputs),
            _ => unreachable!("{op:?} has no trained input {position}"),
        };
        let layout = if input_shape.batched { input_shape.layout } else { self.layout(y) };
        self.pointwise(op, &arguments, self.shape(y).with_layout(layout))
    }

    /// Sums a gradient over the places to which a pointwise `y` repeated its input: draws, or a whole batch.
    fn undo_repeats(&mut self, gradient: Value, y: Value, input: Value) -> Value {
        let (from, to) = (self.shape(y), self.shape(input));
        if !matches!(self.node(y).op, Op::Pointwise(_)) || (to.batched && from.rows == to.rows) {
            return gradient;
        }
        let fold = matches!(self.node(input).op, Op::Parameter(index) if self.parameters[index].copies.len() > 1);
        let depth = from.rows * from.width() / (to.rows * to.width());
        let whole = self.spell_out(gradient, y);
        self.derive(Op::Sum(Reduction { fold, ..Reduction::plain(to.rows, depth, to.width()) }), &[whole], to)
    }

    /// Gives a gradient a cell of its own for each cell of `y`.
    fn spell_out(&mut self, gradient: Value, y: Value) -> Value {
        let stands_for_row = matches!(self.node(gradient).op, Op::Seed { .. })
            || (self.layout(gradient) == Layout::Scalar && self.layout(y) != Layout::Scalar);
        if stands_for_row { self.pointwise(Pointwise::Copy, &[gradient], self.shape(y)) } else { gradient }
    }

    fn contribute(&mut self, gradients: &mut [Option<Value>], value: Value, gradient: Value) {
        let shape = self.shape(value);
        let sum = gradients[value.0].map(|earlier| self.pointwise(Pointwise::Add, &[gradient, earlier], shape));
        gradients[value.0] = sum.or(Some(gradient));
    }

    fn name_gradient(&mut self, first_new: usize, y: Value, input: Value) {
        let name = match self.node(input).op {
            Op::Parameter(_) => format!("{} gradient", self.node(input).name),
            _ => format!("{} backward", self.node(y).name),
        };
        self.nodes[first_new..].iter_mut().for_each(|node| node.name.clone_from(&name));
    }
}
