//! What a caller may say about the data that is to be read.

use std::borrow::Cow;
use std::str::FromStr;

use super::error::list;
use super::{ColumnKind, Conventions, DataError, DecimalMark, Form, Result, limits};

/// Options for [`Dataset::read`](super::Dataset::read).
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The class labels: a column's name, or a file (IDX, `.npy` or text) with one label an example.
    pub labels: Option<String>,
    /// Columns that are not features.
    pub ignore: Vec<String>,
    /// With a list, even an empty one, a table's categories and times are features too, as a mixed likelihood needs.
    /// It names the columns whose kind would be guessed wrongly. Without one, only numbers are features.
    pub types: Option<Vec<(String, ColumnKind)>>,
    /// The rows of a table that make an example: each row, with so many less one before it.
    pub window: Option<usize>,
    /// Carries every column of a table as text, the features too, as a [`FilledWriter`](super::FilledWriter) needs.
    pub keep_text: bool,
    /// The shape that picture files are resized to, or that table rows are folded into.
    pub image_shape: Option<ImageShape>,
    /// What a model was made for. It overrides `image_shape`, `types` and `window`.
    pub expect: Option<Expected>,
    /// What parts the cells of a text table. A space stands for any run of them.
    pub delimiter: Option<u8>,
    /// The decimal mark of numbers that are stored as text.
    pub decimal: Option<DecimalMark>,
    /// Where a text or a sheet has its columns' names.
    pub header: Option<Header>,
    /// The name of a text's encoding, such as `windows-1252` or `shift_jis`.
    pub encoding: Option<String>,
    /// A workbook's sheet, by its name or its number from 1.
    pub sheet: Option<String>,
    /// The array in an `.npz`, or the file in a `.zip`.
    pub key: Option<String>,
}

/// Where a table has its columns' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// Nowhere.
    None,
    /// In this line, counted from 1 as an editor or a spreadsheet does.
    Line(u64),
}

impl ReadOptions {
    pub(super) fn check(&self) -> Result<()> {
        self.image_shape.map(ImageShape::check).transpose()?;
        if let Some(window) = self.window.filter(|it| !(1..=limits::MAX_WINDOW).contains(it)) {
            return Err(DataError::BadWindow { window, limit: limits::MAX_WINDOW });
        }
        let Some(expected) = &self.expect else { return Ok(()) };
        limits::values(1, limits::features(&[expected.form.features()])?)?;
        match &expected.form {
            form if !expected.conventions.schema.is_sensible(form.features()) => {
                Err(DataError::Damaged { format: "model", cause: "its columns' kinds are impossible".into() })
            }
            form @ Form::Pictures { .. } if expected.given_names().is_some_and(|it| it.len() != form.features()) => {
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
    pub(super) fn picture_shape(&self) -> Result<Option<ImageShape>> {
        match self.expect.as_ref().map(|expected| &expected.form) {
            None => Ok(self.image_shape),
            Some(&Form::Pictures { channels, height, width, .. }) => {
                Ok(Some(ImageShape { height, width, channels: Some(channels) }))
            }
            Some(table) => Err(DataError::Mismatch { found: "pictures".into(), expected: table.to_string() }),
        }
    }

    /// The line above which nothing is a part of the table, or 0.
    pub(super) fn first_line(&self) -> u64 {
        if let Some(Header::Line(line)) = self.header { line } else { 0 }
    }

    pub(super) fn conventions(&self) -> Option<&Conventions> {
        self.expect.as_ref().map(|expected| &expected.conventions)
    }
}

/// The form, origin and conventions of a model's training data, which later data is made to match.
#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    /// Columns are matched to it by name, and pictures are resized to it.
    pub form: Form,
    /// A table's values are stored relative to it, so that a row's bits depend on that row alone. Pictures ignore it.
    pub origin: Vec<f64>,
    /// They settle what a later file leaves open.
    pub conventions: Conventions,
}

impl Expected {
    /// The columns that were text in training, or were taken for text.
    pub(super) fn text_columns(&self) -> Vec<String> {
        let (Form::Table { columns, .. }, schema) = (&self.form, &self.conventions.schema) else { return vec![] };
        let learned =
            (0..columns.len()).filter(|&it| schema.is_own(it) && schema.domain(it).kind() != ColumnKind::Number);
        learned.map(|it| &columns[it]).chain(schema.ids()).cloned().collect()
    }

    /// The same for just the columns that are read as numbers.
    pub(super) fn numbers(&self) -> Cow<'_, Self> {
        let schema = &self.conventions.schema;
        match &self.form {
            Form::Table { columns, named } if !schema.columns.is_empty() => {
                let (columns, origin) = schema.own_numbers().map(|it| (columns[it].clone(), self.origin[it])).unzip();
                Cow::Owned(Self {
                    form: Form::Table { columns, named: *named },
                    origin,
                    conventions: Default::default(),
                })
            }
            _ => Cow::Borrowed(self),
        }
    }

    /// The names that the user gave the training file's columns of features.
    pub(super) fn given_names(&self) -> Option<&[String]> {
        match &self.form {
            Form::Table { columns, named } => {
                let own = (0..columns.len()).take_while(|&it| self.conventions.schema.is_own(it)).count();
                named.then_some(&columns[..own])
            }
            Form::Pictures { .. } => Some(self.conventions.folded_columns.as_slice()).filter(|names| !names.is_empty()),
        }
    }
}

/// A picture's size, parsed from `HxW` or `HxWxC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// Rows of pixels.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// The number of channels; by default it follows from the data.
    pub channels: Option<usize>,
}

impl ImageShape {
    pub(super) fn check(self) -> Result<Self> {
        let Self { height, width, channels } = self;
        let channels = channels.unwrap_or(1);
        if height == 0 || width == 0 || !(1..=4).contains(&channels) {
            return Err(DataError::BadImageShape(format!("{height}x{width}x{channels}")));
        }
        limits::features(&[channels, height, width])?;
        Ok(self)
    }
}

impl FromStr for ImageShape {
    type Err = DataError;

    fn from_str(text: &str) -> Result<Self> {
        let sides: Result<Vec<usize>, _> = text.split(['x', 'X']).map(|side| side.trim().parse()).collect();
        match sides.as_deref() {
            Ok(&[height, width]) => Self { height, width, channels: None }.check(),
            Ok(&[height, width, channels]) => Self { height, width, channels: Some(channels) }.check(),
            _ => Err(DataError::BadImageShape(text.to_owned())),
        }
    }
}
