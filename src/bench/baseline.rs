//! The kernels of `shaders/ceilings.wgsl`, which no plan uses.

use minijinja::context;

use super::check::{Layer, Mismatch, random_values, spot_check};
use super::kernel::{Compiled, Runnable};
use super::sizes::{crossed, flops};
use super::{Kernel, Work};
use crate::gpu::{Gpu, Profile};
use crate::kernels::{GRID_SIDE, StepUniforms, roofline_source};
use crate::model::Result;
use crate::reference::{Approx, layers};

/// The independent vec4s of a thread, its loop's iterations, and the multiply-adds on each vec4 in an iteration.
const ACCUMULATORS: usize = 6;
const ITERATIONS: usize = 512;
const UNROLL: usize = 4;
/// The relative error that so many multiply-adds in a row may have.
const DRIFT: f64 = 5e-5;
/// The naive product is about this many times slower than the kernels that submissions are sized for.
const NAIVE_SLOWNESS: f64 = 8.0;

/// Looks for a wrong result, given the inputs and the results.
type Verify = Box<dyn Fn(&[f32], &[f32]) -> Option<Mismatch>>;

pub(super) struct Baseline {
    source: String,
    groups: usize,
    inputs: Box<dyn Fn() -> Vec<f32>>,
    /// The floats that it writes.
    results: usize,
    verify: Verify,
}

pub(super) fn multiply_add(name: &'static str, profile: &Profile) -> Kernel {
    let groups = profile.submission_flops / 2.0 / multiply_add_flops(profile.threads, ITERATIONS);
    multiply_add_in_groups(name, profile, groups as usize, ITERATIONS)
}

fn multiply_add_flops(threads: usize, iterations: usize) -> f64 {
    8.0 * (ACCUMULATORS * UNROLL * threads) as f64 * iterations as f64
}

pub(super) fn multiply_add_in_groups(
    name: &'static str,
    profile: &Profile,
    groups: usize,
    iterations: usize,
) -> Kernel {
    let threads = groups * profile.threads;
    let baseline = Baseline {
        source: roofline_source(
            profile,
            context! { kernel => "multiply_add", accumulators => ACCUMULATORS, unroll => UNROLL, ITERATIONS => iterations },
        ),
        groups,
        // Four gains, then four offsets. With a gain of 1, the result counts the iterations.
        inputs: Box::new(|| vec![1.0, -1.0, 0.5, 0.99, 1.0, 2.0, 3.0, 4.0]),
        results: 4 * threads,
        verify: Box::new(move |inputs, results| {
            spot_check(results, |at| {
                let [gain, offset] = [0, 4].map(|first| f64::from(inputs[first + at % 4]));
                let last = |index| (0..iterations * UNROLL).fold((at / 4 + index) as f64, |x, _| x * gain + offset);
                let sum: f64 = (0..ACCUMULATORS).map(last).sum();
                Approx::within(sum, DRIFT * sum.abs())
            })
        }),
    };
    baseline.named(name, &[threads, iterations * UNROLL], Work::Flops(multiply_add_flops(threads, iterations)))
}

pub(super) fn copy(name: &'static str, profile: &Profile, size: [usize; 2]) -> Kernel {
    let count = (size[0] * size[1]).div_ceil(4);
    let iterations = count.div_ceil(profile.threads).min(profile.vec4s_a_thread);
    let baseline = Baseline {
        source: roofline_source(profile, context! { kernel => "copy", COUNT => count, ITERATIONS => iterations }),
        groups: count.div_ceil(iterations * profile.threads),
        inputs: Box::new(move || random_values(4 * count)),
        results: 4 * count,
        verify: Box::new(|inputs, results| spot_check(results, |at| inputs[at].into())),
    };
    baseline.named(name, &size, Work::Bytes(32 * count))
}

/// It takes only as many of the rows as fit a submission, and its size says so.
pub(super) fn naive_product(name: &'static str, profile: &Profile, [m, n, k]: [usize; 3]) -> Kernel {
    let m = m.min((profile.submission_flops / NAIVE_SLOWNESS / flops([1, n, k])).ceil() as usize);
    let [width, depth] = [n, k].map(|side| side.next_multiple_of(4));
    let baseline = Baseline {
        source: roofline_source(profile, context! { ROWS => m, WIDTH => width / 4, DEPTH => depth / 4 }),
        groups: (m * width / 4).div_ceil(profile.threads),
        inputs: Box::new(move || random_values(m * depth + depth * width)),
        results: m * width,
        verify: Box::new(move |inputs, results| {
            let (a, b) = inputs.split_at(m * depth);
            let layer = Layer { tensors: [results, a, b], examples: m, f16_operands: false };
            layer.check(0, layers::project(depth, width), |sum, _| sum)
        }),
    };
    baseline.named(name, &[m, n, k], Work::Flops(flops([m, n, k])))
}

impl Baseline {
    fn named(self, name: &'static str, size: &[usize], work: Work) -> Kernel {
        Kernel { name, size: crossed(size), work, code: Box::new(self) }
    }
}

impl Runnable for Baseline {
    fn run(&self, gpu: &Gpu) -> Result<Compiled<'_>> {
        let down = self.groups.div_ceil(GRID_SIDE);
        let grid @ [across, _] = [self.groups.div_ceil(down), down];
        let inputs = (self.inputs)();
        let results = 4 * inputs.len()..4 * (inputs.len() + self.results);
        // The grid's spare workgroups may write too.
        let arena = gpu.storage(results.end + 16 * gpu.profile().threads * (across * down - self.groups))?;
        gpu.write(&arena, 0, bytemuck::cast_slice(&inputs))?;
        let step_bytes = size_of::<StepUniforms>();
        let feed = gpu.bind_feed(&gpu.uniform(step_bytes)?, step_bytes, &gpu.storage(0)?)?;
        let (arenas, pipeline) =
            (gpu.bind_arenas(std::slice::from_ref(&arena))?, gpu.compile("baseline", &self.source, 1, false)?);

        let device = gpu.clone();
        let time = move |repeats: usize| -> Result<f64> {
            let seconds = device.time(|commands| {
                commands.bind(&feed, 0, &arenas);
                (0..repeats).for_each(|_| commands.dispatch(&pipeline, None, grid));
            })?;
            Ok(seconds / repeats as f64)
        };
        time(1)?;
        let (mut commands, mut download) = (gpu.commands(), gpu.download(results.len(), 1)?);
        commands.copy(&arena, results, &mut download);
        let results: Vec<f32> = gpu.read(download, &commands.submit()?)?;
        Ok(Compiled { mismatch: (self.verify)(&inputs, &results), tile: None, time: Box::new(time) })
    }
}
