//! `elbo score`.

use elbo::data::{Form, is_standard_stream, write_scores};
use serde_json::json;

use crate::arguments::Global;
use crate::failure::Result;
use crate::{console, interrupt, output, transform};

#[derive(clap::Args)]
#[command(mut_arg("output", |it| it.help("Where to write: .csv, .parquet, - (CSV on stdout), or .npy for the scores alone")), after_help = "\
A table gets the columns that are not features, then `score` (higher is stranger), `anomaly` (1 above a threshold \
that about one ordinary example in a hundred passes) and, for a table, `worst_column`.

Example:
  elbo score model.safetensors today.csv -o scores.csv")]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    inner: transform::Arguments,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let transform::Arguments { data, output, columns, .. } = &arguments.inner;
    if !is_standard_stream(output) {
        output::ending(output, ".csv or .npy or .parquet")?;
    }
    let model = arguments.inner.check_output_and_load()?;
    let (gpu, data) = global.gpu_while(|| columns.read(data, model.expected()))?;
    let scores = model.on(&gpu).score(&data)?;
    let worst = match model.form() {
        Form::Table { columns, .. } => scores.worst_columns.as_deref().map(|worst| (columns.as_slice(), worst)),
        Form::Pictures { .. } => None,
    };
    // Quitting at once would leave the unfinished file behind.
    interrupt::defer();
    output::written(write_scores(output, data.carried(), &scores.values, &scores.anomalies, worst))?;
    let anomalies = scores.anomalies.iter().filter(|&&anomaly| anomaly).count();
    let contents = format!("{}, {anomalies} above the threshold", console::counted(data.len(), "score"));
    let fields = json!({ "examples": data.len(), "anomalies": anomalies, "threshold": model.threshold() });
    output::announce(output, &contents, fields, global)
}
