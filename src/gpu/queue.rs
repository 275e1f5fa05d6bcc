//! Submits uploads and work, and keeps a tally that shows whether the device did it all.
//!
//! On Metal, wgpu signals the fence of a command buffer that failed. So every compute pass ends by adding to a word on
//! the device, the host keeps the same sum, and every piece of a download is followed by that word.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{BindGroup, Buffer, Pipeline};

pub(super) const TALLY_BYTES: usize = 4;

#[derive(Debug)]
pub(super) struct Queue {
    queue: wgpu::Queue,
    /// `Tally` in `shaders/tally.wgsl`.
    pub tally: Buffer,
    pipeline: Pipeline,
    bind_group: BindGroup,
    ledger: Mutex<Ledger>,
}

/// The host's side of the tally. Its lock also puts the submissions of all threads in one order.
#[derive(Debug)]
pub(super) struct Ledger {
    total: u32,
    stamp: u32,
    newest_stamp: u32,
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
    pub stamp: u32,
}

/// Work that the device has been given.
#[derive(Clone)]
pub(crate) struct Submission {
    pub(super) index: wgpu::SubmissionIndex,
    /// The tally before its first pass, and what each pass adds.
    total: u32,
    stamp: u32,
    /// How long the queue took to accept it. Some drivers wait there for the work before.
    pub queueing: Duration,
}

impl Submission {
    /// What the tally is after so many of its passes.
    pub(super) fn tally_after(&self, passes: u32) -> u32 {
        self.total.wrapping_add(self.stamp.wrapping_mul(passes))
    }
}

impl Queue {
    pub fn new(device: &wgpu::Device, queue: wgpu::Queue) -> Self {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let tally =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("tally"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../shaders/tally.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: tally.as_entire_binding() }],
        });
        // Not zero, as a download that was never filled is.
        let ledger = Ledger { total: 1, stamp: 1, newest_stamp: 1, uploads: Vec::new() };
        queue.write_buffer(&tally, 0, bytemuck::cast_slice(&[ledger.total, ledger.stamp]));
        Self { queue, tally, pipeline, bind_group, ledger: Mutex::new(ledger) }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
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

    /// A stamp that no recent upload has. It is odd, so never zero.
    pub fn new_stamp(&self) -> u32 {
        let mut ledger = self.ledger();
        ledger.newest_stamp = ledger.newest_stamp.wrapping_add(2);
        ledger.newest_stamp
    }

    /// Submits the waiting uploads, then `work`, which has so many passes. It makes no buffer, so it can always be
    /// used to free the uploads' memory.
    pub fn submit(&self, device: &wgpu::Device, work: wgpu::CommandBuffer, passes: u32) -> Option<Submission> {
        let (mut ledger, mut copies) = (self.ledger(), None);
        let uploads = std::mem::take(&mut ledger.uploads);
        if let Some(last) = uploads.last() {
            let mut encoder = device.create_command_encoder(&Default::default());
            for Upload { staging, target, offset, bytes, .. } in &uploads {
                encoder.copy_buffer_to_buffer(staging, 0, target, *offset as u64, *bytes as u64);
            }
            let word = TALLY_BYTES as u64;
            encoder.copy_buffer_to_buffer(&last.staging, last.bytes as u64, &self.tally, word, word);
            self.end_pass(encoder.begin_compute_pass(&Default::default()));
            (copies, ledger.stamp, ledger.total) =
                (Some(encoder.finish()), last.stamp, ledger.total.wrapping_add(last.stamp));
        }
        let Ledger { total, stamp, .. } = *ledger;
        let index = self.queue.submit(copies.into_iter().chain([work]))?;
        let submission = Submission { index, total, stamp, queueing: Duration::ZERO };
        ledger.total = submission.tally_after(passes);
        Some(submission)
    }
}
