//! Turns each fusion into its task, or into two where it is split among workgroups.

use super::chain::Chain;
use super::fuse::Fusion;
use super::places::{Content, Places};
use crate::gpu::Profile;
use crate::graph::{Graph, Node, Op, Value};
use crate::kernels::{
    Epilogue, Fetch, FusedOp, Input, Lanes, Pointwise, ProductKind, Reducer, Reduction, Task, Tensor, Tile,
    index_or_push,
};

pub(super) struct Lowering<'a> {
    pub graph: &'a Graph,
    pub profile: &'a Profile,
    pub places: &'a Places,
    /// Given if the fusion is a member.
    pub chain: Option<&'a Chain>,
    pub generic_shader: bool,
}

impl Lowering<'_> {
    /// The task with the main loop and, if that leaves partial sums, the one that finishes them.
    pub fn tasks(&self, fusion: &Fusion, tile: Option<Tile>, splits: usize) -> (Task, Option<Task>) {
        let (first, profile, epilogue) = (fusion.values[0], self.profile, self.epilogue(fusion));
        let node = self.graph.node(first);
        let operand = |position: usize| match node.inputs[position] {
            value if fusion.f16_reads.contains(&value) => self.places.tensors[&Content::F16Copy(value)],
            value => self.read(value),
        };
        let reduce = |epilogue, reduction: Reduction, terms, splits| {
            let sharing = [reduction.outputs_a_group(profile, self.generic_shader), splits];
            Task::reduce(node.name.clone(), epilogue, profile, (reduction, terms), sharing)
        };
        let main = |epilogue| match (node.op, tile) {
            (Op::Product(product), Some(tile)) => {
                Task::product(node.name.clone(), epilogue, product, [operand(0), operand(1)], tile)
            }
            (Op::Reduce(reduction), _) => reduce(epilogue, reduction, operand(0), splits),
            _ => Task::map(node.name.clone(), epilogue, profile, self.chain.map(|it| it.rows)),
        };
        if splits == 1 {
            return (main(epilogue), None);
        }
        let (partials, [rows, width]) = (self.places.tensors[&Content::PartialSums(first)], node.shape.extent());
        let ops = vec![FusedOp { stores: vec![partials], ..FusedOp::default() }];
        let partial = main(Epilogue { rows: partials.rows, width, rows_an_example: None, fetches: vec![], ops });
        let reducer = if let Op::Reduce(reduction) = node.op { reduction.reducer } else { Reducer::Sum };
        let mut split_k_sum = reduce(epilogue, Reduction::new(reducer, [1, splits, rows * width]), partials, 1);
        split_k_sum.reduces_split_k = true;
        (partial, Some(split_k_sum))
    }

    fn in_workgroup(&self, value: Value) -> Option<Tensor> {
        self.chain.and_then(|chain| chain.activations.get(&value)).copied()
    }

    fn read(&self, value: Value) -> Tensor {
        self.in_workgroup(value).unwrap_or_else(|| self.places.tensors[&Content::Value(value)])
    }

    fn epilogue(&self, fusion: &Fusion) -> Epilogue {
        let mut fetches = Vec::new();
        let ops = fusion.values.iter().map(|&value| self.fused(fusion, value, &mut fetches)).collect();
        let shape = self.graph.shape(fusion.values[0]);
        let rows_an_example = shape.batched.then_some(shape.rows / self.graph.batch);
        Epilogue { rows: shape.rows, width: shape.width(), rows_an_example, fetches, ops }
    }

    fn fused(&self, fusion: &Fusion, value: Value, fetches: &mut Vec<Fetch>) -> FusedOp {
        let (graph, node) = (self.graph, self.graph.node(value));
        let place = |content| self.places.tensors.get(&content).copied();
        let mut fetch = |input: Value| {
            let [from, to] = [graph.shape(input).nhwc(), node.shape.nhwc()];
            let broadcast = (from != to && from.pixels() > 1).then_some([from, to]);
            Input::Fetched(index_or_push(fetches, Fetch { tensor: self.read(input), broadcast }))
        };
        let (op, stores) = match node.op {
            Op::Parameter(_) => {
                let stores = Vec::from_iter(place(Content::F16Copy(value)));
                return FusedOp { op: Some(Pointwise::Copy), inputs: vec![fetch(value)], lanes: None, stores };
            }
            Op::Assign(target) => (Some(Pointwise::Copy), [place(Content::Value(target)), None, None]),
            op => (
                if let Op::Pointwise(op) = op { Some(op) } else { None },
                [place(Content::F16Copy(value)), place(Content::Value(value)), self.in_workgroup(value)],
            ),
        };
        let input = |(position, &input): (usize, &Value)| match graph.node(input).op {
            _ if (op, position) == (Some(Pointwise::Gather), 0) => Input::Gathered(self.read(input)),
            Op::GradOutput { beta } => Input::GradOutput { beta },
            Op::Constant(value) => Input::Constant(value),
            _ => fusion.values.iter().position(|&it| it == input).map_or_else(|| fetch(input), Input::Local),
        };
        let inputs = node.inputs.iter().enumerate().filter(|_| op.is_some()).map(input).collect();
        FusedOp { op, inputs, lanes: self.mask(node), stores: stores.into_iter().flatten().collect() }
    }

    /// The lanes to keep, if the op would put something in the padding. Generic code masks whether or not there is any.
    fn mask(&self, node: &Node) -> Option<Lanes> {
        let zero_padded = |&input: &Value| {
            let from = self.graph.shape(input);
            (from.channels(), from.format) == (node.shape.channels(), node.shape.format)
        };
        let needed = match node.op {
            Op::Pointwise(op) => op.needs_mask(&Vec::from_iter(node.inputs.iter().map(zero_padded))),
            Op::Reduce(reduction) => reduction.reducer == Reducer::LogSumExp,
            op => op.product().is_some_and(|it| matches!(it.kind, ProductKind::Batched { .. })),
        };
        node.shape.lanes().or(self.generic_shader.then(|| Lanes::all(node.shape.width()))).filter(|_| needed)
    }
}
