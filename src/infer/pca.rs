//! How examples lie to a PCA's components.

use super::Inference;
use super::residuals::{Cell, Residuals};
use crate::data::Dataset;
use crate::model::{Outputs, Pass, Projection, Result};

impl Inference<'_> {
    /// The mean projection of these examples on a `pca` model's components.
    pub(crate) fn mean_projection(&mut self, data: &Dataset, examples: &[u32]) -> Result<Projection> {
        let (model, count) = (self.model, examples.len() as f64);
        let squared_codes = vec![0.0; model.architecture().latent];
        let mut mean = Projection { squared_codes, squared_error: 0.0, residual_dimensions: 0.0 };
        let residuals = Residuals::new(model, data);
        self.pass_over_some(data, examples, Pass::Reconstruct, 1, 0, |examples, outputs| {
            for it in projections(&residuals, examples, &outputs) {
                mean.squared_codes.iter_mut().zip(it.squared_codes).for_each(|(mean, square)| *mean += square / count);
                mean.squared_error += it.squared_error / count;
                mean.residual_dimensions += it.residual_dimensions / count;
            }
            Ok(())
        })?;
        Ok(mean)
    }
}

/// Those of a batch, from the outputs of [`Pass::Reconstruct`].
pub(super) fn projections(
    residuals: &Residuals,
    examples: &[u32],
    outputs: &Outputs,
) -> impl Iterator<Item = Projection> {
    let add = |(present, sum), cell: Cell| (present + 1, sum + cell.excess_error * cell.excess_error);
    let errors = residuals.fold(examples, &outputs.decoded, (0_usize, 0.0), add);
    outputs.codes.chunks(outputs.codes.len() / examples.len()).zip(errors).map(|(codes, (present, squared_error))| {
        let squared_codes = codes.iter().map(|&code| f64::from(code).powi(2)).collect();
        Projection { squared_codes, squared_error, residual_dimensions: present.saturating_sub(codes.len()) as f64 }
    })
}
