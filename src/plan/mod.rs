//! [`plan`], a pure function from a graph and a device profile to dispatches.
//!
//! Ops are fused into jobs, jobs are tiled into tasks on placed tensors, and tasks are scheduled.

mod arenas;
mod chain;
mod fuse;
mod lower;
mod places;
mod schedule;
mod tiling;

use std::collections::BTreeMap;

pub use crate::kernels::{Dispatch, Launch, MainLoop, Precision, Task, Tile};

use crate::gpu::Profile;
use crate::graph::{Graph, Value};
use crate::kernels::{Product, Storage, Target, Tensor};

/// With more jobs than these, any compiler takes long over a shader for each.
const MANY_JOBS: usize = 64;
/// The most values that a job may make and read, if its sizes are to fit a row of the table.
const MOST_GENERIC_VALUES: usize = 24;

/// Why a graph cannot run on a device.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The batch's tensors are beyond the device's limits.
    #[error("{layer}: batch {batch} needs {need_mib} MiB, but {device} binds at most {limit_mib} MiB; {}", remedy(*fitting_batch))]
    BatchTooLarge {
        /// The layer whose tensor did not fit.
        layer: String,
        /// The batch size asked for.
        batch: usize,
        /// What it needs.
        need_mib: usize,
        /// The device's name.
        device: String,
        /// What the device allows.
        limit_mib: usize,
        /// A batch size that fits, or 0.
        fitting_batch: usize,
    },
    /// The weights are beyond the device's limits.
    #[error("the weights need {need_mib} MiB, but {device} binds at most {limit_mib} MiB; use narrower layers")]
    ModelTooLarge {
        /// What they need.
        need_mib: usize,
        /// The device's name.
        device: String,
        /// What the device allows.
        limit_mib: usize,
    },
    /// `f16` was asked of a device that cannot multiply f16 matrices.
    #[error("{0} has no f16 cooperative matrices; use --precision f32")]
    NoMatrixUnits(String),
}

fn remedy(batch: usize) -> String {
    if batch == 0 { "use a smaller model or fewer draws".into() } else { format!("use --batch-size {batch} or less") }
}

/// How tasks become dispatches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// [`Schedule::Chained`] for small networks, else [`Schedule::Shared`].
    #[default]
    Fastest,
    /// One task a dispatch.
    Plain,
    /// Independent tasks share a dispatch.
    Shared,
    /// The tasks that need only their own rows run in turn in one dispatch; the rest are shared.
    Chained,
}

/// Choices for [`plan`]. The defaults are what training uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanOptions {
    /// The arithmetic of the products.
    pub precision: Precision,
    /// How tasks become dispatches.
    pub schedule: Schedule,
    /// The main loop of every product outside a chain, where the device can run it; by default the fastest.
    pub main_loop: Option<MainLoop>,
    /// Gives each product the tile this far down its list, which starts with the best and wraps around.
    /// It serves to test and time the others.
    pub rank: usize,
    /// Whether all tasks share one shader, and read their sizes from a table. That compiles far sooner, and runs a
    /// little slower. By default they do where compiling would take longer than a short run.
    pub generic: Option<bool>,
}

/// Everything needed to replay a graph's step.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The step's dispatches, in order.
    pub dispatches: Vec<Dispatch>,
    pub(crate) graph: Graph,
    pub(crate) arenas: Vec<arenas::Arena>,
    /// Each stored value's place.
    places: BTreeMap<Value, Tensor>,
    /// Whether one shader serves all dispatches.
    pub(crate) generic: bool,
    /// The tensors that live within a step, partial sums included.
    pub(crate) transient: Vec<Tensor>,
    /// Holds the number of the first step whose totals were not finite, or 0.
    pub(crate) status: Tensor,
    profile: Profile,
}

/// Plans a graph's step for a device.
pub fn plan(graph: &Graph, profile: &Profile, options: PlanOptions) -> Result<Plan, PlanError> {
    plan_with_tile(graph, profile, options, None)
}

