//! Replays steps, many to a submission, while the device works on the submissions before.

use std::time::{Duration, Instant};

use super::error::{Result, require};
use super::feed::{MOST_STEPS, STEP_BYTES};
use super::{ExecError, Feed, Program, Step};
use crate::gpu::{Download, Submission};
use crate::kernels::{ADAM_BETAS, StepUniforms};
use crate::plan::Task;

/// Submissions that may be queued, so that the device never waits for the host.
const MOST_IN_FLIGHT: usize = 2;
/// The most output that one submission hands back.
const OUTPUT_BYTES: usize = 16 << 20;

/// Outputs on their way to the host, and the size of each step's batch.
struct Pending(Download, Submission, Vec<usize>);

impl Program {
    /// Queues these steps. It returns once the last are submitted; [`Program::take_totals`] waits for them.
    pub fn run<'s>(&mut self, feed: &mut Feed, steps: impl IntoIterator<Item = Step<'s>>) -> Result<()> {
        self.run_with_outputs(feed, steps, |_| Ok::<_, ExecError>(()))
    }

    /// Runs these steps, and hands `receive` each one's outputs: for each, its examples' features in a row.
    pub fn run_with_outputs<'s, E: From<ExecError>>(
        &mut self,
        feed: &mut Feed,
        steps: impl IntoIterator<Item = Step<'s>>,
        mut receive: impl FnMut(Vec<Vec<f32>>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut steps, mut earlier) = (steps.into_iter(), None);
        loop {
            let submitted: Vec<Step> = steps.by_ref().take(self.steps_a_submission(feed)).collect();
            let pending = if submitted.is_empty() { None } else { self.submit(feed, &submitted)? };
            if let Some(Pending(download, submission, sizes)) = std::mem::replace(&mut earlier, pending) {
                let floats: Vec<f32> = self.gpu.read(download, &submission).map_err(ExecError::from)?;
                let mut rest = floats.as_slice();
                for batch_size in sizes {
                    let outputs = self.plan.graph.outputs.iter();
                    receive(outputs.map(|&output| self.take_rows(output, batch_size, &mut rest)).collect())?;
                }
            }
            if submitted.is_empty() {
                return Ok(());
            }
        }
    }

    /// How many steps share a submission: enough to hide its cost, and few enough to end well within a second.
    pub fn steps_a_submission(&self, feed: &Feed) -> usize {
        let by_time = (self.gpu.profile().submission_flops / self.plan.tasks().map(Task::work).sum::<f64>()) as usize;
        let by_output = OUTPUT_BYTES / self.output_bytes().max(1);
        by_time.min(by_output).min(feed.capacity / self.plan.graph.batch).clamp(1, MOST_STEPS)
    }

    /// The seconds that dispatch `index` takes on the last step's values, as the mean of `repeats` in a row.
    /// This leaves the weights and totals meaningless.
    #[cfg(feature = "models")]
    pub(crate) fn time_dispatch(&self, feed: &Feed, index: usize, repeats: usize) -> Result<f64> {
        let time = |launch: &super::launch::BoundLaunch| {
            self.gpu.time(|commands| {
                commands.bind(&feed.bind_group, 0, &self.bind_group);
                (0..repeats).for_each(|_| launch.record(commands));
            })
        };
        Ok(self.launches[index].iter().map(time).sum::<Result<f64, _>>()? / repeats as f64)
    }

    fn submit(&mut self, feed: &mut Feed, steps: &[Step]) -> Result<Option<Pending>> {
        while self.in_flight.len() > MOST_IN_FLIGHT {
            self.in_flight.pop_front().iter().try_for_each(|oldest| self.gpu.wait(oldest))?;
        }
        let start = Instant::now();
        self.upload(feed, steps)?;
        let outputs = &self.plan.graph.outputs;
        let mut download = (!outputs.is_empty())
            .then(|| self.gpu.download(steps.len() * self.output_bytes(), steps.len() * outputs.len()))
            .transpose()?;
        let (mut commands, mut recorded, mut queueing) = (self.gpu.commands(), 0.0, Duration::ZERO);
        for (slot, step) in steps.iter().enumerate() {
            commands.bind(&feed.bind_group, slot * STEP_BYTES, &self.bind_group);
            for launch in self.launches.iter().flatten() {
                // A step too long for one submission takes several, or the system would reset the device.
                if recorded > 0.0 && recorded + launch.work > self.gpu.profile().submission_flops {
                    queueing += std::mem::replace(&mut commands, self.gpu.commands()).submit()?.queueing;
                    commands.bind(&feed.bind_group, slot * STEP_BYTES, &self.bind_group);
                    recorded = 0.0;
                }
                launch.record(&mut commands);
                recorded += launch.work;
            }
            for &output in outputs {
                let place = self.rows_of_batch(output, step.examples.len());
                download
                    .iter_mut()
                    .for_each(|download| commands.copy(&self.arenas[place.arena], place.bytes(), download));
            }
        }
        let submission = commands.submit()?;
        self.in_flight.push_back(submission.clone());
        self.steps += steps.len();
        self.host_time += start.elapsed() - queueing - submission.queueing;
        Ok(download.map(|download| Pending(download, submission, steps.iter().map(|it| it.examples.len()).collect())))
    }

    fn upload(&self, feed: &mut Feed, steps: &[Step]) -> Result<()> {
        let batch = self.plan.graph.batch;
        require(feed.stride == self.stride() && feed.capacity >= batch, "the feed was made for another graph")?;
        let (mut indices, mut table) = (Vec::with_capacity(steps.len() * batch), vec![0; steps.len() * STEP_BYTES]);
        for (index, (step, slot)) in steps.iter().zip(table.chunks_mut(STEP_BYTES)).enumerate() {
            let batch_size = step.examples.len();
            require((1..=batch).contains(&batch_size), "a batch is empty, or larger than the graph's")?;
            let [mean_bias, variance_bias] = ADAM_BETAS.map(|beta| 1.0 - beta.powf(step.number.max(1) as f64));
            let values = StepUniforms {
                key: [step.noise as u32, (step.noise >> 32) as u32],
                first_index: 2 * indices.len() as u32,
                first_example: feed.first_example_word(),
                batch_size: batch_size as u32,
                inverse_batch_size: (batch_size as f32).recip(),
                steps_since_readback: (self.steps + index + 1) as f32,
                beta: step.beta as f32,
                step: step.number.max(1) as f32,
                rate: step.rate as f32,
                step_size: (step.rate / mean_bias) as f32,
                variance_correction: variance_bias.sqrt().recip() as f32,
                epsilon: step.epsilon as f32,
                padding: [0.0; 3],
            };
            slot[..size_of::<StepUniforms>()].copy_from_slice(bytemuck::bytes_of(&values));
            indices.extend_from_slice(step.examples);
        }
        self.gpu.write(&feed.steps, 0, &table)?;
        feed.upload(&indices)
    }

    fn output_bytes(&self) -> usize {
        self.plan.graph.outputs.iter().map(|&output| self.plan.place(output).bytes().len()).sum()
    }
}
