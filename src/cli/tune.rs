//! `elbo tune`.

use std::time::Duration;

use elbo::Gpu;
use elbo::bench::{TuningReport, tune};
use elbo::gpu::{DeviceKind, Tuning};

use crate::arguments::Global;
use crate::console::{self, sides};
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(after_help = "\
It times matrix products with many tiles, and fits the planner's model of the device to them. Close other programs that
use the device first. Tune again after a change of driver. A run that is resumed keeps the plans that it began with.

Examples:
  elbo tune
  elbo tune --json > my-card.json")]
pub struct Arguments {
    /// Remove the device's stored tuning
    #[arg(long)]
    forget: bool,
    /// About how long to measure
    #[arg(long, value_name = "N", default_value_t = 60, conflicts_with = "forget")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    seconds: u64,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let gpu = global.gpu()?;
    if arguments.forget {
        let was_tuned = Tuning::forget(gpu.info()).map_err(Failure::Tuning)?;
        console::tell(if was_tuned { "forgot its tuning" } else { "it was not tuned" });
        return Ok(());
    }
    console::tell(format!("timing tiles for about {} s", arguments.seconds));
    let report = tune(&gpu, Duration::from_secs(arguments.seconds))?;
    // Stored first, since the reader of the results may leave.
    let stored = report.tuning.store(gpu.info());
    if global.json { console::print_json(&report) } else { show(&report) }?;
    console::tell(format!("saved {}", stored.map_err(Failure::Tuning)?.display()));
    Ok(())
}

/// Someone who has no GPU has just been told so, which matters more.
pub fn suggest(gpu: &Gpu) {
    if gpu.info().kind != DeviceKind::Software && Tuning::stored(gpu.info()).is_none() {
        console::tell("note: this GPU is not tuned; `elbo tune` takes a minute, once, and may make training faster");
    }
}

fn show(report: &TuningReport) -> Result {
    let mut rows = vec![["GFLOP/s untuned", "tuned", "product", "task", "tile"].map(String::from)];
    rows.extend(report.products.iter().map(|it| {
        let [untuned, tuned] = [&it.untuned, &it.tuned].map(|timing| format!("{:.1}", timing.gflops));
        [untuned, tuned, sides(it.product), it.task.clone(), it.tuned.tile.clone()]
    }));
    console::print_table(&rows, 0..2)?;
    let TuningReport { tiles_timed, speedup, tuning: Tuning { units, most_blocks, .. }, .. } = report;
    console::print(format!(
        "{tiles_timed} tiles timed: {units} units, up to {} sums a thread; these products run {speedup:.2} times as fast",
        16 * most_blocks
    ))
}
