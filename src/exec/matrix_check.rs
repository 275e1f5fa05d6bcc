//! Checks one product on a device's matrix units against the host, before any run relies on them.
//!
//! Under Vulkan's memory model, naga does not mark workgroup memory as shared, so a driver may ignore its barriers.

use super::error::Result;
use super::{ExecError, Feed, Program, Step, noise_key};
use crate::gpu::{Gpu, GpuError, Profile};
use crate::graph::{Array, Graph, GraphError, Source, Weights};
use crate::kernels::Storage;
use crate::plan::{MainLoop, Plan, PlanOptions, Schedule, plan};

/// M, N and K: several subgroups, and several iterations.
const SIZES: [usize; 3] = [64, 64, 1024];

impl Program {
    /// Compiles the plan, with all weights zero. A device's matrix units are checked before their first use.
    pub fn new(gpu: &Gpu, plan: Plan) -> Result<Self> {
        check_matrix_units(gpu, &plan)?;
        Self::unchecked(gpu, plan)
    }
}

fn check_matrix_units(gpu: &Gpu, of: &Plan) -> Result<()> {
    if gpu.matrix_units_work.get().is_some() || of.arenas().iter().all(|arena| arena.storage != Storage::F16) {
        return Ok(());
    }
    let [m, n, k] = SIZES;
    // Small whole numbers, so that the sums are exact.
    let values =
        |count: usize, seed| Vec::from_iter((0..count).map(|at| (noise_key(seed, at as u64) % 7) as f32 - 3.0));
    let (a, b) = (values(m * k, 1), values(k * n, 2));
    let expected = (0..m * n).map(|at| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum::<f32>());
    if !expected.eq(product(gpu, of, &a, &b)?) {
        return Err(GpuError::WrongProduct { device: gpu.info().name.clone() }.into());
    }
    gpu.matrix_units_work.get_or_init(|| ());
    Ok(())
}

fn product(gpu: &Gpu, like: &Plan, a: &[f32], b: &[f32]) -> Result<Vec<f32>> {
    let [m, n, k] = SIZES;
    let graph = || -> Result<Graph, GraphError> {
        let mut graph = Graph::new(m)?;
        let a = graph.examples(Source::floats(k))?.input;
        let c = graph.project("b", a, n, 1.0)?;
        graph.output(c);
        Ok(graph)
    };
    let options =
        PlanOptions { main_loop: Some(MainLoop::Cooperative), schedule: Schedule::Shared, ..Default::default() };
    // As one unit, so that the product is not cut into tiles of one iteration.
    let profile = Profile { units: 1, binding_bytes: gpu.untuned_profile().binding_bytes, ..like.profile().clone() };
    let plan = plan(&graph().expect("the sizes are valid"), &profile, options).expect("any device binds a megabyte");
    let mut program = Program::unchecked(gpu, plan)?;
    program.load(&Weights::from([("b".into(), Array { shape: vec![k, n], values: b.into() })]))?;
    let (mut feed, rows, mut c) = (Feed::new(&program, a, None)?, Vec::from_iter(0..m as u32), Vec::new());
    program.run_with_outputs(&mut feed, [Step::new(&rows, 1)], |outputs| {
        c = outputs.concat();
        Ok::<_, ExecError>(())
    })?;
    Ok(c)
}
