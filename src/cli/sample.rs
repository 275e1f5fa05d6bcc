//! `elbo sample`.

use std::path::PathBuf;

use elbo::data::Form;
use elbo::{Likelihood, Model, ModelKind, Request, SampleOptions};

use crate::arguments::{Columns, Global};
use crate::console;
use crate::failure::Result;
use crate::output::{self, Output};

#[derive(clap::Args)]
#[command(mut_arg("labels", |it| it.requires("like")), mut_arg("ignore", |it| it.requires("like")), after_help = "\
Examples:
  elbo sample model.safetensors -n 64 -o samples.png
  elbo sample cvae.safetensors --class ring -o rings/
  elbo sample model.safetensors -n 1000 --given sex=Female --given age=40 -o synthetic.csv")]
pub struct Arguments {
    /// A trained model
    model: PathBuf,
    /// Where to write: .csv, .parquet, .npy, - (CSV on stdout), .png (a grid) or DIR/ (a picture each)
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// How many examples
    #[arg(short = 'n', long, value_name = "N", default_value_t = SampleOptions::default().count)]
    count: usize,
    /// Only this class: one of a cvae's, or one of the labels of --like
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    class: Option<String>,
    /// Give every row this cell, and draw the others to suit it; may be repeated
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = given)]
    given: Vec<String>,
    /// Scales the spread of the draws; lower gives more typical examples
    #[arg(long, value_name = "T", allow_negative_numbers = true, default_value_t = SampleOptions::default().temperature)]
    temperature: f64,
    /// Draw from a mixture fitted to this data's codes, which avoids the parts of the prior that no example uses
    #[arg(long, value_name = "DATA")]
    like: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let Arguments { count, temperature, ref class, ref like, ref columns, .. } = *arguments;
    let options =
        SampleOptions { count, class: class.clone(), given: vec![], temperature, like: None, seed: global.seed() };
    options.check()?;
    output::check_results(&arguments.output, [Some(&*arguments.model), like.as_deref(), columns.file()])?;
    let model = Model::load(&arguments.model)?;
    let options = SampleOptions { given: arguments.given.iter().map(|it| split(it, &model)).collect(), ..options };
    let output = Output::new(&arguments.output, &model, model.form().clone())?;
    let (gpu, like) =
        global.gpu_while(|| like.as_ref().map(|path| columns.read(path, model.expected())).transpose())?;
    if model.architecture().model == ModelKind::Ae
        && like.is_none()
        && model.architecture().likelihood != Likelihood::Mixed
    {
        console::tell(
            "note: an ae has no prior, so its codes lie anywhere, and draws from N(0, I) mostly miss them; \
             use --like DATA, or train a vae",
        );
    }
    output.write(&gpu, Request::Sample(&SampleOptions { like: like.as_ref(), ..options }), count, &[], global)
}

fn given(text: &str) -> std::result::Result<String, &'static str> {
    text.contains('=').then(|| text.into()).ok_or("give a column and its cell, such as age=40")
}

/// Both a name and a cell may hold `=`, as `income=<=50K` does.
fn split(given: &str, model: &Model) -> (String, String) {
    let mut splits = given.match_indices('=').map(|(at, _)| (given[..at].to_owned(), given[at + 1..].to_owned()));
    let is_column =
        |(name, _): &(String, String)| matches!(model.form(), Form::Table { columns, .. } if columns.contains(name));
    splits.clone().find(is_column).or_else(|| splits.next()).unwrap_or_default()
}
