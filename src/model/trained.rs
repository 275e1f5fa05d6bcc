//! A model on the host.

use serde::{Deserialize, Serialize};

use super::scaler::{ColumnStatistics, Scaler, check_unit_range};
use super::state::TrainingState;
use super::{Architecture, Calibration, Clusters, Completion, Epoch, Error, ModelKind, Recipe, Result};
use crate::data::{Conventions, Dataset, Expected, Form, Labels, Schema, Values};
use crate::exec::{Feed, Program};
use crate::graph::{Array, Layout, Source, Weights, Window};

/// A posterior with less KL than this, in nats an example, says next to nothing of its example.
const COLLAPSED_KL: f64 = 0.1;

/// A trained model, on the host. [`Model::on`] puts it to work.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) card: Card,
    pub(crate) scaler: Scaler,
    pub(crate) weights: Weights,
    pub(crate) training: TrainingState,
}

/// The model card: what it is, what it takes, and how it was trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub architecture: Architecture,
    pub recipe: Recipe,
    pub form: Form,
    pub conventions: Conventions,
    pub classes: Vec<String>,
    pub class_counts: Vec<usize>,
    pub threshold: Option<f32>,
    #[serde(default)]
    pub calibration: Calibration,
    #[serde(default)]
    pub clusters: Clusters,
    /// The columns that count or tell the time.
    #[serde(default)]
    pub clocks: Vec<usize>,
    /// The columns in which training took some cells for glitches.
    #[serde(default)]
    pub glitched: Vec<String>,
    /// A mixed likelihood's.
    #[serde(default)]
    pub completion: Option<Completion>,
    pub history: Vec<Epoch>,
}

impl Model {
    /// What the model is.
    pub fn architecture(&self) -> &Architecture {
        &self.card.architecture
    }

    /// How it was trained.
    pub fn recipe(&self) -> &Recipe {
        &self.card.recipe
    }

    /// What one of its examples is.
    pub fn form(&self) -> &Form {
        &self.card.form
    }

    /// What each feature of a table stands for.
    pub fn schema(&self) -> &Schema {
        &self.card.conventions.schema
    }

    /// A `cvae`'s classes, in the order of its prior means; empty for the other models.
    pub fn classes(&self) -> &[String] {
        &self.card.classes
    }

    /// The losses of each epoch.
    pub fn history(&self) -> &[Epoch] {
        &self.card.history
    }

    /// The epoch whose weights it has, where it kept the best on validation.
    pub fn best_epoch(&self) -> Option<usize> {
        self.training.position.best.map(|best| best.epoch)
    }

    /// The losses of the best epoch where it kept that, and else of the last.
    pub fn kept_epoch(&self) -> Option<&Epoch> {
        self.history().get(self.best_epoch().unwrap_or(self.history().len()).checked_sub(1)?)
    }

    /// The score above which an example is an anomaly: about one ordinary example in a hundred exceeds it.
    /// Where scoring is slow, an unfinished run's rests on fewer examples, and a few in a hundred exceed it.
    /// None if there were too few examples to tell.
    pub fn threshold(&self) -> Option<f32> {
        self.card.threshold
    }

    /// The columns that count or tell the time. A value beyond their span in training says nothing of its row.
    pub fn clocks(&self) -> Vec<&str> {
        let Form::Table { columns, .. } = self.form() else { return vec![] };
        self.card.clocks.iter().map(|&column| columns[column].as_str()).collect()
    }

    /// The columns in which a few cells lay so far from the rest that training took them as missing.
    pub fn glitched_columns(&self) -> &[String] {
        &self.card.glitched
    }

