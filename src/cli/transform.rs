//! `elbo encode`, `elbo decode` and `elbo reconstruct`: a result for each row of the input.

use std::path::PathBuf;

use elbo::data::{Expected, Form};
use elbo::{Dataset, Model, Request};

use crate::arguments::{Columns, Global};
use crate::failure::Result;
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// A trained model
    pub model: PathBuf,
    /// Examples like those it was trained on; columns are matched by name; - is stdin
    pub data: PathBuf,
    /// Where to write: .csv, .parquet, .npy or - (CSV on stdout); for pictures also .png (a grid) or DIR/ (a file each)
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    #[command(flatten)]
    pub columns: Columns,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  elbo decode model.safetensors codes.csv -o decoded.png", mut_arg("data", |it| {
    it.value_name("LATENTS").help("A table of codes: the columns z0, z1, ..., or else its columns of numbers in order")
}))]
pub struct DecodeArguments {
    #[command(flatten)]
    inner: Arguments,
}

pub fn encode(arguments: &Arguments, global: &Global) -> Result {
    arguments.run(global, |model| (model.expected(), model.expected_codes().form), |data| Request::Encode(data))
}

pub fn decode(arguments: &DecodeArguments, global: &Global) -> Result {
    arguments.inner.run(global, |model| (model.expected_codes(), model.form().clone()), |data| Request::Decode(data))
}

pub fn reconstruct(arguments: &Arguments, global: &Global) -> Result {
    arguments.run(global, |model| (model.expected(), model.form().clone()), |data| Request::Reconstruct(data))
}

impl Arguments {
    pub fn check_output_and_load(&self) -> Result<Model> {
        output::check_results(&self.output, [Some(&*self.model), Some(&*self.data), self.columns.file()])?;
        // A picture keeps its name in an output folder, which may be the one that it is in.
        if let Some(name) = self.data.file_name().filter(|_| self.data.is_file() && self.output.is_dir()) {
            output::check(&self.output.join(name).with_extension("png"), [Some(&*self.data)])?;
        }
        Ok(Model::load(&self.model)?)
    }

    /// `forms` gives what the input must be and what the output is.
    fn run(&self, global: &Global, forms: fn(&Model) -> (Expected, Form), request: fn(&Dataset) -> Request) -> Result {
        let model = self.check_output_and_load()?;
        let (expected, form) = forms(&model);
        let output = Output::new(&self.output, &model, form)?;
        let (gpu, data) = global.gpu_while(|| self.columns.read(&self.data, expected))?;
        output.write(&gpu, request(&data), data.len(), data.carried(), global)
    }
}
