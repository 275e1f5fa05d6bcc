//! The epoch loop.

use std::ops::ControlFlow;
use std::time::Instant;

use super::checkpoint::Checkpoints;
use super::resume::latest_weights;
use super::split::{Split, Subset, spread};
use super::validation::Validator;
use super::{Callback, Outcome, Progress, Stepper, Training, stopping};
use crate::gpu::GpuError;
use crate::graph::Weights;
use crate::model::{Epoch, Error, Model, Result};

/// Submissions between two looks at the totals. Fixed, so that the figures repeat to the bit.
const SUBMISSIONS_A_LOOK: usize = 32;
/// The most training examples that are measured in place of held-out ones.
const STAND_INS: usize = 4096;

struct Run<'a> {
    training: &'a Training<'a>,
    split: &'a Split<'a>,
    model: Model,
    stepper: Stepper<'a>,
    /// For the training data, held-out examples included.
    validator: Validator<'a>,
    separate_validator: Option<Validator<'a>>,
    checkpoints: Checkpoints<'a>,
    /// Whether the device has finished any step.
    warm: bool,
}

pub(super) fn fit(training: &Training, model: Model, split: &Split, progress: Callback) -> Result<Outcome> {
    let untrained = Model { card: model.card.clone(), units: model.units.clone(), weights: Weights::new() };
    match run_epochs(training, model, split, progress) {
        Err(Error::Gpu(GpuError::OutOfMemory { device, .. })) => {
            Err(GpuError::OutOfMemory { device, fitting_batch: fitting_batch(training, untrained, split) }.into())
        }
        outcome => outcome,
    }
}

/// No portable API tells how much memory is free, so this halves the batch until a run gets all that it needs.
fn fitting_batch(training: &Training, mut untrained: Model, split: &Split) -> Option<usize> {
    let failed = untrained.recipe().batch_size.min(split.training.examples.len());
    untrained.card.position.steps = 0;
    (1..=failed.ilog2()).map(|halvings| failed >> halvings).find(|&batch| {
        untrained.card.recipe.batch_size = batch;
        let allocate = || -> Result<()> {
            training.gpu.flush()?;
            let (mut run, _) = Run::new(training, untrained.clone(), split, &mut |_| ControlFlow::Continue(()))?;
            run.stepper.program.keep_weights()?;
            Ok(run.stepper.program.moments().map(drop)?)
        };
        allocate().is_ok()
    })
}

fn run_epochs(training: &Training, model: Model, split: &Split, progress: Callback) -> Result<Outcome> {
    let (examples, first) = (&split.training.examples, model.history().len() + 1);
    let (mut run, mut flow) = Run::new(training, model, split, progress)?;
    while flow.is_continue() && !(training.stop)() && !stopping::is_over(&run.model) {
        let start = Instant::now();
        flow = run.train_epoch(progress)?;
        if run.model.card.position.examples_done >= examples.len() {
            let figures = match run.end_epoch() {
                Err(Error::Cancelled) => break,
                figures => figures?,
            };
            let seconds = start.elapsed().as_secs_f64();
            if !stopping::is_over(&run.model) {
                run.save_if(figures.epoch == first)?;
            }
            if progress(Progress::Epoch { figures, seconds }).is_break() {
                flow = ControlFlow::Break(());
            }
        }
    }
    let Run { mut model, mut stepper, mut validator, mut checkpoints, .. } = run;
    checkpoints.save_last(&mut model, &mut stepper, &mut validator)?;
    Ok(Outcome { interrupted: !stopping::is_over(&model) || model.card.position.threshold_is_rough, model })
}

