//! The loss of examples under weights that stay fixed. Every call gets the same noise, so that epochs compare.

use super::Stepper;
use super::outliers::capped_mean;
use super::split::Subset;
use crate::exec::{Feed, Program, Step, noise_key};
use crate::gpu::Gpu;
use crate::graph::Weights;
use crate::infer::Stop;
use crate::model::{Error, Model, OutputValues, Outputs, Pass, Prior, Purpose, Result, holds_bytes};

/// No example counts as an outlier unless its loss is this many nats a feature above the median.
const LEAST_TAIL: f32 = 1.0;

pub(super) struct Validator<'a> {
    program: Program,
    outputs: OutputValues,
    /// The stepper's data needs no feed of its own.
    feed: Option<Feed<'a>>,
    /// The weights, where the host needs them: for classes without labels.
    on_host: Option<Weights>,
}

/// Means over examples, in the network's units.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub loss: f64,
    /// What training minimises: the loss with beta and free bits. Outliers' objectives are capped, since they rise as
    /// a model learns, and one can outweigh all that the rest gain.
    pub objective: f64,
    /// The loss of any completion network.
    pub completion: Option<f64>,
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
        let (data, labelled) = (subset.fed(), subset.classes.is_some());
        let pass = Pass::Measure {
            draws: model.recipe().importance_samples.unwrap_or(1),
            labelled,
            purpose: Purpose::Validate,
        };
        let plan_for = |batch: usize| -> Result<_> {
            let (graph, outputs) = model.graph(pass, holds_bytes(data), batch.min(count))?;
            Ok((Stepper::plan(model, gpu.profile(), &graph)?, outputs))
        };
        // With no backward pass, larger batches fit, and they need fewer launches.
        let growth = ((1 << 20) / (stepper.batch * data.form().features())).clamp(1, 8);
        let (plan, outputs) =
            plan_for((stepper.batch * growth).min(stepper.feed.capacity)).or_else(|_| plan_for(stepper.batch))?;
        let mut program = Program::new(gpu, plan)?;
        model.scale_for(&mut program, data)?;
        let feed = separate.then(|| model.feed(&mut program, data, subset.classes.as_deref(), None)).transpose()?;
        Ok(Self { program, outputs, feed, on_host: (!labelled && !model.classes().is_empty()).then(Weights::new) })
    }

    pub fn load(&mut self, model: &Model, weights: &Weights) -> Result<()> {
        self.program.update(weights)?;
        if let Some(on_host) = &mut self.on_host {
            on_host.clone_from(weights);
            self.program.update(&Prior::new(&model.card.class_counts, weights, false).derived_weights())?;
        }
        Ok(())
    }

    /// Takes the stepper's averaged weights.
    pub fn load_from(&mut self, model: &Model, stepper: &Stepper) -> Result<()> {
        match self.on_host {
            Some(_) => self.load(model, &stepper.program.averaged_weights()?),
            None => Ok(self.program.load_from(&stepper.program)?),
        }
    }

    /// The means with this weight of the KL, unless ordinary examples overflow.
    pub fn measure(
        &mut self,
        model: &Model,
        stepper: &mut Stepper<'a>,
        examples: &[u32],
        beta: f64,
        stop: Stop,
    ) -> Result<Option<Measured>> {
        let Self { program, outputs, feed, on_host } = self;
        let prior = on_host.as_ref().map_or(Prior::Standard, |it| Prior::new(&model.card.class_counts, it, false));
        let batches = examples.chunks(program.plan().graph.batch).zip(0..);
        let steps =
            batches.map(|(batch, index)| Step { noise: noise_key(!model.recipe().seed, index), ..Step::new(batch, 1) });
        let mut each: (Vec<f32>, Vec<f32>) = (Vec::with_capacity(examples.len()), Vec::with_capacity(examples.len()));
        let mut completions = Vec::new();
        program.run_with_outputs(feed.as_mut().unwrap_or(&mut stepper.feed), steps, |received| {
            let outputs = outputs.name(received);
            each.extend(losses_and_objectives(model, prior, &outputs, beta as f32));
            completions.extend(outputs.completion);
            if stop() { Err(Error::Cancelled) } else { Ok(()) }
        })?;

        let (losses, objectives) = each;
        let loss = losses.iter().copied().map(f64::from).sum::<f64>() / losses.len() as f64;
        let objective = capped_mean(&objectives, LEAST_TAIL * model.form().features() as f32);
        let finite = losses.iter().filter(|&&loss| loss < f32::MAX).count();
        let constant = (model.recipe().importance_samples.unwrap_or(1) as f64).ln();
        let completion = completions.iter().map(|&it| f64::from(it) / examples.len() as f64).reduce(|a, b| a + b);
        let measured = Measured { loss: loss + constant, objective: objective + constant, completion };
        Ok((2 * finite > losses.len()).then_some(measured))
    }
}

/// Those of each example of a batch. An overflow gives the highest.
fn losses_and_objectives(model: &Model, prior: Prior, outputs: &Outputs, beta: f32) -> Vec<(f32, f32)> {
    let (latent, free_bits) = (model.architecture().latent, model.recipe().free_bits);
    // The objective has max(KL, free bits) for each latent.
    let mut unused_free_bits =
        outputs.kl_by_latent.chunks(latent).zip(outputs.codes.chunks(latent)).map(|(kls, codes)| {
            let kls = kls.iter().zip(prior.kl_corrections(codes)).map(|(&kl, correction)| f64::from(kl) + correction);
            kls.map(|kl| (free_bits - kl).max(0.0)).sum::<f64>() as f32
        });
    let finite = |value: f32| if value.is_finite() { value } else { f32::MAX };
    let without_beta = if outputs.iwae_loss.is_empty() { &outputs.reconstruction } else { &outputs.iwae_loss };
    Vec::from_iter(without_beta.iter().enumerate().map(|(row, without_beta)| {
        let kl = outputs.kl.get(row).copied().unwrap_or(0.0);
        (finite(without_beta + kl), finite(without_beta + beta * (kl + unused_free_bits.next().unwrap_or(0.0))))
    }))
}
