//! What the planner needs to know of a device.

use std::time::Duration;

use serde::Serialize;

use super::{AdapterInfo, Costs, DeviceKind, MatrixUnits};

/// What limits the workgroups that are resident on one unit of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Occupancy {
    /// The unit's registers.
    pub registers: usize,
    /// Its bytes of workgroup memory.
    pub workgroup_bytes: usize,
    /// The most registers that a thread may take.
    pub registers_a_thread: usize,
    /// The most workgroup memory that f32 tiles may take.
    pub bytes_a_workgroup: usize,
}

/// A device's limits, size and costs. The same profile always gives the same plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    /// The name of the device, or of the built-in profile.
    pub name: String,
    /// What it runs on. That only chooses the other fields' defaults.
    pub kind: DeviceKind,
    /// How many workgroups run side by side at full speed: SMs, compute units or CPU cores.
    pub units: usize,
    /// Workgroups for each unit that it takes to keep them all busy.
    pub oversubscription: usize,
    /// Threads in every workgroup.
    pub threads: usize,
    /// Bytes of workgroup memory.
    pub workgroup_bytes: usize,
    /// Bytes in the largest buffer binding.
    pub binding_bytes: usize,
    /// Its matrix units, if any.
    pub matrix_units: Option<MatrixUnits>,
    /// Whether they can load from an array of vec4s, which is quicker to fill than one of single halves.
    pub vec4_f16_loads: bool,
    /// None where a unit runs one workgroup at a time.
    pub occupancy: Option<Occupancy>,
    /// The most blocks of 4x4 sums that it pays to give a thread.
    pub most_blocks: usize,
    /// What the parts of a product cost.
    pub costs: Costs,
    /// Whether floats are loaded and stored in pairs, as 64-bit integers.
    pub paired_floats: bool,
    /// Whether loads are slow enough to start them early, in unrolled loops.
    pub prefetches: bool,
    /// Whether threads can work together through workgroup memory at little cost.
    pub cheap_barriers: bool,
    /// Whether compiling takes so long that a small network's tasks should share their code.
    pub slow_compiler: bool,
    /// Whether each unit gets one run of consecutive workgroups, however long they take.
    pub static_scheduling: bool,
    /// Whether a shader looks up a buffer where it first uses it, which must then not be in a loop.
    pub lazy_descriptors: bool,
    /// Whether its buffers come out of the process's own address space.
    pub buffers_in_process: bool,
    /// The most vec4s that a thread takes in a pointwise task, to repay the start of its workgroup.
    pub vec4s_a_thread: usize,
    /// The vec4s to leave between rows whose addresses would crowd into a few sets of the cache.
    pub row_gap: usize,
    /// The bytes that a batch of inference should stay within, to stay in the cache.
    pub cache_bytes: usize,
    /// The most data to keep on the device.
    pub resident_bytes: usize,
    /// The operations that even a slow device of this kind ends well within a second.
    pub submission_flops: f64,
    /// If set, the host waits for the device in naps this long.
    pub poll_interval: Option<Duration>,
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
        let profile = Self::new(name, kind, workgroup_kib << 10, binding_mib << 20, matrix_units);
        Some(Self { vec4_f16_loads: name != "apple", ..profile })
    }

    pub(super) fn of_adapter(info: &AdapterInfo, adapter: &wgpu::Adapter) -> Self {
        let limits = adapter.limits();
        // Byte offsets are 32 bits wide in the shaders, and signed in some drivers.
        let binding = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(2047 << 20);
        let workgroup = limits.max_compute_workgroup_storage_size.min(48 << 10);
        let backend = adapter.get_info().backend;
        let profile = Profile {
            // naga's Metal passes a matrix load's pointer on as one to halves.
            vec4_f16_loads: backend == wgpu::Backend::Vulkan,
            ..Self::new(&info.name, info.kind, workgroup as usize, binding as usize, info.matrix_units)
        };
        // On DX12, wgpu offers subgroups only with DXC. Without it the compiler is FXC, which large tiles stall.
        let fxc = backend == wgpu::Backend::Dx12 && !adapter.features().contains(wgpu::Features::SUBGROUP);
        if fxc { Self { slow_compiler: true, most_blocks: 2, ..profile } } else { profile }
    }

    /// Pairs floats only on a device that can.
    pub(super) fn restricted_to(self, features: wgpu::Features) -> Self {
        Self { paired_floats: self.paired_floats && features.contains(wgpu::Features::SHADER_INT64), ..self }
    }

    /// No portable API counts a GPU's units, so until it is tuned each kind gets the count of a large member.
    fn new(name: &str, kind: DeviceKind, workgroup: usize, binding: usize, matrices: Option<MatrixUnits>) -> Self {
        let discrete = Self {
            name: name.into(),
            kind,
            units: 132,
            oversubscription: 1,
            threads: 256,
            workgroup_bytes: workgroup,
            binding_bytes: binding,
            matrix_units: matrices,
            vec4_f16_loads: true,
            // A consumer NVIDIA SM. With more registers or workgroup memory, AMD's SIMDs hold under three waves.
            occupancy: Some(Occupancy {
                registers: 64 << 10,
                workgroup_bytes: 100 << 10,
                registers_a_thread: 168,
                bytes_a_workgroup: 40 << 10,
            }),
            most_blocks: 4,
            costs: Costs::of_gpu(),
            paired_floats: false,
            prefetches: true,
            cheap_barriers: true,
            slow_compiler: false,
            static_scheduling: false,
            lazy_descriptors: false,
            buffers_in_process: false,
            vec4s_a_thread: 4,
            row_gap: 0,
            cache_bytes: 64 << 20,
            resident_bytes: 1 << 30,
            submission_flops: 1e11,
            poll_interval: None,
        };
        // Where the device shares the host's memory, resident data is a second copy.
        let integrated = Self { units: 20, resident_bytes: 64 << 20, submission_flops: 2e10, ..discrete.clone() };
        match kind {
            DeviceKind::Discrete => discrete,
            DeviceKind::Integrated => integrated,
            DeviceKind::Software => Self {
                units: 2,
                oversubscription: 4,
                threads: matrices.map_or(8, |matrices| matrices.subgroup.max(8)),
                occupancy: None,
                most_blocks: 8,
                costs: Costs::of_software(),
                paired_floats: true,
                prefetches: false,
                cheap_barriers: false,
                slow_compiler: true,
                static_scheduling: true,
                lazy_descriptors: true,
                buffers_in_process: true,
                vec4s_a_thread: 64,
                row_gap: 4,
                cache_bytes: 16 << 20,
                submission_flops: 1e10,
                // The kernels of some virtual machines pass over a core that has slept for long, and run all the
                // driver's threads on one.
                poll_interval: Some(Duration::from_micros(200)),
                ..integrated
            },
        }
    }

    /// The workgroups that leave no part of the device idle.
    pub fn saturating_groups(&self) -> usize {
        self.units * self.oversubscription
    }
}
