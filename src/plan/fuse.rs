//! Kernel fusion: groups each product or reduction with the pointwise ops that can run in its epilogue.

use std::collections::BTreeSet;

use crate::graph::{Graph, Op, Value};
use crate::kernels::{Pointwise, Product};

/// A fusion group: the ops that become one fused kernel, a [`Task`](crate::kernels::Task).
#[derive(Debug, Default)]
pub(super) struct Fusion {
    /// Its ops, in order. Only the first may be a product or a reduction. A parameter alone is copied to f16.
    pub values: Vec<Value>,
    /// Tensors that it reads from memory.
    pub reads: BTreeSet<Value>,
    /// Those whose f16 copies it reads.
    pub f16_reads: BTreeSet<Value>,
    /// The fusions that must end before it starts. All are earlier in the list.
    pub after: BTreeSet<usize>,
}

struct Fuser<'a> {
    graph: &'a Graph,
    fusions: Vec<Fusion>,
    fusion_of: Vec<Option<usize>>,
}

pub(super) fn fuse(graph: &Graph, in_f16: impl Fn(&Product) -> bool) -> Vec<Fusion> {
    let mut fuser = Fuser { graph, fusions: Vec::new(), fusion_of: vec![None; graph.nodes.len()] };
    let mut assignments = Vec::new();
    for value in needed(graph) {
        match graph.node(value).op {
            Op::Parameter(_) | Op::State | Op::Constant(_) | Op::GradOutput { .. } => {}
            Op::Product(product) if in_f16(&product) => fuser.add_f16_product(value),
            Op::Product(_) | Op::Reduce(_) => _ = fuser.add(value, None),
            Op::Pointwise(_) => _ = fuser.add(value, fuser.epilogue_for(value)),
            Op::Assign(target) => assignments.push((value, target)),
        }
    }
    // Last, when all that read the old values are known.
    assignments.into_iter().for_each(|(assignment, target)| fuser.add_assignment(assignment, target));
    fuser.fusions
}

impl Fuser<'_> {
    /// The fusion that a pointwise op can join.
    fn epilogue_for(&self, value: Value) -> Option<usize> {
        let (graph, node) = (self.graph, self.graph.node(value));
        // The one that makes its last input has all the others at hand too. A gather needs more than its own element.
        let latest = node.inputs.iter().filter_map(|input| self.fusion_of[input.0]).max()?;
        let maker = (node.op != Op::Pointwise(Pointwise::Gather)).then_some(latest);
        // A later fusion that waits for that one has them too, which is how draws and their log-ratios share their noise.
        let waits_with_no_loop = |&index: &usize| {
            let Fusion { values, after, .. } = &self.fusions[index];
            after.contains(&latest) && matches!(graph.node(values[0]).op, Op::Pointwise(_))
        };
        let same_elements = |&index: &usize| {
            let shape = graph.shape(self.fusions[index].values[0]);
            (shape.extent(), shape.batched) == (node.shape.extent(), node.shape.batched)
        };
        maker.into_iter().chain((latest + 1..self.fusions.len()).filter(waits_with_no_loop)).find(same_elements)
    }

    /// Adds an op to a fusion, or else to a new one, and says which.
    fn add(&mut self, value: Value, fusion: Option<usize>) -> usize {
        let index = fusion.unwrap_or(self.fusions.len());
        self.fusions.resize_with(self.fusions.len().max(index + 1), Fusion::default);
        self.fusion_of[value.0] = Some(index);
        let fusion = &mut self.fusions[index];
        fusion.values.push(value);
        for &input in &self.graph.node(value).inputs {
            if self.fusion_of[input.0] != Some(index) && !self.graph.node(input).op.is_inline() {
                fusion.reads.insert(input);
                fusion.after.extend(self.fusion_of[input.0]);
            }
        }
        index
    }

    fn add_f16_product(&mut self, value: Value) {
        let inputs = &self.graph.node(value).inputs;
        let after = inputs.iter().map(|&it| self.fusion_of[it.0].unwrap_or_else(|| self.f16_copy(it))).collect();
        self.fusion_of[value.0] = Some(self.fusions.len());
        let f16_reads = inputs.iter().copied().collect();
        self.fusions.push(Fusion { values: vec![value], f16_reads, after, ..Fusion::default() });
    }

    /// The fusion that copies a weight to f16. It does so in every step, so that the copy is never out of date.
    fn f16_copy(&mut self, weight: Value) -> usize {
        self.fusions.iter().position(|fusion| fusion.values == [weight]).unwrap_or_else(|| {
            self.fusions.push(Fusion { values: vec![weight], reads: BTreeSet::from([weight]), ..Fusion::default() });
            self.fusions.len() - 1
        })
    }

    /// An update joins the epilogue that computes it, if all others that read the old value can come before that.
    fn add_assignment(&mut self, assignment: Value, target: Value) {
        let graph = self.graph;
        let readers = Vec::from_iter((0..self.fusions.len()).filter(|&it| self.fusions[it].reads.contains(&target)));
        let reads_other_elements = |value: &Value| {
            let node = graph.node(*value);
            node.inputs.contains(&target) && !matches!(node.op, Op::Pointwise(op) if op != Pointwise::Gather)
        };
        let maker = self.fusion_of[graph.node(assignment).inputs[0].0].filter(|&maker| {
            readers.iter().all(|&reader| reader <= maker)
                && !self.fusions[maker].values.iter().any(reads_other_elements)
        });
        let index = self.add(assignment, maker);
        self.fusions[index].after.extend(readers.into_iter().filter(|&reader| reader != index));
    }
}

/// The nodes that an output or an assignment depends on, in order.
fn needed(graph: &Graph) -> impl Iterator<Item = Value> {
    let mut needed: Vec<bool> = graph.nodes.iter().map(|node| matches!(node.op, Op::Assign(_))).collect();
    graph.outputs.iter().for_each(|output| needed[output.0] = true);
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        if needed[index] {
            node.inputs.iter().for_each(|input| needed[input.0] = true);
        }
    }
    (0..needed.len()).filter(move |&index| needed[index]).map(Value)
}
