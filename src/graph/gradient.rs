//! Reverse-mode gradients, in one table.
//!
//! An upstream gradient may be smaller than its value, as long as it broadcasts to it. So a sum's gradient costs nothing.

use super::error::Result;
use super::shape::Shape;
use super::{Activation, Graph, GraphError, Layout, MemoryFormat, Op, Value};
use crate::kernels::{Direction, Formula, LOSS_SCALE, Pointwise, Reducer};

const LOGSUMEXP_GRADIENT: Formula = Formula::new("logsumexp_gradient", &[]);

impl Graph {
    /// The objective's gradient with respect to each of `inputs`, as PyTorch's `autograd.grad` gives it; None where it
    /// does not
    /// depend on one. As an [output](Graph::output), a parameter's gradient has that parameter's order of elements.
    ///
    /// The objective is the batch mean of the sum of all elements of `terms`, plus the step's beta times that of
    /// `beta_terms`.
    pub fn gradients(&mut self, terms: &[Value], beta_terms: &[Value], inputs: &[Value]) -> Result<Vec<Option<Value>>> {
        let terms = terms.iter().map(|&it| (it, false)).chain(beta_terms.iter().map(|&it| (it, true)));
        let terms = terms.map(|(term, beta)| Ok((self.with_zero_border(term)?, beta))).collect::<Result<Vec<_>>>()?;
        let mut requires_grad = vec![false; self.nodes.len()];
        inputs.iter().for_each(|input| requires_grad[input.0] = true);
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, it)| it.op != Op::Pointwise(Pointwise::Detach)) {
            requires_grad[index] |= node.inputs.iter().any(|input| requires_grad[input.0]);
        }

        let mut gradients: Vec<Option<Value>> = vec![None; self.nodes.len()];
        for &(term, beta) in &terms {
            let shape = self.shape(term);
            self.require(shape.batched, "an objective", "a term with a row for each example", term)?;
            let grad_output = self.push(
                "grad_output",
                Op::GradOutput { beta },
                &[],
                shape.with(Layout::Scalar, MemoryFormat::Replicated),
            );
            self.accumulate(&mut gradients, term, grad_output);
        }
        for y in (0..gradients.len()).rev().map(Value) {
            let is_detached = self.node(y).op == Op::Pointwise(Pointwise::Detach);
            let Some(upstream) = gradients[y.0].filter(|_| !is_detached) else { continue };
            // In order, so that a layer's input gradient comes first, and its weight gradient can run the update.
            for (position, input) in self.node(y).inputs.clone().into_iter().enumerate() {
                if requires_grad[input.0] {
                    let first_new = self.nodes.len();
                    let gradient = self.gradient(y, position, upstream)?;
                    let gradient = self.unbroadcast(gradient, y, input);
                    self.name_gradient(first_new, y, input);
                    self.accumulate(&mut gradients, input, gradient);
                }
            }
        }
        Ok(inputs.iter().map(|&input| Some(self.unscaled(gradients[input.0]?, input))).collect())
    }

    /// The table: the gradient with respect to input `position` of `y`. A pointwise op's has yet to be
    /// [unbroadcast](Self::unbroadcast).
    fn gradient(&mut self, y: Value, position: usize, upstream: Value) -> Result<Value> {
        use Pointwise::*;
        let (op, inputs) = (self.node(y).op, self.node(y).inputs.clone());
        let (x, shape) = (inputs[0], self.gradient_shape(y, inputs[position]));
        let (op, arguments) = match (op, position) {
            (Op::Pointwise(Add), _) | (Op::Pointwise(Subtract), 0) => return Ok(upstream),
            (Op::Pointwise(Subtract), _) => return Ok(self.scaled(upstream, -1.0, shape)),
            (Op::Pointwise(Multiply), _) => (Multiply, vec![upstream, inputs[1 - position]]),
            (Op::Pointwise(Divide), 0) => (Divide, vec![upstream, inputs[1]]),
            (Op::Pointwise(Divide), _) => {
                let negated = self.scaled(upstream, -1.0, shape);
                (Divide, vec![self.pointwise(Multiply, &[negated, y], shape), inputs[1]])
            }
            (Op::Pointwise(Square), _) => (Multiply, vec![self.scaled(upstream, 2.0, shape), x]),
            (Op::Pointwise(Abs), _) => (Multiply, vec![upstream, self.pointwise(Sign, &[x], shape)]),
            (Op::Pointwise(Sqrt), _) => (Divide, vec![self.scaled(upstream, 0.5, shape), y]),
            (Op::Pointwise(Exp), _) => (Multiply, vec![upstream, y]),
            (Op::Pointwise(Log), _) => (Divide, vec![upstream, x]),
            (Op::Pointwise(Activate(Activation::Silu)), _) => (ActivateGradient(Activation::Silu), vec![upstream, x]),
            (Op::Pointwise(Activate(function)), _) => (ActivateGradient(function), vec![upstream, y]),
            (Op::Pointwise(linear @ (Splat | MaskRows | DivideByBatchSize)), _) => (linear, vec![upstream]),
            (Op::Pointwise(Copy), _) => (Copy, vec![self.expanded(upstream, self.shape(y))]),
            (Op::Pointwise(Gather), _) => return self.gather_backward(upstream, y),
            (Op::Pointwise(Formula(formula)), _) if position < formula.gradients.len() => {
                let gradient = self::Formula { function: formula.gradients[position], gradients: &[], ..formula };
                (Formula(gradient), [&[upstream], &inputs[..]].concat())
            }
            (Op::Reduce(reduction), _) if reduction.reducer == Reducer::Sum => return Ok(upstream),
            (Op::Reduce(_), _) => (Formula(LOGSUMEXP_GRADIENT), vec![upstream, x, y]),
            (Op::Product(product), _) if product.direction != Direction::WeightGradient => {
                let (upstream, other) = (self.expanded(upstream, self.shape(y)), inputs[1 - position]);
                let (direction, operands) = match (product.direction, position) {
                    (Direction::Forward, 0) => (Direction::InputGradient, [upstream, other]),
                    (Direction::Forward, _) => (Direction::WeightGradient, [other, upstream]),
                    (_, 0) => (Direction::Forward, [upstream, other]),
                    (_, _) => (Direction::WeightGradient, [upstream, other]),
                };
                return Ok(self.derive(Op::Product(product.towards(direction)), &operands, shape));
            }
            _ => return Err(GraphError::NoGradient(self.node(y).name.clone())),
        };
        Ok(self.pointwise(op, &arguments, shape))
    }

    /// The input's shape, but as broadcast where `y` is pointwise.
    fn gradient_shape(&self, y: Value, input: Value) -> Shape {
        let (from, to) = (self.shape(input), self.shape(y));
        match self.node(y).op {
            Op::Pointwise(Pointwise::Gather | Pointwise::Splat) | Op::Product(_) | Op::Reduce(_) => from,
            _ if from.format == MemoryFormat::Replicated => to,
            _ => to.with(to.layout.with_channels(from.channels()), from.format),
        }
    }

    /// Sums a gradient over the places to which `y` broadcast its input.
    fn unbroadcast(&mut self, gradient: Value, y: Value, input: Value) -> Value {
        let (broadcast, own) = (self.gradient_shape(y, input), self.shape(input));
        if broadcast.is_like(own) {
            return gradient;
        }
        let materialised = self.expanded(gradient, broadcast);
        self.reduced(materialised, Reducer::Sum, own)
    }

    fn accumulate(&mut self, gradients: &mut [Option<Value>], value: Value, gradient: Value) {
        let shape = self.shape(value);
        let sum = gradients[value.0].map(|earlier| self.pointwise(Pointwise::Add, &[gradient, earlier], shape));
        gradients[value.0] = sum.or(Some(gradient));
    }

    /// Gradients are carried times the loss scale and the batch size, which keeps them in f16's range.
    fn unscaled(&mut self, gradient: Value, input: Value) -> Value {
        let shape = self.shape(input);
        let of_sum = self.scaled(gradient, LOSS_SCALE.recip(), shape);
        let of_mean = self.pointwise(Pointwise::DivideByBatchSize, &[of_sum], shape);
        self.like_parameter.extend(self.like_parameter.get(&input).map(|&index| (of_mean, index)));
        of_mean
    }

    fn name_gradient(&mut self, first_new: usize, y: Value, input: Value) {
        let name = match self.node(input).op {
            Op::Parameter(_) => format!("{} gradient", self.node(input).name),
            _ => format!("{} backward", self.node(y).name),
        };
        self.nodes[first_new..].iter_mut().for_each(|node| node.name.clone_from(&name));
    }
}
