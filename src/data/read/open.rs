//! Picks the reader for a path.

use std::path::Path;

#[cfg(any(feature = "archives", feature = "sheets"))]
use super::archive;
use super::input::{Format, Input};
use super::table::{self, source};
use super::{folder, idx, label_file, names, npy, picture, scale, shapes};
use crate::data::paths::is_built_in;
use crate::data::{DataError, Dataset, Form, ReadOptions, Result};

impl Dataset {
    /// Reads a table, an array, a picture or a folder of pictures. The name `shapes` gives the built-in set,
    /// and `-` is standard input.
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
    let mut dataset = if is_built_in(path) {
        with_label_file(shapes::generate(options.picture_shape()?)?, options)?
    } else if path.is_dir() {
        with_label_file(folder::read(path, options)?, options)?
    } else if picture::has_picture_name(path) {
        with_label_file(folder::read_one(path, options)?, options)?
    } else if let Some(extension) = picture::foreign_format(path).filter(|_| path.exists()) {
        return Err(DataError::ForeignPictures { which: "it is a picture in the format".into(), extension });
    } else {
        match Input::open(path)? {
            #[cfg(any(feature = "archives", feature = "sheets"))]
            input if input.format == Format::Zip => read_archive(archive::Archive::open(input)?, options)?,
            input => with_label_file(read_file(input, options)?, options)?,
        }
    };
    let of_tables =
        [("window", options.window.is_some()), ("types", options.types.as_ref().is_some_and(|it| !it.is_empty()))];
    if let (Some((option, _)), Form::Pictures { .. }) = (of_tables.into_iter().find(|it| it.1), &dataset.form) {
        return Err(DataError::OnlyForTables(option));
    }
    if let Some(expected) = &options.expect {
        scale::check(&dataset, &expected.conventions)?;
        dataset.form = expected.form.clone();
    }
    Ok(dataset)
}

#[cfg_attr(not(all(feature = "json", feature = "parquet", feature = "sheets")), allow(unused_variables))]
fn read_file(input: Input, options: &ReadOptions) -> Result<Dataset> {
    let table = match input.format {
        Format::Idx => return idx::open(input)?.into_dataset(options),
        Format::Npy => return npy::open(input)?.into_dataset(options),
        Format::Text => source::delimited::open(input, options)?,
        Format::Json => with_feature!("json", source::json::open(input, options)?),
        Format::Parquet => with_feature!("parquet", source::parquet::open(input)?),
        Format::ArrowFile => with_feature!("arrow", source::arrow::open_file(input)?),
        Format::ArrowStream => with_feature!("arrow", source::arrow::open_stream(input)?),
        Format::Workbook => with_feature!("sheets", source::sheet::open(input, options)?),
        Format::Zip => with_feature!("archives", Err(DataError::UnknownInput("an archive in an archive"))?),
    };
    table::read(table, options)
}

#[cfg(any(feature = "archives", feature = "sheets"))]
fn read_archive(mut archive: archive::Archive, options: &ReadOptions) -> Result<Dataset> {
    if archive.is_workbook() {
        return with_label_file(read_file(archive.into_workbook()?, options)?, options);
    }
    let (mut input, notice) = archive.data(options.key.as_deref())?;
    if input.format == Format::Zip {
        input = archive::Archive::open(input)?.into_workbook()?;
    }
    // The labels of an array may lie beside it.
    let labels = options.labels.as_deref().filter(|_| input.format == Format::Npy);
    let mut dataset = match labels.map(|name| archive.member(name)).transpose()?.flatten().zip(labels) {
        Some((labels, name)) => {
            let unlabelled = read_file(input, &ReadOptions { labels: None, ..options.clone() })?;
            label_file::apply(labels, name, options, unlabelled)?
        }
        None => with_label_file(read_file(input, options)?, options)?,
    };
    dataset.add_notices(notice);
    Ok(dataset)
}

/// The table readers have taken the labels already if the option names one of their columns.
fn with_label_file(dataset: Dataset, options: &ReadOptions) -> Result<Dataset> {
    let Some(name) = &options.labels else { return Ok(dataset) };
    let columns: Vec<String> = dataset.carried.iter().map(|column| column.name().to_owned()).collect();
    if dataset.labels.is_some() && names::find(std::slice::from_ref(name), &columns)[0].is_some() {
        return Ok(dataset);
    }
    let labelled = Input::open(name.as_ref()).and_then(|input| label_file::apply(input, name, options, dataset));
    labelled.map_err(|error| error.in_file(name.as_ref()))
}
