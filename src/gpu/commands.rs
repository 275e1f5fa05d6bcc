//! Records work, submits it, and reads results back.

use std::ops::Range;
use std::sync::mpsc;
use std::time::Instant;

use super::queue::COUNTER_BYTES;
use super::{BindGroup, Buffer, Gpu, GpuError, Pipeline, Submission};

/// Work being recorded. Consecutive dispatches share a compute pass.
pub(crate) struct Commands<'a> {
    gpu: &'a Gpu,
    pass: Option<wgpu::ComputePass<'static>>,
    ended_passes: u32,
    encoder: wgpu::CommandEncoder,
    timestamps: Option<wgpu::QuerySet>,
}

/// A buffer that the host can read, filled by [`Commands::copy`]. After its data comes the pass counter, as it was
/// at each copy.
pub(crate) struct Download {
    buffer: Buffer,
    /// The bytes reserved for data. The counters start here.
    room: usize,
    filled: usize,
    passes_before_copy: Vec<u32>,
}

impl Gpu {
    pub(crate) fn commands(&self) -> Commands<'_> {
        let encoder = self.device.create_command_encoder(&Default::default());
        Commands { gpu: self, pass: None, ended_passes: 0, encoder, timestamps: None }
    }

    pub(crate) fn wait(&self, submission: &Submission) -> Result<(), GpuError> {
        self.wait_until(Some(&submission.index))
    }

    /// Waits for all uploads and work, which frees the buffers that only they still used.
    pub(crate) fn flush(&self) -> Result<(), GpuError> {
        self.wait(&self.commands().submit()?)
    }

    /// Waits for a submission, or for all so far.
    fn wait_until(&self, index: Option<&wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        let timeout = self.untuned_profile().poll_interval;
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

    /// Room for so many bytes, in so many copies of one submission.
    pub(crate) fn download(&self, bytes: usize, pieces: usize) -> Result<Download, GpuError> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let buffer = self.create_buffer(bytes + COUNTER_BYTES * pieces, usage)?;
        Ok(Download { buffer, room: bytes, filled: 0, passes_before_copy: Vec::with_capacity(pieces) })
    }

    /// Waits for the submission that fills `download`, and returns its contents, unless any work so far was dropped.
    pub(crate) fn read<T: bytemuck::Pod>(&self, download: Download, filler: &Submission) -> Result<Vec<T>, GpuError> {
        let (sender, mapped) = mpsc::channel();
        download.buffer.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        self.wait(filler)?;
        let Ok(Ok(())) = mapped.recv() else { return Err(self.lost()) };
        let view = download.buffer.get_mapped_range(..).map_err(|_| self.lost())?;
        let expected = download.passes_before_copy.iter().map(|&passes| filler.counter_after(passes).to_le_bytes());
        if !expected.zip(view[download.room..].chunks(COUNTER_BYTES)).all(|(expected, counter)| expected == counter) {
            return Err(self.fail(GpuError::DroppedWork { device: self.info().name.clone() }));
        }
        Ok(bytemuck::pod_collect_to_vec(&view[..download.filled]))
    }

    /// Seconds that the dispatches of `record` take: by the device's clock, or by the host's if that did not tick.
    #[cfg(feature = "models")]
    pub(crate) fn time(&self, record: impl FnOnce(&mut Commands)) -> Result<f64, GpuError> {
        let mut commands = self.commands();
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let has_clock = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let queries = has_clock.then(|| self.device.create_query_set(&descriptor));
        commands.timestamps.clone_from(&queries);
        record(&mut commands);
        let resolved = self.create_buffer(16, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC)?;
        if let Some(queries) = &queries {
            commands.outside_pass().resolve_query_set(queries, 0..2, &resolved, 0);
        }
        let mut download = self.download(16, 1)?;
        commands.copy(&resolved, 0..16, &mut download);
        let start = Instant::now();
        let ticks: Vec<u64> = self.read(download, &commands.submit()?)?;
        let by_device = ticks[1].saturating_sub(ticks[0]) as f64 * self.queue.nanoseconds_a_tick() * 1e-9;
        Ok(if has_clock && by_device > 0.0 { by_device } else { start.elapsed().as_secs_f64() })
    }
}

