//! Brings a model up to its training on the device, and saves it, unless training has diverged.

use std::time::{Duration, Instant};

use super::resume::LATEST;
use super::split::{Split, spread};
use super::validation::Validator;
use super::{Stepper, Stop, Training, is_in_use, stopping};
use crate::graph::{Array, Weights};
use crate::infer::Programs;
use crate::model::{Error, Model, Result};

/// Checkpoints come at least this far apart,
const LEAST_SAVE_GAP: Duration = Duration::from_secs(1);
/// and this many times as far as one takes.
const SAVE_GAP_RATIO: u32 = 30;
/// Divergence is judged on this many training examples, or on fewer that have this many values.
const JUDGED_EXAMPLES: usize = 256;
const JUDGED_VALUES: usize = 1 << 20;
/// Weights have diverged if their objective passes the untrained ones' by this share, and by this many nats a feature.
const DIVERGED_BY: f64 = 0.1;

pub(super) struct Checkpoints<'a> {
    training: &'a Training<'a>,
    split: &'a Split<'a>,
    judged: Vec<u32>,
    highest_objective: f64,
    /// Kept from one threshold to the next.
    scoring: Programs,
    /// The examples behind the finished model's threshold, and behind all others.
    full: usize,
    quick: usize,
    /// The first epoch is always saved; before its end, only a long one is.
    next_save: Instant,
}

impl<'a> Checkpoints<'a> {
    /// Runs all that a checkpoint will run once, since some drivers compile only then, and a stop cannot wait for that.
    pub fn new(
        training: &'a Training<'a>,
        split: &'a Split<'a>,
        model: &Model,
        stepper: &mut Stepper<'a>,
        validator: &mut Validator<'a>,
    ) -> Result<Self> {
        let features = model.form().features();
        let judged = spread(&split.training.examples, (JUDGED_VALUES / features).clamp(1, JUDGED_EXAMPLES));
        let mut inference = model.on(training.gpu);
        inference.score_some(split.training.data, &judged[..1], &|| false)?;
        let (full, quick) = (inference.affordable_scores()?, inference.quick_scores()?);
        let (scoring, next_save) = (inference.into_programs(), Instant::now() + 10 * LEAST_SAVE_GAP);
        let mut new = Self { training, split, judged, highest_objective: 0.0, scoring, full, quick, next_save };

        let first = (stepper.steps > 0).then(|| model.first_weights(&stepper.program.plan().graph));
        let untrained = new.objective(model, first.as_ref(), model.recipe().beta, stepper, validator)?;
        new.highest_objective = untrained + DIVERGED_BY * untrained.abs().max(features as f64);
        Ok(new)
    }

    /// Saves a run that goes on, if that is due. A run that has diverged may recover, and a file in use may come free.
    pub fn save_if(
        &mut self,
        forced: bool,
        model: &mut Model,
        stepper: &mut Stepper<'a>,
        validator: &mut Validator<'a>,
    ) -> Result<()> {
        let start = Instant::now();
        let Some(path) = self.training.path.as_ref().filter(|_| forced || start >= self.next_save) else {
            return Ok(());
        };
        if self.update(model, stepper, validator)? {
            self.set_threshold(model, self.quick, &|| false)?;
            model.save(path).or_else(|error| if is_in_use(&error) { Ok(()) } else { Err(error) })?;
        }
        self.next_save = Instant::now() + LEAST_SAVE_GAP.max(SAVE_GAP_RATIO * start.elapsed());
        Ok(())
    }

    /// Saves a run that has ended or was stopped. A stop does not wait for a slow threshold.
    pub fn save_last(
        &mut self,
        model: &mut Model,
        stepper: &mut Stepper<'a>,
        validator: &mut Validator<'a>,
    ) -> Result<()> {
        if !self.update(model, stepper, validator)? {
            return Err(diverged(model));
        }
        let is_due = stopping::is_over(model) && self.quick < self.full;
        match is_due.then(|| self.set_threshold(model, self.full, self.training.stop)) {
            None | Some(Err(Error::Cancelled)) => self.set_threshold(model, self.quick, &|| false)?,
            Some(set) => set?,
        }
        self.training.save(model)
    }

    /// Gives the model the weights of the last look. False if they are worse than untrained ones.
    fn update(&mut self, model: &mut Model, stepper: &mut Stepper<'a>, validator: &mut Validator<'a>) -> Result<bool> {
        let program = &stepper.program;
        let (latest, moments, best) =
            (program.weights()?, program.moments()?, program.kept_weights()?.unwrap_or_default());
        let is_finite = |array: &Array| array.values.iter().fold(true, |all, value| all & value.is_finite());
        if ![&latest, &moments, &best].into_iter().flat_map(Weights::values).all(is_finite) {
            return Err(diverged(model));
        }
        let prefix = if model.best_epoch().is_some() { LATEST } else { "" };
        let latest = latest.into_iter().map(|(name, array)| (format!("{prefix}{name}"), array));
        model.weights.extend(best.into_iter().chain(latest).chain(moments));

        let kept = model.best_epoch().map(|_| &model.weights);
        Ok(self.objective(model, kept, stepper.beta(), stepper, validator)? <= self.highest_objective)
    }

    /// The objective of the judged examples under the stepper's weights, or under `other` ones.
    fn objective(
        &self,
        model: &Model,
        other: Option<&Weights>,
        beta: f64,
        stepper: &mut Stepper<'a>,
        validator: &mut Validator<'a>,
    ) -> Result<f64> {
        let own = other.map(|_| stepper.program.weights()).transpose()?;
        other.iter().try_for_each(|weights| stepper.program.update(weights))?;
        let measured = validator.measure(model, stepper, &self.judged, beta, &|| false)?;
        own.iter().try_for_each(|weights| stepper.program.update(weights))?;
        Ok(measured.map_or(f64::INFINITY, |measured| measured.objective))
    }

    fn set_threshold(&mut self, model: &mut Model, examples: usize, stop: Stop) -> Result<()> {
        let mut inference = model.on_with(self.training.gpu, std::mem::take(&mut self.scoring));
        let threshold = self.split.threshold(&mut inference, examples, stop);
        self.scoring = inference.into_programs();
        (model.card.threshold, model.card.position.threshold_is_rough) = (Some(threshold?), examples < self.full);
        // Finite weights may still be too large to compute with.
        if model.threshold() == Some(f32::MAX) { Err(diverged(model)) } else { Ok(()) }
    }
}

fn diverged(model: &Model) -> Error {
    let position = &model.card.position;
    Error::Diverged {
        epoch: (model.history().len() + usize::from(position.examples_done > 0)).max(1),
        step: position.steps,
    }
}
