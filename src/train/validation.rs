//! The loss of the held-out examples. Every epoch gets the same noise, so that epochs compare.

use super::Stepper;
use super::split::Subset;
use crate::exec::{Feed, Program, Step, noise_key};
use crate::gpu::Gpu;
use crate::infer::Programs;
use crate::model::{Model, Result};

pub(super) struct Validator<'a> {
    gpu: &'a Gpu,
    subset: &'a Subset<'a>,
    way: Way<'a>,
}

enum Way<'a> {
    /// The forward half of a step, on the weights where they lie. Held-out examples need no feed of their own.
    InPlace(Box<(Program, Option<Feed<'a>>)>),
    /// A `cvae`'s examples with no labels need the mixture of the classes, whose tensors the host derives.
    AsEval(Programs),
}

impl<'a> Validator<'a> {
    /// `held_out` examples are part of the stepper's data.
    pub fn new(gpu: &'a Gpu, model: &Model, stepper: &Stepper, subset: &'a Subset, held_out: bool) -> Result<Self> {
        if !model.classes().is_empty() && subset.classes.is_none() {
            return Ok(Self { gpu, subset, way: Way::AsEval(Programs::default()) });
        }
        // With no backward pass, larger batches fit, and they need fewer launches.
        let plan_for =
            |batch: usize| Stepper::plan(model, gpu.profile(), subset.data, batch.min(subset.examples.len()), false);
        let growth = ((1 << 20) / (stepper.batch * subset.data.form().features())).clamp(1, 8);
        let plan =
            plan_for((stepper.batch * growth).min(stepper.feed.capacity)).or_else(|_| plan_for(stepper.batch))?;
        let mut program = stepper.program.sibling(plan)?;
        let feed =
            (!held_out).then(|| model.feed(&mut program, subset.data, subset.classes.as_deref(), None)).transpose()?;
        Ok(Self { gpu, subset, way: Way::InPlace(Box::new((program, feed))) })
    }

    /// The mean loss with the stepper's present weights.
    pub fn loss(&mut self, model: &Model, stepper: &mut Stepper) -> Result<f64> {
        let (subset, seed) = (self.subset, !model.recipe().seed);
        match &mut self.way {
            Way::InPlace(parts) => {
                let (program, feed) = &mut **parts;
                model.scale_for(program, subset.data)?;
                let (batch, mut sum) = (program.plan().graph.batch, 0.0);
                let mut keys = (0..).map(|index| noise_key(seed, index));
                for examples in subset.examples.chunks(4096 * batch) {
                    let batches = examples.chunks(batch).zip(&mut keys);
                    let steps = batches.map(|(batch, noise)| Step { noise, ..Step::new(batch, 1) });
                    match feed {
                        Some(feed) => program.run(feed, steps)?,
                        None => program.run(&mut stepper.feed, steps)?,
                    }
                    sum += stepper.sums(&program.take_totals()?, examples.len())[0];
                }
                Ok(sum / subset.examples.len() as f64 + subset.log_scale)
            }
            Way::AsEval(programs) => {
                let (mut present, draws) = (model.clone(), model.recipe().importance_samples);
                present.weights.extend(stepper.program.weights()?);
                let mut inference = present.on_with(self.gpu, std::mem::take(programs));
                let figures = inference.evaluate(subset.data, draws.or(Some(1)), seed)?;
                *programs = inference.into_programs();
                Ok(draws.and(figures.nll).unwrap_or(figures.loss))
            }
        }
    }
}
