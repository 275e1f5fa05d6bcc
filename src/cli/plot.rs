//! `elbo plot`.

use std::path::PathBuf;

use elbo::Model;
use elbo::data::write_atomically;
use elbo::plot::{Chart, Sweep};
use serde_json::json;

use crate::arguments::{Columns, Global};
use crate::failure::Result;
use crate::views::{self, Views};
use crate::{console, output};

#[derive(clap::Args)]
#[command(mut_arg("labels", |it| it.requires("data")), after_help = "\
Examples:
  elbo plot loss model.safetensors -o loss.svg
  elbo plot latent model.safetensors table.csv --labels species -o latent.png
  elbo plot manifold model.safetensors -o manifold.png")]
pub struct Arguments {
    /// Which chart
    kind: Kind,
    /// A trained model
    model: PathBuf,
    /// The examples for `latent` and `interpolation`; for `manifold` and `traversal`, they rank and place the latents
    #[arg(required_if_eq_any = [("kind", "latent"), ("kind", "interpolation")])]
    data: Option<PathBuf>,
    /// Where to write: .png or .svg
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    columns: Columns,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Training and validation curves, with reconstruction and KL apart; needs no device
    Loss,
    /// The codes, coloured by label; projected by PCA beyond two latents
    Latent,
    /// A grid decoded over the prior's quantiles
    Manifold,
    /// Paths between real examples
    Interpolation,
    /// Each latent moved alone, most informative first
    Traversal,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let Arguments { kind, model, data, output, columns } = arguments;
    let ending = output::ending(output, ".png or .svg")?;
    output::check(output, [Some(&**model), data.as_deref(), columns.file()])?;
    let chart = arguments.chart(&Model::load(model)?, global)?;
    write_atomically(output, &if ending == ".svg" { chart.svg()?.into_bytes() } else { chart.png()? })?;
    let kind = console::name_of(*kind);
    output::announce(output, &format!("the {kind} chart"), json!({ "kind": kind }), global)
}

impl Arguments {
    fn chart(&self, model: &Model, global: &Global) -> Result<Chart> {
        let open = || {
            let read = |path: &PathBuf| self.columns.read(path, model.expected());
            let (gpu, data) = global.gpu_while(|| self.data.as_ref().map(read).transpose())?;
            Views::new(model, &gpu, data, global.seed())
        };
        let sweep: fn(&mut Views) -> Result<Sweep> = match self.kind {
            Kind::Loss => return Ok(views::loss_curves(model)),
            Kind::Latent => return open()?.codes(),
            Kind::Manifold => |views| Ok(Sweep::manifold(&views.latents(None)?)?),
            Kind::Interpolation => |views| views.paths(),
            Kind::Traversal => |views| Ok(Sweep::traversal(&views.latents(None)?, None)?),
        };
        let mut views = open()?;
        let sweep = sweep(&mut views)?;
        views.decode(&sweep)
    }
}
