//! When training is over.

use crate::data::Form;
use crate::model::{Mark, Model};

/// A fall in the objective counts as a gain if it passes this many nats a feature.
const GAIN_A_FEATURE: f64 = 3e-4;
/// Training has stalled after this many steps with no gain. Steps, as a small table's epoch is only a few.
const PICTURE_PATIENCE_STEPS: u64 = 1000;
/// A table's steps are cheap, and its validation loss is noisier.
const TABLE_PATIENCE_STEPS: u64 = 2000;
/// But never before this many epochs, since one bad epoch may be chance.
const LEAST_PATIENCE_EPOCHS: usize = 3;
/// A few pictures overfit long before that many steps, each of which is slow.
const PICTURE_PATIENCE_EPOCHS: usize = 50;

/// Notes the objective of the epoch that has just ended, and returns whether its weights are the best so far.
pub(super) fn judge(model: &mut Model, objective: f64) -> bool {
    let (warm_up, features) = (model.recipe().kl_warmup, model.form().features());
    let last = model.history().last().filter(|last| model.recipe().epochs.is_none() && last.epoch as f64 >= warm_up);
    let Some(&last) = last else { return false };
    let position = &mut model.card.position;
    position.marks_hold_objective = true;
    let now = Mark { loss: objective, epoch: last.epoch, step: position.steps };
    if position.last_gain.is_none_or(|gain| now.loss < gain.loss - GAIN_A_FEATURE * features as f64) {
        position.last_gain = Some(now);
    }
    let is_best = position.best.is_none_or(|best| now.loss < best.loss);
    if is_best {
        position.best = Some(now);
    }
    is_best
}

pub(super) fn is_over(model: &Model) -> bool {
    let (done, position) = (model.history().len(), &model.card.position);
    if let Some(epochs) = model.recipe().epochs {
        return done >= epochs;
    }
    position.last_gain.is_some_and(|gain| {
        let (steps, epochs) = (position.steps.saturating_sub(gain.step), done.saturating_sub(gain.epoch));
        let pictures = matches!(model.form(), Form::Pictures { .. });
        let patience = if pictures { PICTURE_PATIENCE_STEPS } else { TABLE_PATIENCE_STEPS };
        let waited =
            (steps >= patience && epochs >= LEAST_PATIENCE_EPOCHS) || (pictures && epochs >= PICTURE_PATIENCE_EPOCHS);
        waited && position.examples_done == 0
    })
}
