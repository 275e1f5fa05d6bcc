//! `elbo eval`.

use std::path::PathBuf;

use elbo::plot::Metric;
use elbo::{Metrics, Model};

use crate::arguments::{Columns, Global};
use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(after_help = "\
With labels, a cvae's metrics are for p(x|y); without, its prior is the mixture of the classes.

Example:
  elbo eval model.safetensors test.npy --importance-samples 5000 --json")]
pub struct Arguments {
    /// A trained model
    model: PathBuf,
    /// The examples to measure it on
    data: PathBuf,
    /// Draws of z behind `nll`; more make it tighter [default: 64 for a small dense network, else 16]
    #[arg(long, value_name = "K")]
    importance_samples: Option<usize>,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let model = Model::load(&arguments.model)?;
    let (gpu, data) = global.gpu_while(|| arguments.columns.read(&arguments.data, model.expected()))?;
    let metrics = model.on(&gpu).evaluate(&data, arguments.importance_samples, global.seed())?;
    if global.json {
        return console::print_json(&metrics);
    }
    let mut rows = vec![["examples".into(), metrics.examples.to_string(), String::new()]];
    for Metric { name, value, meaning } in explained(&metrics) {
        let value = if value.fract() == 0.0 { value.to_string() } else { console::number(value) };
        rows.push([name.into(), value, meaning.into()]);
    }
    rows.extend(metrics.importance_samples.map(|draws| ["draws".into(), draws.to_string(), "behind nll".into()]));
    console::print_table(&rows, 1..2)
}

/// The metrics that the model has, each with its meaning.
pub fn explained(metrics: &Metrics) -> Vec<Metric<'static>> {
    // Only a model with a density has a prior to be measured against.
    let with_density = |value: f64| metrics.nll.map(|_| value);
    let loss = if metrics.nll.is_some() { "nats an example: -ELBO" } else { "nats an example: -log p(x|z)" };
    let all = [
        ("loss", Some(metrics.loss), loss),
        ("reconstruction", with_density(metrics.reconstruction), "nats: -log p(x|z)"),
        ("kl", with_density(metrics.kl), "nats: the information in a code"),
        ("nll", metrics.nll, "nats: -log p(x)"),
        ("mse", Some(metrics.mse), "the mean squared error of a value"),
        ("active units", Some(metrics.active_units as f64), "latents whose mean varies"),
    ];
    all.into_iter().filter_map(|(name, value, meaning)| Some(Metric { name, value: value?, meaning })).collect()
}
