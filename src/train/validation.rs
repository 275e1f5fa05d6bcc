//! The loss of examples under weights that stay fixed. Every call gets the same noise, so that epochs compare.

use super::outliers::capped_mean;
use super::split::Subset;
use super::{Stepper, Stop};
use crate::data::Dataset;
use crate::exec::{Feed, Program, Step, noise_key};
use crate::gpu::Gpu;
use crate::model::{Error, Model, Network, Prior, Result, holds_bytes};

/// No example counts as wild unless its loss is this many nats a feature above the median.
const LEAST_TAIL: f32 = 1.0;

pub(super) struct Validator<'a> {
    data: &'a Dataset,
    prior: Prior,
    /// It reads the stepper's weights where they lie, unless it needs the mixture, whose tensors the host derives.
    program: Program,
    /// The stepper's data needs no feed of its own.
    feed: Option<Feed<'a>>,
}

/// Means over examples, in the network's units.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub loss: f64,
    /// What training minimises: the loss with beta and free bits. Outliers' objectives are capped, since they rise as
    /// a model learns, and one can outweigh all that the rest gain.
    pub objective: f64,
}

impl<'a> Validator<'a> {
    /// For about `count` examples at a time: of a `separate` data set, or else of the stepper's.
    pub fn new(
        gpu: &Gpu,
        model: &Model,
        stepper: &Stepper,
        subset: &'a Subset,
        count: usize,
        separate: bool,
    ) -> Result<Self> {
        let (data, prior) = (subset.data, model.prior_for(subset.data));
        let plan_for = |batch: usize| {
            Stepper::plan(
                model,
                gpu.profile(),
                &Network::validation(model, holds_bytes(data), batch.min(count), prior)?,
            )
        };
        // With no backward pass, larger batches fit, and they need fewer launches.
        let growth = ((1 << 20) / (stepper.batch * data.form().features())).clamp(1, 8);
        let plan =
            plan_for((stepper.batch * growth).min(stepper.feed.capacity)).or_else(|_| plan_for(stepper.batch))?;
        let mut program =
            if prior == Prior::Mixture { Program::new(gpu, plan) } else { stepper.program.sibling(plan) }?;
        let feed = separate.then(|| model.feed(&mut program, data, subset.classes.as_deref(), None)).transpose()?;
        Ok(Self { data, prior, program, feed })
    }

    /// The figures with the stepper's present weights and this weight of the KL, unless ordinary examples overflow.
    pub fn measure(
        &mut self,
        model: &Model,
        stepper: &mut Stepper<'a>,
        examples: &[u32],
        beta: f64,
        stop: Stop,
    ) -> Result<Option<Measured>> {
        let (losses, objectives): (Vec<f32>, Vec<f32>) = self.each(model, stepper, examples, beta as f32, stop)?;
        let loss = losses.iter().copied().map(f64::from).sum::<f64>() / losses.len() as f64;
        let objective = capped_mean(&objectives, LEAST_TAIL * model.form().features() as f32);
        let finite = losses.iter().filter(|&&loss| loss < f32::MAX).count();
        let constant = (model.recipe().importance_samples.unwrap_or(1) as f64).ln();
        Ok((2 * finite > losses.len()).then_some(Measured { loss: loss + constant, objective: objective + constant }))
    }

    /// Each example's loss and objective. An overflow gives the highest.
    fn each(
        &mut self,
        model: &Model,
        stepper: &mut Stepper<'a>,
        examples: &[u32],
        beta: f32,
        stop: Stop,
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let Self { data, prior, program, feed } = self;
        let mut mixed = None;
        if *prior == Prior::Mixture {
            let present = mixed.insert(model.clone());
            present.weights.extend(stepper.program.weights()?);
            program.update(&present.weights)?;
            program.update(&present.derived_weights())?;
        }
        model.scale_for(program, data)?;
        let batches = examples.chunks(program.plan().graph.batch).zip(0..);
        let steps =
            batches.map(|(batch, index)| Step { noise: noise_key(!model.recipe().seed, index), ..Step::new(batch, 1) });
        let mut figures = (Vec::with_capacity(examples.len()), Vec::with_capacity(examples.len()));
        program.run_with_outputs(feed.as_mut().unwrap_or(&mut stepper.feed), steps, |outputs| {
            let finite = |value: f32| if value.is_finite() { value } else { f32::MAX };
            figures.extend(outputs[0].iter().enumerate().map(|(row, unweighted)| {
                let kl = outputs.get(1).map_or(0.0, |kl| kl[row]);
                let charged = kl + unused_free_bits(model, mixed.as_ref(), &outputs, row);
                (finite(unweighted + kl), finite(unweighted + beta * charged))
            }));
            if stop() { Err(Error::Cancelled) } else { Ok(()) }
        })?;
        Ok(figures)
    }
}

/// How far an example's latents' KLs lie below their free bits, in all: the objective has max(KL, free bits). Under
/// the prior of a `mixed` model, they are the KLs to the nearest class.
fn unused_free_bits(model: &Model, mixed: Option<&Model>, outputs: &[Vec<f32>], row: usize) -> f32 {
    let [_, _, kls, codes] = outputs else { return 0.0 };
    let (latent, free_bits) = (model.architecture().latent, model.recipe().free_bits);
    let [kls, codes] = [kls, codes].map(|values| &values[row * latent..][..latent]);
    let moves = mixed.map_or(vec![0.0; latent], |model| model.kl_moves_to_nearest_class(codes));
    kls.iter().zip(moves).map(|(&kl, moved)| (free_bits - f64::from(kl) - moved).max(0.0)).sum::<f64>() as f32
}