/// The same, where one product may be given one of its [`ranked_tiles`].
pub(crate) fn plan_with_tile(
    graph: &Graph,
    profile: &Profile,
    options: PlanOptions,
    given: Option<(Product, Tile)>,
) -> Result<Plan, PlanError> {
    if options.precision == Precision::F16 && profile.matrix_units.is_none() {
        return Err(PlanError::NoMatrixUnits(profile.name.clone()));
    }
    let mut jobs = fuse::fuse(graph, |_| false);
    let chain = chain::Chain::find(graph, &jobs, profile, options);
    if chain.is_none() {
        jobs = fuse::fuse(graph, |product| tiling::in_f16(product, profile, options));
    }
    let (chain, uses_f16) = (chain.as_ref(), jobs.iter().any(|job| !job.f16_reads.is_empty()));
    let generic = !uses_f16 && is_generic(graph, &jobs, profile, options);
    // Unrolled loops would differ with the sizes.
    let profile = &Profile { prefetches: profile.prefetches && !generic, ..profile.clone() };

    let chain_of = |job: usize| chain.filter(|chain| chain.members[job]);
    let subject = |job: usize| Some((graph.node(jobs[job].values[0]).op.product()?, chain_of(job).is_some()));
    let tiler = tiling::Tiler { profile, options, chain, batch: graph.batch, generic, uses_f16 };
    let mut tiles = tiler.choose(&Vec::from_iter((0..jobs.len()).filter_map(subject))).into_iter();
    let places = places::Places::new(graph, &jobs, chain, profile)?;
    let (mut lowering, mut tasks) = (lower::Lowering { graph, profile, places, generic }, Vec::new());
    for (index, job) in jobs.iter().enumerate() {
        let tile = subject(index).and_then(|(product, _)| {
            tiles.next().map(|chosen| given.filter(|given| given.0 == product).map_or(chosen, |given| given.1))
        });
        tasks.push(lowering.tasks(job, chain_of(index), tile)?);
    }
    let mut dispatches = schedule::dispatches(graph, &jobs, tasks, &tiler);
    if generic {
        Dispatch::share_memory(&mut dispatches);
    }
    let places::Places { arenas, f32: places, transient, status, .. } = lowering.places;
    let (graph, profile) = (graph.clone(), profile.clone());
    Ok(Plan { dispatches, graph, arenas: arenas.all, places, generic, transient, status, profile })
}

/// Every tile that a product on its own may have, the likely best first.
pub(crate) fn ranked_tiles(product: Product, profile: &Profile, options: PlanOptions) -> Vec<Tile> {
    let uses_f16 = tiling::in_f16(&product, profile, options);
    let tiler = tiling::Tiler { profile, options, chain: None, batch: product.examples, generic: false, uses_f16 };
    tiler.ranking((product, false), None).into_iter().map(|(_, tile)| tile).collect()
}

/// Any two of a small network, a slow compiler and many jobs make compiling the larger part of a run.
fn is_generic(graph: &Graph, jobs: &[fuse::Job], profile: &Profile, options: PlanOptions) -> bool {
    let dense = graph.nodes.iter().all(|node| node.op.product().is_none_or(|product| product.window.is_none()));
    let reasons = [dense && chain::has_few_weights(graph), profile.slow_compiler, jobs.len() > MANY_JOBS];
    let usual = options.main_loop.is_none() && reasons.into_iter().filter(|&holds| holds).count() >= 2;
    let fits = |job: &fuse::Job| job.values.len() + job.reads.len() <= MOST_GENERIC_VALUES;
    options.generic.unwrap_or(usual) && !jobs.is_empty() && jobs.iter().all(fits)
}

impl Plan {
    /// The WGSL of one of its dispatches.
    pub fn source(&self, dispatch: &Dispatch) -> String {
        if self.generic { self.target().interpreter(&self.dispatches).0 } else { self.target().specialised(dispatch) }
    }

    pub(crate) fn target(&self) -> Target<'_> {
        let f16_arenas = self.arenas.iter().map(|arena| arena.storage == Storage::F16).collect();
        Target { profile: &self.profile, f16_arenas, status: self.status }
    }

    /// The device that it is for.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// All tasks, in order.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.dispatches.iter().flat_map(|dispatch| &dispatch.tasks)
    }

    /// The bytes of device memory that it takes, apart from the data.
    pub fn bytes(&self) -> usize {
        self.arenas.iter().map(arenas::Arena::bytes).sum()
    }

    /// Parameters, states and outputs always have one.
    pub(crate) fn place(&self, value: Value) -> Tensor {
        self.places[&value]
    }
}
