//! Encodes, decodes, reconstructs and samples, whole or in pieces.

use super::passes::finite;
use super::sample::CHUNK;
use super::{Inference, SampleOptions};
use crate::data::{Dataset, Values};
use crate::model::{Error, Pass, Result};

/// A result that [`Inference::stream`] hands over in pieces.
#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    /// As [`Inference::encode`].
    Encode(&'a Dataset),
    /// As [`Inference::decode`], from a table with a column for each latent.
    Decode(&'a Dataset),
    /// As [`Inference::reconstruct`].
    Reconstruct(&'a Dataset),
    /// As [`Inference::fill`] or, with a seed, as [`Inference::fill_at_random`].
    Fill(&'a Dataset, Option<u64>),
    /// As [`Inference::sample`].
    Sample(&'a SampleOptions<'a>),
}

impl Inference<'_> {
    /// Each example's latent mean.
    pub fn encode(&mut self, data: &Dataset) -> Result<Vec<f64>> {
        self.collect(Request::Encode(data))
    }

    /// The decoder's mean for each code.
    pub fn decode(&mut self, codes: &[f64]) -> Result<Vec<f64>> {
        let (model, mut decoded) = (self.model, Vec::new());
        self.decode_codes(&codes.iter().map(|&code| code as f32).collect::<Vec<_>>(), |means| {
            decoded.extend(model.scaler.restore(means));
            Ok(())
        })?;
        Ok(decoded)
    }

    /// The decoding of each example's code. It has values where the example's are missing.
    pub fn reconstruct(&mut self, data: &Dataset) -> Result<Vec<f64>> {
        self.collect(Request::Reconstruct(data))
    }

    /// A table's rows with their gaps filled: a number with the possible value that is nearest to its mean, given the
    /// rest of its row, and a category with its likeliest level.
    pub fn fill(&mut self, data: &Dataset) -> Result<Vec<f64>> {
        self.collect(Request::Fill(data, None))
    }

    /// The same, but each gap gets a draw. Several seeds give multiple imputations.
    pub fn fill_at_random(&mut self, data: &Dataset, seed: u64) -> Result<Vec<f64>> {
        self.collect(Request::Fill(data, Some(seed)))
    }

    /// New examples.
    pub fn sample(&mut self, options: &SampleOptions) -> Result<Vec<f64>> {
        self.collect(Request::Sample(options))
    }

    /// Hands `receive` the result a few whole examples at a time, so that memory does not grow with their number.
    pub fn stream(&mut self, request: Request, mut receive: impl FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let (model, algorithm) = (self.model, self.model.algorithm());
        if let Request::Encode(data) | Request::Reconstruct(data) = request {
            self.check_unclipped(data)?;
        }
        match request {
            Request::Encode(data) => self.pass_over(data, Pass::Encode, |_, outputs| {
                receive(&Vec::from_iter(finite(outputs.codes)?.into_iter().map(f64::from)))
            }),
            Request::Reconstruct(data) => self.pass_over(data, Pass::Reconstruct, |rows, outputs| {
                let mut cells = model.scaler.restore(algorithm.cells(&finite(outputs.decoded)?).iter().copied());
                if !model.schema().has_only_numbers() {
                    // Codes say nothing of a time, so it stays as it is.
                    let columns = (0..model.form().features()).cycle();
                    for ((cell, given), column) in cells.iter_mut().zip(data.examples(rows)).zip(columns) {
                        *cell = if model.schema().is_scored(column) || given.is_nan() { *cell } else { given };
                    }
                }
                receive(&cells)
            }),
            Request::Fill(data, seed) => self.stream_filled(data, seed, receive),
            Request::Sample(options) => self.stream_samples(options, receive),
            Request::Decode(codes) => {
                let expected = model.expected_codes().form;
                let (Values::Floats(stored), true) = (codes.values(), codes.form().features() == expected.features())
                else {
                    return Err(Error::OtherForm {
                        expected: format!("codes in {expected}"),
                        found: codes.form().to_string(),
                    });
                };
                stored.chunks(CHUNK * expected.features()).try_for_each(|stored| {
                    let whole = stored
                        .iter()
                        .zip(codes.origin().iter().cycle())
                        .map(|(&x, origin)| (f64::from(x) + origin) as f32);
                    self.decode_codes(&whole.collect::<Vec<_>>(), |means| receive(&model.scaler.restore(means)))
                })
            }
        }
    }

    fn collect(&mut self, request: Request) -> Result<Vec<f64>> {
        let mut all = Vec::new();
        self.stream(request, |values| {
            all.extend_from_slice(values);
            Ok(())
        })?;
        Ok(all)
    }
}
