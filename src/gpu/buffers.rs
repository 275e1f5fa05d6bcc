//! Makes buffers and fills them. Running out of memory here leaves the device usable.

use wgpu::BufferUsages as Usage;

use super::queue::{COUNTER_BYTES, Upload};
use super::{Buffer, Gpu, GpuError};

/// wgpu takes the memory of small buffers from the driver in blocks of up to this many bytes.
const LARGEST_BLOCK: usize = 64 << 20;

impl Gpu {
    /// A zeroed buffer for shaders to read and write.
    pub(crate) fn storage(&self, bytes: usize) -> Result<Buffer, GpuError> {
        self.create_buffer(bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    /// The same, or None if the device lacks the memory.
    pub(crate) fn storage_if_room(&self, bytes: usize) -> Result<Option<Buffer>, GpuError> {
        match self.storage(bytes) {
            Err(GpuError::OutOfMemory { .. }) => self.check().map(|()| None),
            buffer => buffer.map(Some),
        }
    }

    pub(crate) fn uniform(&self, bytes: usize) -> Result<Buffer, GpuError> {
        self.create_buffer(bytes, Usage::UNIFORM | Usage::COPY_DST)
    }

    /// Queues a write that lands after all earlier submissions and before the next. It is padded to whole words.
    pub(crate) fn write(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<(), GpuError> {
        // `Queue::write_buffer` would lose the device if there were no room for its staging buffer.
        let (padded, nonce) = (bytes.len().next_multiple_of(4), self.queue.new_nonce());
        let staging = self.create_buffer(padded + COUNTER_BYTES, Usage::MAP_WRITE | Usage::COPY_SRC)?;
        let mut view = staging.get_mapped_range_mut(..).map_err(|_| self.lost())?;
        view.slice(..bytes.len()).copy_from_slice(bytes);
        view.slice(padded..padded + COUNTER_BYTES).copy_from_slice(&nonce.to_le_bytes());
        drop(view);
        staging.unmap();
        self.queue.host_state().uploads.push(Upload { staging, target: buffer.clone(), offset, bytes: padded, nonce });
        Ok(())
    }

    pub(super) fn create_buffer(&self, bytes: usize, usage: Usage) -> Result<Buffer, GpuError> {
        let (size, mapped_at_creation) = (bytes.next_multiple_of(16).max(16) as u64, usage.contains(Usage::MAP_WRITE));
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation };
        let out_of_memory = || GpuError::OutOfMemory { device: self.info().name.clone(), fitting_batch: None };
        if self.untuned_profile().buffers_in_process && !can_allocate(bytes + LARGEST_BLOCK) {
            return Err(out_of_memory());
        }
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = self.guarded(|| self.device.create_buffer(&descriptor));
        match pollster::block_on(scope.pop()) {
            Some(_) => Err(out_of_memory()),
            None => buffer,
        }
    }
}

/// lavapipe 26 does not notice when it fails to map a buffer, and crashes at its first use.
fn can_allocate(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let reserved = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    reserved
}
