//! The nodes of a graph.

use super::shape::Shape;
use crate::kernels::{Pointwise, Product, Reduction};

/// A tensor in a [`Graph`](super::Graph).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// The parameter of this index.
    Parameter(usize),
    /// A tensor that starts at zero and lasts from step to step.
    State,
    Constant(f32),
    /// The objective's gradient with respect to one of its terms: where backpropagation starts.
    GradOutput {
        beta: bool,
    },
    /// Broadcasts its inputs to its own shape.
    Pointwise(Pointwise),
    Product(Product),
    Reduce(Reduction),
    /// Stores its input in this parameter or state, once nothing in the step needs the old value.
    Assign(Value),
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub name: String,
    pub op: Op,
    pub inputs: Vec<Value>,
    pub shape: Shape,
}

impl Op {
    pub fn product(self) -> Option<Product> {
        if let Self::Product(product) = self { Some(product) } else { None }
    }

    /// Whether it lasts from step to step.
    pub fn is_persistent(self) -> bool {
        matches!(self, Self::Parameter(_) | Self::State)
    }

    /// Whether it is written into the code of the pointwise ops that use it, and never stored.
    pub fn is_inline(self) -> bool {
        matches!(self, Self::Constant(_) | Self::GradOutput { .. })
    }
}
