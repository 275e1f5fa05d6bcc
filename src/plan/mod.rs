//! [`plan`], a pure function from a graph and a device profile to dispatches.
//!
//! Ops are fused into jobs, jobs are tiled into tasks on placed tensors, and tasks are scheduled.

mod fuse;
mod heaps;
mod lower;
mod schedule;

pub use crate::kernels::{Dispatch, MainLoop, Precision, Task, Tile};

use crate::gpu::Profile;
use crate::graph::{Graph, Value};
use crate::kernels::Tensor;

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
}

/// Everything needed to replay a graph's step.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The step's dispatches, in order.
    pub dispatches: Vec<Dispatch>,
    pub(crate) graph: Graph,
    /// Each heap's size, in vec4s.
    pub(crate) heaps: Vec<usize>,
    /// Each stored value's place.
    places: Vec<Option<Tensor>>,
    /// The tensors that live within a step, partial sums included.
    pub(crate) transient: Vec<Tensor>,
    /// Holds the number of the first step whose totals were not finite, or 0.
    pub(crate) status: Tensor,
    profile: Profile,
}

/// Plans a graph's step for a device.
pub fn plan(graph: &Graph, profile: &Profile, options: PlanOptions) -> Result<Plan, PlanError> {
    if options.precision == Precision::F16 && profile.matrix_units.is_none() {
        return Err(PlanError::NoMatrixUnits(profile.name.clone()));
    }
    let jobs = fuse::fuse(graph);
    let chain = schedule::Chain::find(graph, &jobs, profile, options);
    let mut lowering = lower::Lowering::new(graph, &jobs, profile, options)?;
    let mut tasks = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        tasks.push(lowering.tasks(job, chain.as_ref().and_then(|chain| chain.rows_of(index)))?);
    }
    let dispatches = schedule::dispatches(graph, &jobs, tasks, chain, options.schedule, profile);
    let lower::Lowering { heaps, places, transient, status, .. } = lowering;
    Ok(Plan {
        dispatches,
        graph: graph.clone(),
        heaps: heaps.sizes,
        places,
        transient,
        status,
        profile: profile.clone(),
    })
}

impl Plan {
    /// The WGSL of one of its dispatches.
    pub fn source(&self, dispatch: &Dispatch) -> String {
        dispatch.source(&self.profile, self.heaps.len(), self.status)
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
        16 * self.heaps.iter().sum::<usize>()
    }

    pub(crate) fn place(&self, value: Value) -> Tensor {
        self.places[value.0].expect("parameters, states and outputs are stored")
    }
}
