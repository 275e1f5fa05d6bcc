//! The epoch loop, with its checkpoints.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::resume::{LATEST, latest_weights};
use super::split::{Split, Subset};
use super::validation::{ValidationLoss, Validator};
use super::{Callback, Outcome, Progress, Stepper, Training, stopping};
use crate::graph::Weights;
use crate::infer::Programs;
use crate::model::{Epoch, Error, Model, Result};

/// Submissions between two looks at the totals. Fixed, so that the figures repeat to the bit.
const SUBMISSIONS_A_LOOK: usize = 32;
/// Checkpoints come at least this far apart,
const LEAST_SAVE_GAP: Duration = Duration::from_secs(1);
/// and this many times as far as one takes.
const SAVE_GAP_RATIO: u32 = 30;

struct Run<'a> {
    training: &'a Training<'a>,
    split: &'a Split<'a>,
    model: Model,
    stepper: Stepper<'a>,
    validator: Option<Validator<'a>>,
    /// Kept from one checkpoint's threshold to the next.
    scoring: Programs,
    /// The first epoch is always saved; before its end, only a long one is.
    next_save: Instant,
}

pub(super) fn fit(training: &Training, mut model: Model, split: &Split, progress: Callback) -> Result<Outcome> {
    let Subset { data, examples, classes, .. } = &split.training;
    let mut stepper = Stepper::new(training.gpu, &mut model, data, classes.as_deref(), examples.len())?;
    if stepper.steps > 0 {
        stepper.program.update(&latest_weights(&model))?;
        stepper.program.load_moments(&model.weights)?;
    }
    let validator = split
        .validation
        .as_ref()
        .map(|subset| Validator::new(training.gpu, &model, &stepper, subset, std::ptr::eq(subset.data, *data)))
        .transpose()?;
    let next_save = Instant::now() + 10 * LEAST_SAVE_GAP;
    let mut run = Run { training, split, model, stepper, validator, scoring: Programs::default(), next_save };

    let (mut flow, first) = (progress(Progress::Started(&run.model)), run.model.history().len() + 1);
    while flow.is_continue() && !stopping::is_over(&run.model) {
        let start = Instant::now();
        flow = run.train_epoch(progress)?;
        if run.model.card.position.examples_done >= examples.len() {
            let figures = run.end_epoch()?;
            let seconds = start.elapsed().as_secs_f64();
            if !stopping::is_over(&run.model) {
                run.save_if(figures.epoch == first)?;
            }
            if progress(Progress::Epoch { figures, seconds }).is_break() {
                flow = ControlFlow::Break(());
            }
        }
    }
    run.checkpoint()?;
    Ok(Outcome { interrupted: !stopping::is_over(&run.model), model: run.model })
}

impl Run<'_> {
    /// Trains on the rest of the present epoch, unless the callback stops it.
    fn train_epoch(&mut self, progress: Callback) -> Result<ControlFlow<()>> {
        let epoch = self.model.history().len() + 1;
        let (order, stride) = (self.split.order(epoch), self.stepper.stride());
        self.model.scale_for(&mut self.stepper.program, self.split.training.data)?;
        let mut done = self.model.card.position.examples_done.min(order.len());
        for (submission, examples) in (1..).zip(order[done..].chunks(stride)) {
            self.stepper.queue(examples)?;
            done += examples.len();
            let flow = progress(Progress::Steps { epoch, done, examples: order.len() });
            if flow.is_break() || done == order.len() {
                return self.look(done).map(|()| flow);
            }
            if submission % SUBMISSIONS_A_LOOK == 0 {
                self.look(done)?;
                self.save_if(false)?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Waits for the queued steps, checks that they stayed finite, and moves the model's position past them.
    fn look(&mut self, done: usize) -> Result<()> {
        let totals = self.stepper.program.take_totals()?;
        if let Some(step) = totals.failed_step {
            return Err(self.diverged(self.model.card.position.steps + step as u64));
        }
        let sums = self.stepper.sums(&totals, done - self.model.card.position.examples_done);
        // Fast math may have dropped the device's own test.
        if !sums.iter().all(|sum| sum.is_finite()) {
            return Err(self.diverged(self.stepper.steps));
        }
        let position = &mut self.model.card.position;
        position.sums = std::array::from_fn(|figure| position.sums[figure] + sums[figure]);
        (position.examples_done, position.steps) = (done, self.stepper.steps);
        Ok(())
    }

    fn end_epoch(&mut self) -> Result<Epoch> {
        let validation = self.validate()?;
        let validation_loss = validation.map(|it| it.mean);
        let (position, subset) = (&mut self.model.card.position, &self.split.training);
        let [loss, reconstruction, kl] =
            std::mem::take(&mut position.sums).map(|sum| sum / subset.examples.len() as f64);
        position.examples_done = 0;
        let (loss, reconstruction) = (loss + subset.log_scale, reconstruction + subset.log_scale);
        let figures = Epoch { epoch: self.model.history().len() + 1, loss, reconstruction, kl, validation_loss };
        self.model.card.history.push(figures);
        if stopping::judge(&mut self.model, validation.map_or(loss, |it| it.of_ordinary)) {
            self.stepper.program.keep_weights()?;
        }
        Ok(figures)
    }

    fn validate(&mut self) -> Result<Option<ValidationLoss>> {
        let Some(validator) = &mut self.validator else { return Ok(None) };
        let loss = validator.loss(&self.model, &mut self.stepper)?;
        loss.map(Some).ok_or_else(|| self.diverged(self.stepper.steps))
    }

    fn save_if(&mut self, forced: bool) -> Result<()> {
        let start = Instant::now();
        if self.training.path.is_some() && (forced || start >= self.next_save) {
            self.checkpoint()?;
            self.next_save = Instant::now() + LEAST_SAVE_GAP.max(SAVE_GAP_RATIO * start.elapsed());
        }
        Ok(())
    }

    /// Brings the model up to the last look, and saves it.
    fn checkpoint(&mut self) -> Result<()> {
        let (latest, moments) = (self.stepper.program.weights()?, self.stepper.program.moments()?);
        let (latest, moments) = (self.finite(latest)?, self.finite(moments)?);
        let best = self.finite(self.stepper.program.kept_weights()?.unwrap_or_default())?;
        self.model.weights.extend(best);
        let prefix = if self.model.card.position.best.is_some() { LATEST } else { "" };
        self.model
            .weights
            .extend(latest.into_iter().map(|(name, array)| (format!("{prefix}{name}"), array)).chain(moments));

        let mut inference = self.model.on_with(self.training.gpu, std::mem::take(&mut self.scoring));
        let threshold = self.split.threshold(&mut inference)?;
        self.scoring = inference.into_programs();
        // Finite weights may still be too large to compute with.
        if threshold == f32::MAX {
            return Err(self.diverged(self.stepper.steps));
        }
        self.model.card.threshold = Some(threshold);
        self.training.path.iter().try_for_each(|path| self.model.save(path))
    }

    fn finite(&self, weights: Weights) -> Result<Weights> {
        let finite = weights.values().all(|array| array.values.iter().fold(true, |all, value| all & value.is_finite()));
        if finite { Ok(weights) } else { Err(self.diverged(self.stepper.steps)) }
    }

    fn diverged(&self, step: u64) -> Error {
        let steps_an_epoch = self.split.training.examples.len().div_ceil(self.stepper.batch);
        Error::Diverged { epoch: (step as usize).div_ceil(steps_an_epoch).max(1), step }
    }
}
