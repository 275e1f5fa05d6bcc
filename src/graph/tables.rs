//! Ops on a table's cells, by the formulas of `shaders/math/tables.wgsl`.

use super::error::{Result, check_layout};
use super::parameter::ParameterKind;
use super::shape::Shape;
use super::{Axis, Graph, Layout, MemoryFormat, Target, Value};
use crate::kernels::{Formula, Noise, Pointwise};

/// The logistics in a number's mixture: one in each lane.
pub(crate) const COMPONENTS: usize = 4;
const INTERVAL_GRADIENTS: [&str; 3] =
    ["interval_location_gradient", "interval_scale_gradient", "interval_logit_gradient"];
const MOST_PADDED: usize = 256;
/// A logit whose level cannot occur.
const IMPOSSIBLE: f32 = -1e30;

/// One input of a network, made from the feature of this index. A missing cell gives zero.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    Value(usize),
    IsPresent(usize),
    /// 1 if the cell is this level of so many. The last level stands for all later ones too.
    OneHot {
        feature: usize,
        level: usize,
        levels: usize,
    },
}

/// Hides a random part of some of each row's features, afresh in every step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mask {
    noise: Noise,
    /// The features that it covers, which are in the order of sampling.
    first: usize,
    count: usize,
    /// The share of rows that hide their last features, as sampling does, and not any.
    in_order: f32,
}

impl Slot {
    pub fn one_hot(feature: usize, levels: usize) -> impl Iterator<Item = Self> {
        (0..levels).map(move |level| Self::OneHot { feature, level, levels })
    }

    fn feature(self) -> usize {
        let (Self::Value(feature) | Self::IsPresent(feature) | Self::OneHot { feature, .. }) = self;
        feature
    }

    /// As `encode_cell` takes them.
    fn bounds(self) -> [f32; 2] {
        match self {
            Self::Value(_) => [1.0, 0.0],
            Self::IsPresent(_) => [f32::MIN, f32::MAX],
            Self::OneHot { level, levels, .. } => {
                [level as f32 - 0.5, if level + 1 == levels { f32::MAX } else { level as f32 + 0.5 }]
            }
        }
    }
}

impl Graph {
    /// A mask of `count` features from the `first`.
    pub(crate) fn mask(&mut self, first: usize, count: usize, in_order: f32) -> Mask {
        Mask { noise: Noise { by_row: true, ..self.new_noise(false) }, first, count, in_order }
    }

    /// These features of the batch.
    pub(crate) fn select(&mut self, target: Target, features: &[usize]) -> Result<Target> {
        self.selected(target.0, Layout::Plain(features.len()), |at| Some(features[at])).map(Target)
    }

    /// A network's input. The cells that a mask hides count as missing.
    pub(crate) fn encode_cells(&mut self, target: Target, slots: &[Slot], mask: Option<Mask>) -> Result<Value> {
        let mut cells = self.selected(target.0, Layout::Plain(slots.len()), |at| Some(slots[at].feature()))?;
        if let Some(mask) = mask {
            cells = self.with_mask(Formula::new("hide", &[]), cells, mask, |at| slots[at].feature())?;
        }
        self.encoded(cells, |at| slots[at].bounds())
    }

    /// The cross-entropy of some features, each with so many levels, whose logits lie one after another. With a mask, it
    /// is that of the hidden cells, weighted. It comes in one or two terms.
    pub(crate) fn categorical(
        &mut self,
        logits: Value,
        target: Target,
        features: &[(usize, usize)],
        mask: Option<Mask>,
    ) -> Result<Vec<Value>> {
        let starts = features.iter().scan(0, |next, it| Some(std::mem::replace(next, *next + it.1)));
        let each =
            Vec::from_iter(features.iter().zip(starts).map(|(&(feature, levels), start)| (feature, levels, start)));
        // A term pads all its features to the one with most levels. A second one costs less than much padding.
        let most = features.iter().map(|it| it.1).max().unwrap_or(0);
        let is_small = |it: &(usize, usize, usize)| most * features.len() > MOST_PADDED && 4 * it.1 <= most;
        let (small, large): (Vec<_>, Vec<_>) = each.into_iter().partition(is_small);
        let groups = [small, large].into_iter().filter(|group| !group.is_empty());
        groups.map(|group| self.cross_entropy(logits, target, &group, mask)).collect()
    }

    /// The sum of all features of these values, in each row.
    pub(crate) fn sum_of_features(&mut self, values: &[Value]) -> Result<Value> {
        let first = self.sum(values[0], Axis::Features)?;
        values[1..]
            .iter()
            .try_fold(first, |total, &value| self.sum(value, Axis::Features).and_then(|it| self.add(total, it)))
    }

