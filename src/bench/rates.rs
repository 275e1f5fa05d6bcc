//! Times the kernels, and sets each against its ceiling.

use serde::Serialize;

use super::catalogue::CEILING;
use super::{Kernel, KernelError, KernelSizes, Work, kernels};
use crate::gpu::Gpu;

/// A line of the kernel benchmark.
#[derive(Clone, Debug, Serialize)]
pub struct KernelTiming {
    /// The adapter's name.
    pub device: String,
    /// The kernel's name.
    pub kernel: &'static str,
    /// Its size.
    pub size: String,
    /// Microseconds a run, by the device's clock where it has one: the median of five rounds.
    pub us: f64,
    /// The rate of its useful operations, if arithmetic bounds it.
    pub gflops: Option<f64>,
    /// The rate at which it reads and writes, if memory bounds it.
    pub gb_per_s: Option<f64>,
    /// That rate over the f32 multiply-add rate, or the copy's. Matrix units and caches can take it past 1.
    pub share_of_ceiling: Option<f64>,
    /// A product's tile.
    pub tile: Option<String>,
}

/// Checks and times the device's ceilings, then each kernel with `filter` in its [label](Kernel::label).
/// A kernel runs when the iterator reaches it.
pub fn time_kernels(
    gpu: &Gpu,
    sizes: &KernelSizes,
    filter: &str,
) -> Result<impl Iterator<Item = Result<KernelTiming, KernelError>>, KernelError> {
    let all = kernels(gpu.profile(), sizes)?;
    let matches = move |kernel: &Kernel| kernel.label().contains(filter);
    if !all.iter().any(matches) {
        let mut names: Vec<_> = all.iter().map(|kernel| kernel.name).collect();
        names.sort_unstable();
        names.dedup();
        return Err(KernelError::NoMatch { filter: filter.into(), known: names.join(", ") });
    }
    let (mut most_gflops, mut most_gb_per_s) = (None, None);
    let wanted = all.into_iter().filter(move |kernel| kernel.name.starts_with(CEILING) || matches(kernel));
    Ok(wanted.map(move |kernel| {
        let checked = kernel.check(gpu)?;
        let seconds = checked.median_seconds()?;
        let (gflops, gb_per_s) = match kernel.work {
            Work::Flops(flops) => (Some(flops / seconds / 1e9), None),
            Work::Bytes(bytes) => (None, Some(bytes as f64 / seconds / 1e9)),
            Work::Dispatch => (None, None),
        };
        // The first rate of each kind is its ceiling.
        let share = |rate: Option<f64>, ceiling: &mut Option<f64>| rate.map(|rate| rate / *ceiling.get_or_insert(rate));
        Ok(KernelTiming {
            device: gpu.info().name.clone(),
            kernel: kernel.name,
            size: kernel.size.clone(),
            us: seconds * 1e6,
            gflops,
            gb_per_s,
            share_of_ceiling: share(gflops, &mut most_gflops).or(share(gb_per_s, &mut most_gb_per_s)),
            tile: checked.tile().map(|tile| tile.to_string()),
        })
    }))
}
