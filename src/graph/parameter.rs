//! Parameters: tensors in PyTorch's layouts on the host, and one permuted, padded matrix on the device.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{Graph, GraphError, Layout, Op, Result, Shape, Value};

/// A row-major tensor on the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// Its axes.
    pub shape: Vec<usize>,
    /// Its elements.
    pub values: Vec<f32>,
}

impl Array {
    /// A tensor with one axis.
    pub fn vector(values: Vec<f32>) -> Self {
        Self { shape: vec![values.len()], values }
    }
}

/// Tensors by name.
pub type Weights = BTreeMap<String, Array>;

#[derive(Clone, Debug)]
pub(crate) enum Start {
    /// Uniform within plus or minus this.
    Uniform(f32),
    /// Normal, with this deviation.
    Normal(f32),
    Constant(f32),
    /// The device's matrix itself, which the graph alone decides.
    Table(Vec<f32>),
}

/// A named tensor. Its element (i, j), with the later axes flattened, lies at `outer[i] + inner[j]` floats.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: String,
    pub shape: Vec<usize>,
    pub outer: Vec<usize>,
    pub inner: Vec<usize>,
}

impl Part {
    pub fn vector(name: &str, columns: Vec<usize>) -> Self {
        Self { name: name.into(), shape: vec![columns.len()], outer: columns, inner: vec![0] }
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.outer.iter().flat_map(|outer| self.inner.iter().map(move |inner| outer + inner))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub value: Value,
    pub parts: Vec<Part>,
    pub start: Start,
    /// Where each element's copies lie, from its position. A trained one has one, or fills the lanes of a vec4.
    pub copies: Vec<usize>,
    /// Whether it describes the data. It then keeps its start unless it is given another value.
    pub of_feed: bool,
    /// Set if it is trained: the least that it may become.
    pub floor: Option<f32>,
    /// Adam's two moments, once there is an objective.
    pub moments: Option<[Value; 2]>,
}

/// The floor of a parameter that is trained without one.
pub(super) const UNBOUNDED: Option<f32> = Some(-3e38);

impl Graph {
    /// Starting values for every parameter, drawn as PyTorch's layers draw them.
    pub fn initial_weights(&self, seed: u64) -> Weights {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut weights = Weights::new();
        for parameter in self.parameters.iter().filter(|parameter| !parameter.of_feed) {
            for part in &parameter.parts {
                let draw = |_| match parameter.start {
                    Start::Uniform(bound) => random.random_range(-bound..bound),
                    Start::Normal(deviation) => deviation * random.sample::<f32, _>(StandardNormal),
                    Start::Constant(value) => value,
                    Start::Table(_) => unreachable!("only the feed has a table"),
                };
                let values = (0..part.outer.len() * part.inner.len()).map(draw).collect();
                weights.insert(part.name.clone(), Array { shape: part.shape.clone(), values });
            }
        }
        weights
    }

    /// The name and shape of every tensor that the graph needs.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.parameters
            .iter()
            .filter(|it| !it.of_feed)
            .flat_map(|it| &it.parts)
            .map(|part| (part.name.as_str(), part.shape.as_slice()))
    }

    /// Adds a parameter of `rows` rows of `width` vec4s.
    pub(super) fn parameter(
        &mut self,
        parts: Vec<Part>,
        [rows, width]: [usize; 2],
        start: Start,
        floor: Option<f32>,
    ) -> Result<Value> {
        if let Some(part) = parts.iter().find(|part| self.tensors().any(|(name, _)| name == part.name)) {
            return Err(GraphError::DuplicateName(part.name.clone()));
        }
        let name = parts.first().map_or("", |part| &part.name).to_owned();
        let shape = Shape { rows, layout: Layout::Plain(4 * width), batched: false };
        let value = self.push(&name, Op::Parameter(self.parameters.len()), &[], shape);
        self.parameters.push(Parameter { value, parts, start, copies: vec![0], of_feed: false, floor, moments: None });
        Ok(value)
    }

    /// A parameter of `count` elements that each fill a vec4.
    pub(super) fn repeated(&mut self, name: &str, count: usize, start: Start, floor: Option<f32>) -> Result<Value> {
        let part = Part::vector(name, (0..count).map(|element| 4 * element).collect());
        let value = self.parameter(vec![part], [1, count], start, floor)?;
        Ok(self.copied(value, (0..4).collect()))
    }

    /// An untrained parameter of one element, zero at first, that fills the layout's features but not its padding.
    pub(super) fn spread_over(&mut self, name: &str, layout: Layout) -> Result<Value> {
        let value =
            self.parameter(vec![Part::vector(name, vec![0])], [1, layout.width()], Start::Constant(0.0), None)?;
        Ok(self.copied(value, layout.columns()))
    }

    fn copied(&mut self, newest: Value, copies: Vec<usize>) -> Value {
        self.parameters.last_mut().expect("one was just added").copies = copies;
        newest
    }

    /// A parameter with an element for each feature of the layout; for `Scalar`, one that all features share.
    pub(super) fn vector(&mut self, name: &str, layout: Layout, start: Start, floor: Option<f32>) -> Result<Value> {
        match layout {
            Layout::Scalar => self.repeated(name, 1, start, floor),
            _ => self.parameter(vec![Part::vector(name, layout.columns())], [1, layout.width()], start, floor),
        }
    }
}

impl Parameter {
    /// The device's matrix for one of the feed's parameters, before it is given a value.
    pub fn feed_default(&self, floats: usize) -> Option<Vec<f32>> {
        match &self.start {
            Start::Table(table) => Some(table.clone()),
            Start::Constant(value) if self.of_feed => Some(vec![*value; floats]),
            _ => None,
        }
    }

    /// Fills the device's matrix from the tensors named `prefix` and a part's name; else gives the part that is wrong.
    pub fn pack(&self, weights: &Weights, prefix: &str, matrix: &mut [f32]) -> Result<(), &Part> {
        for part in &self.parts {
            let array = weights.get(&format!("{prefix}{}", part.name));
            let size = part.outer.len() * part.inner.len();
            let array = array.filter(|array| array.shape == part.shape && array.values.len() == size).ok_or(part)?;
            for copy in &self.copies {
                part.positions().zip(&array.values).for_each(|(at, &value)| matrix[at + copy] = value);
            }
        }
        Ok(())
    }

    /// The reverse of [`Self::pack`].
    pub fn unpack(&self, matrix: &[f32], prefix: &str, weights: &mut Weights) {
        for part in &self.parts {
            let mut values = Vec::with_capacity(part.outer.len() * part.inner.len());
            part.positions().for_each(|at| values.push(matrix[at]));
            weights.insert(format!("{prefix}{}", part.name), Array { shape: part.shape.clone(), values });
        }
    }
}
