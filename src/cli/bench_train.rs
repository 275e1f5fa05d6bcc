//! `elbo bench train`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use elbo::Precision;
use elbo::bench::{StepTiming, Workload, time_step};
use elbo::gpu::Profile;
use elbo::plan::{PlanOptions, Task};
use serde_json::json;

use crate::arguments::{Global, Widths};
use crate::console::{self, name_of, number};
use crate::failure::Result;

#[derive(clap::Args)]
#[command(after_help = "\
Each workload is a Bernoulli VAE with ReLU, trained on random data.

Examples:
  elbo bench train
  elbo bench train --workload mlp --breakdown
  elbo bench train --shape 3x32x32 --conv 32,64 --latent 32 --plan-for apple")]
pub struct Arguments {
    /// One of the standard workloads [default: all five]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["shape", "conv", "hidden", "latent", "batch_size"])]
    #[arg(value_parser = PossibleValuesParser::new(Workload::NAMES).try_map(|it| Workload::named(&it).ok_or(it)))]
    workload: Option<Workload>,
    /// An example of a workload of your own
    #[arg(long, value_name = "FEATURES|CxHxW", value_delimiter = 'x', action = clap::ArgAction::Set)]
    shape: Vec<usize>,
    /// The channels of its convolutions
    #[arg(long, value_name = "A,B|none", requires = "shape", default_value_t)]
    conv: Widths,
    /// Its dense widths
    #[arg(long, value_name = "A,B|none", requires = "shape", default_value_t)]
    hidden: Widths,
    /// The length of its z
    #[arg(long, value_name = "N", requires = "shape", default_value_t = 16)]
    latent: usize,
    /// Its examples a step
    #[arg(long, value_name = "N", requires = "shape", default_value_t = 128)]
    batch_size: usize,
    /// The arithmetic of the matrix products
    #[arg(long, value_enum, default_value_t)]
    precision: Precision,
    /// Also time each dispatch on its own
    #[arg(long)]
    breakdown: bool,
    /// Time nothing, but show the step's plan for this kind of device; needs no device
    #[arg(long, value_name = "PROFILE", conflicts_with = "breakdown")]
    #[arg(value_parser = PossibleValuesParser::new(Profile::BUILT_IN).try_map(|it| Profile::built_in(&it).ok_or(it)))]
    plan_for: Option<Profile>,
}

impl Arguments {
    fn workloads(&self) -> Vec<Workload> {
        match &self.workload {
            Some(workload) => vec![workload.clone()],
            None if self.shape.is_empty() => Workload::NAMES.into_iter().filter_map(Workload::named).collect(),
            None => vec![Workload {
                name: "custom".into(),
                shape: self.shape.clone(),
                conv: self.conv.0.clone(),
                hidden: self.hidden.0.clone(),
                latent: self.latent,
                batch_size: self.batch_size,
            }],
        }
    }
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let (workloads, precision) = (arguments.workloads(), arguments.precision);
    if let Some(profile) = &arguments.plan_for {
        return workloads.iter().try_for_each(|workload| show_plan(workload, profile, precision, global));
    }
    let gpu = global.gpu()?;
    workloads.iter().try_for_each(|workload| {
        let timing = time_step(&gpu, workload, precision, arguments.breakdown)?;
        if global.json { console::print_json(&timing) } else { show_timing(&timing) }
    })
}

fn show_timing(timing: &StepTiming) -> Result {
    let StepTiming { workload, step_us, host_us, dispatches, first_step_s, breakdown, .. } = timing;
    console::print(format!(
        "{workload:6} {}  step {step_us:9.1} us  host {host_us:6.1} us  dispatches {dispatches:2}  \
         first step {first_step_s:.2} s  loss {} to {}",
        name_of(timing.precision),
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

fn show_plan(workload: &Workload, profile: &Profile, precision: Precision, global: &Global) -> Result {
    let plan = workload.plan(profile, PlanOptions { precision, ..Default::default() })?;
    let (flops, bytes) = (plan.tasks().map(Task::flops).sum::<f64>(), plan.tasks().map(Task::bytes).sum::<usize>());
    if global.json {
        let task = |task: &Task| {
            let (product, tile) = task.tiling().unzip();
            json!({
                "name": task.name, "workgroups": task.groups, "flops": task.flops(), "bytes": task.bytes(),
                "product": product, "tile": tile.map(|tile| tile.sizes()), "tiling": tile,
            })
        };
        let dispatches = plan.dispatches.iter().map(|it| {
            let tasks: Vec<_> = it.tasks.iter().map(task).collect();
            json!({ "workgroups": it.groups, "workgroup_bytes": it.workgroup_bytes(), "chained": it.chained, "tasks": tasks })
        });
        return console::print_json(&json!({
            "workload": workload.name, "profile": profile.name, "precision": precision,
            "dispatches": plan.dispatches.len(), "flops": flops, "bytes": bytes, "memory_bytes": plan.bytes(),
            "plan": dispatches.collect::<Vec<_>>(),
        }));
    }

    let millions = |count: f64| format!("{:.2}", count / 1e6);
    let mut rows = vec![["dispatch", "workgroups", "MFLOP", "MB", "task", "product", "tile"].map(String::from)];
    for (number, dispatch) in (1..).zip(&plan.dispatches) {
        rows.extend(dispatch.tasks.iter().map(|task| {
            let dispatch = if dispatch.chained { format!("chain {number}") } else { number.to_string() };
            let ([product, tile], work) = (tiling(task), [task.flops(), task.bytes() as f64].map(millions));
            let [flops, bytes] = work;
            [dispatch, task.groups.to_string(), flops, bytes, task.name.clone(), product, tile]
        }));
    }
    console::print(format!(
        "{} for {}, in {}: {} dispatches, {} MFLOP and {} MB moved a step, {} MB held",
        workload.name,
        profile.name,
        name_of(precision),
        plan.dispatches.len(),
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
    let sides = |[rows, columns, depth]: [usize; 3]| format!("{rows}x{columns}x{depth}");
    let splits = if tile.splits > 1 { format!(", split {} ways", tile.splits) } else { String::new() };
    [sides(sizes), format!("{} {:?}{splits}", sides(tile.sizes()), tile.main_loop).to_lowercase()]
}
