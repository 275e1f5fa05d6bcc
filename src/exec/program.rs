//! Allocates and compiles a plan.

use std::collections::VecDeque;
use std::time::Duration;

use super::Result;
use super::launch::{Bound, compile};
use super::matrix_check::check_matrix_units;
use crate::gpu::{BindGroup, Buffer, Gpu, Submission};
use crate::plan::Plan;

/// A plan on a device, with the memory for all its tensors.
pub struct Program {
    pub(super) gpu: Gpu,
    pub(super) plan: Plan,
    pub(super) arenas: Vec<Buffer>,
    /// A copy of the parameters' arena, once one has been kept.
    pub(super) kept: Option<Buffer>,
    pub(super) bind_group: BindGroup,
    /// The launches of each dispatch.
    pub(super) launches: Vec<Vec<Bound>>,
    pub(super) in_flight: VecDeque<Submission>,
    /// Steps since the totals were last taken.
    pub(super) steps: usize,
    pub(super) host_time: Duration,
}

impl Program {
    /// Compiles the plan, with all weights zero.
    pub fn new(gpu: &Gpu, plan: Plan) -> Result<Self> {
        check_matrix_units(gpu, &plan)?;
        Self::unchecked(gpu, plan)
    }

    pub(super) fn unchecked(gpu: &Gpu, plan: Plan) -> Result<Self> {
        let parameters = gpu.storage(plan.arenas[0].bytes())?;
        for parameter in &plan.graph.parameters {
            let bytes = plan.place(parameter.value).bytes();
            if let Some(matrix) = parameter.feed_default(bytes.len() / 4) {
                gpu.write(&parameters, bytes.start, bytemuck::cast_slice(&matrix))?;
            }
        }
        Self::with_parameters(gpu, parameters, plan)
    }

    /// Compiles a plan of a graph with the same layers as this one's. The two share their weights.
    pub fn sibling(&self, plan: Plan) -> Result<Self> {
        let same = plan.arenas[0] == self.plan.arenas[0] && plan.graph.tensors().eq(self.plan.graph.tensors());
        super::require(same, "a sibling program must have the same layers")?;
        check_matrix_units(&self.gpu, &plan)?;
        Self::with_parameters(&self.gpu, self.arenas[0].clone(), plan)
    }

    /// The plan that it runs.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The time that the host has spent preparing and encoding steps, apart from waiting for the queue.
    pub fn host_time(&self) -> Duration {
        self.host_time
    }

    /// Fills every intermediate tensor with NaN, so that a test notices any that is read before it is written.
    pub fn poison(&self) -> Result<()> {
        for place in &self.plan.transient {
            self.gpu.write(&self.arenas[place.arena], place.bytes().start, &vec![0xff; place.bytes().len()])?;
        }
        Ok(())
    }

    pub(super) fn stride(&self) -> usize {
        self.plan.graph.source.map_or(1, |source| source.stride())
    }

    fn with_parameters(gpu: &Gpu, parameters: Buffer, plan: Plan) -> Result<Self> {
        let (mut arenas, mut zeroing) = (vec![parameters], gpu.commands());
        for bytes in plan.arenas[1..].iter().map(|arena| arena.bytes()) {
            let arena = gpu.storage(bytes)?;
            zeroing.clear(&arena, 0..bytes);
            arenas.push(arena);
        }
        let launches = compile(gpu, &plan)?;
        // wgpu would zero the arenas at their first use. This way the device does it while the host readies the weights.
        zeroing.submit()?;
        let (bind_group, in_flight) = (gpu.bind_arenas(&arenas)?, VecDeque::new());
        Ok(Self {
            gpu: gpu.clone(),
            plan,
            arenas,
            kept: None,
            bind_group,
            launches,
            in_flight,
            steps: 0,
            host_time: Duration::ZERO,
        })
    }
}
