//! Reductions. They keep their axes, with length one, so their results broadcast against their inputs.

use super::error::Result;
use super::shape::Shape;
use super::{Graph, Layout, MemoryFormat, Op, Value};
use crate::kernels::{Pointwise, Reducer, Reduction};

/// What a reduction runs over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Each pixel's channels.
    Channels,
    /// Each channel's pixels.
    Pixels,
    /// Both: all of a row.
    Features,
    /// Each example's draws.
    Draws,
    /// All rows of the batch.
    Batch,
}

impl Graph {
    /// The sum along an axis.
    pub fn sum(&mut self, x: Value, axis: Axis) -> Result<Value> {
        let mut x = if axis == Axis::Features { self.with_zero_border(x) } else { self.without_border(x) }?;
        if axis == Axis::Batch {
            x = self.pointwise(Pointwise::MaskRows, &[x], self.shape(x));
        }
        Ok(self.reduced(x, Reducer::Sum, self.reduced_shape(x, axis)?))
    }

    /// The mean along an axis.
    pub fn mean(&mut self, x: Value, axis: Axis) -> Result<Value> {
        let sum = self.sum(x, axis)?;
        let (from, to) = (self.shape(x), self.shape(sum));
        if axis == Axis::Batch {
            let over_draws = self.pointwise(Pointwise::DivideByBatchSize, &[sum], to);
            return Ok(self.scaled(over_draws, self.batch as f32 / from.rows as f32, to));
        }
        let count = from.rows / to.rows * (from.layout.features() / to.layout.features());
        Ok(self.scaled(sum, (count as f32).recip(), to))
    }

    /// log(sum(exp(x))) along any axis but the batch, without overflow.
    pub fn logsumexp(&mut self, x: Value, axis: Axis) -> Result<Value> {
        self.require(axis != Axis::Batch, "logsumexp", "an axis other than the batch", x)?;
        let x = self.without_border(x)?;
        Ok(self.reduced(x, Reducer::LogSumExp, self.reduced_shape(x, axis)?))
    }

    /// Reduces all that broadcasting from this shape would repeat: the reverse of [`Self::expanded`].
    pub(super) fn reduced(&mut self, mut x: Value, reducer: Reducer, to: Shape) -> Value {
        let from = self.shape(x);
        let [large, small] = [from, to].map(|it| it.nhwc());
        // In memory order, each axis is the part that is kept, then the run of consecutive positions that become one.
        let kept = [to.rows, small.height, small.width, small.channel_vec4s];
        let mut runs =
            [from.rows / kept[0], large.height / kept[1], large.width / kept[2], large.channel_vec4s / kept[3]];
        let mut across_lanes = to.format == MemoryFormat::Replicated && from.format != to.format;
        // Runs with nothing kept between them are one reduction. The innermost goes first.
        while let Some(last) = runs.iter().rposition(|&run| run > 1).or(across_lanes.then_some(3)) {
            let first = (1..=last).rfind(|&axis| kept[axis] > 1).unwrap_or(0);
            let outer = kept[..=first].iter().chain(&runs[..first]).product();
            let sizes = [outer, runs[first..=last].iter().product(), kept[last + 1..].iter().product()];
            let lanes = from.lanes().filter(|_| across_lanes && reducer == Reducer::LogSumExp);
            let reduction = Reduction { across_lanes, lanes, ..Reduction::new(reducer, sizes) };
            runs[first..=last].fill(1);
            across_lanes = false;
            let layout = Layout::Picture([to.channels(), kept[1] * runs[1], kept[2] * runs[2]]);
            let partly = Shape { rows: kept[0] * runs[0], batched: from.batched, layout, ..to };
            let stored = self.stored(x);
            x = self.derive(Op::Reduce(reduction), &[stored], if runs == [1; 4] { to } else { partly });
        }
        self.expanded(x, to)
    }

    fn reduced_shape(&self, x: Value, axis: Axis) -> Result<Shape> {
        let shape = self.shape(x);
        let of_batch = matches!(axis, Axis::Draws | Axis::Batch);
        self.require(shape.batched || !of_batch, "a reduction of rows", "a value with a row for each example", x)?;
        Ok(match axis {
            Axis::Channels => shape.with(shape.layout.with_channels(1), MemoryFormat::Replicated),
            Axis::Pixels => Shape { layout: Layout::Plain(shape.channels()), ..shape },
            Axis::Features => shape.with(Layout::Scalar, MemoryFormat::Replicated),
            Axis::Draws => Shape { rows: self.batch, ..shape },
            Axis::Batch => Shape { rows: 1, batched: false, ..shape },
        })
    }
}
