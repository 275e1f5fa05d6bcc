//! What a table's row is judged by, and which of its cells fits worst.

use super::residuals::{Cell, Residuals};
use crate::data::Dataset;
use crate::model::{Algorithm, Autoencoder, Criteria, LARGEST_INPUT, Model, Observed, Outputs};

/// -log of a density that was too small to compute.
const HIGHEST_DISTANCE: f32 = 100.0;

/// In squared deviations, given the row's codes and the decoder's means.
type CellMisfit = Box<dyn Fn(&Cell, &[f32], &[f32]) -> f64 + Sync>;

#[derive(Clone, Copy, Default)]
pub(super) struct Misfit {
    /// -log p of the cells that are present.
    pub nll: f32,
    /// Of the completed example.
    pub criteria: Criteria,
    pub worst_column: u32,
    /// That column's reconstruction, in the network's units.
    pub decoded: f32,
}

pub(super) struct Explainer<'a> {
    model: &'a Model,
    algorithm: Algorithm<'a>,
    residuals: Residuals<'a>,
    cell_misfit: CellMisfit,
    largest_input: Box<dyn Fn(usize) -> (usize, f64) + 'a>,
}

impl<'a> Explainer<'a> {
    pub fn new(model: &'a Model, data: &'a Dataset) -> Self {
        let (residuals, largest_input) = (Residuals::new(model, data), Box::new(model.largest_inputs(data)));
        let cell_misfit: CellMisfit = match model.algorithm() {
            Algorithm::Autoencoder(Autoencoder { likelihood, .. }) => Box::new(move |cell, _, means| {
                likelihood.residual_score(cell.feature, Observed { value: cell.value, error: cell.excess_error, means })
            }),
            // From what the other columns predict.
            Algorithm::Pca(pca) => {
                let inverse = pca.inverse_covariance();
                Box::new(move |cell, codes, _| {
                    inverse.squared_deviations(cell.feature, cell.excess_error.copysign(cell.error), codes)
                })
            }
        };
        Self { model, algorithm: model.algorithm(), cell_misfit, residuals, largest_input }
    }

    /// Completes the misfits of a batch from its outputs of `Pass::Explain`.
    pub fn add(&self, rows: &[u32], outputs: &Outputs, misfits: &mut [Misfit]) {
        let (latent, width) = (self.model.architecture().latent, self.model.form().features());
        let (decoded, means) = (self.algorithm.cells(&outputs.decoded), outputs.decoded.len() / rows.len());
        let cell_misfit = &self.cell_misfit;
        let misfit_of = |cell: &Cell| {
            let (codes, means) =
                (outputs.codes.get(cell.row * latent..).unwrap_or(&[]), &outputs.decoded[cell.row * means..]);
            cell_misfit(cell, &codes[..latent.min(codes.len())], means)
        };
        let add = |(column, worst, total): (usize, f64, f64), cell: Cell| {
            let misfit = misfit_of(&cell).abs();
            // An overflow's NaN counts as the worst.
            if misfit.total_cmp(&worst).is_ge() {
                (cell.feature, misfit, total + misfit)
            } else {
                (column, worst, total + misfit)
            }
        };
        let folded = self.residuals.fold(rows, &decoded, (0, 0.0, 0.0), add);
        for (place, ((&row, (worst, _, total)), misfit)) in rows.iter().zip(folded).zip(misfits).enumerate() {
            let is_extreme = misfit.nll == f32::MAX;
            let clipped = is_extreme.then(|| (self.largest_input)(row as usize)).filter(|it| it.1 > LARGEST_INPUT);
            let column = clipped.map_or(worst, |(largest, _)| largest);
            (misfit.worst_column, misfit.decoded) = (column as u32, decoded[place * width + column]);
            if self.model.card.completion.is_some() && !is_extreme {
                // The -ELBO at the mean code, less its constants.
                misfit.criteria[0] = ((0.5 * total) as f32 + outputs.kl.get(place).unwrap_or(&0.0)).min(f32::MAX);
            }
            misfit.criteria[1] = outputs.density.get(place).map_or(0.0, |it| (-it.ln()).min(HIGHEST_DISTANCE));
        }
    }
}
