//! Runs a model's passes over data.

use super::Inference;
use crate::data::Dataset;
use crate::exec::{Feed, Step, noise_key};
use crate::model::{Error, LARGEST_INPUT, Outputs, Pass, Purpose, Result, holds_bytes};

impl Inference<'_> {
    /// Runs a pass over all the data, and hands `receive` each batch's examples and outputs.
    pub(super) fn pass_over(
        &mut self,
        data: &Dataset,
        pass: Pass,
        receive: impl FnMut(&[u32], Outputs) -> Result<()>,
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
        mut receive: impl FnMut(&[u32], Outputs) -> Result<()>,
    ) -> Result<()> {
        let model = self.model;
        model.check_data(data)?;
        let classes = if matches!(pass, Pass::Measure { labelled: true, .. }) { model.classes_of(data)? } else { None };
        let (program, values) = self.program(pass, holds_bytes(data))?;
        let mut feed = model.feed(program, data, classes.as_deref(), Some(examples.len() * rounds))?;
        let shared_noise = matches!(pass, Pass::Explain | Pass::Measure { purpose: Purpose::Score, .. });
        let batches = examples.chunks(program.plan().graph.batch).zip(0..);
        let mut steps = batches.flat_map(|(batch, index)| {
            let key = noise_key(seed, if shared_noise { 0 } else { index });
            (0..rounds as u64).map(move |round| Step { noise: key ^ (round << 32), ..Step::new(batch, 1) })
        });
        program.run_with_outputs(&mut feed, steps.clone(), |outputs| {
            receive(steps.next().map_or(&[], |step| step.examples), values.name(outputs))
        })
    }

    /// Hands `receive` each cell's typical value, in the network's units.
    pub(super) fn decode_codes(
        &mut self,
        codes: &[f32],
        mut receive: impl FnMut(Vec<f32>) -> Result<()>,
    ) -> Result<()> {
        let (latent, algorithm) = (self.model.architecture().latent, self.model.algorithm());
        if !codes.len().is_multiple_of(latent) || !codes.iter().all(|&code| f64::from(code.abs()) <= LARGEST_INPUT) {
            let found = format!("codes of another length, or with a value that is missing or above {LARGEST_INPUT:e}");
            return Err(Error::OtherForm { expected: format!("codes of {latent} numbers"), found });
        }
        let (program, values) = self.program(Pass::Decode, false)?;
        let rows = Vec::from_iter(0..(codes.len() / latent) as u32);
        let mut feed = Feed::with_total(program, codes, None, Some(rows.len()))?;
        let steps = rows.chunks(program.plan().graph.batch).map(|batch| Step::new(batch, 1));
        program.run_with_outputs(&mut feed, steps, |outputs| {
            receive(algorithm.cells(&finite(values.name(outputs).decoded)?).into_owned())
        })
    }
}

pub(super) fn all_of(data: &Dataset) -> Vec<u32> {
    (0..data.len() as u32).collect()
}

/// The results, unless one overflowed. It would pass for a missing value, or make its file unreadable.
pub(super) fn finite(results: Vec<f32>) -> Result<Vec<f32>> {
    if results.iter().all(|result| result.is_finite()) { Ok(results) } else { Err(Error::Numerical("the network")) }
}
