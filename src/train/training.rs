//! Sets up a run.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use super::context::Context;
use super::split::Split;
use super::{Outcome, Progress, clusters, epochs, pca, resume};
use crate::data::{Dataset, Form, OutputLock, check_output};
use crate::gpu::Gpu;
use crate::infer::Stop;
use crate::model::{Model, ModelKind, Result, TrainOptions};

/// Trains a model to the end, in memory.
pub fn train(gpu: &Gpu, data: &Dataset, options: TrainOptions) -> Result<Model> {
    Ok(Training::new(gpu, data, options).run(|_| ControlFlow::Continue(()))?.model)
}

/// A training run, with what [`train`] leaves out.
///
/// ```no_run
/// # use std::ops::ControlFlow;
/// # let (gpu, data) = (elbo::Gpu::best()?, elbo::Dataset::read("shapes", &Default::default())?);
/// let outcome = elbo::Training::new(&gpu, &data, Default::default()).save_to("shapes.safetensors").run(|progress| {
///     match progress {
///         elbo::Progress::Epoch { figures, .. } if figures.loss < 60.0 => ControlFlow::Break(()),
///         _ => ControlFlow::Continue(()),
///     }
/// })?;
/// # Ok::<(), elbo::Error>(())
/// ```
pub struct Training<'a> {
    gpu: &'a Gpu,
    data: &'a Dataset,
    options: TrainOptions,
    validation: Option<&'a Dataset>,
    path: Option<PathBuf>,
    lock: Option<OutputLock>,
    resumed: Option<Model>,
    pretrained: Option<Model>,
    stop: Stop<'a>,
}

impl<'a> Training<'a> {
    /// A run from new weights that saves nothing.
    pub fn new(gpu: &'a Gpu, data: &'a Dataset, options: TrainOptions) -> Self {
        Self {
            gpu,
            data,
            options,
            validation: None,
            path: None,
            lock: None,
            resumed: None,
            pretrained: None,
            stop: &|| false,
        }
    }

    /// Validates on this data, and holds none of the training data out. If it has no labels, a `cvae`'s prior
    /// for it is the mixture of the classes.
    pub fn validate_on(self, validation: &'a Dataset) -> Self {
        Self { validation: Some(validation), ..self }
    }

    /// Saves the model here as training goes, and at the end. Any file there is replaced, but the run fails
    /// if another is writing it.
    pub fn save_to(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), lock: None, ..self }
    }

    /// The same, with a lock that was taken before the file was looked at.
    pub fn save_locked(self, lock: OutputLock) -> Self {
        Self { path: Some(lock.path().into()), lock: Some(lock), ..self }
    }

    /// Ends the run within seconds once `stop` says so, even while it validates or finds the finished model's
    /// [threshold](Model::threshold), which the callback's `Break` waits for. PCA does not stop.
    pub fn stop_when(self, stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { stop, ..self }
    }

    /// Goes on from where this model's run stopped, to the very weights that an unbroken run would reach.
    /// If nothing is left to train, the model stays as it is and the callback is never called.
    pub fn resume(self, model: Model) -> Self {
        Self { resumed: Some(model), ..self }
    }

    /// Starts from this model's architecture, scaling and weights, with a new optimiser and a recipe of its own. The
    /// data must fit the model, so read it with [`Model::expected`]. A run that [resumes](Training::resume) ignores this.
    pub fn start_from(self, model: Model) -> Self {
        Self { pretrained: Some(model), ..self }
    }

    /// Trains to the end of the schedule, or until the callback's `Break`.
    pub fn run(mut self, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Outcome> {
        let start = Instant::now();
        self.path.iter().try_for_each(|path| check_output(path, &[]))?;
        if self.lock.is_none() {
            self.lock = self.path.as_ref().map(OutputLock::acquire).transpose()?;
        }
        if self.validation.is_some() {
            self.options.validation = Some(0.0);
        }
        let earlier = self.resumed.as_ref().or(self.pretrained.as_ref());
        let kind = earlier.map(|model| model.architecture().model).or(self.options.model);
        let hash = if kind == Some(ModelKind::Cvae) { Dataset::fingerprint } else { Dataset::unlabelled_fingerprint };
        let fingerprints = [Some(self.data), self.validation].map(|data| Some(format!("{:016x}", hash(data?))));
        let as_before = self.resumed.as_ref().map(|model| model.recipe().keep_glitches);
        let keeps_glitches = as_before.or(self.options.keep_glitches).unwrap_or(false);
        let (cleaned, glitched) = if keeps_glitches { None } else { self.data.without_glitches()? }.unzip();
        let data = cleaned.as_ref().unwrap_or(self.data);
        let mut model = match (self.resumed.take(), self.pretrained.take()) {
            (Some(model), _) => match resume::resume(model, data, &fingerprints, &self.options)? {
                ControlFlow::Continue(model) => model,
                ControlFlow::Break(finished) => return self.leave_as_it_is(finished),
            },
            (None, Some(pretrained)) => pretrained.warm_started(data, &self.options)?,
            (None, None) => Model::untrained(data, &self.options, cleaned.is_some())?,
        };
        let card = &mut model.card;
        card.clocks = data.clocks();
        card.glitched = glitched.unwrap_or_default();
        let position = &mut model.training.position;
        (position.examples, position.fingerprints) = (self.data.len(), fingerprints);
        if let Form::Table { .. } = self.data.form() {
            position.origin = self.data.origin().to_vec();
        }
        let split = Split::new(&mut model, data, self.validation)?;
        if let Form::Table { .. } = data.form() {
            model.card.clusters = clusters::fit(
                &model,
                data,
                &split.training.examples,
                split.validation.as_ref().map_or(0, |it| it.examples.len()),
            );
        }
        let gpu = resume::with_tuning_of_run(self.gpu, &mut model);
        let context = Context { gpu: &gpu, path: self.path.as_deref(), start, stop: self.stop };
        match model.architecture().model {
            ModelKind::Pca => pca::fit(&context, model, self.options.latent, &split, &mut progress),
            _ => epochs::fit(&context, model, &split, &mut progress),
        }
    }

    fn leave_as_it_is(&self, model: Model) -> Result<Outcome> {
        let elsewhere = self.path.iter().find(|path| !Model::load(path).is_ok_and(|saved| saved == model));
        elsewhere.map(|path| model.save(path)).transpose()?;
        Ok(Outcome { model, interrupted: false })
    }
}
