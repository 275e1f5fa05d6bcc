//! Parameters: tensors in PyTorch's layouts on the host, and one permuted, padded matrix on the device.

use std::collections::BTreeMap;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Value;
use crate::kernels::Formula;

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

/// How a parameter's first values are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Init {
    /// Uniform within plus or minus this.
    Uniform(f32),
    /// Normal, with this standard deviation.
    Normal(f32),
    /// All the same.
    Constant(f32),
}

impl Init {
    /// PyTorch's default for a layer whose outputs each have so many inputs.
    pub(super) fn for_fan_in(fan_in: usize) -> Self {
        Self::Uniform((fan_in as f32).sqrt().recip())
    }

    pub(super) fn draw(self, random: &mut impl Rng) -> f32 {
        match self {
            Self::Uniform(bound) if bound > 0.0 && bound < f32::MAX / 2.0 => random.random_range(-bound..bound),
            Self::Uniform(bound) => bound * random.random_range(-1.0..1.0),
            Self::Normal(deviation) => deviation * random.sample::<f32, _>(StandardNormal),
            Self::Constant(value) => value,
        }
    }
}

/// As PyTorch's modules have them.
#[derive(Clone, Debug)]
pub(crate) enum ParameterKind {
    /// It is one of the network's weights, which the host loads.
    Trainable(Init),
    /// The graph gives the device's whole matrix, as for a table of indices. The host may replace one that has a name.
    Buffer(Vec<f32>),
}

/// A named tensor. Its element (i, j), with the later axes flattened, lies at `outer[i] + inner[j]` floats.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedTensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub outer: Vec<usize>,
    pub inner: Vec<usize>,
}

impl NamedTensor {
    pub fn vector(name: &str, columns: Vec<usize>) -> Self {
        Self { name: name.into(), shape: vec![columns.len()], outer: columns, inner: vec![0] }
    }

    pub fn len(&self) -> usize {
        self.outer.len() * self.inner.len()
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.outer.iter().flat_map(|outer| self.inner.iter().map(move |inner| outer + inner))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub value: Value,
    /// Several where layers share one matrix product.
    pub parts: Vec<NamedTensor>,
    pub kind: ParameterKind,
    /// Where each element's copies lie, from its position.
    pub copies: Vec<usize>,
    /// The least that training may make it.
    pub minimum: Option<f32>,
    /// Multiplies the learning rate.
    pub rate_scale: f32,
    /// Takes the place of Adam's step: a function of the parameter and its gradient.
    pub update: Option<Formula>,
    /// The optimiser's tensors of the same shape, each with the prefix of its name.
    pub states: Vec<(&'static str, Value)>,
}

impl Parameter {
    pub fn is_weights(&self) -> bool {
        matches!(self.kind, ParameterKind::Trainable(_))
    }

    /// The device's matrix before the host gives one, unless that is zero.
    pub fn preset(&self) -> Option<&[f32]> {
        if let ParameterKind::Buffer(matrix) = &self.kind { Some(matrix) } else { None }
    }

    /// Fills the device's matrix from the tensors named `prefix` and a part's name; else gives the part that is wrong.
    pub fn pack(&self, weights: &Weights, prefix: &str, matrix: &mut [f32]) -> Result<(), &NamedTensor> {
        for part in &self.parts {
            let array = weights.get(&format!("{prefix}{}", part.name));
            let array = array.filter(|it| it.shape == part.shape && it.values.len() == part.len()).ok_or(part)?;
            for copy in &self.copies {
                part.positions().zip(&array.values).for_each(|(at, &value)| matrix[at + copy] = value);
            }
        }
        Ok(())
    }

    /// The reverse of [`Self::pack`].
    pub fn unpack(&self, matrix: &[f32], prefix: &str) -> impl Iterator<Item = (String, Array)> {
        self.parts.iter().map(move |part| {
            let mut values = Vec::with_capacity(part.len());
            part.positions().for_each(|at| values.push(matrix[at]));
            (format!("{prefix}{}", part.name), Array { shape: part.shape.clone(), values })
        })
    }
}
