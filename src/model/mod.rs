//! Options, the four models as graphs, and the model file.

mod checksums;
mod defaults;
mod error;
mod file;
mod magnitude;
mod network;
mod options;
mod principal;
mod units;

use serde::{Deserialize, Serialize};

pub use error::{Error, Result};
pub(crate) use error::{require, require_examples};
pub(crate) use magnitude::LARGEST_INPUT;
pub(crate) use network::{
    LOG_VARIANCE, Network, PCA_COMPONENTS, PCA_NOISE, PCA_VARIANCES, PRIOR_MEANS, Prior, holds_bytes,
};
pub(crate) use options::check_count;
pub use options::{Architecture, Likelihood, ModelKind, Recipe, Scaling, TrainOptions, Variance};
pub(crate) use principal::Projection;
pub(crate) use units::Units;

use crate::data::{Conventions, Dataset, Expected, Form, Labels, Values};
use crate::exec::{Feed, Program};
use crate::gpu::Tuning;
use crate::graph::{Array, Weights};

const MAX_CLASSES: usize = 10_000;
/// A posterior with less KL than this, in nats an example, says next to nothing of its example.
const COLLAPSED_KL: f64 = 0.1;

/// A trained model, on the host. [`Model::on`] puts it to work.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) card: Card,
    pub(crate) units: Units,
    /// The f32 tensors of the file, those that start with `training.` included.
    pub(crate) weights: Weights,
}

/// The JSON of the model file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub architecture: Architecture,
    pub recipe: Recipe,
    pub form: Form,
    pub conventions: Conventions,
    pub classes: Vec<String>,
    pub class_counts: Vec<usize>,
    pub threshold: Option<f32>,
    pub history: Vec<Epoch>,
    pub position: Position,
}

/// One epoch's figures, in nats an example and in the units of the user's data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counts from 1.
    pub epoch: usize,
    /// The mean -ELBO of the training examples as they were trained on; for IWAE, the importance-weighted bound.
    pub loss: f64,
    /// The -ELBO's -log p(x|z).
    pub reconstruction: f64,
    /// The -ELBO's KL.
    pub kl: f64,
    /// The loss of the held-out examples at the end of the epoch.
    pub validation_loss: Option<f64>,
}

/// How far training has come: with the tensors, all that an exact resume needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position {
    /// Examples in the data, and the hashes of the data and of any separate validation data.
    pub examples: usize,
    pub fingerprints: [Option<String>; 2],
    /// What a table's values were stored relative to.
    #[serde(default)]
    pub origin: Vec<f64>,
    pub steps: u64,
    /// Examples of the present epoch that are done, and the sums of their loss, reconstruction and KL.
    pub examples_done: usize,
    pub sums: [f64; 3],
    /// The epoch whose weights the model has, if they are not the latest.
    pub best: Option<Mark>,
    /// The last time that the objective fell by enough to count.
    pub last_gain: Option<Mark>,
    /// Whether those two hold the objective. Release 0.1.0 put the -ELBO there, whatever beta and the free bits.
    #[serde(default)]
    pub marks_hold_objective: bool,
    /// Whether the threshold is a quick estimate, which the end of the run replaces.
    #[serde(default)]
    pub threshold_is_rough: bool,
    /// The device that it was last trained on, and the tuning of its plans there.
    #[serde(default)]
    pub tuning: Option<(String, Tuning)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub loss: f64,
    pub epoch: usize,
    pub step: u64,
}

impl Model {
    /// A model for this data, with no weights yet.
    pub(crate) fn untrained(data: &Dataset, options: &TrainOptions) -> Result<Self> {
        options.check()?;
        require_examples("training", 1, data.len())?;
        let (Expected { form, conventions, .. }, statistics) = (data.expected(), data.statistics());
        let architecture = defaults::architecture(options, &form, &statistics)?;
        let recipe = defaults::recipe(options, architecture.model, &form, data.len())?;
        let conditional = architecture.model == ModelKind::Cvae;
        require(!conditional || data.labels().is_some(), "model", "cvae needs classes; give --labels, or sub-folders")?;
        let labels = data.labels().filter(|_| conditional);
        let classes = labels.map_or(vec![], |labels| labels.classes.clone());
        require(classes.len() <= MAX_CLASSES, "labels", format!("may name at most {MAX_CLASSES} classes"))?;
        let mut class_counts = vec![0; classes.len()];
        labels.iter().flat_map(|labels| &labels.of_example).for_each(|&class| class_counts[class as usize] += 1);

        let units = Units::fit(&architecture, &form, &statistics);
        let position = Position::default();
        let card = Card {
            architecture,
            recipe,
            form,
            conventions,
            classes,
            class_counts,
            threshold: None,
            history: vec![],
            position,
        };
        let model = Self { card, units, weights: Weights::new() };
        model.check_data(data)?;
        model.check_magnitudes(data, model.recipe().precision)?;
        Ok(model)
    }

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

