//! Allocates and compiles a plan.

use std::collections::VecDeque;
use std::time::Duration;

use super::error::Result;
use super::launch::{BoundLaunch, compile};
use crate::gpu::{BindGroup, Buffer, Gpu, Submission};
use crate::plan::Plan;

/// A plan on a device, with the memory for all its tensors.
pub struct Program {
    pub(super) gpu: Gpu,
    pub(super) plan: Plan,
    pub(super) arenas: Vec<Buffer>,
    /// A copy of each trained tensor, once a snapshot has been taken.
    pub(super) snapshot_buffers: Vec<Option<Buffer>>,
    pub(super) bind_group: BindGroup,
    /// The launches of each dispatch.
    pub(super) launches: Vec<Vec<BoundLaunch>>,
    pub(super) in_flight: VecDeque<Submission>,
    /// Steps since the totals were last taken.
    pub(super) steps: usize,
    pub(super) host_time: Duration,
}

impl Program {
    pub(super) fn unchecked(gpu: &Gpu, plan: Plan) -> Result<Self> {
        let (mut arenas, mut zeroing) = (Vec::new(), gpu.commands());
        for bytes in plan.arenas().iter().map(|arena| arena.bytes()) {
            let arena = gpu.storage(bytes)?;
            zeroing.clear(&arena, 0..bytes);
            arenas.push(arena);
        }
        let launches = compile(gpu, &plan)?;
        // wgpu would zero the arenas at their first use. This way the device does it while the host readies the weights.
        zeroing.submit()?;
        for parameter in &plan.graph.parameters {
            let (place, matrix) = (plan.place(parameter.value), parameter.preset());
            matrix
                .iter()
                .try_for_each(|it| gpu.write(&arenas[place.arena], place.bytes().start, bytemuck::cast_slice(it)))?;
        }
        let (gpu, bind_group, in_flight) = (gpu.clone(), gpu.bind_arenas(&arenas)?, VecDeque::new());
        Ok(Self {
            gpu,
            plan,
            arenas,
            snapshot_buffers: vec![],
            bind_group,
            launches,
            in_flight,
            steps: 0,
            host_time: Duration::ZERO,
        })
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
    #[cfg(feature = "test-hooks")]
    pub fn poison(&self) -> Result<()> {
        for place in self.plan.transient() {
            self.gpu.write(&self.arenas[place.arena], place.bytes().start, &vec![0xff; place.bytes().len()])?;
        }
        Ok(())
    }

    pub(super) fn stride(&self) -> usize {
        self.plan.graph.source.map_or(1, |source| source.stride())
    }
}
