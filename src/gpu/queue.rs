//! Submits uploads and work, and keeps a counter that shows whether the device did it all.
//!
//! On Metal, wgpu signals the fence of a command buffer that failed. So every compute pass ends by adding to a word on
//! the device, the host keeps the same sum, and every piece of a download is followed by that word.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{BindGroup, Buffer, Pipeline};

pub(super) const COUNTER_BYTES: usize = 4;

#[derive(Debug)]
pub(super) struct Queue {
    queue: wgpu::Queue,
    /// `PassCounter` in `shaders/pass_counter.wgsl`.
    pub counter: Buffer,
    pipeline: Pipeline,
    bind_group: BindGroup,
    host: Mutex<HostState>,
}

/// The host's side of the counter. Its lock also puts the submissions of all threads in one order.
#[derive(Debug)]
pub(super) struct HostState {
    total: u32,
    nonce: u32,
    newest_nonce: u32,
    /// They go with the next submission.
    pub uploads: Vec<Upload>,
}

#[derive(Debug)]
pub(super) struct Upload {
    pub staging: Buffer,
    pub target: Buffer,
    pub offset: usize,
    pub bytes: usize,
    /// It follows those bytes in `staging`.
    pub nonce: u32,
}

/// Work that the device has been given.
#[derive(Clone)]
pub(crate) struct Submission {
    pub(super) index: wgpu::SubmissionIndex,
    /// The counter before its first pass, and what each pass adds.
    total: u32,
    nonce: u32,
    /// How long the queue took to accept it. Some drivers wait there for the work before.
    pub queueing: Duration,
}

impl Submission {
    /// What the counter is after so many of its passes.
    pub(super) fn counter_after(&self, passes: u32) -> u32 {
        self.total.wrapping_add(self.nonce.wrapping_mul(passes))
    }
}

impl Queue {
    pub fn new(device: &wgpu::Device, queue: wgpu::Queue) -> Self {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let counter =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("counter"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../shaders/pass_counter.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: counter.as_entire_binding() }],
        });
        // Not zero, as a download that was never filled is.
        let host = HostState { total: 1, nonce: 1, newest_nonce: 1, uploads: Vec::new() };
        queue.write_buffer(&counter, 0, bytemuck::cast_slice(&[host.total, host.nonce]));
        Self { queue, counter, pipeline, bind_group, host: Mutex::new(host) }
    }

    pub fn host_state(&self) -> MutexGuard<'_, HostState> {
        self.host.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cfg(feature = "models")]
    pub fn nanoseconds_a_tick(&self) -> f64 {
        self.queue.get_timestamp_period().into()
    }

    pub fn end_pass(&self, mut pass: wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// A nonce that no recent upload has. It is odd, so never zero.
    pub fn new_nonce(&self) -> u32 {
        let mut host = self.host_state();
        host.newest_nonce = host.newest_nonce.wrapping_add(2);
        host.newest_nonce
    }

    /// Submits the waiting uploads, then `work`, which has so many passes. It makes no buffer, so it can always be
    /// used to free the uploads' memory.
    pub fn submit(&self, device: &wgpu::Device, work: wgpu::CommandBuffer, passes: u32) -> Option<Submission> {
        let (mut host, mut copies) = (self.host_state(), None);
        let uploads = std::mem::take(&mut host.uploads);
        if let Some(last) = uploads.last() {
            let mut encoder = device.create_command_encoder(&Default::default());
            for Upload { staging, target, offset, bytes, .. } in &uploads {
                encoder.copy_buffer_to_buffer(staging, 0, target, *offset as u64, *bytes as u64);
            }
            let word = COUNTER_BYTES as u64;
            encoder.copy_buffer_to_buffer(&last.staging, last.bytes as u64, &self.counter, word, word);
            self.end_pass(encoder.begin_compute_pass(&Default::default()));
            (copies, host.nonce, host.total) =
                (Some(encoder.finish()), last.nonce, host.total.wrapping_add(last.nonce));
        }
        let HostState { total, nonce, .. } = *host;
        let index = self.queue.submit(copies.into_iter().chain([work]))?;
        let submission = Submission { index, total, nonce, queueing: Duration::ZERO };
        host.total = submission.counter_after(passes);
        Some(submission)
    }
}
