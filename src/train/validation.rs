//! The loss of the held-out examples. Every epoch gets the same noise, so that epochs compare.

use super::Stepper;
use super::outliers::capped_mean;
use super::split::Subset;
use crate::exec::{Feed, Program, Step, noise_key};
use crate::gpu::Gpu;
use crate::model::{Error, Model, Network, Prior, Result, holds_bytes};

/// No example counts as wild unless its loss is this many nats a feature above the median.
const LEAST_TAIL: f32 = 1.0;

pub(super) struct Validator<'a> {
    subset: &'a Subset<'a>,
    prior: Prior,
    /// It reads the stepper's weights where they lie, unless it needs the mixture, whose tensors the host derives.
    program: Program,
    /// Held-out examples need no feed of their own.
    feed: Option<Feed<'a>>,
}

/// Means over the validation examples.
#[derive(Clone, Copy)]
pub(super) struct ValidationLoss {
    pub mean: f64,
    /// With the outliers' losses capped. They rise as a model learns, and one can outweigh all that the rest gain.
    pub of_ordinary: f64,
}

impl<'a> Validator<'a> {
    /// `held_out` examples are part of the stepper's data.
    pub fn new(gpu: &Gpu, model: &Model, stepper: &Stepper, subset: &'a Subset, held_out: bool) -> Result<Self> {
        let prior = model.prior_for(subset.data);
        let plan_for = |batch: usize| {
            let graph = Network::validation(model, holds_bytes(subset.data), batch.min(subset.examples.len()), prior)?;
            Stepper::plan(model, gpu.profile(), &graph)
        };
        // With no backward pass, larger batches fit, and they need fewer launches.
        let growth = ((1 << 20) / (stepper.batch * subset.data.form().features())).clamp(1, 8);
        let plan =
            plan_for((stepper.batch * growth).min(stepper.feed.capacity)).or_else(|_| plan_for(stepper.batch))?;
        let mut program =
            if prior == Prior::Mixture { Program::new(gpu, plan) } else { stepper.program.sibling(plan) }?;
        let feed =
            (!held_out).then(|| model.feed(&mut program, subset.data, subset.classes.as_deref(), None)).transpose()?;
        Ok(Self { subset, prior, program, feed })
    }

    /// The loss with the stepper's present weights, unless it overflows on ordinary examples.
    pub fn loss(&mut self, model: &Model, stepper: &mut Stepper<'a>) -> Result<Option<ValidationLoss>> {
        let losses = self.losses(model, stepper)?;
        let mean = losses.iter().copied().map(f64::from).sum::<f64>() / losses.len() as f64;
        let of_ordinary = capped_mean(&losses, LEAST_TAIL * model.form().features() as f32);
        let finite = losses.iter().filter(|&&loss| loss < f32::MAX).count();
        let constant = self.subset.log_scale + (model.recipe().importance_samples.unwrap_or(1) as f64).ln();
        Ok((2 * finite > losses.len())
            .then_some(ValidationLoss { mean: mean + constant, of_ordinary: of_ordinary + constant }))
    }

    /// Each example's, in the network's units. An overflow gives the highest.
    fn losses(&mut self, model: &Model, stepper: &mut Stepper<'a>) -> Result<Vec<f32>> {
        let Self { subset, prior, program, feed } = self;
        if *prior == Prior::Mixture {
            let mut present = model.clone();
            present.weights.extend(stepper.program.weights()?);
            program.update(&present.weights)?;
            program.update(&present.derived_weights())?;
        }
        model.scale_for(program, subset.data)?;
        let batches = subset.examples.chunks(program.plan().graph.batch).zip(0..);
        let steps =
            batches.map(|(batch, index)| Step { noise: noise_key(!model.recipe().seed, index), ..Step::new(batch, 1) });
        let mut losses = Vec::with_capacity(subset.examples.len());
        program.run_with_outputs(feed.as_mut().unwrap_or(&mut stepper.feed), steps, |outputs| {
            losses.extend(outputs[0].iter().map(|&loss| if loss.is_finite() { loss } else { f32::MAX }));
            Ok::<_, Error>(())
        })?;
        Ok(losses)
    }
}
