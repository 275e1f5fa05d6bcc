//! Finds the kernels of a small network that can run in turn without leaving a workgroup, as in a fully fused MLP.

use std::collections::BTreeMap;

use super::arenas::{Allocation, first_fit};
use super::fuse::Fusion;
use super::{PlanOptions, Schedule};
use crate::gpu::Profile;
use crate::graph::{Graph, Op, Value};
use crate::kernels::{Direction, LONGEST_SUM, MOST_TASKS, Storage, Tensor};

/// Every workgroup of a chain reads all the weights, so it pays only for networks with no more than these.
const SMALL_WEIGHTS: usize = 100_000;
/// Nor does it pay once launching the tasks is a small part of their time.
const CHAIN_FLOPS: f64 = 3e8;
/// Keeps a chain's loops, which run one after another, within what every driver allows.
const CHAIN_ITERATIONS: usize = 30_000;
/// The fewest and the most rows of a workgroup whose threads work together.
const ROWS: [usize; 2] = [4, 16];

/// The fusions that need only their own rows of the batch.
pub(super) struct Chain {
    pub members: Vec<bool>,
    /// The rows that a workgroup owns.
    pub rows: usize,
    /// What the members pass on in workgroup memory. Where barriers are dear there is none: each thread then keeps
    /// four rows to itself, and reads from storage only what it wrote.
    pub activations: BTreeMap<Value, Tensor>,
}

pub(super) fn has_few_weights(graph: &Graph) -> bool {
    graph.parameters.iter().map(|it| graph.shape(it.value)).map(|it| 4 * it.rows * it.width()).sum::<usize>()
        <= SMALL_WEIGHTS
}

impl Chain {
    pub fn find(graph: &Graph, fusions: &[Fusion], profile: &Profile, options: PlanOptions) -> Option<Self> {
        let products = || fusions.iter().filter_map(|fusion| graph.node(fusion.values[0]).op.product());
        let small = has_few_weights(graph) && products().map(|product| product.flops()).sum::<f64>() <= CHAIN_FLOPS;
        let wanted = options.schedule == Schedule::Chained || (options.schedule == Schedule::Fastest && small);
        if !wanted || products().map(|it| it.inputs * it.outputs / profile.threads).sum::<usize>() > CHAIN_ITERATIONS {
            return None;
        }
        let (mut members, mut count) = (Vec::new(), 0);
        for fusion in fusions {
            let node = graph.node(fusion.values[0]);
            let row_local = match node.op {
                // A longer sum would be split among workgroups.
                Op::Product(product) if product.sizes()[2] > LONGEST_SUM => false,
                Op::Product(product) => product.is_dense() && product.direction != Direction::WeightGradient,
                op => matches!(op, Op::Pointwise(_) | Op::Assign(_)),
            };
            let one_row_each = node.shape.batched && node.shape.rows == graph.batch;
            let member = row_local && one_row_each && count < MOST_TASKS && fusion.after.iter().all(|&it| members[it]);
            members.push(member);
            count += usize::from(member);
        }
        if count < 2 {
            return None;
        }
        if !profile.cheap_barriers {
            return Some(Self { members, rows: 4 * profile.threads, activations: BTreeMap::new() });
        }
        let most_rows = (graph.batch / profile.saturating_groups()).next_power_of_two().clamp(ROWS[0], ROWS[1]);
        let choices = (ROWS[0].ilog2()..=most_rows.ilog2()).rev().map(|power| 1 << power);
        let mut chains = choices.map(|rows| {
            let activations = place_activations(graph, fusions, &members, rows);
            Self { members: members.clone(), rows, activations }
        });
        chains.find(|chain| 16 * chain.vec4s() <= profile.workgroup_bytes * 3 / 4)
    }

    /// The size of its activations' array.
    pub fn vec4s(&self) -> usize {
        self.activations.values().map(|tensor| tensor.offset + self.rows * tensor.pitch()).max().unwrap_or(0)
    }
}

fn place_activations(graph: &Graph, fusions: &[Fusion], members: &[bool], rows: usize) -> BTreeMap<Value, Tensor> {
    let members = || fusions.iter().enumerate().filter(|&(index, _)| members[index]);
    let (mut places, mut taken) = (BTreeMap::new(), Vec::new());
    for (index, fusion) in members() {
        for value in &fusion.values {
            let Some((last_reader, _)) = members().rfind(|(_, reader)| reader.reads.contains(value)) else { continue };
            let [all_rows, width] = graph.shape(*value).extent();
            // An odd pitch spreads the rows over the banks.
            let (gap, size, lifetime) = (1 - width % 2, rows * (width | 1), index..=last_reader);
            let offset = first_fit(&taken, size, &lifetime);
            Allocation { room: offset..offset + size, lifetime }.insert_into(&mut taken);
            let storage = Storage::Workgroup(rows);
            places.insert(*value, Tensor { storage, arena: 0, offset, rows: all_rows, width, gap });
        }
    }
    places
}
