//! Where a batch enters the graph.

use super::parameter::Start;
use super::{Graph, GraphError, Layout, MAX_FEATURES, Op, Result, Shape, Value};
use crate::kernels::Pointwise;

/// The tensor subtracted from stored values; 0 until a program is given another.
pub const SHIFT: &str = "feed.shift";
/// The tensor that they are then multiplied by; 1 for floats and 1/255 for bytes.
pub const GAIN: &str = "feed.gain";
/// The tensor that the network sees in place of missing values; 0.
pub const FILL: &str = "feed.fill";

/// How examples are stored, and how they reach the network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    /// The layout to give them.
    pub layout: Layout,
    /// Whether a feature is a byte, or else an f32 in which NaN is a missing value.
    pub bytes: bool,
    /// Whether [`SHIFT`], [`GAIN`] and [`FILL`] have an element for each feature, or one for all.
    pub by_feature: bool,
    /// Whether each feature is drawn as 0 or 1 afresh in every step.
    pub binarize: bool,
}

impl Source {
    /// Examples of f32 features, taken as they are.
    pub fn floats(layout: Layout) -> Self {
        Self { layout, bytes: false, by_feature: false, binarize: false }
    }

    /// Examples of bytes, scaled to 0 to 1.
    pub fn bytes(layout: Layout) -> Self {
        Self { bytes: true, ..Self::floats(layout) }
    }

    /// The bytes that one example takes.
    pub fn stride(&self) -> usize {
        self.layout.features() * if self.bytes { 1 } else { 4 }
    }
}

/// A batch.
#[derive(Clone, Copy, Debug)]
pub struct Examples {
    /// For the first layer: missing values are filled in.
    pub input: Value,
    /// For the likelihood: missing values are marked, and left out of it.
    pub target: Value,
}

impl Graph {
    /// The batch. A graph has one.
    pub fn examples(&mut self, source: Source) -> Result<Examples> {
        let Source { layout, bytes, .. } = source;
        layout.check("an example")?;
        if self.source.is_some() {
            return Err(GraphError::DuplicateName(SHIFT.into()));
        }
        let first = self.parameters.len();
        let scaling = if source.by_feature { layout } else { Layout::Scalar };
        let shift = self.vector(SHIFT, scaling, Start::Constant(0.0), None)?;
        let gain = self.vector(GAIN, scaling, Start::Constant(if bytes { 1.0 / 255.0 } else { 1.0 }), None)?;
        let fill = match (layout, scaling) {
            // The border counts as missing too, and convolutions need it to be zero.
            (Layout::Blocks(_), Layout::Scalar) => self.spread_over(FILL, layout)?,
            _ => self.vector(FILL, scaling, Start::Constant(0.0), None)?,
        };
        let mut feature_of_column = vec![];
        if !matches!(layout, Layout::Plain(_)) {
            let mut table = vec![MAX_FEATURES as f32; 4 * layout.width()];
            layout.columns().into_iter().enumerate().for_each(|(feature, column)| table[column] = feature as f32);
            feature_of_column.push(self.parameter(vec![], [1, layout.width()], Start::Table(table), None)?);
        }
        self.parameters[first..].iter_mut().for_each(|parameter| parameter.of_feed = true);

        let shape = Shape { rows: self.batch, layout, batched: true };
        let read = Op::Pointwise(Pointwise::Examples { features: layout.features(), bytes });
        let stored = self.push("batch", read, &feature_of_column, shape);
        let mut target = self.pointwise(Pointwise::Standardise, &[stored, shift, gain], shape);
        if source.binarize {
            let noise = self.new_noise(false);
            target = self.pointwise(Pointwise::Binarize { noise }, &[target], shape);
        }
        self.source = Some(source);
        Ok(Examples { input: self.pointwise(Pointwise::Fill, &[target, fill], shape), target })
    }

    /// The batch's labels, one-hot.
    pub fn labels(&mut self, classes: usize) -> Result<Value> {
        let layout = Layout::Plain(classes);
        layout.check("the list of classes")?;
        Ok(self.push(
            "labels",
            Op::Pointwise(Pointwise::Labels),
            &[],
            Shape { rows: self.batch, layout, batched: true },
        ))
    }
}
