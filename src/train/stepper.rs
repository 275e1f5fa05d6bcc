//! A model's training program and its data: the path of every step, in training and in its benchmark alike.

use super::schedule::RateSchedule;
use crate::data::Dataset;
use crate::exec::{Feed, Program, Step, Totals, noise_key};
use crate::gpu::{Gpu, Profile};
use crate::graph::{AVERAGE, Array, Graph, Weights};
use crate::model::{Autoencoder, Error, LARGE_TABLE, LATEST, Model, Recipe, Result, holds_bytes};
use crate::plan::{Plan, PlanOptions, plan};

pub(crate) struct Stepper<'a> {
    pub program: Program,
    pub feed: Feed<'a>,
    pub batch: usize,
    /// Steps queued since the first of the whole run.
    pub steps: u64,
    /// The steps of this batch size that the examples seen so far would have taken.
    scheduled: u64,
    pub(super) schedule: RateSchedule,
}

impl<'a> Stepper<'a> {
    /// Plans one of the model's graphs in the precision of its recipe.
    pub fn plan(model: &Model, profile: &Profile, graph: &Graph) -> Result<Plan> {
        // A small table's run is so short that compiling a shader for each kernel would double it.
        let is_short = model.card.completion.is_some() && model.training.position.examples < LARGE_TABLE;
        let generic_shader = (is_short && profile.slow_compiler).then_some(true);
        Ok(plan(
            graph,
            profile,
            PlanOptions { precision: model.recipe().precision, generic_shader, ..Default::default() },
        )?)
    }

    /// For epochs of `examples` of the data, from where the model's training stands.
    pub fn new(
        gpu: &Gpu,
        model: &Model,
        data: &'a Dataset,
        classes: Option<&'a [u32]>,
        examples: usize,
    ) -> Result<Self> {
        let (recipe, position) = (model.recipe().clone(), &model.training.position);
        let batch = recipe.batch_size.min(examples);
        let graph = Autoencoder::new(model).training_graph(holds_bytes(data), batch)?;
        let mut program = Program::new(gpu, Self::plan(model, gpu.profile(), &graph)?)?;
        upload(model, &mut program)?;
        let feed = model.feed(&mut program, data, classes, None)?;
        let steps_an_epoch = examples.div_ceil(batch) as u64;
        let left_in_epoch = examples.saturating_sub(position.examples_done).div_ceil(batch) as u64;
        let scheduled = (model.history().len() as u64 + 1) * steps_an_epoch - left_in_epoch;
        let schedule = RateSchedule { recipe, steps_an_epoch, constant_rate: position.constant_rate };
        Ok(Self { program, feed, batch, steps: position.steps, scheduled, schedule })
    }

    /// The steps that may go into the next submission.
    pub fn next_steps(&self) -> u64 {
        let left = self.schedule.recipe.steps.map_or(u64::MAX, |steps| steps.saturating_sub(self.steps));
        left.min(self.program.steps_a_submission(&self.feed) as u64)
    }

    /// Queues a step for each batch of these examples.
    pub fn queue(&mut self, examples: &[u32]) -> Result<()> {
        let Recipe { adam_epsilon: epsilon, seed, .. } = self.schedule.recipe;
        let steps = examples.chunks(self.batch).zip(1..).map(|(examples, ahead)| {
            let (number, scheduled) = (self.steps + ahead, self.scheduled + ahead);
            let (rate, beta) = (self.schedule.rate(number, scheduled), self.schedule.beta(scheduled));
            Step { examples, noise: noise_key(seed, number), number, rate, epsilon, beta }
        });
        let steps: Vec<Step> = steps.collect();
        self.steps += steps.len() as u64;
        self.scheduled += steps.len() as u64;
        Ok(self.program.run(&mut self.feed, steps)?)
    }

    /// The weight of the KL in the last step.
    pub fn beta(&self) -> f64 {
        self.schedule.beta(self.scheduled)
    }

    /// The sums of the loss, the reconstruction and the KL over `examples` examples, in the network's units.
    pub fn sums(&self, totals: &Totals, examples: usize) -> [f64; 3] {
        let importance_samples = self.schedule.recipe.importance_samples;
        let draws = importance_samples.unwrap_or(1) as f64;
        let (reconstruction, kl) = (totals.sum("reconstruction") / draws, totals.sum("kl"));
        let weighted = importance_samples.map(|_| totals.sum("iwae_loss") + examples as f64 * draws.ln());
        [weighted.unwrap_or(reconstruction + kl), reconstruction, kl]
    }

    /// Gives the model its weights, which are the best epoch's or else the average, and all that resuming needs.
    pub fn download_into(&self, model: &mut Model) -> Result<()> {
        let (latest, mut state) = (self.program.weights()?, self.program.optimiser_state()?);
        let averaged =
            |(name, array)| (String::clone(name), state.get(&format!("{AVERAGE}{name}")).unwrap_or(array).clone());
        match model.best_epoch() {
            None => model.weights = latest.iter().map(averaged).collect(),
            Some(_) => model.weights.extend(self.program.kept_weights()?.unwrap_or_default()),
        }
        state.extend(latest.into_iter().map(|(name, array)| (format!("{LATEST}{name}"), array)));
        state.retain(|name, array| own_tensor(model, name).is_none_or(|own| own != array));
        model.training.tensors = state;
        Ok(())
    }
}

/// The model's tensor that stands in for a latest or an averaged one, where its state has none.
fn own_tensor<'a>(model: &'a Model, name: &str) -> Option<&'a Array> {
    model.weights.get(name.strip_prefix(LATEST).or(name.strip_prefix(AVERAGE))?)
}

/// The reverse of [`Stepper::download_into`].
fn upload(model: &Model, program: &mut Program) -> Result<()> {
    let stored = &model.training.tensors;
    let with_prefix = |prefix: &'static str| {
        model
            .weights
            .iter()
            .map(move |(name, own)| (name, stored.get(&format!("{prefix}{name}")).unwrap_or(own).clone()))
    };
    program.load(&with_prefix(LATEST).map(|(name, array)| (name.clone(), array)).collect())?;
    let averages = Weights::from_iter(with_prefix(AVERAGE).map(|(name, array)| (format!("{AVERAGE}{name}"), array)));
    if model.training.position.steps == 0 {
        return Ok(program.update_optimiser_state(&averages)?);
    }
    if stored.is_empty() {
        return Err(Error::CannotResume(vec![
            "its `training.*` tensors are gone; start from it with option `from`".into(),
        ]));
    }
    Ok(program.load_optimiser_state(&stored.clone().into_iter().chain(averages).collect())?)
}
