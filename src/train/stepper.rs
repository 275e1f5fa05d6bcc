//! A model's training program and its data: the path of every step, in `train` and in `bench train` alike.

use std::f64::consts::PI;

use crate::data::Dataset;
use crate::exec::{Feed, Program, Step, Totals, noise_key};
use crate::gpu::{Gpu, Profile};
use crate::graph::Graph;
use crate::model::{Model, Network, Recipe, Result, holds_bytes};
use crate::plan::{Plan, PlanOptions, plan};

pub(crate) struct Stepper<'a> {
    pub program: Program,
    pub feed: Feed<'a>,
    pub batch: usize,
    /// Steps queued since the first of the whole run.
    pub steps: u64,
    recipe: Recipe,
    steps_an_epoch: f64,
}

impl<'a> Stepper<'a> {
    /// Plans one of the model's graphs in the precision of its recipe.
    pub fn plan(model: &Model, profile: &Profile, graph: &Graph) -> Result<Plan> {
        Ok(plan(graph, profile, PlanOptions { precision: model.recipe().precision, ..Default::default() })?)
    }

    /// For epochs of `examples` of the data. A model with no weights gets its first.
    pub fn new(
        gpu: &Gpu,
        model: &mut Model,
        data: &'a Dataset,
        classes: Option<&'a [u32]>,
        examples: usize,
    ) -> Result<Self> {
        let recipe = model.recipe().clone();
        let batch = recipe.batch_size.min(examples);
        let plan = Self::plan(model, gpu.profile(), &Network::training(model, holds_bytes(data), batch)?)?;
        let mut program = Program::new(gpu, plan)?;
        if model.weights.is_empty() {
            model.initialise(&program.plan().graph);
        }
        program.load(&model.weights)?;
        let feed = model.feed(&mut program, data, classes, None)?;
        let (steps, steps_an_epoch) = (model.card.position.steps, examples.div_ceil(batch) as f64);
        Ok(Self { program, feed, batch, steps, recipe, steps_an_epoch })
    }

    /// The examples in one submission.
    pub fn stride(&self) -> usize {
        self.batch * self.program.steps_a_submission(&self.feed)
    }

    /// Queues a step for each batch of these examples.
    pub fn queue(&mut self, examples: &[u32]) -> Result<()> {
        let Recipe { lr, final_lr, epochs, beta, kl_warmup, adam_epsilon: epsilon, seed, .. } = self.recipe;
        let last_step = epochs.unwrap_or(0) as f64 * self.steps_an_epoch;
        let warm_up_steps = (kl_warmup * self.steps_an_epoch).max(1.0);
        let steps = examples.chunks(self.batch).zip(self.steps + 1..).map(|(examples, number)| {
            let progress = ((number - 1) as f64 / (last_step - 1.0).max(1.0)).min(1.0);
            let rate = final_lr.map_or(lr, |last| last + (lr - last) * 0.5 * (1.0 + (PI * progress).cos()));
            let beta = beta * (number as f64 / warm_up_steps).min(1.0);
            Step { examples, noise: noise_key(seed, number), number, rate, epsilon, beta }
        });
        self.program.run(&mut self.feed, steps)?;
        self.steps += examples.len().div_ceil(self.batch) as u64;
        Ok(())
    }

    /// The sums of the loss, the reconstruction and the KL over `examples` examples, in the network's units.
    pub fn sums(&self, totals: &Totals, examples: usize) -> [f64; 3] {
        let draws = self.recipe.importance_samples.unwrap_or(1) as f64;
        let (reconstruction, kl) = (totals.sum("reconstruction") / draws, totals.sum("kl"));
        let weighted = self.recipe.importance_samples.map(|_| totals.sum("bound") + examples as f64 * draws.ln());
        [weighted.unwrap_or(reconstruction + kl), reconstruction, kl]
    }
}
