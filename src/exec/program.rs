//! Allocates and compiles a plan.

use std::collections::VecDeque;
use std::time::Duration;

use rayon::prelude::*;

use super::Result;
use crate::gpu::{BindGroup, Buffer, Gpu, Pipeline, Submission};
use crate::plan::Plan;

/// A plan on a device. After [`Program::load`], it runs steps with no further allocation.
pub struct Program {
    pub(super) gpu: Gpu,
    pub(super) plan: Plan,
    pub(super) heaps: Vec<Buffer>,
    /// A copy of the parameters' heap, once one has been kept.
    pub(super) kept: Option<Buffer>,
    pub(super) bind_group: BindGroup,
    pub(super) pipelines: Vec<Pipeline>,
    pub(super) in_flight: VecDeque<Submission>,
    /// Steps since the totals were last taken.
    pub(super) steps: usize,
    pub(super) host_time: Duration,
}

impl Program {
    /// Compiles the plan, with all weights zero.
    pub fn new(gpu: &Gpu, plan: Plan) -> Result<Self> {
        let parameters = gpu.storage(16 * plan.heaps[0])?;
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
        let same = plan.heaps[0] == self.plan.heaps[0] && plan.graph.tensors().eq(self.plan.graph.tensors());
        super::require(same, "a sibling program must have the same layers")?;
        Self::with_parameters(&self.gpu, self.heaps[0].clone(), plan)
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
            self.gpu.write(&self.heaps[place.heap], place.bytes().start, &vec![0xff; place.bytes().len()])?;
        }
        Ok(())
    }

    pub(super) fn stride(&self) -> usize {
        self.plan.graph.source.map_or(1, |source| source.stride())
    }

    fn with_parameters(gpu: &Gpu, parameters: Buffer, plan: Plan) -> Result<Self> {
        let (mut heaps, mut zeroing) = (vec![parameters], gpu.commands());
        for size in &plan.heaps[1..] {
            let heap = gpu.storage(16 * size)?;
            zeroing.clear(&heap, 0..16 * size);
            heaps.push(heap);
        }
        let pipelines = (plan.dispatches.par_iter())
            .map(|dispatch| gpu.compile(&dispatch.name(), &plan.source(dispatch), heaps.len()))
            .collect::<Result<_, _>>()?;
        // wgpu would zero the heaps at their first use. This way the device does it while the host readies the weights.
        zeroing.submit()?;
        let (bind_group, in_flight) = (gpu.bind_heaps(&heaps)?, VecDeque::new());
        Ok(Self {
            gpu: gpu.clone(),
            plan,
            heaps,
            kept: None,
            bind_group,
            pipelines,
            in_flight,
            steps: 0,
            host_time: Duration::ZERO,
        })
    }
}
