//! Products of two activations, as in attention. Each example is a matrix with a row for each pixel, and a column for
//! each channel.

use super::error::{Result, check_layout};
use super::shape::Shape;
use super::{Graph, MemoryFormat, Op, Value};
use crate::kernels::{Direction, Pointwise, Product, ProductKind};

impl Graph {
    /// a b, for each example. `a` has a channel for each pixel of `b`; the result has `a`'s pixels and `b`'s channels.
    pub fn matmul(&mut self, a: Value, b: Value) -> Result<Value> {
        let [a, b] = self.as_matrices("matmul", [a, b])?;
        let (first, second) = (self.shape(a), self.shape(b));
        let needs = format!("a second value of {} pixels", first.channels());
        self.require(first.channels() == second.nhwc().pixels(), "matmul", &needs, b)?;
        self.batched_product([a, b], Direction::Forward, second.channels())
    }

    /// a bᵀ, for each example. The two have the same channels; the result has `a`'s pixels, and a channel for each of `b`'s.
    pub fn matmul_transposed(&mut self, a: Value, b: Value) -> Result<Value> {
        let [a, b] = self.as_matrices("matmul_transposed", [a, b])?;
        let (first, second) = (self.shape(a), self.shape(b));
        let needs = format!("a second value of {} channels", first.channels());
        self.require(first.channels() == second.channels(), "matmul_transposed", &needs, b)?;
        self.batched_product([a, b], Direction::InputGradient, second.nhwc().pixels())
    }

    /// aᵀ b, as R's `crossprod`: the outer products of two vectors, summed over the batch. It has a row for each feature
    /// of `a`, then rows of zeros up to a multiple of four. It has no gradient.
    pub fn cross_product(&mut self, a: Value, b: Value) -> Result<Value> {
        let [a, b] = self.as_matrices("cross_product", [a, b])?;
        let (first, second) = (self.shape(a), self.shape(b));
        self.require(first.nhwc().pixels() == 1, "cross_product", "a vector", a)?;
        let (kind, direction) = (ProductKind::Dense, Direction::WeightGradient);
        let product = Product { kind, direction, examples: first.rows, inputs: first.width(), outputs: second.width() };
        let b = self.pointwise(Pointwise::MaskRows, &[b], second);
        let shape = Shape { rows: 4 * first.width(), batched: false, ..second };
        Ok(self.push("cross product", Op::Product(product), &[a, b], shape))
    }

    fn as_matrices(&mut self, op: &str, [a, b]: [Value; 2]) -> Result<[Value; 2]> {
        let (first, second) = (self.shape(a), self.shape(b));
        self.require(first.batched && second.batched && first.rows == second.rows, op, "values of equal rows", b)?;
        Ok([self.reformatted(a, MemoryFormat::ChannelsLast)?, self.reformatted(b, MemoryFormat::ChannelsLast)?])
    }

    /// `b` stands in the place of a layer's weights.
    fn batched_product(&mut self, [a, b]: [Value; 2], direction: Direction, channels: usize) -> Result<Value> {
        let (first, weights) = (self.shape(a), self.shape(b).nhwc());
        let shape = Shape { layout: first.layout.with_channels(channels), ..first };
        check_layout("matmul", shape.layout)?;
        let kind = ProductKind::Batched { rows: first.nhwc().pixels(), weight_rows: weights.pixels() };
        let inputs = weights.pixels().div_ceil(4);
        let product = Product { kind, direction, examples: first.rows, inputs, outputs: weights.channel_vec4s };
        Ok(self.push("matmul", Op::Product(product), &[a, b], shape))
    }
}
