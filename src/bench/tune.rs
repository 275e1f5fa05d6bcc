//! Measures a device, and fits its profile.

use std::time::{Duration, Instant};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use super::baseline::multiply_add_in_groups;
use super::fit::fit;
use super::isolated_product::IsolatedProduct;
use super::timings::{Timings, speedup};
use super::{KernelError, TileTiming, Workload};
use crate::gpu::{AdapterInfo, Gpu, Profile, Tuning};
use crate::model::Result;
use crate::plan::Precision;

/// A product with less of its network's operations than this is not timed.
const LEAST_SHARE: f64 = 0.025;
/// A choice must save this share of the time to count as faster.
const MARGIN: f64 = 0.03;
/// Makes a workgroup of multiply-adds last far longer than its launch.
const LONG_LOOP: usize = 16_384;

/// What [`tune`] found.
#[derive(Clone, Debug, Serialize)]
pub struct TuningReport {
    /// The version of elbo.
    pub version: &'static str,
    /// The device.
    pub adapter: AdapterInfo,
    /// What was found. [`Tuning::store`] makes later plans use it.
    pub tuning: Tuning,
    /// How many tiles were timed.
    pub tiles_timed: usize,
    /// How many times faster the products got, as a geometric mean.
    pub speedup: f64,
    /// Those products.
    pub products: Vec<TunedProduct>,
}

/// A product under the planner's choices.
#[derive(Clone, Debug, Serialize)]
pub struct TunedProduct {
    /// Its task.
    pub task: String,
    /// Its M, N and K.
    pub product: [usize; 3],
    /// Before tuning.
    pub untuned: TileTiming,
    /// After.
    pub tuned: TileTiming,
}

/// Times tiles for about `duration`, and fits the device's profile to them. It stores nothing.
///
/// Each round times, for every product, one tile that the costs so far think good, and then fits them again.
pub fn tune(gpu: &Gpu, duration: Duration) -> Result<TuningReport, KernelError> {
    let (start, untuned) = (Instant::now(), gpu.untuned_profile());
    let products = products(untuned)?;
    let mut timings = Timings::new(gpu.with_profile(untuned.clone()), &products);
    let untuned_choices = timings.choices(untuned)?;

    let most_blocks = most_blocks_to_try(untuned);
    let mut profile = Profile { units: count_units(&timings.gpu)?, most_blocks, ..untuned.clone() };
    if untuned.paired_floats {
        let mut unpaired =
            Timings::new(gpu.with_profile(Profile { paired_floats: false, ..untuned.clone() }), &products);
        if speedup(&untuned_choices, &unpaired.choices(untuned)?) > 1.0 + MARGIN {
            (timings, profile.paired_floats) = (unpaired, false);
        }
    }

    let mut random = ChaCha8Rng::seed_from_u64(0);
    for round in 0.. {
        let round_start = Instant::now();
        // The first rounds look far, to learn every term. Later ones look near the best.
        let reach = [0.7, 0.4, 0.2].get(round).copied().unwrap_or([0.0, 0.1][round % 2]);
        let tiles = timings.untimed_tiles(&profile, |count| (reach * random.random::<f64>() * count as f64) as usize);
        timings.time(&tiles)?;
        profile.costs = fit(&untuned.costs, &timings.samples(&profile));
        if start.elapsed() + 2 * round_start.elapsed() > duration || tiles.iter().all(Option::is_none) {
            break;
        }
    }
    profile.most_blocks = timings.largest_tile_that_pays();

    // What was measured on a busy machine may be worse than what is built in.
    let with_built_in_costs = Profile { costs: untuned.costs, most_blocks: untuned.most_blocks, ..profile.clone() };
    let mut best = (untuned.clone(), untuned_choices.clone());
    for finalist in [with_built_in_costs, profile] {
        let choices = timings.choices(&finalist)?;
        if speedup(&best.1, &choices) > 1.0 + MARGIN {
            best = (finalist, choices);
        }
    }
    let (profile, choices) = best;
    let report = |(isolated, (&(before, then), &(after, now))): (&IsolatedProduct, _)| TunedProduct {
        task: isolated.name.clone(),
        product: isolated.product.sizes(),
        untuned: isolated.timing(before, then),
        tuned: isolated.timing(after, now),
    };
    Ok(TuningReport {
        version: env!("CARGO_PKG_VERSION"),
        adapter: gpu.info().clone(),
        tuning: profile.tuning(),
        tiles_timed: timings.timed.iter().map(Vec::len).sum(),
        speedup: speedup(&untuned_choices, &choices),
        products: products.iter().zip(untuned_choices.iter().zip(&choices)).map(report).collect(),
    })
}

pub(super) fn most_blocks_to_try(untuned: &Profile) -> usize {
    2 * untuned.most_blocks
}

/// The products of a small, a large and a convolutional network, whose sizes are none of the benchmark's.
fn products(profile: &Profile) -> Result<Vec<IsolatedProduct>> {
    let scale = (profile.submission_flops / 1e10).ceil() as usize;
    let large = Workload::new("large", [&[640], &[], &[576]], 48, 96 * scale);
    let mut products = IsolatedProduct::all_of(&large, Precision::F32, LEAST_SHARE)?;
    if profile.matrix_units.is_some() && profile.costs.matrix_multiply < profile.costs.multiply {
        products.extend(IsolatedProduct::all_of(&large, Precision::F16, 4.0 * LEAST_SHARE)?);
    }
    let small = Workload::new("small", [&[200], &[], &[300]], 12, 160);
    let pictures = Workload::new("pictures", [&[3, 24, 24], &[24, 48], &[]], 24, 24 * scale);
    for workload in [small, pictures] {
        products.extend(IsolatedProduct::all_of(&workload, Precision::F32, LEAST_SHARE)?);
    }
    Ok(products)
}

/// The most workgroups of multiply-adds that take about as long as one.
fn count_units(gpu: &Gpu) -> Result<usize, KernelError> {
    let seconds = |groups: usize| -> Result<f64, KernelError> {
        let kernel = multiply_add_in_groups("ceiling/multiply-add", gpu.profile(), groups, LONG_LOOP);
        let checked = kernel.check(gpu)?;
        Ok((0..5).try_fold(f64::INFINITY, |best, _| checked.time(2).map(|seconds| best.min(seconds)))?)
    };
    let one = seconds(1)?;
    let (mut fitting, mut too_many) = (1, None);
    while fitting < Tuning::MOST_UNITS && too_many != Some(fitting + 1) {
        let groups = too_many.map_or(2 * fitting, |too_many| usize::midpoint(fitting, too_many));
        if seconds(groups)? < 1.6 * one { fitting = groups } else { too_many = Some(groups) }
    }
    Ok(fitting)
}
