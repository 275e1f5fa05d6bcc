//! Ops that move elements: reshape, slice, concat, broadcast and upsample, and changes of memory format.

use std::ops::Range;

use super::error::{Result, check_layout, check_size};
use super::parameter::ParameterKind;
use super::shape::Shape;
use super::{Graph, Layout, MemoryFormat, Op, Value};
use crate::kernels::Pointwise;

/// A gather's indices are floats, which are exact up to here.
const MAX_GATHERED_ROW: usize = 1 << 24;
/// The index that makes a gather give zero.
const NOWHERE: f32 = -1.0;

impl Graph {
    /// The same elements, in the same order, under other axes.
    pub fn reshape(&mut self, x: Value, layout: impl Into<Layout>) -> Result<Value> {
        let (layout, features) = (layout.into(), self.layout(x).features());
        self.require(layout.features() == features, "reshape", &format!("as many features as {layout:?}"), x)?;
        self.gather(x, self.shape(x).with(layout, MemoryFormat::ChannelsLast), Some)
    }

    /// Some of the channels.
    pub fn slice(&mut self, x: Value, channels: Range<usize>) -> Result<Value> {
        let [count, height, width] = self.layout(x).axes();
        self.require(!channels.is_empty() && channels.end <= count, "slice", &format!("channels {channels:?}"), x)?;
        let shape = self.shape(x).with(self.layout(x).with_channels(channels.len()), MemoryFormat::ChannelsLast);
        self.gather(x, shape, |feature| Some(feature + channels.start * height * width))
    }

    /// The channels of `a`, then those of `b`.
    pub fn concat(&mut self, a: Value, b: Value) -> Result<Value> {
        let ([first, height, width], second) = (self.layout(a).axes(), self.layout(b).axes());
        self.require(second[1..] == [height, width], "concat", &format!("a second value of {height}x{width}"), b)?;
        let (layout, split) = (self.layout(a).with_channels(first + second[0]), first * height * width);
        check_layout("concat", layout)?;
        let [left, right] = [a, b].map(|it| self.shape(it).with(layout, MemoryFormat::ChannelsLast));
        let left = self.gather(a, left, |feature| (feature < split).then_some(feature))?;
        let right = self.gather(b, right, |feature| feature.checked_sub(split))?;
        self.add(left, right)
    }

    /// Repeats the axes of length one, as PyTorch's `expand` does.
    pub fn broadcast(&mut self, x: Value, layout: impl Into<Layout>) -> Result<Value> {
        let shape = self.shape(x).with(layout.into(), MemoryFormat::ChannelsLast);
        check_layout("broadcast", shape.layout)?;
        let x = self.aligned("broadcast", x, shape)?;
        Ok(self.expanded(x, shape))
    }

    /// Repeats each pixel `factor` times down and across: nearest-neighbour upsampling.
    pub fn upsample(&mut self, x: Value, factor: usize) -> Result<Value> {
        let x = self.without_border(x)?;
        let [channels, height, width] = self.layout(x).axes();
        let layout = Layout::Picture([channels, height.saturating_mul(factor), width.saturating_mul(factor)]);
        check_layout("upsample", layout)?;
        Ok(self.expanded(x, Shape { layout, ..self.shape(x) }))
    }

    /// A value with an element of its own for each of the shape's, from one that broadcasts to it.
    pub(super) fn expanded(&mut self, x: Value, shape: Shape) -> Value {
        let is_materialised = self.shape(x) == shape && !self.node(x).op.is_inline();
        if is_materialised { x } else { self.pointwise(Pointwise::Copy, &[x], shape) }
    }

    pub(super) fn reformatted(&mut self, x: Value, format: MemoryFormat) -> Result<Value> {
        let (from, to) = (self.shape(x), Shape { format, ..self.shape(x) });
        match [from.format, format] {
            _ if from == to => Ok(x),
            formats if from.channels() == 1 && !formats.contains(&MemoryFormat::SpaceToDepth) => {
                Ok(self.pointwise(Pointwise::Splat, &[x], to))
            }
            _ => self.gather(x, to, Some),
        }
    }

    pub(super) fn without_border(&mut self, x: Value) -> Result<Value> {
        let has_border = self.shape(x).format == MemoryFormat::SpaceToDepth;
        if has_border { self.reformatted(x, MemoryFormat::ChannelsLast) } else { Ok(x) }
    }

    /// The value with zeros in any border. Only the batch and the likelihoods keep them there.
    pub(super) fn with_zero_border(&mut self, x: Value) -> Result<Value> {
        let is_target = |&input: &Value| {
            matches!(self.node(input).op, Op::Pointwise(Pointwise::Standardise | Pointwise::Binarize(_)))
        };
        let is_zero = self.node(x).inputs.iter().any(is_target);
        if is_zero { Ok(x) } else { self.without_border(x) }
    }

    /// The value as a matrix product needs it: with zeros wherever it has no feature, or else padded weights would learn.
    pub(super) fn as_operand(&mut self, op: &str, x: Value) -> Result<Value> {
        self.require(self.shape(x).batched, op, "a value with a row for each example", x)?;
        match self.shape(x).format {
            MemoryFormat::Replicated => self.reformatted(x, MemoryFormat::ChannelsLast),
            _ => self.with_zero_border(x),
        }
    }

    /// The gradient of a gather with respect to its input. No element is gathered twice, so it is a gather too.
    pub(super) fn gather_backward(&mut self, upstream: Value, gathered: Value) -> Result<Value> {
        let (to, inputs) = (self.shape(gathered), self.node(gathered).inputs.clone());
        let from = self.shape(inputs[0]);
        let table = self.parameters.iter().find(|it| it.value == inputs[1]).and_then(|it| it.preset());
        let (table, mut inverse) = (table.expect("a gather has its indices"), vec![NOWHERE; 4 * from.width()]);
        for column in to.columns().into_iter().filter(|&column| table[column] != NOWHERE) {
            from.copies().into_iter().for_each(|copy| inverse[table[column] as usize + copy] = column as f32);
        }
        let upstream = self.expanded(upstream, to);
        self.gather_columns(upstream, from, inverse)
    }

    /// `source` gives the feature of `x` that each feature of the result is, or None where the result is zero.
    pub(super) fn gather(&mut self, x: Value, to: Shape, source: impl Fn(usize) -> Option<usize>) -> Result<Value> {
        let from = self.shape(x);
        let (sources, columns) = (from.columns(), to.columns());
        let in_place = |(feature, &column): (usize, &usize)| source(feature).is_some_and(|it| sources[it] == column);
        if from.is_like(to) && columns.iter().enumerate().all(in_place) {
            return Ok(self.expanded(x, to));
        }
        let mut table = vec![NOWHERE; 4 * to.width()];
        for (feature, column) in columns.into_iter().enumerate() {
            let index = source(feature).map_or(NOWHERE, |it| sources[it] as f32);
            to.copies().into_iter().for_each(|copy| table[column + copy] = index);
        }
        self.gather_columns(x, to, table)
    }

    fn gather_columns(&mut self, x: Value, to: Shape, table: Vec<f32>) -> Result<Value> {
        check_size(&format!("the padded size of {}", self.node(x).name), 4 * self.shape(x).width(), MAX_GATHERED_ROW)?;
        let table = self.add_parameter(vec![], Shape::unbatched(to.layout, to.format), ParameterKind::Buffer(table))?;
        let x = self.stored(x);
        Ok(self.pointwise(Pointwise::Gather, &[x, table], to))
    }
}
