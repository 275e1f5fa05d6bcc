//! Compiles shaders, and binds their buffers.

use std::num::NonZeroU64;

use super::{BindGroup, Buffer, Gpu, GpuError, Pipeline};

impl Gpu {
    /// Bind group 0: a window of `window` bytes that moves along `steps`, and the read-only feed.
    pub(crate) fn bind_feed(&self, steps: &Buffer, window: usize, feed: &Buffer) -> Result<BindGroup, GpuError> {
        let step = wgpu::BufferBinding { buffer: steps, offset: 0, size: NonZeroU64::new(window as u64) };
        self.bind(&self.feed_layout(), [wgpu::BindingResource::Buffer(step), feed.as_entire_binding()])
    }

    /// Bind group 1: the arenas.
    pub(crate) fn bind_arenas(&self, arenas: &[Buffer]) -> Result<BindGroup, GpuError> {
        self.bind(&self.arena_layout(arenas.len()), arenas.iter().map(Buffer::as_entire_binding))
    }

    /// Bind group 2: what one launch needs beyond its shader's constants.
    pub(crate) fn bind_arguments(&self, arguments: &Buffer) -> Result<BindGroup, GpuError> {
        self.bind(&self.arguments_layout(), [arguments.as_entire_binding()])
    }

    /// Compiles a shader that uses those bind groups. Only debug builds check its accesses at run time.
    pub(crate) fn compile(
        &self,
        label: &str,
        source: &str,
        arenas: usize,
        arguments: bool,
    ) -> Result<Pipeline, GpuError> {
        let checked = cfg!(debug_assertions);
        let checks =
            if checked { wgpu::ShaderRuntimeChecks::checked() } else { wgpu::ShaderRuntimeChecks::unchecked() };
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: Some(label), source: wgpu::ShaderSource::Wgsl(source.into()) };
        // SAFETY: the kernels' loops are bounded, and their indices guarded, by the plan's shapes.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let groups = [self.feed_layout(), self.arena_layout(arenas), self.arguments_layout()];
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &groups.each_ref().map(Some)[..2 + usize::from(arguments)],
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
        self.layout(&[wgpu::BufferBindingType::Uniform, wgpu::BufferBindingType::Storage { read_only: true }], true)
    }

    fn arena_layout(&self, arenas: usize) -> wgpu::BindGroupLayout {
        self.layout(&vec![wgpu::BufferBindingType::Storage { read_only: false }; arenas], false)
    }

    fn arguments_layout(&self) -> wgpu::BindGroupLayout {
        self.layout(&[wgpu::BufferBindingType::Uniform], false)
    }

    fn layout(&self, buffers: &[wgpu::BufferBindingType], moving_window: bool) -> wgpu::BindGroupLayout {
        let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: moving_window && ty == wgpu::BufferBindingType::Uniform,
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
