//! Picks the reader for a path.

mod array;
mod columns;
mod element;
mod folder;
mod idx;
mod input;
mod label_file;
mod npy;
mod picture;
mod pixels;
mod shapes;
mod table;

use std::path::Path;

use input::{Format, Input};

use super::error::list;
use super::files::is_built_in;
use super::{DataError, Dataset, Form, ImageShape, ReadOptions, Result, limits};

impl Dataset {
    /// Reads a table, an array, a picture or a folder of pictures. The name `shapes` gives the built-in set.
    ///
    /// ```
    /// let shapes = elbo::data::Dataset::read("shapes", &Default::default())?;
    /// assert_eq!(shapes.form().features(), 20 * 20);
    /// # Ok::<(), elbo::data::DataError>(())
    /// ```
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Dataset> {
        let path = path.as_ref();
        read(path, options).map_err(|error| error.in_file(path))
    }
}

fn read(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    options.check()?;
    let dataset = if is_built_in(path) {
        shapes::generate(options.picture_shape()?)?
    } else if path.is_dir() {
        folder::read(path, options.picture_shape()?)?
    } else if picture::has_picture_name(path) {
        folder::read_one(path, options.picture_shape()?)?
    } else {
        let input = Input::open(path)?;
        match input.format {
            Format::Idx => idx::open(input)?.into_dataset(options)?,
            Format::Npy => npy::open(input)?.into_dataset(options)?,
            Format::Text => table::read(input, options)?,
        }
    };
    let mut dataset = with_label_file(dataset, options)?;
    if let Some(expected) = &options.expect {
        dataset.form = expected.form.clone();
    }
    Ok(dataset)
}

/// The table readers have taken the labels already if the option names one of their columns.
fn with_label_file(dataset: Dataset, options: &ReadOptions) -> Result<Dataset> {
    match &options.labels {
        Some(name) if dataset.labels.is_none() || !dataset.carried.iter().any(|column| column.name() == name) => {
            let path = Path::new(name);
            label_file::apply(path, dataset).map_err(|error| error.in_file(path))
        }
        _ => Ok(dataset),
    }
}

impl ReadOptions {
    fn check(&self) -> Result<()> {
        self.image_shape.map(ImageShape::check).transpose()?;
        let Some(expected) = &self.expect else { return Ok(()) };
        limits::values(1, limits::features(&[expected.form.features()])?)?;
        match &expected.form {
            form if expected.given_names().is_some_and(|names| names.len() != form.features()) => {
                Err(DataError::Damaged { format: "model", cause: "it lacks a column for each pixel".into() })
            }
            Form::Pictures { .. } => self.picture_shape()?.map(ImageShape::check).transpose().map(drop),
            Form::Table { columns, .. } => {
                let whole = expected.origin.len() == columns.len() && expected.origin.iter().all(|at| at.is_finite());
                let cause = || format!("it lacks a finite origin for each of {}", list(columns));
                if whole { Ok(()) } else { Err(DataError::Damaged { format: "model", cause: cause() }) }
            }
        }
    }

    /// The shape that pictures must take, if the model or the user has said.
    fn picture_shape(&self) -> Result<Option<ImageShape>> {
        match self.expect.as_ref().map(|expected| &expected.form) {
            None => Ok(self.image_shape),
            Some(&Form::Pictures { channels, height, width, .. }) => {
                Ok(Some(ImageShape { height, width, channels: Some(channels) }))
            }
            Some(table) => Err(DataError::Mismatch { found: "pictures".into(), expected: table.to_string() }),
        }
    }
}