impl Commands<'_> {
    /// Binds the feed, with its uniform window at `offset`, and the arenas.
    pub(crate) fn bind(&mut self, feed: &BindGroup, offset: usize, arenas: &BindGroup) {
        let pass = self.pass();
        pass.set_bind_group(0, feed, &[offset as u32]);
        pass.set_bind_group(1, arenas, &[]);
    }

    pub(crate) fn dispatch(&mut self, pipeline: &Pipeline, arguments: Option<&BindGroup>, [x, y]: [usize; 2]) {
        let pass = self.pass();
        pass.set_pipeline(pipeline);
        if let Some(arguments) = arguments {
            pass.set_bind_group(2, arguments, &[]);
        }
        pass.dispatch_workgroups(x as u32, y as u32, 1);
    }

    /// Appends some bytes of `source` to `download`.
    pub(crate) fn copy(&mut self, source: &Buffer, bytes: Range<usize>, download: &mut Download) {
        let (from, to, size) = (bytes.start as u64, download.filled as u64, bytes.len() as u64);
        self.outside_pass().copy_buffer_to_buffer(source, from, &download.buffer, to, size);
        let to = (download.room + COUNTER_BYTES * download.passes_before_copy.len()) as u64;
        self.encoder.copy_buffer_to_buffer(&self.gpu.queue.counter, 0, &download.buffer, to, COUNTER_BYTES as u64);
        download.passes_before_copy.push(self.ended_passes);
        download.filled += bytes.len();
    }

    /// Copies some bytes of `source` into another buffer.
    pub(crate) fn copy_on_device(&mut self, source: &Buffer, bytes: Range<usize>, target: &Buffer, offset: usize) {
        let (from, size) = (bytes.start as u64, bytes.len() as u64);
        self.outside_pass().copy_buffer_to_buffer(source, from, target, offset as u64, size);
    }

    /// Submits commands that have no dispatch, so that later downloads fail if the device drops them.
    pub(crate) fn submit_counted(mut self) -> Result<Submission, GpuError> {
        self.pass();
        self.submit()
    }

    pub(crate) fn clear(&mut self, buffer: &Buffer, bytes: Range<usize>) {
        self.outside_pass().clear_buffer(buffer, bytes.start as u64, Some(bytes.len() as u64));
    }

    pub(crate) fn submit(mut self) -> Result<Submission, GpuError> {
        self.outside_pass();
        let (gpu, work, passes) = (self.gpu, self.encoder.finish(), self.ended_passes);
        let start = Instant::now();
        if gpu.untuned_profile().poll_interval.is_some() {
            // The driver would wait in `submit` anyway, but in one long sleep.
            gpu.wait_until(None)?;
        }
        let submitted = gpu.guarded(|| gpu.queue.submit(&gpu.device, work, passes))?;
        let mut submission = submitted.ok_or_else(|| gpu.lost())?;
        submission.queueing = start.elapsed();
        Ok(submission)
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
        if let Some(pass) = self.pass.take() {
            self.gpu.queue.end_pass(pass);
            self.ended_passes += 1;
        }
        &mut self.encoder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Submits as a device would that failed to run the commands, and said nothing.
    fn submit_and_drop(mut commands: Commands) -> Submission {
        commands.outside_pass();
        Commands { encoder: commands.gpu.commands().encoder, ..commands }.submit().unwrap()
    }

    /// Reads back a 7, through a submission that `submit` may drop.
    fn round_trip(gpu: &Gpu, submit: fn(Commands) -> Submission) -> Result<Vec<u32>, GpuError> {
        let (buffer, mut download, mut commands) = (gpu.storage(4)?, gpu.download(4, 1)?, gpu.commands());
        gpu.write(&buffer, 0, &7_u32.to_le_bytes())?;
        commands.copy(&buffer, 0..4, &mut download);
        gpu.read(download, &submit(commands))
    }

    #[test]
    fn a_dropped_download_is_an_error() {
        let result = round_trip(&Gpu::best().unwrap(), submit_and_drop);
        assert!(matches!(result, Err(GpuError::DroppedWork { .. })), "{result:?}");
    }

    #[test]
    fn a_dropped_pass_fails_every_later_result() {
        let gpu = Gpu::best().unwrap();
        assert_eq!(round_trip(&gpu, |commands| commands.submit().unwrap()).unwrap(), [7]);
        let mut commands = gpu.commands();
        commands.pass();
        submit_and_drop(commands);
        for _ in 0..2 {
            let result = round_trip(&gpu, |commands| commands.submit().unwrap());
            assert!(matches!(result, Err(GpuError::DroppedWork { .. })), "{result:?}");
        }
    }
}
