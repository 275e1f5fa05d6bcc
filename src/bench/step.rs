//! Times the training step, on the very path that training takes.

use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use serde::Serialize;

use super::Workload;
use super::median::{LEAST_SECONDS, median_seconds};
use crate::gpu::Gpu;
use crate::model::Result;
use crate::plan::{Precision, Task};
use crate::train::Stepper;

/// Each round of steps lasts about this long.
const ROUND_SECONDS: f64 = 0.3;
const MOST_STEPS: usize = 8192;

/// How fast a training step is.
#[derive(Clone, Debug, Serialize)]
pub struct StepTiming {
    /// The adapter's name.
    pub device: String,
    /// The workload's name.
    pub workload: String,
    /// The arithmetic of the products.
    pub precision: Precision,
    /// Microseconds a step by the host's clock, waiting included: the median of five rounds.
    pub step_us: f64,
    /// Microseconds a step that the host spends preparing and encoding it, apart from waiting for the queue.
    pub host_us: f64,
    /// Dispatches a step.
    pub dispatches: usize,
    /// Seconds from planning to the end of the first step, compilation included.
    pub first_step_s: f64,
    /// The loss of the first step.
    pub first_loss: f64,
    /// The mean loss of the last round.
    pub last_loss: f64,
    /// Each dispatch's time, if it was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub breakdown: Vec<DispatchTiming>,
}

/// One dispatch, timed on its own.
#[derive(Clone, Debug, Serialize)]
pub struct DispatchTiming {
    /// Its tasks.
    pub name: String,
    /// Its workgroups.
    pub workgroups: usize,
    /// Microseconds, by the device's clock where it has one.
    pub us: f64,
    /// The rate of its useful operations.
    pub gflops: f64,
}

/// Trains a workload for a few seconds, and times it.
pub fn time_step(gpu: &Gpu, workload: &Workload, precision: Precision, breakdown: bool) -> Result<StepTiming> {
    let (model, data) = workload.model_and_data(precision, workload.examples())?;
    let mut order: Vec<u32> = (0..data.len() as u32).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(0));

    let start = Instant::now();
    let mut stepper = Stepper::new(gpu, &model, &data, None, data.len())?;
    let (mut first, mut last) = (None, (0.0, Duration::ZERO));
    let step_seconds = median_seconds(ROUND_SECONDS, MOST_STEPS, |steps| {
        let examples: Vec<u32> = order.iter().copied().cycle().take(steps * stepper.batch).collect();
        let (round, host_before) = (Instant::now(), stepper.program.host_time());
        stepper.queue(&examples)?;
        let totals = stepper.program.take_totals()?;
        let seconds = round.elapsed().as_secs_f64();
        let loss = stepper.sums(&totals, examples.len())[0] / examples.len() as f64;
        first.get_or_insert((loss, start.elapsed()));
        last = (loss, (stepper.program.host_time() - host_before) / steps as u32);
        Ok(seconds / steps as f64)
    })?;

    let Stepper { program, feed, .. } = &stepper;
    let dispatches = &program.plan().dispatches;
    let mut timings = Vec::new();
    for (index, dispatch) in dispatches.iter().enumerate().filter(|_| breakdown) {
        let seconds = median_seconds(LEAST_SECONDS, 500, |repeats| Ok(program.time_dispatch(feed, index, repeats)?))?;
        let gflops = dispatch.tasks.iter().map(Task::flops).sum::<f64>() / seconds / 1e9;
        timings.push(DispatchTiming { name: dispatch.name(), workgroups: dispatch.groups, us: seconds * 1e6, gflops });
    }
    let (first_loss, first_step) = first.unwrap_or_default();
    Ok(StepTiming {
        device: gpu.info().name.clone(),
        workload: workload.name.clone(),
        precision,
        step_us: step_seconds * 1e6,
        host_us: last.1.as_secs_f64() * 1e6,
        dispatches: dispatches.len(),
        first_step_s: first_step.as_secs_f64(),
        first_loss,
        last_loss: last.0,
        breakdown: timings,
    })
}
