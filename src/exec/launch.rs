//! Compiles a plan's shaders, and binds each launch to its arguments.

use rayon::prelude::*;

use super::error::Result;
use crate::gpu::{BindGroup, Commands, Gpu, Pipeline};
use crate::plan::{Dispatch, Launch, Plan};

/// A launch that is ready to record.
pub(super) struct BoundLaunch {
    pipeline: Pipeline,
    arguments: Option<BindGroup>,
    grid: [usize; 2],
    pub work: f64,
}

impl BoundLaunch {
    pub fn record(&self, commands: &mut Commands) {
        commands.dispatch(&self.pipeline, self.arguments.as_ref(), self.grid);
    }
}

/// The launches of each dispatch.
pub(super) fn compile(gpu: &Gpu, plan: &Plan) -> Result<Vec<Vec<BoundLaunch>>> {
    let (target, arenas) = (plan.target(), plan.arenas().len());
    if plan.generic_shader {
        let (source, tables) = target.interpreter(&plan.dispatches);
        let pipeline = gpu.compile("all tasks", &source, arenas, true)?;
        return plan.dispatches.iter().zip(&tables).map(|(it, table)| bind(gpu, it, &pipeline, Some(table))).collect();
    }
    let specialised = |dispatch: &Dispatch| {
        let has_arguments = dispatch.takes_arguments();
        let pipeline = gpu.compile(&dispatch.name(), &target.specialised(dispatch), arenas, has_arguments)?;
        bind(gpu, dispatch, &pipeline, has_arguments.then_some(&[]))
    };
    plan.dispatches.par_iter().map(specialised).collect()
}

/// A shader that takes arguments has a `table` of sizes after them, which may be empty.
fn bind(gpu: &Gpu, dispatch: &Dispatch, pipeline: &Pipeline, table: Option<&[u32]>) -> Result<Vec<BoundLaunch>> {
    let bound = |launch: &Launch| {
        let arguments = table.map(|table| {
            let words = [&dispatch.arguments(launch), table].concat();
            let buffer = gpu.uniform(4 * words.len())?;
            gpu.write(&buffer, 0, bytemuck::cast_slice(&words))?;
            gpu.bind_arguments(&buffer)
        });
        Ok(BoundLaunch {
            pipeline: pipeline.clone(),
            arguments: arguments.transpose()?,
            grid: launch.grid(),
            work: launch.work,
        })
    };
    dispatch.launches.iter().map(bound).collect()
}
