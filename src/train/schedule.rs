//! How long a run is, and its learning rate and KL weight at each step.

use std::f64::consts::PI;

use crate::data::Form;
use crate::model::{Model, Recipe};
use crate::plan::{Plan, Task};

/// A default run has this many steps times the root of its examples,
const STEPS_A_ROOT_EXAMPLE: f64 = 50.0;
/// and at least these,
const FEWEST_STEPS: f64 = 1000.0;
/// or these for a table, whose steps are cheap and whose fine structure comes late, but in no more than 1,000 epochs,
const FEWEST_TABLE_STEPS: f64 = 5000.0;
/// but no more arithmetic than so many submissions hold: some ten minutes on a software driver, and less on a GPU.
const MOST_SUBMISSIONS: f64 = 1500.0;
/// A completion network sees other cells hidden in each epoch, so it gains from this many times the steps.
const MIXED_FACTOR: f64 = 1.6;
/// With one, a small table has at least these steps in no more than so many epochs,
const MIXED_STEPS: f64 = 3000.0;
const MOST_MIXED_EPOCHS: f64 = 500.0;
/// and this much arithmetic, which takes seconds, for up to so many training rows.
const SMALL_TABLE_FLOPS: f64 = 1.8e11;
const SMALL_TABLE: f64 = 4500.0;
/// However slow a step is, a model needs the warm-up and a few more.
const FEWEST_SLOW_STEPS: f64 = 100.0;

pub(super) struct RateSchedule {
    pub recipe: Recipe,
    pub steps_an_epoch: u64,
    pub constant_rate: bool,
}

impl RateSchedule {
    /// The steps that a run gets if it is not told how long to be. They never depend on timing, so that runs repeat.
    pub fn default_steps(&self, examples: usize, model: &Model, plan: &Plan) -> u64 {
        let flops = plan.tasks().map(Task::flops).sum::<f64>();
        let affordable = MOST_SUBMISSIONS * plan.profile().submission_flops / flops;
        let (epochs, by_examples) = (self.steps_an_epoch as f64, STEPS_A_ROOT_EXAMPLE * (examples as f64).sqrt());
        let wanted = match model.form() {
            Form::Table { .. } if model.card.completion.is_some() => {
                let allowed = SMALL_TABLE_FLOPS * (examples as f64 / SMALL_TABLE).max(1.0).powi(3) / flops;
                (MIXED_FACTOR * by_examples)
                    .max(MIXED_STEPS.min(MOST_MIXED_EPOCHS * epochs))
                    .min(allowed.max(FEWEST_STEPS))
            }
            Form::Table { .. } => by_examples.max(FEWEST_TABLE_STEPS.min(FEWEST_STEPS * epochs)),
            Form::Pictures { .. } => by_examples.max(FEWEST_STEPS),
        };
        let steps = wanted.min(affordable.max(FEWEST_SLOW_STEPS));
        let (epoch, warm_ups) = (self.steps_an_epoch as f64, self.kl_warmup_steps().max(self.recipe.lr_warmup as f64));
        let steps = steps.max(2.0 * warm_ups).min(u32::MAX.into());
        (if steps > epoch { (steps / epoch).round() * epoch } else { steps }) as u64
    }

    /// `step` counts the optimiser's steps from 1. `scheduled` counts those that the examples seen so far would have
    /// taken at the present batch size, and so keeps its place in the epochs when that size changes.
    pub fn rate(&self, step: u64, scheduled: u64) -> f64 {
        let Recipe { lr, final_lr, lr_warmup, epochs, steps, .. } = self.recipe;
        let (last, share_left) = match (epochs, steps) {
            (Some(epochs), _) => {
                let last_step = epochs as f64 * self.steps_an_epoch as f64;
                let progress = ((scheduled - 1) as f64 / (last_step - 1.0).max(1.0)).min(1.0);
                (final_lr.unwrap_or(lr), 0.5 * (1.0 + (PI * progress).cos()))
            }
            (None, Some(steps)) if step > steps_before_decay(steps) && !self.constant_rate => {
                let left = |step: u64| (steps + 1).saturating_sub(step) as f64;
                (final_lr.unwrap_or(0.0), left(step) / left(steps_before_decay(steps)))
            }
            (None, _) => (lr, 0.0),
        };
        (last + (lr - last) * share_left) * (step as f64 / lr_warmup.max(1) as f64).min(1.0)
    }

    /// The weight of the KL.
    pub fn beta(&self, scheduled: u64) -> f64 {
        self.recipe.beta * (scheduled as f64 / self.kl_warmup_steps().max(1.0)).min(1.0)
    }

    fn kl_warmup_steps(&self) -> f64 {
        self.recipe.kl_warmup * self.steps_an_epoch as f64
    }
}

/// A schedule of steps holds its rate for these, and then lowers it along a line. So a run with a time limit need not
/// know its length until they are done.
pub(super) fn steps_before_decay(steps: u64) -> u64 {
    steps * 3 / 5
}

/// The shortest schedule that has not begun to decay after so many steps.
pub(super) fn shortest_schedule_after(steps: u64) -> u64 {
    (steps * 5).div_ceil(3)
}

pub(super) fn is_over(model: &Model) -> bool {
    let (&Recipe { epochs, steps, .. }, position) = (model.recipe(), &model.training.position);
    epochs.is_some_and(|epochs| model.history().len() >= epochs)
        || steps.is_some_and(|steps| position.steps >= steps && position.examples_done == 0)
}
