//! The graph itself: its nodes, its parameters, and what a step hands back.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::error::{Result, check_layout, check_size};
use super::parameter::{NamedTensor, ParameterKind};
use super::shape::Shape;
use super::{Array, GraphError, Init, Layout, MAX_BATCH, MemoryFormat, Node, Op, Parameter, Source, Value, Weights};
use crate::kernels::{Noise, Pointwise};

/// A network for batches of a fixed size. Nodes only refer to earlier ones.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(crate) batch: usize,
    pub(crate) nodes: Vec<Node>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) source: Option<Source>,
    pub(crate) outputs: Vec<Value>,
    /// Running totals, by name.
    pub(crate) reports: Vec<(String, Value)>,
    /// Values that are laid out as the parameter of this index, such as its gradient.
    pub(super) like_parameter: BTreeMap<Value, usize>,
    noise_streams: u32,
}

impl Graph {
    /// An empty graph for batches of up to `batch` examples.
    pub fn new(batch: usize) -> Result<Self> {
        check_size("the batch size", batch, MAX_BATCH)?;
        Ok(Self {
            batch,
            nodes: vec![],
            parameters: vec![],
            source: None,
            outputs: vec![],
            reports: vec![],
            like_parameter: BTreeMap::new(),
            noise_streams: 0,
        })
    }

    /// The axes of a value's rows.
    pub fn layout(&self, value: Value) -> Layout {
        self.shape(value).layout
    }

    /// Has every step hand this value to the host. Outputs come in the order of these calls.
    pub fn output(&mut self, value: Value) {
        // A parameter may have been updated by the end of the step.
        let value = if self.node(value).op.is_persistent() { self.copy(value) } else { self.stored(value) };
        self.outputs.push(value);
    }

    /// Adds this value up on the device, step after step, and watches that it stays finite. It is a running metric:
    /// [`Program::take_totals`](crate::exec::Program::take_totals) gives the sum of all values of one name.
    pub fn report(&mut self, name: &str, value: Value) {
        let total = self.push(name, Op::State, &[], self.shape(value));
        let sum = self.pointwise(Pointwise::Accumulate, &[total, value], self.shape(value));
        self.assign(total, sum);
        self.reports.push((name.into(), total));
    }

    /// A trainable tensor that all examples share, such as the scale of a normalisation. It is stored flat.
    pub fn parameter(&mut self, name: &str, layout: impl Into<Layout>, init: Init) -> Result<Value> {
        let layout = layout.into();
        check_layout(name, layout)?;
        let format = if layout == Layout::Scalar { MemoryFormat::Replicated } else { MemoryFormat::ChannelsLast };
        self.vector(name, Shape::unbatched(layout, format), ParameterKind::Trainable(init))
    }

