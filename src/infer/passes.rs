//! The graphs of inference, compiled on first use, and run over data.

use super::{Inference, finite};
use crate::data::Dataset;
use crate::exec::{Feed, Program, Step, noise_key};
use crate::graph::Graph;
use crate::model::{Error, LARGEST_INPUT, Model, Network, Prior, Result, holds_bytes};
use crate::plan::{PlanOptions, Task, plan};

/// A batch takes about this share of a submission's work, so that one example alone is quick too.
const BATCHES_A_SUBMISSION: f64 = 32.0;
/// Rows in a batch, draws included. With fewer than the least, reading the weights is all the work.
const ROWS: [usize; 2] = [32, 1 << 16];
const BATCH_BYTES: usize = 64 << 20;

/// A graph, by what it outputs for each example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    /// The codes.
    Encode,
    /// The codes, and their decoding.
    Reconstruct,
    /// The decoding of given codes.
    Decode,
    /// One draw of z; the codes, for a model with no noise.
    Draw,
    /// -log of the sum of the importance weights, or an `ae`'s loss. With `evaluate`, also each draw's
    /// reconstruction loss, the KL and each latent's part of it; without, all examples share their noise and none is binarised.
    Measure { draws: usize, prior: Prior, evaluate: bool },
}

/// What is known of a model's passes, whatever its weights.
#[derive(Default)]
pub(crate) struct Programs {
    /// Each for data stored as bytes or not.
    compiled: Vec<Compiled>,
    costs: Vec<(Pass, (f64, usize))>,
}

struct Compiled {
    key: (Pass, bool),
    program: Program,
    loaded: bool,
}

impl Programs {
    pub(super) fn outdated(mut self) -> Self {
        self.compiled.iter_mut().for_each(|compiled| compiled.loaded = false);
        self
    }
}

