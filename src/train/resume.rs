//! Decides whether a saved run can go on with this data and these options.

use std::ops::ControlFlow;

use super::schedule::is_over;
use crate::data::Dataset;
use crate::gpu::Gpu;
use crate::model::{Error, Model, ModelKind, Recipe, Result, TrainOptions};

/// The model, with the recipe that the options now ask for; or `Break` and the model as it was, if that
/// leaves nothing to train.
pub(super) fn resume(
    mut model: Model,
    data: &Dataset,
    fingerprints: &[Option<String>; 2],
    options: &TrainOptions,
) -> Result<ControlFlow<Model, Model>> {
    options.check()?;
    let changes_length = changes_length(model.recipe(), options);
    let mut differences = differences_of_data(&model, data, fingerprints);
    differences.extend(differences_of_options(&model, options));
    differences.extend(changes_length.then(|| lengths_passed(&model, options)).into_iter().flatten());
    if !differences.is_empty() {
        return Err(Error::CannotResume(differences));
    }

    let (kind, used) = (model.architecture().model, model.recipe().clone());
    let recipe = used.updated(options, kind)?;
    let (epochs, steps, minutes) = match changes_length {
        true => (options.epochs, options.steps, options.minutes),
        false => (used.epochs, used.steps, used.minutes),
    };
    model.card.recipe = Recipe { epochs, steps, minutes, ..recipe };
    if model.recipe().precision != used.precision {
        model.check_magnitudes(data, model.recipe().precision)?;
    }
    let same_objective = model.recipe().has_objective_of(&used);
    if !same_objective && !changes_length && epochs.is_none() && is_over(&model) {
        // A new objective gets a new schedule.
        (model.card.recipe.steps, model.card.recipe.minutes) = (None, None);
    }
    if kind == ModelKind::Pca || (is_over(&model) && !model.training.position.threshold_is_rough) {
        model.card.recipe = used;
        return Ok(ControlFlow::Break(model));
    }
    let validates = used.validation > 0.0 || fingerprints[1].is_some();
    let position = &mut model.training.position;
    position.constant_rate &= !changes_length;
    position.best.take_if(|_| epochs.is_some() || !validates);
    position.best.iter_mut().filter(|_| !same_objective).for_each(|best| best.objective = None);
    Ok(ControlFlow::Continue(model))
}

/// Tiles decide the order of sums, so a run keeps the tuning that it began with for as long as it stays on its device.
pub(super) fn with_tuning_of_run(gpu: &Gpu, model: &mut Model) -> Gpu {
    let (profile, recorded) = (gpu.profile(), &mut model.training.position.tuning);
    recorded.take_if(|(device, tuning)| *device != profile.name || !tuning.is_sensible());
    let (_, tuning) = recorded.get_or_insert_with(|| (profile.name.clone(), profile.tuning()));
    gpu.with_profile(profile.tuned(*tuning))
}

/// The first command again changes nothing, although a time limit may since have set or cut the steps.
fn changes_length(recipe: &Recipe, options: &TrainOptions) -> bool {
    let steps_differ = options.steps.is_some() && options.steps != recipe.steps && options.minutes.is_none();
    let minutes_differ = options.minutes.is_some() && options.minutes != recipe.minutes;
    steps_differ || minutes_differ || (options.epochs.is_some() && options.epochs != recipe.epochs)
}

fn differences_of_data(model: &Model, data: &Dataset, fingerprints: &[Option<String>; 2]) -> Vec<String> {
    let (position, mut differences) = (&model.training.position, Vec::new());
    if let Err(error @ Error::OtherForm { .. }) = model.check_form(data) {
        differences.push(error.to_string());
    } else if position.examples != data.len() {
        differences.push(format!(
            "the model was trained on {} examples, but the data has {}",
            position.examples,
            data.len()
        ));
    } else if !model.classes().is_empty() && data.labels().is_none() {
        differences.push("the model has classes, but the data has no option `labels`".into());
    } else if position.fingerprints[0] != fingerprints[0] {
        differences.push("the data's values or labels differ from those that the model was trained on".into());
    }
    match (&position.fingerprints[1], &fingerprints[1]) {
        (Some(_), None) => differences.push("the model was trained with separate data for option `validation`".into()),
        (then, now) if then != now => differences.push("the validation data differs".into()),
        _ => {}
    }
    differences
}

/// The architecture is settled, and so is whatever decides the cells that are trained on, and the optimiser's tensors.
fn differences_of_options(model: &Model, options: &TrainOptions) -> Vec<String> {
    let TrainOptions { seed, validation, freeze, variance_update, keep_glitches, .. } = model.recipe().options();
    let settled =
        TrainOptions { seed, validation, freeze, variance_update, keep_glitches, ..model.architecture().options() };
    let mut differences = options.differences_from(&settled);
    let newly_frozen = options.freeze.filter(|_| freeze.is_none());
    differences.extend(newly_frozen.map(|half| format!("option `freeze` is {half}, but the model trains both halves")));
    differences
}

fn lengths_passed(model: &Model, options: &TrainOptions) -> Vec<String> {
    let position = &model.training.position;
    let epochs_begun = model.history().len() + usize::from(position.examples_done > 0);
    let lengths = [
        ("epochs", options.epochs.map(|it| it as f64), epochs_begun as f64),
        ("steps", options.steps.map(|it| it as f64), position.steps as f64),
        ("minutes", options.minutes, position.seconds / 60.0),
    ];
    let passed = lengths.into_iter().filter_map(|(option, asked, done)| Some((option, asked.filter(|&it| it < done)?)));
    passed.map(|(option, asked)| format!("option `{option}` is {asked}, but the model is already past that")).collect()
}
