//! Streams examples to a file or a folder.

use std::path::{Path, PathBuf};

use super::column::{OutputColumn, Values};
use super::folder::Folder;
use super::grid::GridFile;
use super::npy::NpyFile;
use super::rows::{RowWriter, check_count};
use crate::data::dataset::{block_rows, whole_examples};
use crate::data::form::{PIXEL_PREFIX, numbered_names};
use crate::data::paths::{extension, names_folder};
use crate::data::{ColumnKind, DataError, Form, ImageShape, Result, Schema, TextColumn, limits};

/// Writes examples as they come, in the format that the path names: `.npy`, `.csv`, `.parquet`, `.png` (a grid),
/// `DIR/`, or `-` for CSV on standard output.
///
/// Nothing appears at the path before [`Writer::finish`], and a writer that is dropped leaves nothing behind.
///
/// ```
/// use elbo::data::{Form, Writer};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("codes.csv");
/// let mut writer = Writer::create(&path, &Form::numbered("z", 2), 2)?;
/// writer.push(&[0.5, -1.0, 0.1, 3.0])?;
/// writer.finish()?;
/// assert_eq!(std::fs::read_to_string(path)?, "z0,z1\n0.5,-1\n0.1,3\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    path: PathBuf,
    output: Sink,
    /// Of an example that is pushed, and of one that is written.
    given_features: usize,
    features: usize,
    schema: Schema,
    /// The features that are written, unless that is all.
    shown: Option<Vec<usize>>,
    /// The names of its own columns that an input would carry too.
    of_text: Vec<String>,
    promised: usize,
    given: usize,
    /// Outputs get blocks of a fixed size, so their bytes do not depend on how the examples were pushed.
    pending: Vec<f64>,
    black_and_white: (f64, f64),
    carried: Vec<TextColumn>,
    written: usize,
}

enum Sink {
    Npy(NpyFile),
    /// With the feature in each column.
    Rows(RowWriter, Vec<usize>),
    Grid(GridFile),
    Folder(Folder),
}

impl Writer {
    /// Starts an output of exactly `examples` examples.
    pub fn create(path: &Path, form: &Form, examples: usize) -> Result<Self> {
        Self::with_schema(path, form, &Schema::default(), examples)
    }

    /// The same for a table that may have categories and times, which it writes as they were read.
    pub fn with_schema(path: &Path, form: &Form, schema: &Schema, examples: usize) -> Result<Self> {
        let (mut written, mut shown, mut of_text) = (form.clone(), None, Vec::new());
        if let (Form::Table { columns, .. }, false) = (&mut written, schema.columns.is_empty()) {
            let kept = shown.insert(Vec::from_iter((0..columns.len()).filter(|&it| !schema.is_part_of_time(it))));
            of_text.extend(
                kept.iter()
                    .filter(|&&it| schema.domain(it).kind() != ColumnKind::Number)
                    .map(|&it| columns[it].clone()),
            );
            *columns = kept.iter().map(|&it| columns[it].clone()).collect();
        }
        Ok(Self {
            output: Sink::create(path, &written, examples).map_err(|error| error.in_file(path))?,
            path: path.to_owned(),
            given_features: form.features(),
            features: written.features(),
            schema: schema.clone(),
            shown,
            of_text,
            promised: examples,
            given: 0,
            pending: Vec::new(),
            black_and_white: (0.0, 1.0),
            carried: Vec::new(),
            written: 0,
        })
    }

    /// Puts these columns first in CSV and Parquet. In a folder, one called `file` names the pictures.
    ///
    /// # Panics
    /// After a `push`.
    #[must_use]
    pub fn carrying(mut self, columns: &[TextColumn]) -> Self {
        assert_eq!(self.given, 0, "columns are carried from the first row or not at all");
        if let Sink::Rows(..) | Sink::Folder(_) = self.output {
            self.carried.extend(columns.iter().filter(|it| !self.of_text.iter().any(|own| own == it.name())).cloned());
        }
        self
    }

    /// The values that PNG files show as black and as white, for pictures that are not on 0 to 1.
    #[must_use]
    pub fn shading(self, black: f64, white: f64) -> Self {
        Self { black_and_white: (black, white), ..self }
    }