impl<'a> Run<'a> {
    /// Also gives the callback's answer to [`Progress::Started`].
    fn new(
        training: &'a Training<'a>,
        mut model: Model,
        split: &'a Split<'a>,
        progress: Callback,
    ) -> Result<(Self, ControlFlow<()>)> {
        let Subset { data, examples, classes, .. } = &split.training;
        let mut stepper = Stepper::new(training.gpu, &mut model, data, classes.as_deref(), examples.len())?;
        if stepper.steps > 0 {
            stepper.program.update(&latest_weights(&model))?;
            stepper.program.load_moments(&model.weights)?;
        }
        let (held_out, separate) = match &split.validation {
            Some(subset) if !std::ptr::eq(subset.data, *data) => (None, Some(subset)),
            held_out => (held_out.as_ref(), None),
        };
        let validator_of =
            |subset, count, separate| Validator::new(training.gpu, &model, &stepper, subset, count, separate);
        let mut validator = validator_of(&split.training, held_out.unwrap_or(&split.training).examples.len(), false)?;
        let separate_validator = separate.map(|it| validator_of(it, it.examples.len(), true)).transpose()?;

        let flow = progress(Progress::Started(&model));
        let checkpoints = Checkpoints::new(training, split, &model, &mut stepper, &mut validator)?;
        Ok((Self { training, split, model, stepper, validator, separate_validator, checkpoints, warm: false }, flow))
    }

    /// Trains on the rest of the present epoch, unless it is stopped.
    fn train_epoch(&mut self, progress: Callback) -> Result<ControlFlow<()>> {
        let epoch = self.model.history().len() + 1;
        let (order, stride) = (self.split.order(epoch), self.stepper.stride());
        self.model.scale_for(&mut self.stepper.program, self.split.training.data)?;
        let mut done = self.model.card.position.examples_done.min(order.len());
        for (submission, examples) in (1..).zip(order[done..].chunks(stride)) {
            self.stepper.queue(examples)?;
            if !std::mem::replace(&mut self.warm, true) {
                // Some drivers compile only now. Once steps are reported, no long wait may keep a run from stopping.
                self.training.gpu.flush()?;
            }
            done += examples.len();
            let flow = progress(Progress::Steps { epoch, done, examples: order.len() });
            if flow.is_break() || (self.training.stop)() || done == order.len() {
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
        let (subset, recipe) = (&self.split.training, self.model.recipe().clone());
        let [loss, reconstruction, kl] = self.model.card.position.sums.map(|sum| sum / subset.examples.len() as f64);
        let (loss, reconstruction) = (loss + subset.log_scale, reconstruction + subset.log_scale);
        let (validation_loss, objective) = match &self.split.validation {
            Some(held) => self.measure(held, &held.examples).map(|(loss, objective)| (Some(loss), objective))?,
            // The totals do not say which latents of which examples were within their free bits.
            None if recipe.free_bits > 0.0 && recipe.epochs.is_none() => {
                (None, self.measure(subset, &spread(&subset.examples, STAND_INS))?.1)
            }
            None => (None, loss + (recipe.beta - 1.0) * kl),
        };
        let figures = Epoch { epoch: self.model.history().len() + 1, loss, reconstruction, kl, validation_loss };
        let card = &mut self.model.card;
        (card.position.sums, card.position.examples_done) = ([0.0; 3], 0);
        card.history.push(figures);
        if stopping::judge(&mut self.model, objective) {
            self.stepper.program.keep_weights()?;
        }
        Ok(figures)
    }

    /// The loss and the objective of some of a subset's examples, in the user's units.
    fn measure(&mut self, subset: &Subset, examples: &[u32]) -> Result<(f64, f64)> {
        let (validator, beta) =
            (self.separate_validator.as_mut().unwrap_or(&mut self.validator), self.model.recipe().beta);
        let measured = validator.measure(&self.model, &mut self.stepper, examples, beta, self.training.stop)?;
        let measured = measured.ok_or_else(|| self.diverged(self.stepper.steps))?;
        Ok((measured.loss + subset.log_scale, measured.objective + subset.log_scale))
    }

    fn save_if(&mut self, forced: bool) -> Result<()> {
        self.checkpoints.save_if(forced, &mut self.model, &mut self.stepper, &mut self.validator)
    }

    fn diverged(&self, step: u64) -> Error {
        Error::Diverged { epoch: self.model.history().len() + 1, step }
    }
}
