//! `elbo train`.

mod display;
mod options;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use elbo::data::{ColumnKind, DataError, Form, ImageShape, OutputLock, ReadOptions};
use elbo::{Dataset, Likelihood, Model, ModelKind, Outcome, Progress, Training};

use crate::arguments::{Columns, Global, read};
use crate::console::counted;
use crate::failure::{Failure, Result};
use crate::{console, info, interrupt, output, tune};
use display::Display;
use options::Options;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Ctrl-C, or a closed terminal, saves the model and exits; the same command with --resume then ends as an unbroken run would.

Examples:
  elbo train photos/ -o photos.safetensors
  elbo train more-photos/ -o tuned.safetensors --from photos.safetensors --freeze encoder --minutes 5
  elbo train table.csv -o table.safetensors --ignore id
  elbo train images.npy --labels labels.npy --model cvae -o cvae.safetensors
  elbo train train-images-idx3-ubyte.gz -o mnist.safetensors --hidden 400 --latent 20 --epochs 10"
)]
pub struct Arguments {
    /// A table, an array (.npy, .npz, IDX), a folder of pictures, - for stdin, or the built-in `shapes`
    data: PathBuf,
    /// The model's file, in the safetensors format
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Go on training MODEL; options that are not given stay as they were, but labels and data must be given again
    #[arg(long, conflicts_with = "force")]
    resume: bool,
    /// Start from this model's architecture and weights, on any data that fits it
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// Replace MODEL
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
    /// A cvae's labels for --validation DATA [default: its --labels column or sub-folders, or else no labels]
    #[arg(long, value_name = "FILE", requires = "validation", help_heading = "Data")]
    validation_labels: Option<String>,
    /// Resize picture files to this, or fold a table's rows into it
    #[arg(long, value_name = "HxW[xC]", help_heading = "Data")]
    image_shape: Option<ImageShape>,
    /// The kinds of columns that would be guessed wrongly: number, category, time, or id for one that is not learned
    #[arg(long, value_name = "NAME=KIND,..", value_delimiter = ',', value_parser = column_kind, help_heading = "Data")]
    types: Vec<(String, ColumnKind)>,
    /// For a series: an example is a row with the N - 1 before it, and with its time's hour and weekday
    #[arg(long, value_name = "N", help_heading = "Data")]
    window: Option<usize>,
}

