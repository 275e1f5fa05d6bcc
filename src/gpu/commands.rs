//! Records work, submits it, and reads results back.

use std::ops::Range;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{BindGroup, Buffer, DeviceKind, Gpu, GpuError, Pipeline};

/// The host waits for a software driver in naps this long. The kernels of some virtual machines pass over a core
/// that has slept for long, and run all the driver's threads on one.
const SOFTWARE_NAP: Duration = Duration::from_micros(200);

/// Work being recorded. Consecutive dispatches share a compute pass.
pub(crate) struct Commands<'a> {
    gpu: &'a Gpu,
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: wgpu::CommandEncoder,
    timestamps: Option<wgpu::QuerySet>,
}

/// Work that the device has been given.
#[derive(Clone)]
pub(crate) struct Submission {
    index: wgpu::SubmissionIndex,
    /// How long the queue took to accept it. Some drivers wait there for the work before.
    pub queueing: Duration,
}

/// A buffer that the host can read, filled by [`Commands::copy`].
pub(crate) struct Download {
    buffer: Buffer,
    filled: usize,
}

impl Gpu {
    pub(crate) fn commands(&self) -> Commands<'_> {
        let encoder = self.device.create_command_encoder(&Default::default());
        Commands { gpu: self, pass: None, encoder, timestamps: None }
    }

    pub(crate) fn wait(&self, submission: &Submission) -> Result<(), GpuError> {
        self.wait_until(Some(&submission.index))
    }

    /// Waits for a submission, or for all so far.
    fn wait_until(&self, index: Option<&wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        let timeout = self.is_software().then_some(SOFTWARE_NAP);
        loop {
            match self
                .guarded(|| self.device.poll(wgpu::PollType::Wait { submission_index: index.cloned(), timeout }))?
            {
                Ok(_) => return Ok(()),
                Err(wgpu::PollError::Timeout) => {}
                Err(_) => return Err(self.lost()),
            }
        }
    }

    fn is_software(&self) -> bool {
        self.info().kind == DeviceKind::Software
    }

    pub(crate) fn download(&self, bytes: usize) -> Result<Download, GpuError> {
        let buffer = self.create_buffer(bytes, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)?;
        Ok(Download { buffer, filled: 0 })
    }

    /// Waits for the submission that fills `download`, and returns its contents.
    pub(crate) fn read<T: bytemuck::Pod>(&self, download: Download, filler: &Submission) -> Result<Vec<T>, GpuError> {
        let (sender, mapped) = mpsc::channel();
        download.buffer.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        self.wait(filler)?;
        let Ok(Ok(())) = mapped.recv() else { return Err(self.lost()) };
        let view = download.buffer.get_mapped_range(..).map_err(|_| self.lost())?;
        Ok(bytemuck::pod_collect_to_vec(&view[..download.filled]))
    }

    /// Seconds that the dispatches of `record` take: by the device's clock, or else by the host's.
    pub(crate) fn time(&self, record: impl FnOnce(&mut Commands)) -> Result<f64, GpuError> {
        let mut commands = self.commands();
        if !self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            record(&mut commands);
            let start = Instant::now();
            self.wait(&commands.submit()?)?;
            return Ok(start.elapsed().as_secs_f64());
        }
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let queries = self.device.create_query_set(&descriptor);
        commands.timestamps = Some(queries.clone());
        record(&mut commands);
        let resolved = self.create_buffer(16, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC)?;
        commands.outside_pass().resolve_query_set(&queries, 0..2, &resolved, 0);
        let mut download = self.download(16)?;
        commands.copy(&resolved, 0..16, &mut download);
        let ticks: Vec<u64> = self.read(download, &commands.submit()?)?;
        Ok(ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(self.queue.get_timestamp_period()) * 1e-9)
    }
}

impl Commands<'_> {
    /// Binds the feed, with its uniform window at `offset`, and the heaps.
    pub(crate) fn bind(&mut self, feed: &BindGroup, offset: usize, heaps: &BindGroup) {
        let pass = self.pass();
        pass.set_bind_group(0, feed, &[offset as u32]);
        pass.set_bind_group(1, heaps, &[]);
    }

    pub(crate) fn dispatch(&mut self, pipeline: &Pipeline, [x, y]: [usize; 2]) {
        let pass = self.pass();
        pass.set_pipeline(pipeline);
        pass.dispatch_workgroups(x as u32, y as u32, 1);
    }

    /// Appends some bytes of `source` to `download`.
    pub(crate) fn copy(&mut self, source: &Buffer, bytes: Range<usize>, download: &mut Download) {
        let (from, to, size) = (bytes.start as u64, download.filled as u64, bytes.len() as u64);
        self.outside_pass().copy_buffer_to_buffer(source, from, &download.buffer, to, size);
        download.filled += bytes.len();
    }

    /// Copies a whole buffer over another of its size.
    pub(crate) fn duplicate(&mut self, source: &Buffer, copy: &Buffer) {
        self.outside_pass().copy_buffer_to_buffer(source, 0, copy, 0, None);
    }

    pub(crate) fn clear(&mut self, buffer: &Buffer, bytes: Range<usize>) {
        self.outside_pass().clear_buffer(buffer, bytes.start as u64, Some(bytes.len() as u64));
    }

    pub(crate) fn submit(self) -> Result<Submission, GpuError> {
        drop(self.pass);
        let (gpu, buffer) = (self.gpu, self.encoder.finish());
        let start = Instant::now();
        if gpu.is_software() {
            // The driver would wait in `submit` anyway, but in one long sleep.
            gpu.wait_until(None)?;
        }
        let index = gpu.guarded(|| gpu.queue.submit([buffer]))?.ok_or_else(|| gpu.lost())?;
        Ok(Submission { index, queueing: start.elapsed() })
    }

    fn pass(&mut self) -> &mut wgpu::ComputePass<'static> {
        self.pass.get_or_insert_with(|| {
            let timestamp_writes = self.timestamps.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            });
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            self.encoder.begin_compute_pass(&descriptor).forget_lifetime()
        })
    }

    fn outside_pass(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        &mut self.encoder
    }
}