    /// A `cvae`'s classes, in the order of its prior means; empty for the other models.
    pub fn classes(&self) -> &[String] {
        &self.card.classes
    }

    /// The figures of each epoch.
    pub fn history(&self) -> &[Epoch] {
        &self.card.history
    }

    /// The epoch whose weights it has, where early stopping chose them.
    pub fn best_epoch(&self) -> Option<usize> {
        self.card.position.best.map(|best| best.epoch)
    }

    /// The figures of the best epoch where early stopping chose one, and else of the last.
    pub fn kept_epoch(&self) -> Option<&Epoch> {
        self.history().get(self.best_epoch().unwrap_or(self.history().len()).checked_sub(1)?)
    }

    /// The score above which an example is an anomaly: about one ordinary example in a hundred passes it.
    /// Where scoring is slow, an unfinished run's rests on fewer examples, and a few in a hundred pass it.
    pub fn threshold(&self) -> Option<f32> {
        self.card.threshold
    }

    /// Its tensors, in PyTorch's layouts. Those that start with `training.` serve only to resume.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The tensors that using it needs.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.weights.iter().map(|(name, array)| (name.as_str(), array)).filter(|it| !it.0.starts_with("training."))
    }

    /// How many numbers those hold.
    pub fn parameter_count(&self) -> usize {
        self.parameters().map(|(_, array)| array.values.len()).sum()
    }

    /// The values to show as black and as white: 0 and 1, unless training values lay outside them.
    pub fn shading(&self) -> [f64; 2] {
        let ranges = self.units.ranges.iter();
        let [min, max] = ranges.fold([f64::MAX, f64::MIN], |[min, max], it| [min.min(it.min), max.max(it.max)]);
        if min < max && (min < 0.0 || max > 1.0) { [min, max] } else { [0.0, 1.0] }
    }

    /// How to read later files, so that their columns or pictures match the model's.
    pub fn expected(&self) -> Expected {
        // A column's mean is a good origin, but one near zero is best left there, so that 0 and 1 stay exact.
        let origin = |it: &units::Range| if it.mean.powi(2) > 16.0 * it.variance { it.mean } else { 0.0 };
        let conventions = self.card.conventions.clone().or_pixel_range(self.shading());
        Expected { origin: self.units.ranges.iter().map(origin).collect(), conventions, ..self.expected_to_resume() }
    }

    /// How to read its training data again, to the bit, with no need to repeat what was ignored or resized.
    pub fn expected_to_resume(&self) -> Expected {
        let Card { form, conventions, position, .. } = &self.card;
        Expected { form: form.clone(), origin: position.origin.clone(), conventions: conventions.clone() }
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
                "the posterior has collapsed (KL {kl:.3} nats), so the codes say little; try --kl-warmup 10, \
                 --free-bits 0.5, a lower --beta or --lr, or a smaller --variance"
            )
        })
    }

    pub(crate) fn check_data(&self, data: &Dataset) -> Result<()> {
        self.check_form(data)?;
        if self.architecture().unit_range { units::check_unit_range(data) } else { Ok(()) }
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
        Ok(())
    }

    /// Each example's class among the model's, if the model is a `cvae` and the data has labels.
    pub(crate) fn classes_of(&self, data: &Dataset) -> Result<Option<Vec<u32>>> {
        let Some(Labels { classes, of_example }) = data.labels().filter(|_| !self.classes().is_empty()) else {
            return Ok(None);
        };
        let known: Vec<u32> = classes.iter().map(|class| class_index(self.classes(), class)).collect::<Result<_>>()?;
        Ok(Some(of_example.iter().map(|&class| known[class as usize]).collect()))
    }

    /// Feeds this data to a program of this model, and sets the program's scaling to suit how it is stored.
    pub(crate) fn feed<'a>(
        &self,
        program: &mut Program,
        data: &'a Dataset,
        classes: Option<&'a [u32]>,
        visits: Option<usize>,
    ) -> Result<Feed<'a>> {
        self.scale_for(program, data)?;
        Ok(match data.values() {
            Values::Bytes(bytes) => Feed::for_visits(program, bytes, classes, visits)?,
            Values::Floats(floats) => Feed::for_visits(program, floats, classes, visits)?,
        })
    }

    pub(crate) fn scale_for(&self, program: &mut Program, data: &Dataset) -> Result<()> {
        Ok(program.update(&self.units.feed_tensors(data, self.architecture().model))?)
    }
}

pub(crate) fn class_index(classes: &[String], class: &str) -> Result<u32> {
    classes.iter().position(|known| known == class).map(|index| index as u32).ok_or_else(|| {
        let more = if classes.len() > 20 { ", ..." } else { "" };
        Error::UnknownClass { class: class.into(), known: classes[..classes.len().min(20)].join(", ") + more }
    })
}
