//! Checks a model that came from a file.

use super::option_value::steps;
use super::scaler::Scaler;
use super::trained::Card;
use super::{Likelihood, Model, ModelKind, PCA_NOISE, PCA_VARIANCES};
use crate::data::Form;
use crate::data::limits::MAX_FEATURES;

impl Model {
    /// Checks all that later code relies on.
    pub(super) fn verify(&self) -> Result<(), String> {
        let Card { architecture, form, classes, class_counts, recipe, .. } = &self.card;
        let position = &self.training.position;
        let ensure = |holds: bool, problem: &str| holds.then_some(()).ok_or_else(|| problem.to_owned());
        let (features, pca) = (form.features(), architecture.model == ModelKind::Pca);
        let few_channels = !matches!(form, Form::Pictures { channels: 5.., .. });
        ensure(
            (1..=MAX_FEATURES).contains(&(features as u64)) && few_channels,
            "its examples have an impossible size",
        )?;
        ensure(self.schema().is_sensible(features), "its columns' kinds are impossible")?;
        let has_completion = self.card.completion.as_ref().map(|it| it.is_sensible(features));
        let is_mixed = architecture.likelihood == Likelihood::Mixed;
        ensure(has_completion == is_mixed.then_some(true), "its completion network is impossible")?;
        architecture.check(form, self.schema()).map_err(|error| error.to_string())?;
        recipe.options().check().map_err(|error| error.to_string())?;
        ensure((1e-30..=1e30).contains(&architecture.variance_floor), "its variance floor is impossible")?;
        let reachable =
            steps(&position.steps).is_ok() && position.seconds >= 0.0 && position.examples_done <= position.examples;
        ensure(reachable, "its place in training is impossible")?;
        let counted =
            class_counts.len() == classes.len() && (classes.is_empty() || class_counts.iter().any(|&it| it > 0));
        ensure(counted && classes.is_empty() != (architecture.model == ModelKind::Cvae), "its classes do not suit it")?;
        ensure(
            self.card.calibration.is_sensible() && self.card.clusters.is_sensible(features),
            "its calibration is impossible",
        )?;
        let is_column = |&column: &usize| column < features && matches!(form, Form::Table { .. });
        ensure(self.card.clocks.iter().all(is_column), "its clocks are not among its columns")?;

        let Scaler { offset, scale, ranges } = &self.scaler;
        let columns = if matches!(form, Form::Table { .. }) { features } else { 1 };
        let offsets = if pca { features } else { columns };
        ensure(
            [offset.len(), scale.len(), ranges.len()] == [offsets, offsets, columns],
            "an `input` tensor is missing or misshapen",
        )?;
        let sensible = scale.iter().all(|&it| it > 0.0) && ranges.iter().all(|it| it.min <= it.max);
        ensure(
            sensible && self.input_tensors().iter().flatten().all(|it| it.is_finite()),
            "an `input` tensor is impossible",
        )?;

        for (name, shape) in self.algorithm().tensors().map_err(|error| error.to_string())? {
            let array = self.weights.get(&name).filter(|array| array.shape == shape);
            let array = array.ok_or_else(|| format!("it has no tensor `{name}` of shape {shape:?}"))?;
            let least = if [PCA_VARIANCES, PCA_NOISE].contains(&name.as_str()) { 0.0 } else { f32::MIN };
            ensure(
                array.values.iter().all(|&it| it.is_finite() && it > least),
                &format!("`{name}` holds an impossible value"),
            )?;
        }
        Ok(())
    }
}
