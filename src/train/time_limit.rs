//! Turns a limit on a run's time into its number of steps, as late as the schedule allows.

use std::time::Instant;

use super::schedule::{RateSchedule, shortest_schedule_after, steps_before_decay};
use crate::model::Model;

/// Small data could fill the time with more epochs than a model file can list.
const MOST_EPOCHS: u64 = 100_000;

pub(super) struct TimeLimit {
    seconds: f64,
    start: Instant,
    /// What the run had spent before it was resumed.
    spent_before: f64,
    /// The steps that were done before there was a limit.
    untimed_steps: u64,
    /// When the first steps, which may include compiling, were done, and how many there were by then.
    warm: Option<(Instant, u64)>,
}

impl TimeLimit {
    pub fn of(model: &Model, start: Instant) -> Option<Self> {
        let (seconds, position) = (60.0 * model.recipe().minutes?, &model.training.position);
        let untimed_steps = if position.seconds == 0.0 { position.steps } else { 0 };
        Some(Self { seconds, start, spent_before: position.seconds, untimed_steps, warm: None })
    }

    pub fn spent(&self) -> f64 {
        self.spent_before + self.start.elapsed().as_secs_f64()
    }

    /// Call it when `done` steps are queued, and at least one, before the `next` so many. It gives the run's steps in all,
    /// if they must be settled now.
    pub fn steps(&mut self, schedule: &RateSchedule, done: u64, next: u64) -> Option<u64> {
        let (since, warm_steps) = *self.warm.get_or_insert((Instant::now(), done));
        let left = self.seconds - self.spent();
        let more = match done - warm_steps {
            _ if left <= 0.0 => 0.0,
            0 => return None,
            timed => left * timed as f64 / since.elapsed().as_secs_f64(),
        };
        let affordable = done + (more as u64).min((MOST_EPOCHS * schedule.steps_an_epoch).saturating_sub(done));
        let steps = if schedule.recipe.epochs.is_some() {
            (affordable < done + next).then_some(affordable)
        } else {
            let shortest = self.untimed_steps + shortest_schedule_after(done - self.untimed_steps);
            (steps_before_decay(affordable) < done + next).then_some(affordable.max(shortest))
        };
        steps.filter(|&steps| schedule.recipe.steps.is_none_or(|planned| steps < planned))
    }
}
