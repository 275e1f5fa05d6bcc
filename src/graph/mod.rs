//! A network as a graph of layer-sized ops, from which gradients are derived.
//!
//! ```
//! use elbo::graph::{Activation, Graph, Layout, Source};
//!
//! let mut graph = Graph::new(64)?;
//! let data = graph.examples(Source::floats(Layout::Plain(30)))?;
//! let hidden = graph.dense("encoder", data.input, Layout::Plain(8))?;
//! let hidden = graph.activate(hidden, Activation::Tanh);
//! let logits = graph.dense("decoder", hidden, Layout::Plain(30))?;
//! let loss = graph.bernoulli(logits, data.target)?;
//! graph.report("loss", loss);
//! graph.minimise(&[loss], &[])?;
//! # Ok::<(), elbo::graph::GraphError>(())
//! ```

mod gradient;
mod inputs;
mod layers;
mod layout;
mod objectives;
mod parameter;

pub use crate::kernels::Activation;
pub use inputs::{Examples, FILL, GAIN, SHIFT, Source};
pub use layout::Layout;
pub use objectives::Draws;
pub use parameter::{Array, Weights};
pub(crate) use parameter::{Parameter, Part};

use crate::kernels::{Pointwise, Product, Reduction};

/// The most examples in a batch, and the most draws of one example.
pub const MAX_BATCH: usize = 1 << 20;
/// The most features in a layer.
pub const MAX_FEATURES: usize = 1 << 23;

/// Why a graph cannot be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    /// A size is zero, or beyond its limit.
    #[error("{what} is {size}, but must be from 1 to {limit}")]
    Size {
        /// What has the size.
        what: String,
        /// The size asked for.
        size: usize,
        /// The most allowed.
        limit: usize,
    },
    /// An op got a value that it cannot take.
    #[error("{op} needs {needs}, but got {got:?}")]
    Shape {
        /// The layer or op.
        op: String,
        /// What it can take.
        needs: String,
        /// What it got.
        got: Layout,
    },
    /// Two layers have one name.
    #[error("two tensors are named `{0}`; give each layer its own name")]
    DuplicateName(String),
}

type Result<T, E = GraphError> = std::result::Result<T, E>;

/// A tensor in a [`Graph`], with a row for each example in the batch (or for each draw of each).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// The parameter of this index.
    Parameter(usize),
    /// A tensor that starts at zero and lasts from step to step.
    State,
    /// The objective's gradient by one of its terms. It is never stored.
    Seed {
        beta: bool,
    },
    Pointwise(Pointwise),
    Product(Product),
    Sum(Reduction),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shape {
    pub rows: usize,
    pub layout: Layout,
    /// Whether the rows are those of the batch.
    pub batched: bool,
}

impl Shape {
    pub fn width(&self) -> usize {
        self.layout.width()
    }

    /// Rows and width, which is all that a kernel knows of a shape.
    pub fn extent(&self) -> [usize; 2] {
        [self.rows, self.width()]
    }

    fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub name: String,
    pub op: Op,
    pub inputs: Vec<Value>,
    pub shape: Shape,
}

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
    /// Streams of noise handed out so far.
    streams: u32,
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
            streams: 0,
        })
    }

    /// The layout of a value's rows.
    pub fn layout(&self, value: Value) -> Layout {
        self.shape(value).layout
    }

    /// Has every step hand this value to the host. Outputs come in the order of these calls.
    pub fn output(&mut self, value: Value) {
        self.outputs.push(value);
    }

    /// Adds this value up on the device, step after step, and watches that it stays finite.
    pub fn report(&mut self, name: &str, value: Value) {
        let total = self.push(name, Op::State, &[], self.shape(value));
        self.pointwise(Pointwise::Accumulate, &[value, total], self.shape(value));
        self.reports.push((name.into(), total));
    }

    pub(crate) fn node(&self, value: Value) -> &Node {
        &self.nodes[value.0]
    }

    pub(crate) fn shape(&self, value: Value) -> Shape {
        self.node(value).shape
    }

    fn push(&mut self, name: &str, op: Op, inputs: &[Value], shape: Shape) -> Value {
        self.nodes.push(Node { name: name.into(), op, inputs: inputs.to_vec(), shape });
        Value(self.nodes.len() - 1)
    }

    /// An op that takes its name from its first input.
    fn derive(&mut self, op: Op, inputs: &[Value], shape: Shape) -> Value {
        self.push(&self.node(inputs[0]).name.clone(), op, inputs, shape)
    }

    fn pointwise(&mut self, op: Pointwise, inputs: &[Value], shape: Shape) -> Value {
        self.derive(Op::Pointwise(op), inputs, shape)
    }

    fn require(&self, holds: bool, op: &str, needs: &str, got: Value) -> Result<()> {
        let error = || GraphError::Shape { op: op.into(), needs: needs.into(), got: self.layout(got) };
        holds.then_some(()).ok_or_else(error)
    }

    /// Requires that `second` has this layout, and a row for each row or each example of `first`.
    fn require_match(&self, op: &str, first: Value, second: Value, layout: Layout) -> Result<()> {
        let (rows, other) = (self.shape(first).rows, self.shape(second));
        let holds = other.layout == layout && other.batched && (other.rows == rows || other.rows == self.batch);
        self.require(holds, op, &format!("a second value of {rows} or {} rows of {layout:?}", self.batch), second)
    }
}

fn check_size(what: &str, size: usize, limit: usize) -> Result<()> {
    (1..=limit).contains(&size).then_some(()).ok_or_else(|| GraphError::Size { what: what.into(), size, limit })
}

impl Op {
    pub fn product(self) -> Option<Product> {
        if let Self::Product(product) = self { Some(product) } else { None }
    }

    /// Whether it overwrites its inputs after the first.
    pub fn updates(self) -> bool {
        matches!(self, Self::Pointwise(op) if op.updates())
    }
}
