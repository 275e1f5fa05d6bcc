//! `elbo fill`.

use elbo::data::{FilledWriter, Form, ReadOptions, Writer};
use elbo::exec::noise_key;
use elbo::{Error, Request};
use serde_json::json;

use crate::arguments::{self, Global};
use crate::failure::Result;
use crate::{console, interrupt, output, transform};

#[derive(clap::Args)]
#[command(mut_arg("output", |it| it.help("Where to write: .csv, .parquet, - (CSV on stdout), or .npy for the learned columns alone")), after_help = "\
A number gets the possible value nearest to its expected one, and a category its likeliest level.

Examples:
  elbo fill model.safetensors gaps.csv -o filled.csv
  elbo fill model.safetensors gaps.csv --draws 5 -o imputations.csv")]
#[group(skip)]
pub struct Arguments {
    /// Write K copies of the table, numbered in a column `draw`, each with its gaps drawn at random
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    draws: Option<u32>,
    #[command(flatten)]
    inner: transform::Arguments,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let transform::Arguments { data, output, columns, .. } = &arguments.inner;
    let is_array =
        !elbo::data::is_standard_stream(output) && output::ending(output, ".csv or .parquet or .npy")? == ".npy";
    let model = arguments.inner.check_output_and_load()?;
    if let Form::Pictures { .. } = model.form() {
        return Err(
            Error::OtherForm { expected: model.form().to_string(), found: "to be filled as a table".into() }.into()
        );
    }
    let options = ReadOptions { expect: Some(model.expected()), keep_text: !is_array, ..columns.options() };
    let (gpu, data) = global.gpu_while(|| arguments::read(data, &options))?;
    let seeds = match arguments.draws {
        Some(draws) => (0..draws).map(|draw| Some(noise_key(global.seed(), draw.into()))).collect(),
        None => vec![None],
    };

    // Quitting at once would leave the unfinished file behind.
    interrupt::defer();
    let (mut inference, rows) = (model.on(&gpu), data.len() * seeds.len());
    let mut fill = |push: &mut dyn FnMut(&[f64]) -> elbo::Result<()>| {
        let mut receive = |rows: &[f64]| interrupt::check().and_then(|()| push(rows));
        output::written(seeds.iter().try_for_each(|&seed| inference.stream(Request::Fill(&data, seed), &mut receive)))
    };
    if is_array {
        let mut writer = Writer::with_schema(output, model.form(), model.schema(), rows)?;
        fill(&mut |rows| Ok(writer.push(rows)?))?;
        output::written(writer.finish())?;
    } else {
        let mut writer = FilledWriter::create(output, &data, arguments.draws.is_some())?;
        fill(&mut |rows| Ok(writer.push(rows)?))?;
        output::written(writer.finish())?;
    }
    let own = data.statistics().into_iter().enumerate().filter(|(column, _)| model.schema().is_own(*column));
    let gaps: usize = own.map(|(_, it)| data.len() - it.count).sum();
    let contents = format!("{}, with {} filled", console::counted(rows, "row"), console::counted(gaps, "gap"));
    output::announce(output, &contents, json!({ "examples": rows, "gaps": gaps }), global)
}
