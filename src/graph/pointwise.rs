//! Pointwise ops. Those with two inputs broadcast as NumPy does, but a vector lines up with a picture's channels, and
//! a value with a row for each example with one that has a row for each draw.

use super::error::Result;
use super::shape::Shape;
use super::{Activation, Graph, GraphError, Layout, MemoryFormat, Op, Value};
use crate::kernels::Pointwise;

impl Graph {
    /// A finite number, to combine with other values.
    pub fn constant(&mut self, value: f32) -> Result<Value> {
        if value.is_finite() { Ok(self.literal(value)) } else { Err(GraphError::Number("a constant", value.into())) }
    }

    /// a + b
    pub fn add(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Pointwise::Add, a, b)
    }

    /// a - b
    pub fn subtract(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Pointwise::Subtract, a, b)
    }

    /// a b
    pub fn multiply(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Pointwise::Multiply, a, b)
    }

    /// a / b
    pub fn divide(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Pointwise::Divide, a, b)
    }

    /// -x
    pub fn negate(&mut self, x: Value) -> Value {
        self.scaled(x, -1.0, self.shape(x))
    }

    /// x²
    pub fn square(&mut self, x: Value) -> Value {
        self.pointwise(Pointwise::Square, &[x], self.shape(x))
    }

    /// |x|. Its gradient at zero is zero, as in PyTorch.
    pub fn abs(&mut self, x: Value) -> Value {
        self.pointwise(Pointwise::Abs, &[x], self.shape(x))
    }

    /// √x
    pub fn sqrt(&mut self, x: Value) -> Result<Value> {
        self.unary(Pointwise::Sqrt, x)
    }

    /// eˣ
    pub fn exp(&mut self, x: Value) -> Result<Value> {
        self.unary(Pointwise::Exp, x)
    }

    /// The natural logarithm.
    pub fn log(&mut self, x: Value) -> Result<Value> {
        self.unary(Pointwise::Log, x)
    }

    /// Applies an activation to every feature.
    pub fn activate(&mut self, x: Value, function: Activation) -> Value {
        self.pointwise(Pointwise::Activate(function), &[x], self.shape(x))
    }

    /// The same value, through which no gradient flows.
    pub fn detach(&mut self, x: Value) -> Value {
        self.pointwise(Pointwise::Detach, &[x], self.shape(x))
    }

    pub(super) fn literal(&mut self, value: f32) -> Value {
        self.push("constant", Op::Constant(value), &[], Shape::SCALAR)
    }

    /// x times a number, broadcast to a shape.
    pub(super) fn scaled(&mut self, x: Value, factor: f32, shape: Shape) -> Value {
        let factor = self.literal(factor);
        self.pointwise(Pointwise::Multiply, &[x, factor], shape)
    }

    /// The value in a format from which a pointwise op can broadcast it to this shape.
    pub(super) fn aligned(&mut self, op: &str, x: Value, to: Shape) -> Result<Value> {
        let from = self.shape(x);
        let axes_fit = from.layout.axes().into_iter().zip(to.layout.axes()).all(|(from, to)| from == 1 || from == to);
        let same_rows = (from.rows, from.batched) == (to.rows, to.batched);
        let repeats = if from.batched { to.batched && from.rows == self.batch } else { from.rows == 1 };
        let needs = format!("a value that broadcasts to {} rows of {:?}", to.rows, to.layout);
        self.require(axes_fit && (same_rows || repeats), op, &needs, x)?;
        if (from.layout.axes(), from.format) == (to.layout.axes(), to.format) {
            return Ok(x);
        }
        let in_patches = to.format == MemoryFormat::SpaceToDepth;
        if from.layout.features() == 1 || (from.channels() < to.channels() && !in_patches) {
            return self.reformatted(x, MemoryFormat::Replicated);
        }
        let x = if in_patches { self.broadcast(x, to.layout)? } else { x };
        self.reformatted(x, to.format)
    }

    /// An op whose result need not be finite in the border of [`MemoryFormat::SpaceToDepth`].
    fn unary(&mut self, op: Pointwise, x: Value) -> Result<Value> {
        let x = self.without_border(x)?;
        Ok(self.pointwise(op, &[x], self.shape(x)))
    }

    fn binary(&mut self, op: Pointwise, a: Value, b: Value) -> Result<Value> {
        let [a, b] = [self.without_border(a)?, self.without_border(b)?];
        let (first, second) = (self.shape(a), self.shape(b));
        let axes = std::array::from_fn(|axis| first.layout.axes()[axis].max(second.layout.axes()[axis]));
        let layout = [first.layout, second.layout].into_iter().find(|it| it.axes() == axes && *it != Layout::Scalar);
        let layout = layout.unwrap_or(if axes == [1; 3] { Layout::Scalar } else { Layout::Picture(axes) });
        let has_all_channels = |it: &Shape| it.channels() == axes[0] && it.format != MemoryFormat::Replicated;
        let format =
            [first, second].into_iter().find(has_all_channels).map_or(MemoryFormat::Replicated, |it| it.format);
        let shape =
            Shape { rows: first.rows.max(second.rows), batched: first.batched || second.batched, layout, format };
        let inputs = [self.aligned(&op.function(), a, shape)?, self.aligned(&op.function(), b, shape)?];
        Ok(self.pointwise(op, &inputs, shape))
    }
}
