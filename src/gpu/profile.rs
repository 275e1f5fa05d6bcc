//! What the planner needs to know of a device.

use serde::Serialize;

use super::{AdapterInfo, DeviceKind};

/// Hardware for products of small f16 matrices with f32 sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MatrixUnits {
    /// The side of the matrices: 8 or 16.
    pub side: usize,
    /// The most threads that a subgroup may have.
    pub subgroup: usize,
}

/// A device's limits and rough size. The same profile always gives the same plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Profile {
    /// The name of the device, or of the built-in profile.
    pub name: String,
    /// What it runs on.
    pub kind: DeviceKind,
    /// How many workgroups it takes to leave no part of the device idle.
    pub units: usize,
    /// Threads in every workgroup.
    pub threads: usize,
    /// Bytes of workgroup memory.
    pub workgroup_bytes: usize,
    /// Bytes in the largest buffer binding.
    pub binding_bytes: usize,
    /// Its matrix units, if any.
    pub matrix_units: Option<MatrixUnits>,
    /// Whether floats are loaded and stored in pairs, as 64-bit integers. It pays on software drivers.
    pub paired_floats: bool,
}

impl Profile {
    /// The names that [`Profile::built_in`] knows.
    pub const BUILT_IN: [&str; 4] = ["nvidia", "apple", "webgpu", "software"];

    /// A large NVIDIA card, an Apple M-series chip, WebGPU's default limits, or lavapipe.
    pub fn built_in(name: &str) -> Option<Self> {
        let matrices = |side, subgroup| Some(MatrixUnits { side, subgroup });
        let (kind, workgroup_kib, binding_mib, matrix_units) = match name {
            "nvidia" => (DeviceKind::Discrete, 48, 2047, matrices(16, 32)),
            "apple" => (DeviceKind::Integrated, 32, 2047, matrices(8, 32)),
            "webgpu" => (DeviceKind::Integrated, 16, 128, None),
            "software" => (DeviceKind::Software, 32, 128, matrices(8, 8)),
            _ => return None,
        };
        Some(Self::new(name, kind, workgroup_kib << 10, binding_mib << 20, matrix_units))
    }

    pub(super) fn of_adapter(info: &AdapterInfo, limits: &wgpu::Limits) -> Self {
        // Byte offsets are 32 bits wide in the shaders, and signed in some drivers.
        let binding = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(2047 << 20);
        let workgroup = limits.max_compute_workgroup_storage_size.min(48 << 10);
        Self::new(&info.name, info.kind, workgroup as usize, binding as usize, info.matrix_units)
    }

    /// Pairs floats only on a device that can.
    pub(super) fn within(self, features: wgpu::Features) -> Self {
        Self { paired_floats: self.paired_floats && features.contains(wgpu::Features::SHADER_INT64), ..self }
    }

    fn new(name: &str, kind: DeviceKind, workgroup: usize, binding: usize, matrices: Option<MatrixUnits>) -> Self {
        // No portable API counts a GPU's units, so each kind gets the count of a large member.
        let (units, threads) = match kind {
            DeviceKind::Discrete => (132, 256),
            DeviceKind::Integrated => (20, 256),
            DeviceKind::Software => (8, matrices.map_or(8, |matrices| matrices.subgroup.max(8))),
        };
        let name = name.into();
        Self {
            name,
            kind,
            units,
            threads,
            workgroup_bytes: workgroup,
            binding_bytes: binding,
            matrix_units: matrices,
            paired_floats: kind == DeviceKind::Software,
        }
    }

    /// The arithmetic in one submission that even a slow device of this kind ends well within a second.
    pub(crate) fn flops_a_submission(&self) -> f64 {
        match self.kind {
            DeviceKind::Discrete => 1e11,
            DeviceKind::Integrated => 2e10,
            DeviceKind::Software => 1e10,
        }
    }
}
