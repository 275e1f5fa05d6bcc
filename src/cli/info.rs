//! `elbo info`, and the descriptions of a model that other commands share.

use std::borrow::Borrow;
use std::path::PathBuf;

use elbo::data::{ColumnKind, Form};
use elbo::{Likelihood, LrScaling, Model, ModelKind, Variance};
use serde_json::json;

use crate::arguments::{Global, Widths};
use crate::console::{self, counted, number};
use crate::failure::Result;

const NAMES_SHOWN: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  elbo info model.safetensors --json")]
pub struct Arguments {
    /// A trained model
    model: PathBuf,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let model = Model::load(&arguments.model)?;
    if global.json {
        let mut fields = model.metadata();
        fields["parameters"] = model.parameter_count().into();
        fields["tensors"] = model.parameters().map(|(name, array)| (name, json!(array.shape))).collect();
        // Thousands of quantiles say little to a reader.
        fields["completion"]
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|key, _| key != "variables" && key != "dependencies"));
        fields["kinds"] = kinds(&model).map(|(name, kind)| (name, kind.to_string())).collect();
        return console::print_json(&fields);
    }
    let rows: Vec<_> =
        facts(&model, |names| names.join(", ")).into_iter().map(|(name, value)| [name.into(), value]).collect();
    console::print_table(&rows, 0..0)
}

/// What one example is, without the columns that follow from a table's own.
pub fn example(model: &Model) -> String {
    let own = (0..model.form().features()).filter(|&column| model.schema().is_own(column)).count();
    if let Form::Table { .. } = model.form() { Form::numbered("", own).to_string() } else { model.form().to_string() }
}

/// Each of a table's own columns, and its kind.
pub fn kinds(model: &Model) -> impl Iterator<Item = (&str, ColumnKind)> {
    let (columns, schema) =
        (if let Form::Table { columns, .. } = model.form() { &columns[..] } else { &[] }, model.schema());
    let own = columns.iter().enumerate().filter(|(column, _)| schema.is_own(*column));
    let learned = own.map(|(column, name)| (name.as_str(), schema.domain(column).kind()));
    learned.chain(schema.ids().iter().map(|name| (name.as_str(), ColumnKind::Id)))
}

/// What the model is, and how it was trained. `list` joins the names of columns.
pub fn facts(model: &Model, list: impl Fn(&[&str]) -> String) -> Vec<(&'static str, String)> {
    let mut facts = vec![("model", architecture(model)), ("examples", example(model))];
    for (heading, kind) in [
        ("numbers", ColumnKind::Number),
        ("categories", ColumnKind::Category),
        ("times", ColumnKind::Time),
        ("ids", ColumnKind::Id),
    ] {
        let names = Vec::from_iter(kinds(model).filter(|it| it.1 == kind).map(|(name, _)| name));
        facts.extend((!names.is_empty()).then(|| (heading, list(&names))));
    }
    facts.extend((model.schema().window() > 1).then(|| ("window", counted(model.schema().window(), "row"))));
    facts.extend((!model.clocks().is_empty()).then(|| ("clocks", first_names(&model.clocks()))));
    facts.extend((!model.classes().is_empty()).then(|| ("classes", first_names(model.classes()))));
    facts.push(("parameters", model.parameter_count().to_string()));
    if model.architecture().model != ModelKind::Pca {
        facts.push(("training", format!("{}; {}", epochs(model), recipe(model))));
    }
    if let Some(kept) = model.kept_epoch() {
        let validation = kept.validation_loss.map(|loss| format!(", validation {}", number(loss)));
        facts.push(("loss", format!("{}{}", number(kept.loss), validation.unwrap_or_default())));
    }
    facts.extend(model.threshold().map(|threshold| ("anomaly threshold", number(threshold.into()))));
    facts
}

/// The architecture, in the words of the options that ask for it.
pub fn architecture(model: &Model) -> String {
    let it = model.architecture();
    let mut parts = vec![it.model.to_string(), format!("latent {}", it.latent)];
    if it.model != ModelKind::Pca {
        parts.extend((!it.conv.is_empty()).then(|| format!("conv {}", Widths(it.conv.clone()))));
        parts.extend([format!("hidden {}", Widths(it.hidden.clone())), it.activation.to_string()]);
        parts.push(match it.variance {
            Variance::Learned if it.likelihood == Likelihood::Mixed => it.likelihood.to_string(),
            _ if !it.likelihood.has_variance() => it.likelihood.to_string(),
            Variance::Learned => format!("{} with a learned variance", it.likelihood),
            Variance::Fixed(variance) => format!("{} with variance {variance}", it.likelihood),
        });
    }
    parts.push(format!("scaling {}", it.scaling));
    parts.extend(it.binarize.then(|| "binarized".into()));
    parts.join(", ")
}

/// The optimiser's settings, and whatever shapes the objective.
pub fn recipe(model: &Model) -> String {
    let it = model.recipe();
    let decay = it.final_lr.map(|last| format!(" falling to {last}")).unwrap_or_default();
    let by_layer = if it.lr_scaling == LrScaling::FanIn { " by fan-in" } else { "" };
    let mut parts = vec![format!("batch {}", it.batch_size), format!("lr {}{by_layer}{decay}", it.lr)];
    parts.extend((it.lr_warmup > 0).then(|| format!("warm-up {}", it.lr_warmup)));
    let optimiser = [("ema", it.ema), ("weight decay", it.weight_decay), ("clip norm", it.clip_norm)];
    parts
        .extend(optimiser.into_iter().filter(|&(_, value)| value > 0.0).map(|(name, value)| format!("{name} {value}")));
    parts.extend(it.freeze.map(|half| format!("frozen {half}")));
    parts.extend((it.beta != 1.0).then(|| format!("beta {}", it.beta)));
    parts.extend((it.kl_warmup > 0.0).then(|| format!("KL warm-up {}", it.kl_warmup)));
    parts.extend((it.free_bits > 0.0).then(|| format!("free bits {}", it.free_bits)));
    parts.extend(it.importance_samples.map(|draws| counted(draws, "importance sample")));
    parts.extend([it.precision.to_string(), format!("seed {}", it.seed)]);
    parts.join(", ")
}

/// How long it was trained, and which weights it kept.
pub fn epochs(model: &Model) -> String {
    let best = model.best_epoch().map(|best| format!(", with the weights of epoch {best}, the best"));
    let steps = model.recipe().steps.filter(|_| model.recipe().minutes.is_some());
    let steps = steps.map(|steps| format!(" (--steps {steps})")).unwrap_or_default();
    counted(model.history().len(), "epoch") + &steps + &best.unwrap_or_default()
}

pub fn first_names(names: &[impl Borrow<str>]) -> String {
    let (shown, others) = names.split_at(names.len().min(NAMES_SHOWN));
    shown.join(", ") + &if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) }
}
