//! Memory planning: gives every value that outlives its kernel a place on the device, for as long as it is needed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::PlanError;
use super::arenas::{ALWAYS, Arena, Lifetime, MOST_ARENAS};
use super::chain::Chain;
use super::fuse::Fusion;
use super::schedule::Levels;
use crate::gpu::Profile;
use crate::graph::{Graph, Node, Op, Value};
use crate::kernels::{Storage, Tensor};

const MIB: usize = 1 << 20;
/// In vec4s. Rows a multiple of this wide crowd into a few sets of a CPU's cache, unless a gap parts them.
const CROWDING_WIDTH: usize = 32;

/// What a place holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    /// The number of the first step whose totals were not finite, or 0.
    Status,
    Value(Value),
    F16Copy(Value),
    /// Those of a split product or reduction, one under another.
    PartialSums(Value),
}

#[derive(Clone, Debug)]
pub(super) struct Places {
    pub arenas: Vec<Arena>,
    pub tensors: BTreeMap<Content, Tensor>,
}

/// A tensor that has no place yet.
struct Request {
    tensor: Tensor,
    lifetime: Lifetime,
    /// Whether its size follows the batch's.
    batched: bool,
}

pub(super) struct Placer<'a> {
    pub graph: &'a Graph,
    pub profile: &'a Profile,
    pub fusions: &'a [Fusion],
    pub chain: Option<&'a Chain>,
    pub levels: &'a [Levels],
    pub splits: &'a [usize],
}

impl Placer<'_> {
    /// The weights go first, and within each group the largest, which packs best.
    pub fn place_all(&self) -> Result<Places, PlanError> {
        let mut requests = Vec::from_iter(self.requests());
        requests.sort_by_key(|(_, it)| (it.batched || it.lifetime != ALWAYS, Reverse(it.bytes())));
        let mut places = Places { arenas: Vec::new(), tensors: BTreeMap::new() };
        for (content, request) in &requests {
            let Request { tensor, lifetime, .. } = request;
            let place = Arena::place(&mut places.arenas, *tensor, lifetime.clone(), self.profile.binding_bytes);
            places.tensors.insert(*content, place.ok_or_else(|| self.too_large_error(*content, request, &requests))?);
        }
        Ok(places)
    }

    fn requests(&self) -> BTreeMap<Content, Request> {
        let Self { graph, fusions, chain, levels, splits, .. } = *self;
        let mut written = vec![0; graph.nodes.len()];
        for (fusion, level) in fusions.iter().zip(levels) {
            fusion.values.iter().for_each(|value| written[value.0] = level.epilogue);
        }
        let status = Tensor { storage: Storage::F32, arena: 0, offset: 0, rows: 1, width: 1, gap: 0 };
        let mut requests =
            BTreeMap::from([(Content::Status, Request { tensor: status, lifetime: ALWAYS, batched: false })]);
        let mut keep = |content: Content, value: Value, lifetime: Lifetime| {
            let storage = if let Content::F16Copy(_) = content { Storage::F16 } else { Storage::F32 };
            let (shape, gap) = (graph.shape(value), || self.gap(value));
            let request = requests.entry(content).or_insert_with(|| {
                let tensor = Tensor { storage, rows: shape.rows, width: shape.width(), gap: gap(), ..status };
                Request { tensor, lifetime: lifetime.clone(), batched: shape.batched }
            });
            request.lifetime = *request.lifetime.start()..=*lifetime.end().max(request.lifetime.end());
        };
        let persistent = (0..graph.nodes.len()).map(Value).filter(|&it| graph.node(it).op.is_persistent());
        persistent.for_each(|value| keep(Content::Value(value), value, ALWAYS));
        graph.outputs.iter().for_each(|&value| keep(Content::Value(value), value, written[value.0]..=usize::MAX));
        for (index, (fusion, level)) in fusions.iter().zip(levels).enumerate() {
            let passed_on = |value| chain.is_some_and(|it| it.members[index] && it.activations.contains_key(value));
            for &value in fusion.reads.iter().filter(|&value| !passed_on(value)) {
                keep(Content::Value(value), value, written[value.0]..=level.epilogue);
            }
            fusion.f16_reads.iter().for_each(|&it| keep(Content::F16Copy(it), it, written[it.0]..=level.epilogue));
        }
        for ((fusion, level), splits) in fusions.iter().zip(levels).zip(splits).filter(|&(_, &splits)| splits > 1) {
            let shape = graph.shape(fusion.values[0]);
            let tensor = Tensor { rows: shape.rows * splits, width: shape.width(), ..status };
            let request = Request { tensor, lifetime: level.main..=level.epilogue, batched: true };
            requests.insert(Content::PartialSums(fusion.values[0]), request);
        }
        requests
    }

    /// The host, products of pictures and some reductions take their tensors to have no gaps.
    fn gap(&self, value: Value) -> usize {
        let (Node { op, shape, .. }, gap) = (self.graph.node(value), self.profile.row_gap);
        let crowded = gap > 0 && shape.batched && shape.width().is_multiple_of(CROWDING_WIDTH);
        let seen_by_host = op.is_persistent() || self.graph.outputs.contains(&value);
        let needs_no_gaps = |node: &Node| match node.op {
            _ if !node.inputs.contains(&value) => false,
            Op::Reduce(reduction) => reduction.strides(shape.width(), gap).is_none(),
            op => op.product().is_some_and(|product| !product.is_dense()),
        };
        let is_vector = shape.nhwc().pixels() == 1;
        if crowded && is_vector && !seen_by_host && !self.graph.nodes.iter().any(needs_no_gaps) { gap } else { 0 }
    }

    fn too_large_error(&self, content: Content, failed: &Request, all: &[(Content, Request)]) -> PlanError {
        let (batch, binding, device) = (self.graph.batch, self.profile.binding_bytes, self.profile.name.clone());
        let peak = |batched: bool| {
            let live_at = |level: usize| {
                let live = all.iter().filter(|(_, it)| it.batched == batched && it.lifetime.contains(&level));
                live.fold(0, |bytes: usize, (_, it)| bytes.saturating_add(it.bytes()))
            };
            self.levels.iter().map(|level| live_at(level.epilogue)).fold(live_at(0), usize::max)
        };
        let (own, fixed, growing, room) = (failed.bytes(), peak(false), peak(true), binding * MOST_ARENAS);
        let (need, limit) = if own > binding { (own, binding) } else { (fixed.saturating_add(growing), room / 2) };
        let (need_mib, limit_mib) = (need.div_ceil(MIB), limit / MIB);
        let (Content::Value(value) | Content::F16Copy(value) | Content::PartialSums(value), true) =
            (content, failed.batched)
        else {
            return PlanError::ModelTooLarge { need_mib, device, limit_mib };
        };
        // Tensors do not pack perfectly, and a smaller batch may be split more, so a third of what is left is promised.
        let largest = all.iter().filter(|(_, it)| it.batched).map(|(_, it)| it.bytes()).max().unwrap_or(own);
        let share = (room.saturating_sub(fixed) as f64 / 3.0 / growing as f64).min(binding as f64 / largest as f64);
        let fitting_batch = (0.95 * share.min(1.0) * batch as f64) as usize;
        let layer = self.graph.node(value).name.clone();
        PlanError::BatchTooLarge { layer, batch, need_mib, device, limit_mib, fitting_batch }
    }
}

impl Request {
    fn bytes(&self) -> usize {
        self.tensor.rows.saturating_mul(self.tensor.pitch()).saturating_mul(self.tensor.storage.vec4_bytes())
    }
}
