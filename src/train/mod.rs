//! Fits a model to data.

mod checkpoint;
mod covariance;
mod epochs;
mod krylov;
mod outliers;
mod pca;
mod resume;
mod split;
mod stepper;
mod stopping;
mod validation;

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

pub(crate) use stepper::Stepper;

use crate::data::{DataError, Dataset, Form, OutputLock, check_output};
use crate::gpu::Gpu;
use crate::model::{Epoch, Error, Model, ModelKind, Result, TrainOptions};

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
    stop: Stop<'a>,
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
    /// Whether the run was stopped before its end. [`Training::resume`] goes on from that very step.
    pub interrupted: bool,
}

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;
type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

impl<'a> Training<'a> {
    /// A run from new weights that saves nothing.
    pub fn new(gpu: &'a Gpu, data: &'a Dataset, options: TrainOptions) -> Self {
        Self { gpu, data, options, validation: None, path: None, lock: None, resumed: None, stop: &|| false }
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

    /// Trains until the last epoch, a stall, or the callback's `Break`.
    pub fn run(mut self, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Outcome> {
        self.path.iter().try_for_each(|path| check_output(path, &[]))?;
        if self.lock.is_none() {
            self.lock = self.path.as_ref().map(OutputLock::acquire).transpose()?;
        }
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
        let gpu = resume::with_tuning_of_run(self.gpu, &mut model);
        let training = Training { gpu: &gpu, ..self };
        match model.architecture().model {
            ModelKind::Pca => pca::fit(&training, model, &split, &mut progress),
            _ => epochs::fit(&training, model, &split, &mut progress),
        }
    }

    /// The last save. If another program keeps the file from being replaced, the work goes to a file beside it.
    fn save(&self, model: &Model) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        match model.save(path) {
            Err(error) if is_in_use(&error) => {
                let beside = free_name_beside(path);
                model.save(&beside)?;
                let problem = format!("another program is using it, so the model was saved as {}", beside.display());
                Err(Error::ModelFile { path: path.clone(), problem })
            }
            saved => saved,
        }
    }

    fn leave_as_it_is(&self, model: Model) -> Result<Outcome> {
        let elsewhere = self.path.iter().find(|path| !Model::load(path).is_ok_and(|saved| saved == model));
        elsewhere.map(|path| model.save(path)).transpose()?;
        Ok(Outcome { model, interrupted: false })
    }
}

fn is_in_use(error: &Error) -> bool {
    let Error::Data(error) = error else { return false };
    matches!(error.kind(), DataError::Write(cause) if cause.kind() == io::ErrorKind::ResourceBusy)
}

/// The path, with the first number after it that no file has.
fn free_name_beside(path: &Path) -> PathBuf {
    let mut numbered = (1_u64..).map(|number| PathBuf::from(format!("{}.{number}", path.display())));
    numbered.find(|path| !path.exists()).expect("no folder holds that many files")
}
