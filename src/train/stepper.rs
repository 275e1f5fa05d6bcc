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
    /// The schedules' clock: the steps of this batch size that the examples seen so far would have taken.
    scheduled: u64,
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
            model.weights = model.first_weights(&program.plan().graph);
        }
        program.load(&model.weights)?;
        let feed = model.feed(&mut program, data, classes, None)?;
        let (position, steps_an_epoch) = (&model.card.position, examples.div_ceil(batch));
        let left_in_epoch = examples.saturating_sub(position.examples_done).div_ceil(batch);
        let scheduled = ((model.history().len() + 1) * steps_an_epoch - left_in_epoch) as u64;
        Ok(Self {
            program,
            feed,
            batch,
            steps: position.steps,
            scheduled,
            recipe,
            steps_an_epoch: steps_an_epoch as f64,
        })
    }

    /// The examples in one submission.
    pub fn stride(&self) -> usize {
        self.batch * self.program.steps_a_submission(&self.feed)
    }

    /// Queues a step for each batch of these examples.
    pub fn queue(&mut self, examples: &[u32]) -> Result<()> {
        let Recipe { adam_epsilon: epsilon, seed, .. } = self.recipe;
        let steps = examples.chunks(self.batch).zip(1..).map(|(examples, ahead)| {
            let (number, scheduled) = (self.steps + ahead, self.scheduled + ahead);
            let (rate, beta) = (self.rate_at(scheduled), self.beta_at(scheduled));
            Step { examples, noise: noise_key(seed, number), number, rate, epsilon, beta }
        });
        let steps: Vec<Step> = steps.collect();
        self.steps += steps.len() as u64;
        self.scheduled += steps.len() as u64;
        Ok(self.program.run(&mut self.feed, steps)?)
    }

    /// The weight of the KL in the last step.
    pub fn beta(&self) -> f64 {
        self.beta_at(self.scheduled)
    }

    fn beta_at(&self, step: u64) -> f64 {
        let warm_up_steps = (self.recipe.kl_warmup * self.steps_an_epoch).max(1.0);
        self.recipe.beta * (step as f64 / warm_up_steps).min(1.0)
    }

    fn rate_at(&self, step: u64) -> f64 {
        let Recipe { lr, final_lr, epochs, .. } = self.recipe;
        let last_step = epochs.unwrap_or(0) as f64 * self.steps_an_epoch;
        let progress = ((step - 1) as f64 / (last_step - 1.0).max(1.0)).min(1.0);
        final_lr.map_or(lr, |last| last + (lr - last) * 0.5 * (1.0 + (PI * progress).cos()))
    }

    /// The sums of the loss, the reconstruction and the KL over `examples` examples, in the network's units.
    pub fn sums(&self, totals: &Totals, examples: usize) -> [f64; 3] {
        let draws = self.recipe.importance_samples.unwrap_or(1) as f64;
        let (reconstruction, kl) = (totals.sum("reconstruction") / draws, totals.sum("kl"));
        let weighted = self.recipe.importance_samples.map(|_| totals.sum("bound") + examples as f64 * draws.ln());
        [weighted.unwrap_or(reconstruction + kl), reconstruction, kl]
    }
}