    /// Its tensors, in PyTorch's layouts.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The same, one by one.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.weights.iter().map(|(name, array)| (name.as_str(), array))
    }

    /// How many numbers those hold.
    pub fn parameter_count(&self) -> usize {
        self.parameters().map(|(_, array)| array.values.len()).sum()
    }

    /// The values to show as black and as white: 0 and 1, unless training values lay outside them.
    pub fn shading(&self) -> [f64; 2] {
        let ranges = self.scaler.ranges.iter();
        let [min, max] = ranges.fold([f64::MAX, f64::MIN], |[min, max], it| [min.min(it.min), max.max(it.max)]);
        if min < max && (min < 0.0 || max > 1.0) { [min, max] } else { [0.0, 1.0] }
    }

    /// How to read later files, so that their columns or pictures match the model's.
    pub fn expected(&self) -> Expected {
        // A column's mean is a good origin, but one near zero is best left there, so that 0 and 1 stay exact.
        let origin = |it: &ColumnStatistics| if it.mean.powi(2) > 16.0 * it.variance { it.mean } else { 0.0 };
        let conventions = self.card.conventions.clone().or_pixel_range(self.shading());
        Expected { origin: self.scaler.ranges.iter().map(origin).collect(), conventions, ..self.expected_to_resume() }
    }

    /// How to read its training data again, to the bit, with no need to repeat what was ignored or resized.
    pub fn expected_to_resume(&self) -> Expected {
        let Card { form, conventions, .. } = &self.card;
        Expected { form: form.clone(), origin: self.training.position.origin.clone(), conventions: conventions.clone() }
    }

    /// How to read files of codes.
    pub fn expected_codes(&self) -> Expected {
        let latent = self.card.architecture.latent;
        Expected { form: Form::numbered("z", latent), origin: vec![0.0; latent], conventions: Conventions::default() }
    }

    /// Advice, if training ended with a posterior that ignores its example.
    pub fn collapse(&self) -> Option<String> {
        let kl = self.kept_epoch()?.kl;
        (self.architecture().model.is_variational() && kl < COLLAPSED_KL).then(|| {
            format!(
                "the posterior has collapsed (KL {kl:.3} nats), so the codes say little; try option \
                 `kl_warmup=10`, option `free_bits=0.5`, a lower option `beta` or option `lr`, or a smaller option `variance`"
            )
        })
    }

    pub(crate) fn check_data(&self, data: &Dataset) -> Result<()> {
        self.check_form(data)?;
        if self.architecture().unit_range { check_unit_range(data) } else { Ok(()) }
    }

    pub(crate) fn check_form(&self, data: &Dataset) -> Result<()> {
        let (expected, found) = (self.form().to_string(), data.form().to_string());
        if expected != found {
            return Err(Error::OtherForm { expected, found });
        }
        if let (Form::Table { columns, named: true }, Form::Table { columns: given, named: true }) =
            (self.form(), data.form())
            && let Some((wanted, given)) = columns.iter().zip(given).find(|(wanted, given)| wanted != given)
        {
            let found = format!("a table with `{given}` in its place; read it with `Model::expected`");
            return Err(Error::OtherForm { expected: format!("a column `{wanted}`"), found });
        }
        // Rows made in memory have no schema, and are taken to be in the model's.
        if !data.schema().columns.is_empty() && data.schema().columns != self.schema().columns {
            let found = "a table with other levels or kinds; read it with `Model::expected`".into();
            return Err(Error::OtherForm { expected, found });
        }
        Ok(())
    }

    /// What turns each example's -log density from the network's units into the user's.
    pub(crate) fn log_scales<'a>(&self, data: &'a Dataset) -> impl Fn(usize) -> f64 + 'a {
        let log_scale =
            |feature| if self.schema().is_scored(feature) { self.scaler.scale_of(feature).ln() } else { 0.0 };
        let logs: Vec<f64> = (0..data.form().features()).map(log_scale).collect();
        let (all, unscaled) = (logs.iter().sum(), logs.iter().all(|&log| log == 0.0));
        move |example| match data.stored_row(example) {
            cells if !unscaled && !cells.is_empty() => {
                cells.iter().zip(&logs).filter(|(value, _)| !value.is_nan()).map(|(_, log)| log).sum()
            }
            _ => all,
        }
    }

    /// Each example's class among the model's, if the model is a `cvae` and the data has labels.
    pub(crate) fn classes_of(&self, data: &Dataset) -> Result<Option<Vec<u32>>> {
        let Some(Labels { classes, of_example }) = data.labels().filter(|_| !self.classes().is_empty()) else {
            return Ok(None);
        };
        let known: Vec<u32> = classes.iter().map(|class| class_index(self.classes(), class)).collect::<Result<_>>()?;
        Ok(Some(of_example.iter().map(|&class| known[class as usize]).collect()))
    }

    /// How data that is stored as bytes, or else as floats, reaches the network.
    pub(crate) fn source(&self, bytes: bool) -> Source {
        let layout = match *self.form() {
            Form::Pictures { channels, height, width, .. } if !self.architecture().conv.is_empty() => {
                Layout::Picture([channels, height, width])
            }
            ref form => Layout::Plain(form.features()),
        };
        let format =
            if let Layout::Picture(_) = layout { Window::HALVING.best_format(layout) } else { Default::default() };
        Source { layout, format, bytes, by_feature: self.scaler.by_feature(), binarize: false }
    }

    /// Feeds this data to a program of this model, and sets the program's scaling to suit how it is stored.
    pub(crate) fn feed<'a>(
        &self,
        program: &mut Program,
        data: &'a Dataset,
        classes: Option<&'a [u32]>,
        total: Option<usize>,
    ) -> Result<Feed<'a>> {
        self.scale_for(program, data)?;
        Ok(match data.values() {
            Values::Bytes(bytes) => Feed::with_total(program, bytes, classes, total)?,
            Values::Floats(floats) => Feed::with_total(program, floats, classes, total)?,
        })
    }

    pub(crate) fn scale_for(&self, program: &mut Program, data: &Dataset) -> Result<()> {
        Ok(program.update(&self.scaler.feed_tensors(data, self.architecture().model == ModelKind::Pca))?)
    }
}

pub(crate) fn class_index(classes: &[String], class: &str) -> Result<u32> {
    classes.iter().position(|known| known == class).map(|index| index as u32).ok_or_else(|| {
        let more = if classes.len() > 20 { ", ..." } else { "" };
        Error::UnknownClass { class: class.into(), known: classes[..classes.len().min(20)].join(", ") + more }
    })
}
