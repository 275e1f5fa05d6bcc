//! The networks that a benchmark is asked to time.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use elbo::Precision;
use elbo::bench::Workload;
use strum::VariantArray;

use crate::arguments::Widths;

#[derive(clap::Args)]
pub struct Workloads {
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
    #[arg(long, default_value_t)]
    #[arg(value_parser = PossibleValuesParser::new(Precision::VARIANTS.iter().map(Precision::to_string)).map(precision))]
    pub precision: Precision,
    /// Also keep a moving average of the weights, with this decay, as `train` does by default
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    ema: f64,
}

fn precision(word: String) -> Precision {
    Precision::VARIANTS.iter().copied().find(|it| it.to_string() == word).unwrap_or_default()
}

impl Workloads {
    pub fn all(&self) -> Vec<Workload> {
        self.networks().into_iter().map(|workload| Workload { ema: self.ema, ..workload }).collect()
    }

    fn networks(&self) -> Vec<Workload> {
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
                ema: self.ema,
            }],
        }
    }
}
