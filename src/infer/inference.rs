//! A model on a device, and the programs that it has compiled.

use crate::data::Dataset;
use crate::exec::Program;
use crate::gpu::Gpu;
use crate::kernels::Precision;
use crate::model::{Model, OutputValues, Pass, Result};
use crate::plan::{PlanOptions, Task, plan};

/// A batch takes about this share of a submission's work, so that one example alone is quick too.
const BATCHES_A_SUBMISSION: f64 = 32.0;
/// Rows in a batch, draws included. With fewer than the least, reading the weights is all the work.
const ROWS: [usize; 2] = [32, 1 << 16];
const BATCH_BYTES: usize = 64 << 20;

/// A model on a device. It compiles what each call needs once, so later calls are quick.
///
/// Results are flat: one example's values after another, pictures channels first, in the user's units.
pub struct Inference<'a> {
    pub(super) model: &'a Model,
    pub(super) gpu: Gpu,
    programs: ProgramCache,
}

/// What is known of a model's passes, whatever its weights.
#[derive(Default)]
pub(crate) struct ProgramCache {
    compiled: Vec<Compiled>,
    costs: Vec<(Pass, Cost)>,
}

/// What one example takes.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub flops: f64,
    /// Of device memory, were none of it reused.
    pub bytes: usize,
}

struct Compiled {
    /// The pass, and whether its data is stored as bytes.
    key: (Pass, bool),
    program: Program,
    outputs: OutputValues,
    has_weights: bool,
}

impl Model {
    /// Readies the model for use on a device.
    pub fn on(&self, gpu: &Gpu) -> Inference<'_> {
        self.on_reusing(gpu, ProgramCache::default())
    }

    /// The same, with the programs compiled for this model when it had other weights.
    pub(crate) fn on_reusing(&self, gpu: &Gpu, mut programs: ProgramCache) -> Inference<'_> {
        programs.compiled.iter_mut().for_each(|compiled| compiled.has_weights = false);
        Inference { model: self, gpu: gpu.clone(), programs }
    }
}

impl Inference<'_> {
    pub(crate) fn into_programs(self) -> ProgramCache {
        self.programs
    }

    /// Fails if a value would be clipped on its way into the network. Only a score can still be right then.
    pub(super) fn check_unclipped(&self, data: &Dataset) -> Result<()> {
        self.model.check_form(data)?;
        self.model.check_magnitudes(data, Precision::F32)
    }

    pub(super) fn cost(&mut self, pass: Pass) -> Result<Cost> {
        if let Some(&(_, cost)) = self.programs.costs.iter().find(|(known, _)| *known == pass) {
            return Ok(cost);
        }
        let plan = plan(&self.model.graph(pass, false, 1)?.0, self.gpu.profile(), PlanOptions::default())?;
        let bytes = plan.transient().map(|it| it.bytes().len()).sum::<usize>().max(1);
        let cost = Cost { flops: plan.tasks().map(Task::flops).sum(), bytes };
        self.programs.costs.push((pass, cost));
        Ok(cost)
    }

    /// The program of a pass, with the model's weights.
    pub(super) fn program(&mut self, pass: Pass, bytes: bool) -> Result<(&mut Program, OutputValues)> {
        let known = self.programs.compiled.iter().position(|compiled| compiled.key == (pass, bytes));
        let index = known.unwrap_or(self.programs.compiled.len());
        if known.is_none() {
            let (graph, outputs) = self.model.graph(pass, bytes, self.batch(pass)?)?;
            let program = Program::new(&self.gpu, plan(&graph, self.gpu.profile(), PlanOptions::default())?)?;
            self.programs.compiled.push(Compiled { key: (pass, bytes), program, outputs, has_weights: false });
        }
        let Compiled { program, outputs, has_weights, .. } = &mut self.programs.compiled[index];
        if !*has_weights {
            program.update(&self.model.weights)?;
            program.update(&self.model.algorithm().derived_weights())?;
            program.update(&self.model.card.clusters.tensors)?;
            *has_weights = true;
        }
        Ok((program, *outputs))
    }

    /// The batch follows from the model and the device, never from the data: tiles, and so rounding, depend on it.
    fn batch(&mut self, pass: Pass) -> Result<usize> {
        let (Cost { flops, bytes }, profile) = (self.cost(pass)?, self.gpu.profile());
        let draws = if let Pass::Measure { draws, .. } = pass { draws } else { 1 };
        let by_work = (profile.submission_flops / BATCHES_A_SUBMISSION / flops) as usize;
        let by_memory = BATCH_BYTES.min(profile.binding_bytes / 2) / bytes;
        let by_cache = profile.cache_bytes / bytes;
        let batch = by_work.min(by_cache).clamp(ROWS[0].div_ceil(draws), ROWS[1] / draws).min(by_memory);
        Ok(1 << batch.max(1).ilog2())
    }
}