    /// Every trainable tensor so far, with its name. The two layers of [`Graph::heads`] are one, named as the first.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, Value)> {
        self.parameters.iter().filter(|it| it.is_weights()).map(|it| (it.parts[0].name.as_str(), it.value))
    }

    /// The name and shape of every tensor that the graph needs.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &[usize])> {
        let parts = self.parameters.iter().filter(|it| it.is_weights()).flat_map(|it| &it.parts);
        parts.map(|part| (part.name.as_str(), part.shape.as_slice()))
    }

    /// Starting values for every parameter, drawn as PyTorch's layers draw them.
    pub fn initial_weights(&self, seed: u64) -> Weights {
        let (mut random, mut weights) = (ChaCha8Rng::seed_from_u64(seed), Weights::new());
        for parameter in &self.parameters {
            let ParameterKind::Trainable(init) = parameter.kind else { continue };
            for part in &parameter.parts {
                let values = (0..part.len()).map(|_| init.draw(&mut random)).collect();
                weights.insert(part.name.clone(), Array { shape: part.shape.clone(), values });
            }
        }
        weights
    }

    pub(crate) fn node(&self, value: Value) -> &Node {
        &self.nodes[value.0]
    }

    pub(crate) fn shape(&self, value: Value) -> Shape {
        self.node(value).shape
    }

    /// The parameter that a value is, or is laid out as.
    pub(crate) fn parameter_like(&self, value: Value) -> Option<&Parameter> {
        self.like_parameter.get(&value).map(|&index| &self.parameters[index])
    }

    /// The parameter that this value is.
    pub(crate) fn parameter_mut(&mut self, value: Value) -> Result<&mut Parameter> {
        match self.node(value).op {
            Op::Parameter(index) if self.parameters[index].is_weights() => Ok(&mut self.parameters[index]),
            _ => Err(self.shape_error("the optimiser", "a parameter", value)),
        }
    }

    /// Adds a matrix of weights: `rows` rows of `width` vec4s.
    pub(super) fn matrix(&mut self, parts: Vec<NamedTensor>, [rows, width]: [usize; 2], init: Init) -> Result<Value> {
        let shape = Shape { rows, ..Shape::unbatched(Layout::Plain(4 * width), MemoryFormat::ChannelsLast) };
        self.add_parameter(parts, shape, ParameterKind::Trainable(init))
    }

    /// Adds a parameter with an element for each feature of the shape.
    pub(super) fn vector(&mut self, name: &str, shape: Shape, kind: ParameterKind) -> Result<Value> {
        self.add_parameter(vec![NamedTensor::vector(name, shape.columns())], shape, kind)
    }

    pub(super) fn add_parameter(
        &mut self,
        parts: Vec<NamedTensor>,
        shape: Shape,
        kind: ParameterKind,
    ) -> Result<Value> {
        let known = || self.parameters.iter().flat_map(|it| &it.parts);
        if let Some(part) = parts.iter().find(|part| known().any(|other| other.name == part.name)) {
            return Err(GraphError::DuplicateName(part.name.clone()));
        }
        let (name, index) = (parts.first().map_or("indices", |part| &part.name).to_owned(), self.parameters.len());
        let (value, copies) = (self.push(&name, Op::Parameter(index), &[], shape), shape.copies());
        self.like_parameter.extend((!parts.is_empty()).then_some((value, index)));
        let (minimum, rate_scale, update, states) = (None, 1.0, None, vec![]);
        self.parameters.push(Parameter { value, parts, kind, copies, minimum, rate_scale, update, states });
        Ok(value)
    }

    pub(super) fn push(&mut self, name: &str, op: Op, inputs: &[Value], shape: Shape) -> Value {
        self.nodes.push(Node { name: name.into(), op, inputs: inputs.to_vec(), shape });
        Value(self.nodes.len() - 1)
    }

    /// Adds an op that takes its name from its first input.
    pub(super) fn derive(&mut self, op: Op, inputs: &[Value], shape: Shape) -> Value {
        self.push(&self.node(inputs[0]).name.clone(), op, inputs, shape)
    }

    pub(super) fn pointwise(&mut self, op: Pointwise, inputs: &[Value], shape: Shape) -> Value {
        self.derive(Op::Pointwise(op), inputs, shape)
    }

    pub(super) fn assign(&mut self, target: Value, value: Value) {
        self.derive(Op::Assign(target), &[value], self.shape(target));
    }

    /// The value in a form that has a place in memory, as products, reductions and gathers need.
    pub(super) fn stored(&mut self, value: Value) -> Value {
        if self.node(value).op.is_inline() { self.copy(value) } else { value }
    }

    /// Noise that no other op draws.
    pub(crate) fn new_noise(&mut self, shared: bool) -> Noise {
        self.noise_streams += 1;
        Noise { stream: self.noise_streams, shared, by_row: false }
    }

    pub(super) fn require(&self, holds: bool, op: &str, needs: &str, got: Value) -> Result<()> {
        if holds { Ok(()) } else { Err(self.shape_error(op, needs, got)) }
    }

    pub(super) fn shape_error(&self, op: &str, needs: &str, got: Value) -> GraphError {
        GraphError::Shape { op: op.into(), needs: needs.into(), got: self.layout(got) }
    }

    fn copy(&mut self, value: Value) -> Value {
        let copy = self.pointwise(Pointwise::Copy, &[value], self.shape(value));
        self.like_parameter.extend(self.like_parameter.get(&value).map(|&index| (copy, index)));
        copy
    }
}
