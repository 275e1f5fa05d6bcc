//! The model that a run starts with.

use super::scaler::Scaler;
use super::state::TrainingState;
use super::trained::Card;
use super::{
    Algorithm, Autoencoder, COMPLETION, Completion, Error, Likelihood, Model, ModelKind, Result, TrainOptions,
    defaults, require, require_examples,
};
use crate::data::{Dataset, Expected};
use crate::graph::Weights;

const MAX_CLASSES: usize = 10_000;

impl Model {
    /// A new model for this data. An autoencoder gets its first weights. The data `had_glitches` if some were taken out.
    pub(crate) fn untrained(data: &Dataset, options: &TrainOptions, had_glitches: bool) -> Result<Self> {
        options.check()?;
        options.check_for_new_model()?;
        require_examples("training", 1, data.len())?;
        let (Expected { form, conventions, .. }, statistics) = (data.expected(), data.statistics());
        let architecture = defaults::architecture(options, &form, data.schema(), &statistics, had_glitches)?;
        let recipe = defaults::recipe(options, &architecture, &form, data.len(), false)?;
        let labels = data.labels().filter(|_| architecture.model == ModelKind::Cvae);
        let classes = labels.map_or(vec![], |labels| labels.classes.clone());
        require(classes.len() <= MAX_CLASSES, "labels", format!("may name at most {MAX_CLASSES} classes"))?;

        let scaler = Scaler::fit(architecture.scaling, &form, data.schema(), &statistics);
        let scaler = if architecture.model == ModelKind::Pca { scaler.centred(&statistics) } else { scaler };
        let completion = (architecture.likelihood == Likelihood::Mixed).then(|| Completion::fit(data, classes.len()));
        let card = Card {
            completion,
            architecture,
            recipe,
            form,
            conventions,
            class_counts: vec![0; classes.len()],
            classes,
            threshold: None,
            calibration: Default::default(),
            clusters: Default::default(),
            clocks: vec![],
            glitched: vec![],
            history: vec![],
        };
        let mut model = Self { card, scaler, weights: Weights::new(), training: TrainingState::default() };
        model.check_training_data(data)?;
        let means = statistics.iter().enumerate().map(|(feature, it)| model.scaler.standardise(feature, it.mean));
        model.weights = match model.algorithm() {
            Algorithm::Autoencoder(autoencoder) => autoencoder.initial_weights(&Vec::from_iter(means))?,
            Algorithm::Pca(_) => Weights::new(),
        };
        Ok(model)
    }

    /// A model for this data that has the architecture, the scaling and the weights of this one, and no history.
    pub(crate) fn warm_started(mut self, data: &Dataset, options: &TrainOptions) -> Result<Self> {
        options.check()?;
        require_examples("training", 1, data.len())?;
        let (kind, mut differences) =
            (self.architecture().model, options.differences_from(&self.architecture().options()));
        differences.extend((kind == ModelKind::Pca).then(|| "pca is solved directly, so train a new one".into()));
        if !differences.is_empty() {
            return Err(Error::CannotStartFrom(differences));
        }
        let (recipe, mut conventions) = (
            defaults::recipe(options, self.architecture(), self.form(), data.len(), true)?,
            data.expected().conventions,
        );
        self.check_form(data)?;
        conventions.schema = self.schema().clone();
        self.card = Card { recipe, conventions, threshold: None, history: vec![], ..self.card };
        self.training = TrainingState::default();
        self.check_training_data(data)?;
        self.scaler.widen(&Scaler::fit(self.architecture().scaling, self.form(), self.schema(), &data.statistics()));
        if self.card.completion.is_some() {
            // Its marginals are the old data's, and so is all that it learned of them.
            self.card.completion = Some(Completion::fit(data, self.classes().len()));
            self.weights.retain(|name, _| !name.starts_with(COMPLETION));
            let random = Autoencoder::new(&self).random_weights()?;
            self.weights.extend(random.into_iter().filter(|(name, _)| name.starts_with(COMPLETION)));
        }
        Ok(self)
    }

    fn check_training_data(&self, data: &Dataset) -> Result<()> {
        let has_classes = self.architecture().model != ModelKind::Cvae || data.labels().is_some();
        require(has_classes, "model", "cvae needs classes; give option `labels`, or sub-folders")?;
        self.check_data(data)?;
        self.check_magnitudes(data, self.recipe().precision)
    }
}
