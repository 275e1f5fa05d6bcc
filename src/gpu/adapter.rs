//! Finds the machine's adapters and picks one.

use serde::Serialize;

use super::{GpuError, MatrixUnits};

/// What an adapter runs on. Better kinds sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory, or a virtual one.
    Integrated,
    /// A driver that runs shaders on the CPU.
    Software,
}

/// An adapter, as `elbo devices` lists it.
#[derive(Clone, Debug, Serialize)]
pub struct AdapterInfo {
    /// The adapter's name.
    pub name: String,
    /// What it runs on.
    pub kind: DeviceKind,
    /// `vulkan`, `metal` or `dx12`.
    pub backend: String,
    /// The driver's name and version.
    pub driver: String,
    /// The matrix units that `f16` training needs, where there are any.
    pub matrix_units: Option<MatrixUnits>,
}

pub(super) const MATRIX_FEATURES: wgpu::Features =
    wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(wgpu::Features::SHADER_F16).union(wgpu::Features::SUBGROUP);

/// Lists the machine's adapters, best first.
pub fn adapters() -> Result<Vec<AdapterInfo>, GpuError> {
    Ok(enumerate()?.into_iter().map(|(info, _)| info).collect())
}

/// The adapter with this index or with this in its name, or else the best.
pub(super) fn choose(wanted: Option<&str>) -> Result<(AdapterInfo, wgpu::Adapter), GpuError> {
    let mut found = enumerate()?;
    let wanted = wanted.unwrap_or("0");
    let by_index = wanted.parse().ok().filter(|&index: &usize| index < found.len());
    // A small number is an index; a longer one, such as 4090, is part of a name.
    let named = |info: &AdapterInfo| wanted.len() > 1 && info.name.to_lowercase().contains(&wanted.to_lowercase());
    match by_index.or_else(|| found.iter().position(|(info, _)| named(info))) {
        Some(index) => Ok(found.swap_remove(index)),
        None => {
            let names: Vec<_> = found.iter().enumerate().map(|(i, (info, _))| format!("{i} {}", info.name)).collect();
            Err(GpuError::NoSuchAdapter { wanted: wanted.into(), available: names.join(", ") })
        }
    }
}

fn enumerate() -> Result<Vec<(AdapterInfo, wgpu::Adapter)>, GpuError> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        // Nothing is dispatched indirectly, and checking for it would compile a shader at start-up.
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let mut found: Vec<_> = adapters.into_iter().map(|adapter| (describe(&adapter), adapter)).collect();
    found.sort_by_key(|(info, _)| info.kind);
    if found.is_empty() { Err(GpuError::NoAdapter) } else { Ok(found) }
}

fn describe(adapter: &wgpu::Adapter) -> AdapterInfo {
    let info = adapter.get_info();
    let matrices = adapter.cooperative_matrix_properties();
    let multiplies = |&side: &u32| {
        use wgpu::CooperativeScalarType::{F16, F32};
        matrices
            .iter()
            .any(|it| [it.m_size, it.n_size, it.k_size] == [side; 3] && (it.ab_type, it.cr_type) == (F16, F32))
    };
    let side = [16, 8].into_iter().find(multiplies).filter(|_| adapter.features().contains(MATRIX_FEATURES));
    // wgpu gives every Metal device the bound of AMD's; Apple's own GPUs always have 32.
    let apple = info.backend == wgpu::Backend::Metal && info.name.starts_with("Apple");
    let subgroup = if apple { 32 } else { info.subgroup_max_size as usize };
    AdapterInfo {
        kind: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => DeviceKind::Discrete,
            wgpu::DeviceType::Cpu => DeviceKind::Software,
            _ => DeviceKind::Integrated,
        },
        backend: info.backend.to_string(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
        matrix_units: side.map(|side| MatrixUnits { side: side as usize, subgroup }),
        name: info.name,
    }
}
