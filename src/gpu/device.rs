//! An open device and the things made on it.

use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use super::adapter::{self, MATRIX_FEATURES};
use super::{AdapterInfo, GpuError, Profile};

pub(crate) use wgpu::{BindGroup, Buffer, ComputePipeline as Pipeline};

/// An open device. Clones share it.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    info: AdapterInfo,
    profile: Profile,
    /// The first failure. Whatever follows it is a consequence, and no later result can be trusted.
    fault: Arc<OnceLock<GpuError>>,
}

impl Gpu {
    /// Opens the best GPU, or else a software driver.
    pub fn best() -> Result<Self, GpuError> {
        Self::open(None)
    }

    /// Opens the adapter with this index in [`adapters`](super::adapters), or with this in its name.
    pub fn open(wanted: Option<&str>) -> Result<Self, GpuError> {
        let (info, adapter) = adapter::choose(wanted)?;
        let matrices = if info.matrix_units.is_some() { MATRIX_FEATURES } else { wgpu::Features::empty() };
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: matrices
                | (adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SHADER_INT64)),
            required_limits: adapter.limits(),
            // SAFETY: the one experimental feature is used only with the sizes that the adapter lists.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request)
            .map_err(|error| GpuError::Driver { device: info.name.clone(), message: error.to_string() })?;

        let fault = Arc::new(OnceLock::new());
        let (first, name) = (fault.clone(), info.name.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            first.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => GpuError::OutOfMemory { device: name.clone() },
                other => GpuError::Driver { device: name.clone(), message: other.to_string() },
            });
        }));
        let (first, name) = (fault.clone(), info.name.clone());
        device.set_device_lost_callback(move |_, _| {
            first.get_or_init(|| GpuError::Lost { device: name.clone() });
        });
        let profile = Profile::of_adapter(&info, &adapter.limits()).within(device.features());
        Ok(Self { device, queue, info, profile, fault })
    }

    /// The adapter that was opened.
    pub fn info(&self) -> &AdapterInfo {
        &self.info
    }

    /// The profile that plans are made for.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The same device, running the plans of another profile. Its limits must not exceed the device's.
    pub fn with_profile(&self, profile: Profile) -> Self {
        Self { profile: profile.within(self.device.features()), ..self.clone() }
    }

    /// Gives up the device at once. All later work on it fails as it would after a driver reset.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub(super) fn check(&self) -> Result<(), GpuError> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    pub(super) fn lost(&self) -> GpuError {
        self.fault.get_or_init(|| GpuError::Lost { device: self.info.name.clone() }).clone()
    }

    /// Runs a wgpu call that reports a lost device by panicking.
    pub(super) fn guarded<T>(&self, call: impl FnOnce() -> T) -> Result<T, GpuError> {
        let result = catch_unwind(AssertUnwindSafe(call)).map_err(|_| self.lost())?;
        self.check().map(|()| result)
    }

    pub(super) fn create_buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<Buffer, GpuError> {
        let size = bytes.next_multiple_of(16).max(16) as u64;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.guarded(|| self.device.create_buffer(&descriptor))
    }

    /// A zeroed buffer for shaders to read and write.
    pub(crate) fn storage(&self, bytes: usize) -> Result<Buffer, GpuError> {
        use wgpu::BufferUsages as Usage;
        self.create_buffer(bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    /// The same, or None if the device lacks the memory.
    pub(crate) fn storage_if_room(&self, bytes: usize) -> Result<Option<Buffer>, GpuError> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = self.storage(bytes)?;
        Ok(pollster::block_on(scope.pop()).is_none().then_some(buffer))
    }

    pub(crate) fn uniform(&self, bytes: usize) -> Result<Buffer, GpuError> {
        self.create_buffer(bytes, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST)
    }

    /// Queues a write that lands after all earlier submissions and before the next.
    pub(crate) fn write(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<(), GpuError> {
        // Copies move whole words.
        let (words, rest) = bytes.split_at(bytes.len() & !3);
        self.guarded(|| {
            self.queue.write_buffer(buffer, offset as u64, words);
            if !rest.is_empty() {
                let last: [u8; 4] = std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0));
                self.queue.write_buffer(buffer, (offset + words.len()) as u64, &last);
            }
        })
    }

    /// Bind group 0: a window of `window` bytes that moves along `steps`, and the read-only feed.
    pub(crate) fn bind_feed(&self, steps: &Buffer, window: usize, feed: &Buffer) -> Result<BindGroup, GpuError> {
        let step = wgpu::BufferBinding { buffer: steps, offset: 0, size: NonZeroU64::new(window as u64) };
        self.bind(&self.feed_layout(), [wgpu::BindingResource::Buffer(step), feed.as_entire_binding()])
    }

    /// Bind group 1: the heaps.
    pub(crate) fn bind_heaps(&self, heaps: &[Buffer]) -> Result<BindGroup, GpuError> {
        self.bind(&self.heap_layout(heaps.len()), heaps.iter().map(Buffer::as_entire_binding))
    }

    /// Compiles a shader that uses the two bind groups. Only debug builds check its accesses at run time.
    pub(crate) fn compile(&self, label: &str, source: &str, heaps: usize) -> Result<Pipeline, GpuError> {
        let checked = cfg!(debug_assertions);
        let checks =
            if checked { wgpu::ShaderRuntimeChecks::checked() } else { wgpu::ShaderRuntimeChecks::unchecked() };
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: Some(label), source: wgpu::ShaderSource::Wgsl(source.into()) };
        // SAFETY: the kernels' loops have constant bounds and their indices are guarded against the plan's shapes.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&self.feed_layout()), Some(&self.heap_layout(heaps))],
            ..Default::default()
        });
        let options = wgpu::PipelineCompilationOptions { constants: &[], zero_initialize_workgroup_memory: false };
        self.guarded(|| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(label),
                layout: Some(&layout),
                module: &module,
                entry_point: None,
                compilation_options: options,
                cache: None,
            })
        })
    }

    fn feed_layout(&self) -> wgpu::BindGroupLayout {
        self.layout(&[wgpu::BufferBindingType::Uniform, wgpu::BufferBindingType::Storage { read_only: true }])
    }

    fn heap_layout(&self, heaps: usize) -> wgpu::BindGroupLayout {
        self.layout(&vec![wgpu::BufferBindingType::Storage { read_only: false }; heaps])
    }

    fn layout(&self, buffers: &[wgpu::BufferBindingType]) -> wgpu::BindGroupLayout {
        let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: ty == wgpu::BufferBindingType::Uniform,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> Result<BindGroup, GpuError> {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        self.guarded(|| self.device.create_bind_group(&descriptor))
    }
}
