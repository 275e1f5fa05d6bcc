//! Gives every value that outlives its job a place on the device.

use std::collections::BTreeMap;

use super::PlanError;
use super::arenas::{Arenas, MOST_ARENAS};
use super::chain::Chain;
use super::fuse::Job;
use crate::gpu::Profile;
use crate::graph::{Graph, Layout, Node, Op, Value};
use crate::kernels::{Storage, Tensor};

const MIB: usize = 1 << 20;
/// In vec4s. Rows a multiple of this wide crowd into a few sets of a CPU's cache, unless a gap parts them.
const CROWDING_WIDTH: usize = 32;

pub(super) struct Places<'a> {
    graph: &'a Graph,
    profile: &'a Profile,
    pub arenas: Arenas,
    pub f32: BTreeMap<Value, Tensor>,
    pub f16: BTreeMap<Value, Tensor>,
    pub transient: Vec<Tensor>,
    pub status: Tensor,
}

impl<'a> Places<'a> {
    pub fn new(graph: &'a Graph, jobs: &[Job], chain: Option<&Chain>, profile: &'a Profile) -> Result<Self, PlanError> {
        let size = |value: Value| bytes(graph.shape(value).extent());
        let too_large = || PlanError::ModelTooLarge {
            need_mib: graph.parameters.iter().map(|it| size(it.value)).sum::<usize>().div_ceil(MIB),
            device: profile.name.clone(),
            limit_mib: profile.binding_bytes / MIB,
        };
        let (mut arenas, mut f32) = (Arenas::new(profile.binding_bytes), BTreeMap::new());
        for parameter in &graph.parameters {
            let place = arenas.place_parameter(graph.shape(parameter.value).extent());
            f32.insert(parameter.value, place.ok_or_else(too_large)?);
        }
        let status = arenas.place(Storage::F32, [1, 1], 0).ok_or_else(too_large)?;
        let mut places = Self { graph, profile, arenas, f32, f16: BTreeMap::new(), transient: vec![], status };

        let mut wanted: Vec<(Value, Storage)> = graph.outputs.iter().map(|&value| (value, Storage::F32)).collect();
        for (index, job) in jobs.iter().enumerate() {
            let handed_on = |value| chain.is_some_and(|it| it.members[index] && it.activations.contains_key(value));
            let reads = job.reads.iter().filter(|&value| !handed_on(value) && !places.f32.contains_key(value));
            wanted.extend(reads.map(|&value| (value, Storage::F32)));
            wanted.extend(job.f16_reads.iter().map(|&value| (value, Storage::F16)));
        }
        wanted.sort_by_key(|&(value, storage)| (std::cmp::Reverse(size(value)), value, storage == Storage::F16));
        wanted.dedup();
        let need = wanted.iter().map(|&(value, _)| size(value)).fold(0, usize::saturating_add);
        for (value, storage) in wanted {
            let place = places.place(value, storage, graph.shape(value).extent(), places.gap(value), need)?;
            if storage == Storage::F16 { &mut places.f16 } else { &mut places.f32 }.insert(value, place);
        }
        Ok(places)
    }

    /// Room for the partial sums of a value, one under another.
    pub fn partial_sums(&mut self, value: Value, splits: usize) -> Result<Tensor, PlanError> {
        let [rows, width] = self.graph.shape(value).extent();
        let need =
            self.arenas.all[1..].iter().map(|arena| arena.bytes()).sum::<usize>() + bytes([rows * splits, width]);
        self.place(value, Storage::F32, [rows * splits, width], 0, need)
    }

    /// The host, the convolutions and some sums take their tensors to have no gaps.
    fn gap(&self, value: Value) -> usize {
        let (Node { op, shape, .. }, gap) = (self.graph.node(value), self.profile.row_gap);
        let crowded = matches!(shape.layout, Layout::Plain(_)) && shape.width().is_multiple_of(CROWDING_WIDTH);
        let seen_by_host = *op == Op::State || self.graph.outputs.contains(&value);
        let unevenly_summed = |node: &Node| matches!(node.op, Op::Sum(sum) if node.inputs[0] == value && sum.strides(shape.width(), gap).is_none());
        if shape.batched && crowded && !seen_by_host && !self.graph.nodes.iter().any(unevenly_summed) { gap } else { 0 }
    }

    /// `total` is what all the step's tensors need, for the error.
    fn place(
        &mut self,
        value: Value,
        storage: Storage,
        extent: [usize; 2],
        gap: usize,
        total: usize,
    ) -> Result<Tensor, PlanError> {
        let place = self.arenas.place(storage, extent, gap);
        self.transient.extend(place.filter(|_| self.graph.node(value).op != Op::State));
        place.ok_or_else(|| {
            let (batch, binding) = (self.graph.batch, self.profile.binding_bytes);
            let states = self.graph.nodes.iter().filter(|node| node.op == Op::State && !node.shape.batched);
            let (fixed, all) = (states.map(|node| bytes(node.shape.extent())).sum(), binding * (MOST_ARENAS - 1));
            let own = bytes([extent[0], extent[1] + gap]);
            let (need, limit) = if own > binding { (own, binding) } else { (total, all / 2) };
            // Tensors do not pack perfectly, and partial sums need room, so only a third of what is left is promised.
            let of_all = all.saturating_sub(fixed) as f64 / 3.0 / total.saturating_sub(fixed) as f64;
            let share = of_all.min(binding as f64 / own as f64).min(1.0);
            PlanError::BatchTooLarge {
                layer: self.graph.node(value).name.clone(),
                batch,
                need_mib: need.div_ceil(MIB),
                device: self.profile.name.clone(),
                limit_mib: limit / MIB,
                fitting_batch: (0.95 * share * batch as f64) as usize,
            }
        })
    }
}

fn bytes([rows, width]: [usize; 2]) -> usize {
    rows.saturating_mul(width).saturating_mul(16)
}
