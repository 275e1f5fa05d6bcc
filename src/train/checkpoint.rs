//! Brings a model up to its training on the device, and saves it, unless training has diverged.

use std::time::{Duration, Instant};

use super::Stepper;
use super::context::{Context, is_in_use};
use super::schedule::is_over;
use super::split::{Split, evenly_spaced};
use super::threshold::calibrate;
use super::validation::Validator;
use crate::graph::{Array, Weights};
use crate::infer::{ProgramCache, Stop};
use crate::model::{Autoencoder, Error, Model, Result};

/// Checkpoints come at least this far apart,
const LEAST_SAVE_GAP: Duration = Duration::from_secs(1);
/// and this many times as far as one takes.
const SAVE_GAP_RATIO: u32 = 30;
/// Divergence is judged on this many training examples, or on fewer that have this many values.
const PROBE_EXAMPLES: usize = 256;
const PROBE_VALUES: usize = 1 << 20;
/// Weights have diverged if their objective passes the untrained ones' by this share, and by this many nats a feature.
const DIVERGED_BY: f64 = 0.1;

pub(super) struct Checkpoints<'a> {
    context: &'a Context<'a>,
    split: &'a Split<'a>,
    probe: Vec<u32>,
    /// Above this, the probe's objective means that the run has diverged.
    highest_objective: f64,
    /// Kept from one threshold to the next.
    scoring: ProgramCache,
    /// The examples behind the finished model's threshold, and behind all others.
    full: usize,
    quick: usize,
    /// The first epoch is always saved; before its end, only a long one is.
    next_save: Instant,
}

impl<'a> Checkpoints<'a> {
    /// Runs all that a checkpoint will run once, since some drivers compile only then, and a stop cannot wait for that.
    pub fn new(
        context: &'a Context<'a>,
        split: &'a Split<'a>,
        model: &Model,
        stepper: &mut Stepper<'a>,
        validator: &mut Validator<'a>,
    ) -> Result<Self> {
        let features = model.form().features();
        let probe = evenly_spaced(&split.training.examples, (PROBE_VALUES / features).clamp(1, PROBE_EXAMPLES));
        let mut inference = model.on(context.gpu);
        inference.criteria(split.training.data, &probe[..1], &|| false)?;
        let (full, quick) = (inference.affordable_scores()?, inference.quick_scores()?);
        let (scoring, next_save) = (inference.into_programs(), Instant::now() + 10 * LEAST_SAVE_GAP);
        let mut new = Self { context, split, probe, highest_objective: 0.0, scoring, full, quick, next_save };

        // A model of other data may start out worse than a random one.
        let (random, beta) = (Autoencoder::new(model).random_weights()?, model.recipe().beta);
        let mut objective_of = |weights| new.objective(model, weights, beta, stepper, validator);
        let untrained = objective_of(&random)?.max(objective_of(&model.weights)?);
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
        let Some(path) = self.context.path.filter(|_| forced || start >= self.next_save) else {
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
        let is_due = is_over(model) && self.quick < self.full;
        match is_due.then(|| self.set_threshold(model, self.full, self.context.stop)) {
            None | Some(Err(Error::Cancelled)) => self.set_threshold(model, self.quick, &|| false)?,
            Some(set) => set?,
        }
        self.context.save(model)
    }

    /// Gives the model the weights and the state of the last sync point. False if it is then worse than an untrained one.
    fn update(&mut self, model: &mut Model, stepper: &mut Stepper<'a>, validator: &mut Validator<'a>) -> Result<bool> {
        stepper.download_into(model)?;
        let is_finite = |array: &Array| array.values.iter().fold(true, |all, value| all & value.is_finite());
        if !model.weights.values().chain(model.training.tensors.values()).all(is_finite) {
            return Err(diverged(model));
        }
        Ok(self.objective(model, &model.weights, stepper.beta(), stepper, validator)? <= self.highest_objective)
    }

    /// The objective of the probe examples under these weights.
    fn objective(
        &self,
        model: &Model,
        weights: &Weights,
        beta: f64,
        stepper: &mut Stepper<'a>,
        validator: &mut Validator<'a>,
    ) -> Result<f64> {
        validator.load(model, weights)?;
        let measured = validator.measure(model, stepper, &self.probe, beta, &|| false)?;
        Ok(measured.map_or(f64::INFINITY, |measured| measured.objective))
    }

    fn set_threshold(&mut self, model: &mut Model, examples: usize, stop: Stop) -> Result<()> {
        let mut inference = model.on_reusing(self.context.gpu, std::mem::take(&mut self.scoring));
        let criteria = self.split.criteria(&mut inference, examples, stop);
        self.scoring = inference.into_programs();
        let (training, held_out) = criteria?;
        calibrate(model, &training, held_out.as_deref());
        model.training.position.threshold_is_rough = examples < self.full;
        // Finite weights may still be too large to compute with.
        if model.threshold() == Some(f32::MAX) { Err(diverged(model)) } else { Ok(()) }
    }
}

fn diverged(model: &Model) -> Error {
    let position = &model.training.position;
    Error::Diverged {
        epoch: (model.history().len() + usize::from(position.examples_done > 0)).max(1),
        step: position.steps,
    }
}
