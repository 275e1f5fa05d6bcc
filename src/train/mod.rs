//! Fits a model to data.

mod epochs;
mod krylov;
mod outliers;
mod pca;
mod resume;
mod split;
mod stepper;
mod stopping;
mod validation;

use std::ops::ControlFlow;
use std::path::PathBuf;

pub(crate) use stepper::Stepper;

use crate::data::{Dataset, Form, check_output};
use crate::gpu::Gpu;
use crate::model::{Epoch, Model, ModelKind, Result, TrainOptions};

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
    resumed: Option<Model>,
}

/// What a run tells its callback. The callback's `Break` stops the run.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The options are resolved and the network is compiled.
    Started(&'a Model),
    /// More steps have been queued. This comes several times a second.
    Steps {
        /// The present epoch, from 1.
        epoch: usize,
        /// Its examples that are done.
        done: usize,
        /// The examples in an epoch.
        examples: usize,
    },
    /// An epoch has ended.
    Epoch {
        /// Its figures.
        figures: Epoch,
        /// How long it took.
        seconds: f64,
    },
}

/// The end of a run.
#[derive(Debug)]
pub struct Outcome {
    /// The model, as it was last saved.
    pub model: Model,
    /// Whether the callback stopped the run. [`Training::resume`] goes on from that very step.
    pub interrupted: bool,
}

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

impl<'a> Training<'a> {
    /// A run from new weights that saves nothing.
    pub fn new(gpu: &'a Gpu, data: &'a Dataset, options: TrainOptions) -> Self {
        Self { gpu, data, options, validation: None, path: None, resumed: None }
    }

    /// Validates on this data, and holds none of the training data out. If it has no labels, a `cvae`'s prior
    /// for it is the mixture of the classes.
    pub fn validate_on(self, validation: &'a Dataset) -> Self {
        Self { validation: Some(validation), ..self }
    }

    /// Saves the model here as training goes, and at the end. Any file there is replaced.
    pub fn save_to(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Goes on from where this model's run stopped, to the very weights that an unbroken run would reach.
    /// If nothing is left to train, the model stays as it is and the callback is never called.
    pub fn resume(self, model: Model) -> Self {
        Self { resumed: Some(model), ..self }
    }

    /// Trains until the last epoch, a stall, or the callback's `Break`.
    pub fn run(mut self, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Outcome> {
        self.path.iter().try_for_each(|path| check_output(path, &[]))?;
        if self.validation.is_some() {
            self.options.validation = Some(0.0);
        }
        let kind = self.resumed.as_ref().map(|model| model.architecture().model).or(self.options.model);
        let hash = if kind == Some(ModelKind::Cvae) { Dataset::fingerprint } else { Dataset::unlabelled_fingerprint };
        let fingerprints = [Some(self.data), self.validation].map(|data| Some(format!("{:016x}", hash(data?))));
        let mut model = match self.resumed.take() {
            Some(model) => match resume::go_on(model, self.data, &fingerprints, &self.options)? {
                ControlFlow::Continue(model) => model,
                ControlFlow::Break(finished) => return self.leave_as_it_is(finished),
            },
            None => Model::untrained(self.data, &self.options)?,
        };
        let position = &mut model.card.position;
        (position.examples, position.fingerprints) = (self.data.len(), fingerprints);
        if let Form::Table { .. } = self.data.form() {
            position.origin = self.data.origin().to_vec();
        }
        let split = split::Split::new(&mut model, self.data, self.validation)?;
        match model.architecture().model {
            ModelKind::Pca => pca::fit(&self, model, &split, &mut progress),
            _ => epochs::fit(&self, model, &split, &mut progress),
        }
    }

    fn leave_as_it_is(&self, model: Model) -> Result<Outcome> {
        let elsewhere = self.path.iter().find(|path| !Model::load(path).is_ok_and(|saved| saved == model));
        elsewhere.map(|path| model.save(path)).transpose()?;
        Ok(Outcome { model, interrupted: false })
    }
}
