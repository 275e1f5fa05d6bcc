//! `elbo score`.

use elbo::FALSE_ALARMS;
use elbo::data::{Form, is_standard_stream};
use serde_json::json;

use crate::arguments::Global;
use crate::failure::Result;
use crate::{console, interrupt, output, transform};

#[derive(clap::Args)]
#[command(mut_arg("output", |it| it.help("Where to write: .csv, .parquet, - (CSV on stdout), or .npy for the scores alone")), after_help = "\
The output has the columns that are not features, then `score` (higher is stranger), `anomaly` (1 or 0), for a table \
`worst_column` and the value that was `expected` there, `p_value` (the share of ordinary examples that score higher) and \
`nll`.

Example:
  elbo score model.safetensors today.csv -o scores.csv")]
#[group(skip)]
pub struct Arguments {
    /// The share of ordinary examples to flag
    #[arg(long, value_name = "R", default_value_t = FALSE_ALARMS, allow_negative_numbers = true)]
    false_alarms: f64,
    #[command(flatten)]
    inner: transform::Arguments,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let transform::Arguments { data, output, columns, .. } = &arguments.inner;
    if !is_standard_stream(output) {
        output::ending(output, ".csv or .npy or .parquet")?;
    }
    let model = arguments.inner.check_output_and_load()?;
    let threshold = model.threshold_for(arguments.false_alarms)?;
    let (gpu, data) = global.gpu_while(|| columns.read(data, model.expected()))?;
    let scores = model.on(&gpu).score_with(&data, arguments.false_alarms)?;
    let names = if let Form::Table { columns, .. } = model.form() { &columns[..] } else { &[] };
    // Quitting at once would leave the unfinished file behind.
    interrupt::defer();
    output::written(scores.write(output, data.carried(), names))?;
    if threshold.is_none() {
        console::tell("note: the model saw too few examples to tell what is ordinary, so none is flagged");
    }
    let anomalies = scores.anomalies.iter().filter(|&&anomaly| anomaly).count();
    let contents = format!("{}, {anomalies} above the threshold", console::counted(data.len(), "score"));
    let fields = json!({ "examples": data.len(), "anomalies": anomalies, "threshold": threshold });
    output::announce(output, &contents, fields, global)
}
