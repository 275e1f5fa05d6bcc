//! Finds the machine's adapters and picks one.

use std::cmp::Reverse;

use serde::Serialize;

use super::GpuError;

/// Tensor cores and their like: hardware for products of small f16 matrices with f32 sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MatrixUnits {
    /// The side of the matrices: 8 or 16.
    pub side: usize,
    /// The most threads that a subgroup may have.
    pub subgroup: usize,
}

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
    #[cfg(target_os = "linux")]
    load_installed_vulkan_loader();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        // By default, none: nothing is dispatched indirectly, and checking for it would compile a shader at start-up.
        // The environment may ask for drivers that have not passed Vulkan's conformance tests, such as WSL2's.
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let mut found: Vec<_> = adapters.into_iter().map(|adapter| (describe(&adapter), adapter)).collect();
    found.sort_by_key(|(info, _)| rank(info));
    if found.is_empty() { Err(GpuError::NoAdapter) } else { Ok(found) }
}

/// Better kinds come first, and newer software drivers, which are several times as fast. GPUs keep the system's order.
fn rank(info: &AdapterInfo) -> (DeviceKind, Reverse<Vec<u32>>) {
    let version = info.driver.split_whitespace().find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let numbers = version.filter(|_| info.kind == DeviceKind::Software).unwrap_or_default().split(['.', '-']);
    (info.kind, Reverse(numbers.map_while(|number| number.parse().ok()).collect()))
}

/// On a system with no Vulkan loader, loads the one that `scripts/driver.sh` installed. wgpu asks for the loader by
/// its name alone, and gets a library of that name that is already loaded.
#[cfg(target_os = "linux")]
fn load_installed_vulkan_loader() {
    use std::ffi::{CStr, CString};
    use std::os::unix::ffi::OsStringExt;

    // SAFETY: the name is a C string, and the library is the one that wgpu is about to load and run.
    let load = |name: &CStr| !unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }.is_null();
    let installed = dirs::cache_dir().map(|cache| cache.join("elbo/lavapipe/loader/libvulkan.so.1"));
    if let Some(Ok(installed)) = installed.map(|path| CString::new(path.into_os_string().into_vec()))
        && !load(c"libvulkan.so.1")
    {
        load(&installed);
    }
}

fn is_apple_silicon(name: &str) -> bool {
    name.starts_with("Apple") && !name.contains("virtual")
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
    // wgpu claims matrices for the Intel, AMD and virtual GPUs of Macs too, but Metal has them only on Apple's own.
    let metal = info.backend == wgpu::Backend::Metal;
    let usable = adapter.features().contains(MATRIX_FEATURES) && (!metal || is_apple_silicon(&info.name));
    let side = [16, 8].into_iter().find(multiplies).filter(|_| usable);
    // wgpu gives every Metal device the bound of AMD's; Apple's own GPUs always have 32.
    let subgroup = if metal { 32 } else { info.subgroup_max_size as usize };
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

#[cfg(test)]
mod tests {
    use super::DeviceKind::{Integrated, Software};
    use super::*;

    #[test]
    fn gpus_keep_their_order_and_the_newest_software_driver_follows_them() {
        let sorted = [
            (Integrated, "Intel open-source Mesa driver Mesa 22.3.6"),
            (Integrated, "radv Mesa 26.2.3"),
            (Software, "llvmpipe Mesa 26.10.0-devel (LLVM 15.0.6)"),
            (Software, "llvmpipe Mesa 26.2.3 (LLVM 23.1.0)"),
            (Software, "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)"),
            (Software, "SwiftShader driver"),
        ];
        let mut found = [5, 4, 0, 3, 1, 2].map(|place| sorted[place]);
        found.sort_by_key(|&(kind, driver)| {
            let (name, backend) = (String::new(), String::new());
            rank(&AdapterInfo { name, kind, backend, driver: driver.into(), matrix_units: None })
        });
        assert_eq!(found, sorted);
    }
}