    /// Adds whole examples, in the user's units. Pictures are flattened channels first.
    pub fn push(&mut self, values: &[f64]) -> Result<()> {
        self.given += whole_examples(values.len(), self.given_features)?;
        let of_shown = self.shown.as_ref().map(|shown| {
            Vec::from_iter(values.chunks(self.given_features).flat_map(|row| shown.iter().map(|&it| row[it])))
        });
        let mut values = of_shown.as_deref().unwrap_or(values);
        check_count(self.given.max(self.promised), self.promised).map_err(|error| error.in_file(&self.path))?;
        let block = block_rows(self.features) * self.features;
        while !values.is_empty() {
            let (now, later) = values.split_at(values.len().min(block - self.pending.len()));
            self.pending.extend_from_slice(now);
            values = later;
            if self.pending.len() == block {
                self.flush().map_err(|error| error.in_file(&self.path))?;
            }
        }
        Ok(())
    }

    /// Puts the finished output in place.
    pub fn finish(mut self) -> Result<()> {
        let flushed = check_count(self.given, self.promised).and_then(|()| self.flush());
        let published = flushed.and_then(|()| match self.output {
            Sink::Npy(file) => file.finish().map_err(DataError::Write),
            Sink::Rows(rows, _) => rows.finish().map_err(DataError::Write),
            Sink::Grid(file) => file.finish().map_err(DataError::Write),
            Sink::Folder(folder) => folder.finish().map_err(DataError::Write),
        });
        published.map_err(|error| error.in_file(&self.path))
    }

    fn flush(&mut self) -> Result<()> {
        let (features, first) = (self.features, self.written);
        self.written += self.pending.len() / features;
        if first == 0 {
            self.carried.iter().try_for_each(|column| check_count(column.len(), self.promised))?;
            let names = self.carried.iter().find(|column| column.name() == TextColumn::FILE);
            if let (Sink::Folder(folder), Some(names)) = (&mut self.output, names) {
                folder.name_by(names).map_err(DataError::Write)?;
            }
        }
        let (black, white) = self.black_and_white;
        let shades = || self.pending.iter().map(|value| ((value - black) / (white - black)) as f32).collect::<Vec<_>>();
        match &mut self.output {
            Sink::Npy(file) => file.write(&self.pending).map_err(DataError::Write)?,
            Sink::Rows(rows, order) => {
                let values = self.pending.as_slice();
                let column = |&at: &usize| {
                    let domain = self.schema.domain(self.shown.as_ref().map_or(at, |shown| shown[at]));
                    OutputColumn::Values(Values::new(domain, move |row| values[(row - first) * features + at]))
                };
                rows.write(&self.carried, order.iter().map(column).collect(), first..self.written)?;
            }
            Sink::Grid(file) => file.write(&shades()),
            Sink::Folder(folder) => folder.write(&shades()).map_err(DataError::Write)?,
        }
        self.pending.clear();
        Ok(())
    }
}

impl Sink {
    fn create(path: &Path, form: &Form, examples: usize) -> Result<Self> {
        limits::values(examples, limits::features(&[form.features()])?)?;
        let picture = || match *form {
            Form::Pictures { channels, height, width, .. } => {
                ImageShape { height, width, channels: Some(channels) }.check().map(|_| [channels, height, width])
            }
            Form::Table { .. } => Err(DataError::NotPictures(form.to_string())),
        };
        match extension(path).as_str() {
            _ if names_folder(path) => {
                Folder::create(path, picture()?, examples).map(Self::Folder).map_err(DataError::Write)
            }
            "npy" => {
                let shape = [vec![examples], form.file_shape()].concat();
                NpyFile::create(path, &shape, form.file_order()).map(Self::Npy).map_err(DataError::Write)
            }
            "png" => GridFile::create(path, picture()?, examples).map(Self::Grid),
            _ => {
                let names = || match form {
                    Form::Table { columns, .. } => columns.clone(),
                    Form::Pictures { .. } => numbered_names(PIXEL_PREFIX, form.features()),
                };
                let unknown =
                    DataError::UnknownOutput(".npy, .csv, .parquet or .png, or in / for a folder of pictures");
                Ok(Self::Rows(RowWriter::create(path, names)?.ok_or(unknown)?, form.file_order()))
            }
        }
    }
}
