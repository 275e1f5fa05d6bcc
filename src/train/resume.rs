//! Decides whether a saved run can go on with this data and these options.

use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::stopping;
use crate::data::Dataset;
use crate::gpu::Gpu;
use crate::graph::Weights;
use crate::model::{Error, Model, ModelKind, Result, TrainOptions};

/// What the latest weights' names start with, where the model's own are an earlier epoch's.
pub(super) const LATEST: &str = "training.latest.";
/// The parts of the recipe that decide which examples are held out.
const SETTLED: [&str; 2] = ["seed", "validation"];

/// The model, with the recipe that the options now ask for; or `Break` and the model as it was, if that
/// leaves nothing to train.
pub(super) fn go_on(
    mut model: Model,
    data: &Dataset,
    fingerprints: &[Option<String>; 2],
    options: &TrainOptions,
) -> Result<ControlFlow<Model, Model>> {
    options.check()?;
    let (position, done) = (&model.card.position, model.history().len());
    let mut differences = Vec::new();
    if let Err(error @ Error::OtherForm { .. }) = model.check_form(data) {
        differences.push(error.to_string());
    } else if position.examples != data.len() {
        differences.push(format!(
            "the model was trained on {} examples, but the data has {}",
            position.examples,
            data.len()
        ));
    } else if !model.classes().is_empty() && data.labels().is_none() {
        differences.push("the model has classes, but the data has no --labels".into());
    } else if position.fingerprints[0] != fingerprints[0] {
        differences.push("the data's values or labels differ from those that the model was trained on".into());
    }
    match (&position.fingerprints[1], &fingerprints[1]) {
        (Some(_), None) => differences.push("the model was trained with --validation DATA".into()),
        (then, now) if then != now => differences.push("the validation data differs".into()),
        _ => {}
    }
    let (asked, architecture, recipe) = (json!(options), json!(model.architecture()), json!(model.recipe()));
    for (option, value) in asked.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let settled = recipe.get(option).filter(|_| SETTLED.contains(&option.as_str()));
        if let Some(stored) = architecture.get(option).or(settled).filter(|&stored| stored != value) {
            differences.push(format!("--{option} is {}, but the model has {}", as_typed(value), as_typed(stored)));
        }
    }
    if let Some(epochs) = options.epochs.filter(|&epochs| epochs < done + usize::from(position.examples_done > 0)) {
        differences.push(format!("--epochs is {epochs}, but the model is already past that"));
    }
    if !differences.is_empty() {
        return Err(Error::CannotResume(differences));
    }

    let updated = model.recipe().updated(options, model.architecture().model)?;
    let used = std::mem::replace(&mut model.card.recipe, updated);
    let (recipe, position) = (&model.card.recipe, &model.card.position);
    let marks_compare = recipe.has_objective_of(&used)
        && (position.marks_hold_objective || (recipe.beta, recipe.free_bits) == (1.0, 0.0));
    // A stall of one objective says nothing of another.
    let over = stopping::is_over(&model) && (marks_compare || recipe.epochs.is_some());
    if model.architecture().model == ModelKind::Pca || (over && !position.threshold_is_rough) {
        model.card.recipe = used;
        return Ok(ControlFlow::Break(model));
    }
    model.card.position.last_gain.take_if(|_| !marks_compare);
    if (recipe.epochs.is_some() || !marks_compare) && model.card.position.best.take().is_some() {
        let latest = latest_weights(&model);
        model.weights.retain(|name, _| !name.starts_with(LATEST));
        model.weights.extend(latest);
    }
    Ok(ControlFlow::Continue(model))
}

/// Tiles decide the order of sums, so a run keeps the tuning that it began with for as long as it stays on its device.
pub(super) fn with_tuning_of_run(gpu: &Gpu, model: &mut Model) -> Gpu {
    let (profile, recorded) = (gpu.profile(), &mut model.card.position.tuning);
    recorded.take_if(|(device, tuning)| *device != profile.name || !tuning.is_sensible());
    let (_, tuning) = recorded.get_or_insert_with(|| (profile.name.clone(), profile.tuning()));
    gpu.with_profile(profile.tuned(*tuning))
}

/// An option's value as the command line has it.
fn as_typed(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Array(widths) if widths.is_empty() => "none".into(),
        Value::Array(widths) => widths.iter().map(as_typed).collect::<Vec<_>>().join(","),
        Value::Object(variant) => variant.values().map(as_typed).collect(),
        other => other.to_string(),
    }
}

/// The weights that the next step starts from, if they are not the model's own.
pub(super) fn latest_weights(model: &Model) -> Weights {
    model.weights.iter().filter_map(|(name, array)| Some((name.strip_prefix(LATEST)?.into(), array.clone()))).collect()
}