impl Inference<'_> {
    /// Runs a pass over all the data, and hands `receive` each batch's examples and outputs.
    pub(super) fn pass_over(
        &mut self,
        data: &Dataset,
        pass: Pass,
        receive: impl FnMut(&[u32], Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        self.pass_over_some(data, &all_of(data), pass, 1, 0, receive)
    }

    /// Runs each batch of these examples `rounds` times in a row, with new draws but the same binarising.
    pub(super) fn pass_over_some(
        &mut self,
        data: &Dataset,
        examples: &[u32],
        pass: Pass,
        rounds: usize,
        seed: u64,
        mut receive: impl FnMut(&[u32], Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let model = self.model;
        model.check_data(data)?;
        let classes =
            if matches!(pass, Pass::Measure { prior: Prior::OfClass, .. }) { model.classes_of(data)? } else { None };
        let program = self.program(pass, holds_bytes(data))?;
        let mut feed = model.feed(program, data, classes.as_deref(), Some(examples.len() * rounds))?;
        let shared_noise = matches!(pass, Pass::Measure { evaluate: false, .. });
        let batches = examples.chunks(program.plan().graph.batch).zip(0..);
        let mut steps = batches.flat_map(|(batch, index)| {
            let key = noise_key(seed, if shared_noise { 0 } else { index });
            (0..rounds as u64).map(move |round| Step { noise: key ^ (round << 32), ..Step::new(batch, 1) })
        });
        program.run_with_outputs(&mut feed, steps.clone(), |outputs| {
            receive(steps.next().map_or(&[], |step| step.examples), outputs)
        })
    }

    /// Hands `receive` the decoder's means, in the user's units.
    pub(super) fn decode_codes(
        &mut self,
        codes: &[f32],
        mut receive: impl FnMut(Vec<f64>) -> Result<()>,
    ) -> Result<()> {
        let (model, latent) = (self.model, self.model.architecture().latent);
        if !codes.len().is_multiple_of(latent) || !codes.iter().all(|&code| f64::from(code.abs()) <= LARGEST_INPUT) {
            let found = format!("codes of another length, or with a value that is missing or above {LARGEST_INPUT:e}");
            return Err(Error::OtherForm { expected: format!("codes of {latent} numbers"), found });
        }
        let program = self.program(Pass::Decode, false)?;
        let rows = Vec::from_iter(0..(codes.len() / latent) as u32);
        let mut feed = Feed::for_visits(program, codes, None, Some(rows.len()))?;
        let steps = rows.chunks(program.plan().graph.batch).map(|batch| Step::new(batch, 1));
        program.run_with_outputs(&mut feed, steps, |outputs| receive(finite(model.units.restore(&outputs[0]))?))
    }

    /// The operations and the device memory that one example takes.
    pub(super) fn cost(&mut self, pass: Pass) -> Result<(f64, usize)> {
        if let Some(&(_, cost)) = self.programs.costs.iter().find(|(known, _)| *known == pass) {
            return Ok(cost);
        }
        let plan = plan(&graph(self.model, pass, false, 1)?, self.gpu.profile(), PlanOptions::default())?;
        let cost = (plan.tasks().map(Task::flops).sum(), plan.transient.iter().map(|it| it.bytes().len()).sum());
        self.programs.costs.push((pass, cost));
        Ok(cost)
    }

    fn program(&mut self, pass: Pass, bytes: bool) -> Result<&mut Program> {
        let known = self.programs.compiled.iter().position(|compiled| compiled.key == (pass, bytes));
        let index = known.unwrap_or(self.programs.compiled.len());
        if known.is_none() {
            let plan =
                plan(&graph(self.model, pass, bytes, self.batch(pass)?)?, self.gpu.profile(), PlanOptions::default())?;
            self.programs.compiled.push(Compiled {
                key: (pass, bytes),
                program: Program::new(&self.gpu, plan)?,
                loaded: false,
            });
        }
        let Compiled { program, loaded, .. } = &mut self.programs.compiled[index];
        if !*loaded {
            program.update(&self.model.weights)?;
            program.update(&self.model.derived_weights())?;
            *loaded = true;
        }
        Ok(program)
    }

    /// The batch follows from the model and the device, never from the data: tiles, and so rounding, depend on it.
    fn batch(&mut self, pass: Pass) -> Result<usize> {
        let ((flops, bytes), profile) = (self.cost(pass)?, self.gpu.profile());
        let draws = if let Pass::Measure { draws, .. } = pass { draws } else { 1 };
        let by_work = (profile.submission_flops / BATCHES_A_SUBMISSION / flops) as usize;
        let by_memory = BATCH_BYTES.min(profile.binding_bytes / 2) / bytes.max(1);
        let by_cache = profile.cache_bytes / bytes.max(1);
        let batch = by_work.min(by_cache).clamp(ROWS[0].div_ceil(draws), ROWS[1] / draws).min(by_memory);
        Ok(1 << batch.max(1).ilog2())
    }
}

pub(super) fn all_of(data: &Dataset) -> Vec<u32> {
    (0..data.len() as u32).collect()
}

fn graph(model: &Model, pass: Pass, bytes: bool, batch: usize) -> Result<Graph> {
    let mut network = Network::new(model, batch)?;
    let outputs = match pass {
        Pass::Decode => {
            let codes = network.given_codes()?;
            vec![network.decoded_mean(codes)?]
        }
        Pass::Measure { draws, prior, evaluate } => {
            let examples = network.examples(bytes, evaluate && model.architecture().binarize)?;
            let draws = network.graph.draws(draws, !evaluate)?;
            let losses = network.losses(examples, draws, prior, 0.0)?;
            let reconstruction = losses.reconstruction_sums;
            match losses.posterior {
                Some(posterior) if evaluate => {
                    vec![posterior.bound, reconstruction, network.total_kl(&posterior, prior)?, posterior.kl]
                }
                Some(posterior) => vec![posterior.bound],
                None => vec![reconstruction, reconstruction],
            }
        }
        Pass::Encode | Pass::Reconstruct | Pass::Draw => {
            let x = network.examples(bytes, false)?.input;
            let encoded = network.encode(x)?;
            let codes = network.codes(encoded)?;
            match pass {
                Pass::Reconstruct => vec![codes, network.decoded_mean(codes)?],
                Pass::Draw if model.architecture().model.is_variational() => {
                    let one = network.graph.draws(1, false)?;
                    vec![network.graph.draw(encoded, one)?]
                }
                _ => vec![codes],
            }
        }
    };
    outputs.into_iter().for_each(|output| network.graph.output(output));
    Ok(network.graph)
}
