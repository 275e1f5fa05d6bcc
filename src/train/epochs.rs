//! The epoch loop.

use std::ops::ControlFlow;
use std::time::Instant;

use super::checkpoint::Checkpoints;
use super::context::Context;
use super::progress::Callback;
use super::schedule::is_over;
use super::split::{Split, Subset};
use super::time_limit::TimeLimit;
use super::validation::{Measured, Validator};
use super::{Outcome, Progress, Stepper};
use crate::gpu::GpuError;
use crate::model::{Autoencoder, Best, COMPLETION, Epoch, Error, Model, Recipe, Result};

/// Submissions between two sync points, where the host reads the totals. Fixed, so that the losses repeat to the bit.
const SUBMISSIONS_A_SYNC: usize = 32;

struct Run<'a> {
    context: &'a Context<'a>,
    split: &'a Split<'a>,
    model: Model,
    stepper: Stepper<'a>,
    /// For the training data, held-out examples included.
    validator: Validator<'a>,
    separate_validator: Option<Validator<'a>>,
    checkpoints: Checkpoints<'a>,
    time_limit: Option<TimeLimit>,
    /// Whether the device has finished any step.
    warm: bool,
}

pub(super) fn fit(context: &Context, model: Model, split: &Split, progress: Callback) -> Result<Outcome> {
    let (card, scaler) = (model.card.clone(), model.scaler.clone());
    match run_epochs(context, model, split, progress) {
        Err(Error::Gpu(GpuError::OutOfMemory { device, .. })) => {
            let mut untrained = Model { card, scaler, weights: Default::default(), training: Default::default() };
            untrained.weights = Autoencoder::new(&untrained).random_weights()?;
            Err(GpuError::OutOfMemory { device, fitting_batch: fitting_batch(context, untrained, split) }.into())
        }
        outcome => outcome,
    }
}

/// No portable API tells how much memory is free, so this halves the batch until a run gets all that it needs.
fn fitting_batch(context: &Context, mut untrained: Model, split: &Split) -> Option<usize> {
    let failed = untrained.recipe().batch_size.min(split.training.examples.len());
    (1..=failed.ilog2()).map(|halvings| failed >> halvings).find(|&batch| {
        untrained.card.recipe.batch_size = batch;
        let allocate = || -> Result<()> {
            context.gpu.flush()?;
            let (mut run, _) = Run::new(context, untrained.clone(), split, &mut |_| ControlFlow::Continue(()))?;
            run.stepper.program.keep_weights()?;
            Ok(run.stepper.program.optimiser_state().map(drop)?)
        };
        allocate().is_ok()
    })
}

fn run_epochs(context: &Context, model: Model, split: &Split, progress: Callback) -> Result<Outcome> {
    let first = model.history().len() + 1;
    let (mut run, mut flow) = Run::new(context, model, split, progress)?;
    while flow.is_continue() && !(context.stop)() && !is_over(&run.model) {
        let start = Instant::now();
        flow = run.train_epoch(progress)?;
        // The last epoch of a schedule of steps may be a part of one.
        let done = run.model.training.position.examples_done;
        if done >= split.training.examples.len() || (done > 0 && run.stepper.next_steps() == 0) {
            let figures = match run.end_epoch() {
                Err(Error::Cancelled) => break,
                figures => figures?,
            };
            let seconds = start.elapsed().as_secs_f64();
            if !is_over(&run.model) {
                run.save_if(figures.epoch == first)?;
            }
            if progress(Progress::Epoch { figures, seconds }).is_break() {
                flow = ControlFlow::Break(());
            }
        }
    }
    let Run { mut model, mut stepper, mut validator, mut checkpoints, .. } = run;
    checkpoints.save_last(&mut model, &mut stepper, &mut validator)?;
    Ok(Outcome { interrupted: !is_over(&model) || model.training.position.threshold_is_rough, model })
}

impl<'a> Run<'a> {
    /// Also gives the callback's answer to [`Progress::Started`].
    fn new(
        context: &'a Context<'a>,
        mut model: Model,
        split: &'a Split<'a>,
        progress: Callback,
    ) -> Result<(Self, ControlFlow<()>)> {
        let Subset { data, examples, classes, .. } = &split.training;
        let mut stepper = Stepper::new(context.gpu, &model, split.training.fed(), classes.as_deref(), examples.len())?;
        if let Recipe { epochs: None, steps: None, minutes: None, .. } = model.recipe() {
            let steps =
                Some(stepper.steps + stepper.schedule.default_steps(examples.len(), &model, stepper.program.plan()));
            (model.card.recipe.steps, stepper.schedule.recipe.steps) = (steps, steps);
        }
        let (held_out, separate) = match &split.validation {
            Some(subset) if !std::ptr::eq(subset.data, *data) => (None, Some(subset)),
            held_out => (held_out.as_ref(), None),
        };
        let validator_of =
            |subset, count, separate| Validator::new(context.gpu, &model, &stepper, subset, count, separate);
        let mut validator = validator_of(&split.training, held_out.unwrap_or(&split.training).examples.len(), false)?;
        let separate_validator = separate.map(|it| validator_of(it, it.examples.len(), true)).transpose()?;

        let flow = progress(Progress::Started(&model));
        let checkpoints = Checkpoints::new(context, split, &model, &mut stepper, &mut validator)?;
        let (time_limit, warm) = (TimeLimit::of(&model, context.start), false);
        Ok((
            Self { context, split, model, stepper, validator, separate_validator, checkpoints, time_limit, warm },
            flow,
        ))
    }

