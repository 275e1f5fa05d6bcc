//! Uses a trained model: encodes, decodes, samples, evaluates and scores.

mod evaluate;
mod mixture;
mod passes;
mod residuals;
mod sample;
mod score;

pub use evaluate::Figures;
pub(crate) use passes::Programs;
pub use sample::SampleOptions;
pub use score::Scores;

use crate::data::{Dataset, Values};
use crate::gpu::Gpu;
use crate::kernels::Precision;
use crate::model::{Error, Model, Result};
use passes::Pass;

/// A model on a device. It compiles what each call needs once, so later calls are quick.
///
/// Results are flat: one example's values after another, pictures channels first, in the user's units.
pub struct Inference<'a> {
    model: &'a Model,
    gpu: Gpu,
    programs: Programs,
}

/// A result that [`Inference::stream`] hands over in pieces.
#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    /// As [`Inference::encode`].
    Encode(&'a Dataset),
    /// As [`Inference::decode`], from a table with a column for each latent.
    Decode(&'a Dataset),
    /// As [`Inference::reconstruct`].
    Reconstruct(&'a Dataset),
    /// As [`Inference::sample`].
    Sample(&'a SampleOptions<'a>),
}

impl Model {
    /// Readies the model for use on a device.
    pub fn on(&self, gpu: &Gpu) -> Inference<'_> {
        self.on_with(gpu, Programs::default())
    }

    /// The same, with the programs compiled for this model when it had other weights.
    pub(crate) fn on_with(&self, gpu: &Gpu, programs: Programs) -> Inference<'_> {
        Inference { model: self, gpu: gpu.clone(), programs: programs.outdated() }
    }
}

impl Inference<'_> {
    /// Each example's latent mean.
    pub fn encode(&mut self, data: &Dataset) -> Result<Vec<f64>> {
        self.collect(Request::Encode(data))
    }

    /// The decoder's mean for each code.
    pub fn decode(&mut self, codes: &[f64]) -> Result<Vec<f64>> {
        let mut decoded = Vec::new();
        self.decode_codes(&codes.iter().map(|&code| code as f32).collect::<Vec<_>>(), |values| {
            decoded.extend(values);
            Ok(())
        })?;
        Ok(decoded)
    }

    /// The decoding of each example's code. It has values where the example's are missing.
    pub fn reconstruct(&mut self, data: &Dataset) -> Result<Vec<f64>> {
        self.collect(Request::Reconstruct(data))
    }

    /// New examples.
    pub fn sample(&mut self, options: &SampleOptions) -> Result<Vec<f64>> {
        self.collect(Request::Sample(options))
    }

    /// Hands `receive` the result a few whole examples at a time, so that memory does not grow with their number.
    pub fn stream(&mut self, request: Request, mut receive: impl FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let model = self.model;
        if let Request::Encode(data) | Request::Reconstruct(data) = request {
            self.check_unclipped(data)?;
        }
        match request {
            Request::Encode(data) => self.pass_over(data, Pass::Encode, |_, outputs| {
                receive(&finite(outputs[0].iter().map(|&code| code.into()).collect())?)
            }),
            Request::Reconstruct(data) => self
                .pass_over(data, Pass::Reconstruct, |_, outputs| receive(&finite(model.units.restore(&outputs[1]))?)),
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
                stored.chunks(sample::CHUNK * expected.features()).try_for_each(|stored| {
                    let whole = stored
                        .iter()
                        .zip(codes.origin().iter().cycle())
                        .map(|(&x, origin)| (f64::from(x) + origin) as f32);
                    self.decode_codes(&whole.collect::<Vec<_>>(), |values| receive(&values))
                })
            }
        }
    }

    pub(crate) fn into_programs(self) -> Programs {
        self.programs
    }

    /// Fails if a value would be clipped on its way into the network. Only a score can still be right then.
    fn check_unclipped(&self, data: &Dataset) -> Result<()> {
        self.model.check_form(data)?;
        self.model.check_magnitudes(data, Precision::F32)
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

/// The results, unless one overflowed. It would pass for a missing value, or make its file unreadable.
fn finite(results: Vec<f64>) -> Result<Vec<f64>> {
    if results.iter().all(|result| result.is_finite()) { Ok(results) } else { Err(Error::Numerical("the network")) }
}