    /// For each feature: its index, its levels, and its first logit.
    fn cross_entropy(
        &mut self,
        logits: Value,
        target: Target,
        features: &[(usize, usize, usize)],
        mask: Option<Mask>,
    ) -> Result<Value> {
        // A pixel for each feature, and a channel for each level.
        let (count, most) = (features.len(), features.iter().map(|it| it.1).max().unwrap_or(0));
        let layout = Layout::Picture([most, count, 1]);
        let slot = |at: usize| {
            let ((feature, levels, _), level) = (features[at % count], at / count);
            (level < levels).then_some(Slot::OneHot { feature, level, levels })
        };
        let logits = self.selected(logits, layout, |at| slot(at).map(|_| features[at % count].2 + at / count))?;
        let padding = self.buffer(layout, |at| slot(at).map_or(IMPOSSIBLE, |_| 0.0))?;
        let padded = self.add(logits, padding)?;
        let log_total = self.logsumexp(padded, Axis::Channels)?;

        let cells = self.selected(target.0, layout, |at| slot(at).map(Slot::feature))?;
        let mut weights = self.encoded(cells, |at| slot(at).map_or([1.0; 2], Slot::bounds))?;
        if let Some(mask) = mask {
            let of_hidden = self.hidden_weights(cells, mask, |at| features[at % count].0)?;
            weights = self.multiply(weights, of_hidden)?;
        }
        let losses = self.subtract(log_total, logits)?;
        self.multiply(losses, weights)
    }

    /// The weighted -log mass of the hidden numbers' intervals. The `mixtures` are the locations, log-scales and logits
    /// of [`COMPONENTS`] logistics a number. Each number has its feature, and the first of two with its interval's ends.
    pub(crate) fn interval_loss(
        &mut self,
        mixtures: [Value; 3],
        target: Target,
        features: &[(usize, usize)],
        mask: Mask,
    ) -> Result<Value> {
        let layout = Layout::Plain(COMPONENTS * features.len());
        let ends = self.selected(target.0, layout, |at| Some(features[at / COMPONENTS].1 + at % 2))?;
        let losses = self.likelihood(Formula::new("interval_loss", &INTERVAL_GRADIENTS), &mixtures, Target(ends))?;
        let weights = self.hidden_weights(ends, mask, |at| features[at / COMPONENTS].0)?;
        self.multiply(losses, weights)
    }

    fn hidden_weights(&mut self, cells: Value, mask: Mask, feature: impl Fn(usize) -> usize) -> Result<Value> {
        let formula = Formula::new("hidden_weight", &[]).with_constant((mask.count as f32).recip());
        self.with_mask(formula, cells, mask, feature)
    }

    fn with_mask(
        &mut self,
        formula: Formula,
        cells: Value,
        mask: Mask,
        feature: impl Fn(usize) -> usize,
    ) -> Result<Value> {
        let turns = self.buffer(self.layout(cells), |at| (feature(at) - mask.first + 1) as f32 / mask.count as f32)?;
        let inputs = [cells, turns, self.literal(mask.in_order)];
        Ok(self.pointwise(Pointwise::Formula(formula.with_noise(mask.noise)), &inputs, self.shape(cells)))
    }

    fn encoded(&mut self, cells: Value, bounds: impl Fn(usize) -> [f32; 2]) -> Result<Value> {
        let layout = self.layout(cells);
        let inputs = [cells, self.buffer(layout, |at| bounds(at)[0])?, self.buffer(layout, |at| bounds(at)[1])?];
        Ok(self.pointwise(Pointwise::Formula(Formula::new("encode_cell", &[])), &inputs, self.shape(cells)))
    }

    /// A feature of `x` may be taken twice only where no gradient flows.
    fn selected(&mut self, x: Value, layout: Layout, source: impl Fn(usize) -> Option<usize>) -> Result<Value> {
        check_layout("a table's cells", layout)?;
        self.gather(x, self.shape(x).with(layout, MemoryFormat::ChannelsLast), source)
    }

    /// Numbers that all examples share, and that are never trained.
    fn buffer(&mut self, layout: Layout, value: impl Fn(usize) -> f32) -> Result<Value> {
        let shape = Shape::unbatched(layout, MemoryFormat::ChannelsLast);
        let mut values = vec![0.0; 4 * shape.width()];
        shape.columns().into_iter().enumerate().for_each(|(feature, column)| values[column] = value(feature));
        self.add_parameter(vec![], shape, ParameterKind::Buffer(values))
    }
}
