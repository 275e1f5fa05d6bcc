//! `elbo bench train`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use elbo::Precision;
use elbo::bench::{StepTiming, Workload, time_step};
use elbo::gpu::Profile;
use elbo::plan::{Plan, PlanOptions, Task};
use serde_json::json;

use crate::arguments::Global;
use crate::console::{self, number, sides};
use crate::failure::{Failure, Result};
use crate::workloads::Workloads;

#[derive(clap::Args)]
#[command(after_help = "\
Each workload is a Bernoulli VAE with ReLU, trained on random data.

Examples:
  elbo bench train
  elbo bench train --workload mlp --breakdown
  elbo bench train --shape 3x32x32 --conv 32,64 --latent 32 --plan-for apple")]
pub struct Arguments {
    #[command(flatten)]
    workloads: Workloads,
    /// Also time each dispatch on its own
    #[arg(long)]
    breakdown: bool,
    /// Time nothing, but show the step's plan for this kind of device; needs no device
    #[arg(long, value_name = "PROFILE", conflicts_with = "breakdown")]
    #[arg(value_parser = PossibleValuesParser::new(Profile::BUILT_IN).try_map(|it| Profile::built_in(&it).ok_or(it)))]
    plan_for: Option<Profile>,
    /// Also write each dispatch's WGSL into this folder, as WORKLOAD.NN.wgsl
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let (workloads, precision) = (arguments.workloads.all(), arguments.workloads.precision);
    let plan = |workload: &Workload, profile: &Profile| -> Result<Plan> {
        let plan = workload.plan(profile, PlanOptions { precision, ..Default::default() })?;
        arguments.dump.iter().try_for_each(|folder| dump(&plan, &workload.name, folder))?;
        Ok(plan)
    };
    if let Some(profile) = &arguments.plan_for {
        return workloads.iter().try_for_each(|it| show_plan(it, &plan(it, profile)?, precision, global));
    }
    let gpu = global.gpu()?;
    workloads.iter().try_for_each(|workload| {
        if arguments.dump.is_some() {
            plan(workload, gpu.profile())?;
        }
        let timing = time_step(&gpu, workload, precision, arguments.breakdown)?;
        if global.json { console::print_json(&timing) } else { show_timing(&timing) }
    })
}

fn dump(plan: &Plan, workload: &str, folder: &Path) -> Result {
    let failed = |error| Failure::File(folder.into(), error);
    std::fs::create_dir_all(folder).map_err(failed)?;
    for (number, dispatch) in (1..).zip(plan.dispatches()) {
        let mflop = dispatch.tasks.iter().map(Task::flops).fold(0.0, f64::max) / 1e6;
        let text =
            format!("// MFLOP of the largest product: {mflop:.1}\n// {}\n{}", dispatch.name(), plan.source(dispatch));
        std::fs::write(folder.join(format!("{workload}.{number:02}.wgsl")), text).map_err(failed)?;
    }
    Ok(())
}

fn show_timing(timing: &StepTiming) -> Result {
    let StepTiming { workload, step_us, host_us, dispatches, first_step_s, breakdown, .. } = timing;
    console::print(format!(
        "{workload:6} {}  step {step_us:9.1} us  host {host_us:6.1} us  dispatches {dispatches:2}  \
         first step {first_step_s:.2} s  loss {} to {}",
        timing.precision,
        number(timing.first_loss),
        number(timing.last_loss),
    ))?;
    if breakdown.is_empty() {
        return Ok(());
    }
    let mut rows = vec![["", "us", "GFLOP/s", "workgroups", "tasks"].map(String::from)];
    rows.extend(breakdown.iter().map(|it| {
        [
            String::new(),
            format!("{:.1}", it.us),
            format!("{:.1}", it.gflops),
            it.workgroups.to_string(),
            it.name.clone(),
        ]
    }));
    console::print_table(&rows, 0..4)
}

fn show_plan(workload: &Workload, plan: &Plan, precision: Precision, global: &Global) -> Result {
    let profile = plan.profile();
    let (flops, bytes) = (plan.tasks().map(Task::flops).sum::<f64>(), plan.tasks().map(Task::bytes).sum::<usize>());
    if global.json {
        let task = |task: &Task| {
            let (product, tile) = task.tiling().unzip();
            json!({
                "name": task.label(), "workgroups": task.groups, "flops": task.flops(), "bytes": task.bytes(),
                "product": product, "tile": tile.map(|tile| tile.sizes()), "tiling": tile,
            })
        };
        let dispatches = plan.dispatches().iter().map(|it| {
            let tasks: Vec<_> = it.tasks.iter().map(task).collect();
            json!({ "workgroups": it.groups, "workgroup_bytes": it.workgroup_bytes(), "chained": it.chained, "tasks": tasks })
        });
        return console::print_json(&json!({
            "workload": workload.name, "profile": profile.name, "precision": precision,
            "dispatches": plan.dispatches().len(), "flops": flops, "bytes": bytes, "memory_bytes": plan.bytes(),
            "plan": dispatches.collect::<Vec<_>>(),
        }));
    }

    let millions = |count: f64| format!("{:.2}", count / 1e6);
    let mut rows = vec![["dispatch", "workgroups", "MFLOP", "MB", "task", "product", "tile"].map(String::from)];
    for (number, dispatch) in (1..).zip(plan.dispatches()) {
        rows.extend(dispatch.tasks.iter().map(|task| {
            let dispatch = if dispatch.chained { format!("chain {number}") } else { number.to_string() };
            let ([product, tile], work) = (tiling(task), [task.flops(), task.bytes() as f64].map(millions));
            let [flops, bytes] = work;
            [dispatch, task.groups.to_string(), flops, bytes, task.label(), product, tile]
        }));
    }
    console::print(format!(
        "{} for {}, in {}: {} dispatches, {} MFLOP and {} MB moved a step, {} MB held",
        workload.name,
        profile.name,
        precision,
        plan.dispatches().len(),
        millions(flops),
        millions(bytes as f64),
        millions(plan.bytes() as f64),
    ))?;
    console::print_table(&rows, 0..4)?;
    console::print("")
}

/// The sizes of a product, and how it is cut up; nothing for another task.
fn tiling(task: &Task) -> [String; 2] {
    let Some((sizes, tile)) = task.tiling() else { return Default::default() };
    let splits = if tile.splits > 1 { format!(", split {} ways", tile.splits) } else { String::new() };
    [sides(sizes), format!("{} {}{splits}", sides(tile.sizes()), tile.main_loop)]
}
