//! The one device that the tests share, under its own profile or another's.

use std::sync::LazyLock;

use elbo::Gpu;
use elbo::exec::Program;
use elbo::gpu::Profile;
use elbo::graph::Graph;
use elbo::plan::{PlanOptions, plan};

use super::shaders::translate;

pub fn gpu() -> Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::best().unwrap_or_else(|error| panic!("{error}")));
    GPU.clone()
}

/// The device under a built-in profile, cut down to what it really has.
pub fn posing_as(name: &str) -> Gpu {
    let (real, wanted) = (gpu().profile().clone(), Profile::built_in(name).unwrap());
    gpu().with_profile(Profile {
        workgroup_bytes: wanted.workgroup_bytes.min(real.workgroup_bytes),
        binding_bytes: wanted.binding_bytes.min(real.binding_bytes),
        matrix_units: real
            .matrix_units
            .filter(|units| wanted.matrix_units.is_some() && units.subgroup <= wanted.threads),
        vec4_f16_loads: wanted.vec4_f16_loads && real.vec4_f16_loads,
        ..wanted
    })
}

/// The device as itself, and as a device of the other sort, whose plans differ most from its own.
pub fn both_sorts() -> [Gpu; 2] {
    let software = gpu().profile().kind == elbo::gpu::DeviceKind::Software;
    [gpu(), posing_as(if software { "nvidia" } else { "software" })]
}

/// The device, as if its buffers could be no larger than this.
pub fn with_binding_bytes(binding_bytes: usize) -> Gpu {
    gpu().with_profile(Profile { binding_bytes, ..gpu().profile().clone() })
}

/// A poisoned program, whose shaders also translate for Metal and DX12.
pub fn compile(gpu: &Gpu, graph: &Graph, options: PlanOptions) -> Program {
    let plan = plan(graph, gpu.profile(), options).unwrap();
    plan.dispatches().iter().for_each(|dispatch| drop(translate(&plan, dispatch)));
    let program = Program::new(gpu, plan).unwrap();
    program.poison().unwrap();
    program
}