fn column_kind(text: &str) -> std::result::Result<(String, ColumnKind), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(name, kind)| Some((name.trim().into(), kind.trim().parse().ok()?)));
    parsed.ok_or("give a column and one of number, category, time and id, such as zip=category")
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let options = arguments.options.for_library(global.seed)?;
    let (lock, resumed) = arguments.claim_output()?;
    let pretrained = arguments.from.as_ref().filter(|_| resumed.is_none()).map(Model::load).transpose()?;
    let earlier = resumed.as_ref().or(pretrained.as_ref());
    if earlier.is_none() {
        options.check_for_new_model()?;
    }
    let kind = earlier.map(|it| it.architecture().model).or(options.model);
    let (conditional, pca) = (kind == Some(ModelKind::Cvae), kind == Some(ModelKind::Pca));
    let ignored = Vec::from_iter(options.ignored_by_pca().into_iter().map(|name| format!("option `{name}`")));
    if pca && !ignored.is_empty() {
        console::tell(format!("note: pca is solved directly, so it ignores {}", ignored.join(", ")));
    }
    let (gpu, (data, validation)) = global.gpu_while(|| {
        let is_mixed = earlier.map_or(options.may_be_mixed(), |it| it.architecture().likelihood == Likelihood::Mixed);
        let types = (is_mixed || !arguments.types.is_empty()).then(|| arguments.types.clone());
        let (image_shape, window) = (arguments.image_shape, arguments.window);
        let mut reading = ReadOptions { image_shape, types, window, ..arguments.columns.options() };
        earlier.into_iter().try_for_each(|model| arguments.check_columns(model))?;
        let is_table = earlier.is_some_and(|model| matches!(model.form(), Form::Table { .. }));
        if image_shape.is_none() && (reading.ignore.is_empty() || is_table || pretrained.is_some()) {
            reading.expect =
                resumed.as_ref().map(Model::expected_to_resume).or(pretrained.as_ref().map(Model::expected));
        }
        let data = read(&arguments.data, &reading)?;
        let validation = arguments.options.validation_data();
        let validation = validation.map(|path| arguments.read_validation(path, &data, conditional)).transpose()?;
        Ok((data, validation))
    })?;

    tune::suggest(&gpu);

    let is_interrupted = || interrupt::check().is_err();
    let mut training = Training::new(&gpu, &data, options).save_locked(lock).stop_when(&is_interrupted);
    if let Some(validation) = &validation {
        training = training.validate_on(validation);
    }
    if let Some(model) = resumed {
        training = training.resume(model);
    }
    if let Some(model) = pretrained {
        training = training.start_from(model);
    }
    let (mut display, mut going) = (Display::new(global.json, data.len()), Ok(()));
    let mut started = false;
    let Outcome { model, interrupted } = training.run(|progress| {
        started = true;
        // While shaders compile, and in the middle of PCA, there is nothing to save.
        if !matches!(progress, Progress::Started(_)) && !pca {
            interrupt::defer_until_saved(display.teller());
        }
        let shown = display.show(progress);
        if going.is_ok() {
            going = shown;
        }
        if going.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let ended = going.and(display.finish());
    // A terminal that was closed also fails the printing.
    let ended = interrupt::check().map_err(Failure::from).and(ended);

    if started && !model.glitched_columns().is_empty() {
        console::tell(format!(
            "note: a few cells lie far beyond all others in {}, and count as missing; --keep-glitches trains on them",
            info::first_names(model.glitched_columns())
        ));
    }
    let path = arguments.output.display();
    if !started {
        let more = format!("go on with --resume --epochs N above {}, or ", model.history().len());
        let more = if pca { "" } else { &more };
        console::tell(format!("{path} is finished, and stays as it is; {more}start again with --force"));
    } else if interrupted {
        let done = counted(model.history().len(), "whole epoch");
        console::tell(format!("saved {path} after {done}; go on with --resume"));
    } else if pca {
        console::tell(format!("saved {path}"));
        model.imbalance().into_iter().for_each(|advice| console::tell(format!("warning: {advice}")));
    } else {
        console::tell(format!("saved {path}: {}", info::epochs(&model)));
        model.collapse().into_iter().for_each(|advice| console::tell(format!("warning: {advice}")));
    }
    ended
}

impl Arguments {
    /// Checks that MODEL may be written, keeps other runs from it, and loads it if training is to go on with it.
    fn claim_output(&self) -> Result<(OutputLock, Option<Model>)> {
        let (validation, its_labels) = (self.options.validation_data(), self.validation_labels.as_deref());
        if validation.is_none() && its_labels.is_some() {
            let problem = "is only for --validation DATA".into();
            return Err(elbo::Error::Option { option: "validation_labels", problem }.into());
        }
        let inputs =
            [Some(&*self.data), self.columns.file(), validation, its_labels.map(Path::new), self.from.as_deref()];
        output::check(&self.output, inputs)?;
        let lock = OutputLock::acquire(&self.output)?;
        match (self.output.exists(), self.resume) {
            (true, true) => return Ok((lock, Some(Model::load(&self.output)?))),
            (true, false) if !self.force => return Err(Failure::ModelExists(self.output.clone())),
            (false, true) => console::tell(format!("note: there is no {} yet; starting afresh", self.output.display())),
            _ => {}
        }
        Ok((lock, None))
    }

    /// A model knows its columns, their kinds and its window, so options on those may only repeat them.
    fn check_columns(&self, model: &Model) -> Result {
        let (known, mut differences) = (model.schema().window(), Vec::new());
        let window = self.window.filter(|&window| window != known);
        differences.extend(window.map(|window| format!("option `window` is {window}, but the model has {known}")));
        for (name, kind) in info::kinds(model) {
            if kind != ColumnKind::Id && self.columns.ignore.iter().any(|it| it == name) {
                differences.push(format!("option `ignore` names {name:?}, but the model learns it"));
            }
            if self.types.iter().any(|it| it.0 == name && it.1 != kind) {
                differences.push(format!("option `types` names {name:?}, but the model has it as a {kind}"));
            }
        }
        let error = if self.resume { elbo::Error::CannotResume } else { elbo::Error::CannotStartFrom };
        if differences.is_empty() { Ok(()) } else { Err(error(differences).into()) }
    }

    /// Reads the validation data to match the training data. It may lack the column of labels.
    fn read_validation(&self, path: &Path, data: &Dataset, conditional: bool) -> Result<Dataset> {
        let column = self.columns.labels.clone().filter(|name| data.carried().iter().any(|it| it.name() == name));
        let options = ReadOptions {
            labels: self.validation_labels.clone(),
            ignore: self.columns.ignore.iter().chain(&column).cloned().collect(),
            expect: Some(data.expected()),
            ..self.columns.options()
        };
        if !conditional || options.labels.is_some() {
            return read(path, &options);
        }
        match read(path, &ReadOptions { labels: column, ..options.clone() }) {
            Err(Failure::Library(elbo::Error::Data(it))) if matches!(it.kind(), DataError::UnknownColumn { .. }) => {
                read(path, &options)
            }
            labelled => labelled,
        }
    }
}
