//! `elbo report`.

use std::path::PathBuf;

use elbo::data::{Form, write_atomically};
use elbo::plot::{self, Anomaly, Examples, Pictures, Report, Sweep, Table};
use elbo::{Dataset, Model, ModelKind, SampleOptions, Scores};
use serde_json::json;

use crate::arguments::{Columns, Global};
use crate::failure::Result;
use crate::views::{self, Views};
use crate::{console, eval, info, output};

/// Pictures come in multiples of 12, which fill the page's rows.
const SAMPLED_PICTURES: usize = 48;
const RECONSTRUCTIONS: usize = 24;
const ANOMALIES: usize = 12;
const SAMPLED_ROWS: usize = 5000;

#[derive(clap::Args)]
#[command(after_help = "\
Of large data, a random part is looked at; `elbo eval` and `elbo score` take all of it.

Example:
  elbo report model.safetensors table.csv --labels species -o report.html")]
pub struct Arguments {
    /// A trained model
    model: PathBuf,
    /// The examples to show and to measure it on
    data: PathBuf,
    /// Where to write the page
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let Arguments { model: model_path, data: data_path, output, columns } = arguments;
    output::ending(output, ".html or .htm")?;
    output::check(output, [Some(&**model_path), Some(&**data_path), columns.file()])?;
    let model = Model::load(model_path)?;
    let (gpu, data) = global.gpu_while(|| columns.read(data_path, model.expected()))?;
    let all = data.len();
    let mut views = Views::new(&model, &gpu, Some(data), global.seed())?;

    let [title, data_name] = [model_path, data_path].map(|it| it.file_name().unwrap_or(it.as_os_str()).display());
    let seen = views.data.len();
    let part = if seen < all { format!("a random {seen} of ") } else { String::new() };
    let mut facts = info::facts(&model, |names| info::first_names(names));
    facts.push(("shown on", format!("{part}{} in {data_name}", console::counted(all, "example"))));
    write_atomically(output, page(&mut views, &title.to_string(), &facts, global.seed())?.as_bytes())?;
    output::announce(output, &format!("a report on {title}"), json!({ "examples": seen }), global)
}

fn page(views: &mut Views, title: &str, facts: &[(&str, String)], seed: u64) -> Result<String> {
    let (model, kind) = (views.model, views.model.architecture().model);
    let metrics = views.inference.evaluate(&views.data, None, seed)?;
    let latents = views.latents(Some(&metrics.kl_by_latent))?;
    let mut latent_space = vec![views.codes()?];
    if kind != ModelKind::Ae {
        latent_space.push(plot::kl_by_latent(&metrics.kl_by_latent)?);
    }
    for sweep in [Sweep::manifold(&latents)?, views.paths()?, Sweep::traversal(&latents, None)?] {
        latent_space.push(views.decode(&sweep)?);
    }

    let scores = views.inference.score(&views.data)?;
    let mut ranked: Vec<usize> = (0..views.data.len()).collect();
    ranked.sort_by(|&a, &b| scores.values[b].total_cmp(&scores.values[a]));
    ranked.truncate(ANOMALIES);
    let top_anomalies: Vec<Anomaly> = ranked.iter().map(|&example| anomaly(views, &scores, example)).collect();
    let anomalies = values_of(&views.data.select(&ranked));
    let histogram: Vec<f64> = scores.values.iter().map(|&score| score.into()).collect();
    let histogram = plot::score_histogram(&histogram, model.threshold().map(f64::from))?;

    let html = |examples: Examples| {
        let report = Report {
            title,
            facts,
            metrics: &eval::explained(&metrics),
            examples,
            training: (kind != ModelKind::Pca).then(|| views::loss_curves(model)),
            latent_space,
            scores: Some(histogram),
            anomalies: &top_anomalies,
        };
        Ok(report.html()?)
    };
    let mut sample = |count| views.inference.sample(&SampleOptions { count, seed, ..Default::default() });
    match *model.form() {
        Form::Table { ref columns, .. } => {
            let tables = [sample(SAMPLED_ROWS)?, values_of(&views.data), anomalies];
            let [sampled, real, anomalies] = tables.each_ref().map(|values| Table { values, columns });
            let expected = Vec::from_iter(scores.expected.iter().flat_map(|all| ranked.iter().map(|&row| all[row])));
            html(Examples::Table { real, sampled, anomalies, expected: &expected, schema: model.schema() })
        }
        Form::Pictures { channels, height, width, .. } => {
            let samples = sample(SAMPLED_PICTURES)?;
            let first = views.data.select(&Vec::from_iter(0..RECONSTRUCTIONS.min(views.data.len())));
            let sets = [samples, values_of(&first), views.inference.reconstruct(&first)?, anomalies];
            let shades = sets.map(|pixels| views.shades(&pixels));
            let [samples, originals, reconstructions, anomalies] =
                shades.each_ref().map(|values| Pictures { values, channels, height, width });
            html(Examples::Pictures { samples, originals, reconstructions, anomalies })
        }
    }
}

/// It goes by its number and, if it has one, its file name or the first cell that is no feature.
fn anomaly(views: &Views, scores: &Scores, example: usize) -> Anomaly {
    let number = views.number_of(example);
    let known_as = views.data.carried().first().map(|cells| format!(" {}", cells.get(example)));
    let name = format!("#{number}{}", known_as.unwrap_or_default());
    let worst_column = scores.worst_columns.as_ref().map(|worst| worst[example] as usize);
    Anomaly { name, score: scores.values[example].into(), worst_column }
}

fn values_of(data: &Dataset) -> Vec<f64> {
    (0..data.len()).flat_map(|example| data.example(example)).collect()
}
