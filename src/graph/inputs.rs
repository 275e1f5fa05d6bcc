//! Where a batch enters the graph.

use super::error::{Result, check_layout};
use super::parameter::{NamedTensor, ParameterKind};
use super::shape::Shape;
use super::{FILL, GAIN, Graph, GraphError, Layout, MAX_ROW_FEATURES, MemoryFormat, Op, SHIFT, Source, Value};
use crate::kernels::Pointwise;

/// A batch.
#[derive(Clone, Copy, Debug)]
pub struct Examples {
    /// For the first layer: missing values are filled in.
    pub input: Value,
    /// For the likelihood.
    pub target: Target,
}

/// A batch in which missing values are marked, so that a likelihood can leave them out.
#[derive(Clone, Copy, Debug)]
pub struct Target(pub(super) Value);

impl Graph {
    /// The batch. A graph has one.
    pub fn examples(&mut self, source: Source) -> Result<Examples> {
        let Source { layout, format, bytes, .. } = source;
        check_layout("an example", layout)?;
        let shape = Shape { rows: self.batch, batched: true, layout, format };
        if format == MemoryFormat::Replicated || (format == MemoryFormat::Interleaved && shape.channels() % 2 == 1) {
            return Err(GraphError::Shape {
                op: "examples".into(),
                needs: "another memory format".into(),
                got: layout,
            });
        }
        let row = Shape::unbatched(layout, format);
        let scaling = if source.by_feature { row } else { Shape::SCALAR };
        let filled = |shape: Shape, value: f32| ParameterKind::Buffer(vec![value; 4 * shape.width()]);
        let shift = self.vector(SHIFT, scaling, filled(scaling, 0.0))?;
        let gain = self.vector(GAIN, scaling, filled(scaling, if bytes { 1.0 / 255.0 } else { 1.0 }))?;
        let fill = if format == MemoryFormat::SpaceToDepth && !source.by_feature {
            // The border counts as missing too, and convolutions need it to be zero.
            let fill = self.add_parameter(vec![NamedTensor::vector(FILL, vec![0])], row, filled(row, 0.0))?;
            self.parameters.last_mut().expect("one was just added").copies = row.columns();
            fill
        } else {
            self.vector(FILL, scaling, filled(scaling, 0.0))?
        };
        let mut feature_of_column = vec![];
        if format != MemoryFormat::ChannelsLast || shape.nhwc().pixels() > 1 {
            let mut table = vec![MAX_ROW_FEATURES as f32; 4 * shape.width()];
            shape.columns().into_iter().enumerate().for_each(|(feature, column)| table[column] = feature as f32);
            feature_of_column.push(self.add_parameter(vec![], row, ParameterKind::Buffer(table))?);
        }

        let read = Op::Pointwise(Pointwise::ReadExamples { features: layout.features(), bytes });
        let stored = self.push("batch", read, &feature_of_column, shape);
        let mut target = self.pointwise(Pointwise::Standardise, &[stored, shift, gain], shape);
        if source.binarize {
            let noise = self.new_noise(false);
            target = self.pointwise(Pointwise::Binarize(noise), &[target], shape);
        }
        self.source = Some(source);
        Ok(Examples { input: self.pointwise(Pointwise::Fill, &[target, fill], shape), target: Target(target) })
    }

    /// The batch's labels, one-hot.
    pub fn labels(&mut self, classes: usize) -> Result<Value> {
        let layout = Layout::Plain(classes);
        check_layout("the list of classes", layout)?;
        let shape = Shape { rows: self.batch, batched: true, layout, format: MemoryFormat::ChannelsLast };
        Ok(self.push("labels", Op::Pointwise(Pointwise::OneHot), &[], shape))
    }

    /// How many classes its labels have, if it reads any.
    pub(crate) fn classes(&self) -> Option<usize> {
        self.nodes.iter().filter(|it| it.op == Op::Pointwise(Pointwise::OneHot)).map(|it| it.shape.channels()).max()
    }
}