    /// Trains on the rest of the present epoch, unless it is stopped or its steps run out.
    fn train_epoch(&mut self, progress: Callback) -> Result<ControlFlow<()>> {
        let epoch = self.model.history().len() + 1;
        let (order, mut flow) = (self.split.order(epoch), ControlFlow::Continue(()));
        let mut done = self.model.training.position.examples_done.min(order.len());
        for submission in 1.. {
            self.heed_time_limit();
            let end = order.len().min(done + self.stepper.next_steps() as usize * self.stepper.batch);
            if end == done {
                break;
            }
            self.stepper.queue(&order[done..end])?;
            if !std::mem::replace(&mut self.warm, true) {
                // Some drivers compile only now. Once steps are reported, no long wait may keep a run from stopping.
                self.context.gpu.flush()?;
            }
            done = end;
            flow = progress(Progress::Steps { epoch, done, examples: order.len() });
            if flow.is_break() || (self.context.stop)() || done == order.len() {
                break;
            }
            if submission % SUBMISSIONS_A_SYNC == 0 {
                self.synchronise(done)?;
                self.save_if(false)?;
            }
        }
        self.synchronise(done).map(|()| flow)
    }

    fn heed_time_limit(&mut self) {
        let (Some(limit), stepper) = (self.time_limit.as_mut().filter(|_| self.warm), &mut self.stepper) else {
            return;
        };
        if let steps @ Some(_) = limit.steps(&stepper.schedule, stepper.steps, stepper.next_steps()) {
            (self.model.card.recipe.steps, stepper.schedule.recipe.steps) = (steps, steps);
        }
    }

    /// Waits for the queued steps, checks that they stayed finite, and moves the model's position past them.
    fn synchronise(&mut self, done: usize) -> Result<()> {
        let (totals, position) = (self.stepper.program.take_totals()?, &self.model.training.position);
        if let Some(step) = totals.failed_step {
            return Err(self.diverged(position.steps + step as u64));
        }
        let sums = self.stepper.sums(&totals, done.saturating_sub(position.examples_done));
        // Fast math may have dropped the device's own test.
        if !sums.iter().all(|sum| sum.is_finite()) {
            return Err(self.diverged(self.stepper.steps));
        }
        let position = &mut self.model.training.position;
        position.sums = std::array::from_fn(|index| position.sums[index] + sums[index]);
        (position.examples_done, position.steps) = (done, self.stepper.steps);
        position.seconds = self.time_limit.as_ref().map_or(0.0, TimeLimit::spent);
        Ok(())
    }

    fn end_epoch(&mut self) -> Result<Epoch> {
        let (position, log_scale) = (&self.model.training.position, self.split.training.log_scale);
        let [loss, reconstruction, kl] = position.sums.map(|sum| sum / position.examples_done as f64);
        let measured = self.split.validation.as_ref().map(|it| self.validate(it)).transpose()?;
        let validation_loss = measured.map(|it| it.loss);
        let epoch = self.model.history().len() + 1;
        let figures =
            Epoch { epoch, loss: loss + log_scale, reconstruction: reconstruction + log_scale, kl, validation_loss };
        self.model.card.history.push(figures);
        let (recipe, position) = (&self.model.card.recipe, &mut self.model.training.position);
        (position.sums, position.examples_done) = ([0.0; 3], 0);

        // Until the KL has its full weight, training minimises something else.
        let Some(measured) = measured.filter(|_| recipe.epochs.is_none() && epoch as f64 >= recipe.kl_warmup) else {
            return Ok(figures);
        };
        let best = position.best.get_or_insert(Best { epoch, objective: None, completion: None });
        if best.objective.is_none_or(|best| measured.objective < best) {
            (best.epoch, best.objective) = (epoch, Some(measured.objective));
            self.stepper.program.keep_some_weights(|name| !name.starts_with(COMPLETION))?;
        }
        if measured.completion.is_some_and(|it| it.is_finite() && best.completion.is_none_or(|best| it < best)) {
            best.completion = measured.completion;
            self.stepper.program.keep_some_weights(|name| name.starts_with(COMPLETION))?;
        }
        Ok(figures)
    }

    /// The loss and the objective of the validation examples, in the user's units.
    fn validate(&mut self, subset: &Subset) -> Result<Measured> {
        let (validator, beta) =
            (self.separate_validator.as_mut().unwrap_or(&mut self.validator), self.model.recipe().beta);
        validator.load_from(&self.model, &self.stepper)?;
        let measured = validator.measure(&self.model, &mut self.stepper, &subset.examples, beta, self.context.stop)?;
        let measured = measured.ok_or_else(|| self.diverged(self.stepper.steps))?;
        Ok(Measured {
            loss: measured.loss + subset.log_scale,
            objective: measured.objective + subset.log_scale,
            ..measured
        })
    }

    fn save_if(&mut self, forced: bool) -> Result<()> {
        self.checkpoints.save_if(forced, &mut self.model, &mut self.stepper, &mut self.validator)
    }

    fn diverged(&self, step: u64) -> Error {
        Error::Diverged { epoch: self.model.history().len() + 1, step }
    }
}
