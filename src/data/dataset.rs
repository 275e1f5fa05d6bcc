//! Examples in memory.

use std::collections::HashSet;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::conventions::{White, usual_range};
use super::origin::Offsets;
use super::storage::{SizeHint, StorageBuilder};
use super::{
    Axes, Conventions, DataError, Expected, Form, ImageShape, Labels, Result, Schema, Storage, TextColumn, limits,
};

/// Every example's features, one example after another with no padding. Pictures are flattened channels first.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// 8-bit pixels: the value is the byte over 255.
    Bytes(Storage<u8>),
    /// The value is the feature's origin plus the float. NaN is a missing value, and all others are finite.
    Floats(Storage<f32>),
}

impl Values {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }
}

/// A table or a set of pictures, with its labels and the columns that are not features.
///
/// ```
/// let table = elbo::data::Dataset::table(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2)?;
/// assert_eq!((table.len(), table.example(2)), (3, vec![5.0, 6.0]));
/// # Ok::<(), elbo::data::DataError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) form: Form,
    pub(super) values: Values,
    pub(super) origin: Vec<f64>,
    pub(super) conventions: Conventions,
    pub(super) labels: Option<Labels>,
    pub(super) carried: Vec<TextColumn>,
    /// If all the file's text was kept, which of the carried columns each of its features is.
    pub(super) places: Vec<usize>,
    pub(super) notices: Vec<String>,
}

impl Dataset {
    /// A table from rows of `columns` values each. NaN is a missing value.
    pub fn table(values: &[f32], columns: usize) -> Result<Self> {
        Self::from_rows(values, Form::numbered("x", limits::features(&[columns])?))
    }

    /// A table from rows with a value for each of the names. NaN is a missing value.
    pub fn table_f64(values: &[f64], names: Vec<String>) -> Result<Self> {
        limits::features(&[names.len()])?;
        check_distinct(&names)?;
        Self::from_rows(values, Form::Table { columns: names, named: true })
    }

    /// 8-bit pictures, each flattened channels first.
    pub fn pictures(bytes: &[u8], channels: usize, height: usize, width: usize) -> Result<Self> {
        let form = picture_form(bytes.len(), channels, height, width)?;
        Ok(Self::new(form, Values::Bytes(bytes.to_vec().into())))
    }

    /// Pictures of finite floats, each flattened channels first.
    pub fn float_pictures(values: &[f32], channels: usize, height: usize, width: usize) -> Result<Self> {
        let form = picture_form(values.len(), channels, height, width)?;
        check_values(values, 0, form.features(), f64::is_finite)?;
        Ok(Self::new(form, Values::Floats(values.to_vec().into())))
    }

    /// Gives each example the class of this name.
    pub fn with_labels(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.labelled(Labels::from_names(names.iter().map(AsRef::as_ref))?)
    }

    /// The number of examples.
    pub fn len(&self) -> usize {
        self.values.len() / self.form.features()
    }

    /// Whether there are no examples, which only [`Dataset::select`] can bring about.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What one example is.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// What each feature of a table stands for.
    pub fn schema(&self) -> &Schema {
        &self.conventions.schema
    }

    /// The values as they are stored.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// For each feature, what its stored floats are relative to; zeros for pictures.
    pub fn origin(&self) -> &[f64] {
        &self.origin
    }

    /// How to read other files so that they match this data.
    pub fn expected(&self) -> Expected {
        Expected { form: self.form.clone(), origin: self.origin.clone(), conventions: self.conventions.clone() }
    }

    /// The classes, if the data or the options gave any.
    pub fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// The columns that are not features of numbers, ignored and label columns included; for picture files, their names.
    pub fn carried(&self) -> &[TextColumn] {
        &self.carried
    }

    /// What the reader decided that the user should hear of.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// One example in the user's units, with NaN for a missing value.
    ///
    /// # Panics
    /// If there is no such example.
    pub fn example(&self, index: usize) -> Vec<f64> {
        let features = self.form.features();
        let span = index * features..(index + 1) * features;
        match &self.values {
            Values::Bytes(bytes) => bytes[span].iter().map(|&byte| f64::from(byte) / 255.0).collect(),
            Values::Floats(floats) => {
                let mut row = Vec::from_iter(floats[span].iter().zip(&self.origin).map(|(&x, o)| o + f64::from(x)));
                self.schema().restore_times(&mut row);
                row
            }
        }
    }

    /// Some examples, one after another.
    pub(crate) fn examples(&self, indices: &[u32]) -> Vec<f64> {
        indices.iter().flat_map(|&index| self.example(index as usize)).collect()
    }

    /// One of a table's cells as it is stored, which for a time may lack its last digits.
    pub(crate) fn cell(&self, row: usize, column: usize) -> f64 {
        self.origin[column] + f64::from(self.stored_row(row)[column])
    }

    /// Empty for 8-bit pictures.
    pub(crate) fn stored_row(&self, row: usize) -> &[f32] {
        let (Values::Floats(stored), width) = (&self.values, self.origin.len()) else { return &[] };
        &stored[row * width..][..width]
    }

    /// A copy of these examples, in this order. The origin and the list of classes stay as they are.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn select(&self, indices: &[usize]) -> Dataset {
        let features = self.form.features();
        let cells = |column: &TextColumn| TextColumn::new(column.name(), indices.iter().map(|&row| column.get(row)));
        Dataset {
            form: self.form.clone(),
            values: match &self.values {
                Values::Bytes(bytes) => Values::Bytes(gather(bytes, features, indices).into()),
                Values::Floats(floats) => Values::Floats(gather(floats, features, indices).into()),
            },
            origin: self.origin.clone(),
            conventions: self.conventions.clone(),
            labels: self.labels.as_ref().map(|labels| Labels {
                classes: labels.classes.clone(),
                of_example: gather(&labels.of_example, 1, indices),
            }),
            carried: self.carried.iter().map(cells).collect(),
            places: self.places.clone(),
            notices: self.notices.clone(),
        }
    }

    /// Other rows of this table's columns, stored relative to its origin. They have no labels.
    pub(crate) fn with_cells(&self, cells: Vec<f32>) -> Dataset {
        let (origin, conventions) = (self.origin.clone(), self.conventions.clone());
        Self { origin, conventions, ..Self::new(self.form.clone(), Values::Floats(cells.into())) }
    }

    /// A table of stored rows that a function makes, one for each example. It has their labels, and plain numbers.
    pub(crate) fn mapped(&self, width: usize, make: impl Fn(usize, &mut [f32]) + Sync) -> Result<Dataset> {
        let mut stored = StorageBuilder::new(&SizeHint { count: self.len() * width, file: None });
        for first in (0..self.len()).step_by(block_rows(width)) {
            let mut block = vec![0.0; block_rows(width).min(self.len() - first) * width];
            block.par_chunks_mut(width).enumerate().for_each(|(row, cells)| make(first + row, cells));
            stored.push(&block)?;
        }
        let mut table = Self::new(Form::numbered("x", width), Values::Floats(stored.finish()?));
        table.origin.iter_mut().zip(&self.origin).for_each(|(origin, own)| *origin = *own);
        Ok(Self { labels: self.labels.clone(), ..table })
    }

    /// A hash of the values, the origin and the labels that is the same in every release and on every platform.
    pub fn fingerprint(&self) -> u64 {
        self.hash_with(self.labels.as_ref())
    }

    /// The same, for a use to which labels mean nothing.
    pub(crate) fn unlabelled_fingerprint(&self) -> u64 {
        self.hash_with(None)
    }

    fn hash_with(&self, labels: Option<&Labels>) -> u64 {
        let mut hash = Xxh3::new();
        let eight_bit = matches!(self.values, Values::Bytes(_));
        hash_all(&mut hash, &[self.len() as u64, u64::from(eight_bit)], u64::to_le_bytes);
        hash_all(&mut hash, &self.origin, f64::to_le_bytes);
        match &self.values {
            Values::Bytes(bytes) => hash.update(bytes),
            Values::Floats(floats) => hash_all(&mut hash, floats, f32::to_le_bytes),
        }
        if let Some(labels) = labels {
            hash_all(&mut hash, &labels.of_example, u32::to_le_bytes);
            labels.classes.iter().for_each(|class| hash_all(&mut hash, class.as_bytes(), u8::to_le_bytes));
        }
        hash.digest()
    }

    /// Values with an origin of zero, and nothing else.
    pub(super) fn new(form: Form, values: Values) -> Self {
        let origin = vec![0.0; form.features()];
        let white = matches!(form, Form::Pictures { .. }).then(|| match &values {
            Values::Bytes(_) => White::EightBit,
            Values::Floats(floats) if floats.iter().all(|pixel| (0.0..=1.0).contains(pixel)) => White::One,
            Values::Floats(_) => White::Unscaled,
        });
        let pixel_range = match (&values, white) {
            (Values::Floats(floats), Some(White::Unscaled)) => Some(usual_range(floats, form.features(), 0.9)),
            _ => None,
        };
        let conventions = Conventions { white, pixel_range, ..Conventions::default() };
        Self { form, values, origin, conventions, labels: None, carried: vec![], places: vec![], notices: vec![] }
    }

    pub(super) fn from_offsets(form: Form, offsets: Offsets) -> Result<Self> {
        let (stored, origin) = offsets.finish()?;
        Ok(Self { origin, ..Self::new(form, Values::Floats(stored)) })
    }

    /// Adds to the notices.
    pub(super) fn add_notices(&mut self, notices: impl IntoIterator<Item = impl ToString>) {
        self.notices.extend(notices.into_iter().map(|notice| notice.to_string()));
    }

    pub(super) fn labelled(self, labels: Labels) -> Result<Self> {
        if labels.of_example.len() != self.len() {
            return Err(DataError::LabelCount { labels: labels.of_example.len(), examples: self.len() });
        }
        Ok(Self { labels: Some(labels), ..self })
    }

    fn from_rows<T: Copy + Into<f64>>(values: &[T], form: Form) -> Result<Self> {
        let columns = form.features();
        limits::values(whole_examples(values.len(), columns)?, columns)?;
        check_values(values, 0, columns, |value| !value.is_infinite())?;
        let mut offsets = Offsets::new(columns, None, &SizeHint::default());
        for block in values.chunks(block_rows(columns) * columns) {
            offsets.push(&block.iter().map(|&value| value.into()).collect::<Vec<f64>>())?;
        }
        Self::from_offsets(form, offsets)
    }
}

/// How many examples to read or write at once: enough to share among threads, and little memory.
pub(crate) fn block_rows(features: usize) -> usize {
    ((1 << 19) / features.max(1)).clamp(3, 1 << 14)
}

pub(super) fn whole_examples(values: usize, features: usize) -> Result<usize> {
    match values.checked_rem(features) {
        Some(0) => Ok(values / features),
        _ => Err(DataError::PartialExample { values, features }),
    }
}

/// Names the first value that is not `allowed`, in a block that starts at `first_example`.
pub(super) fn check_values<T: Copy + Into<f64>>(
    values: &[T],
    first_example: usize,
    features: usize,
    allowed: impl Fn(f64) -> bool,
) -> Result<()> {
    values.iter().position(|&value| !allowed(value.into())).map_or(Ok(()), |at| {
        let (example, feature) = (first_example + at / features, at % features);
        Err(DataError::NotFinite { example, feature, value: values[at].into() })
    })
}

pub(super) fn check_distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    names
        .into_iter()
        .find(|name| !seen.insert(*name))
        .map_or(Ok(()), |name| Err(DataError::DuplicateColumn(name.clone())))
}

fn picture_form(values: usize, channels: usize, height: usize, width: usize) -> Result<Form> {
    ImageShape { height, width, channels: Some(channels) }.check()?;
    let form = Form::pictures(channels, height, width, Axes::ChannelsFirst);
    limits::values(whole_examples(values, form.features())?, form.features())?;
    Ok(form)
}

fn gather<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    let mut gathered = Vec::with_capacity(rows.len() * width);
    rows.iter().for_each(|row| gathered.extend_from_slice(&values[row * width..][..width]));
    gathered
}

/// Hashes a list with its length, so that the border between two lists counts too.
fn hash_all<T: Copy, const N: usize>(hash: &mut Xxh3, items: &[T], to_bytes: impl Fn(T) -> [u8; N]) {
    hash.update(&(items.len() as u64).to_le_bytes());
    for chunk in items.chunks(1 << 12) {
        hash.update(chunk.iter().map(|&item| to_bytes(item)).collect::<Vec<_>>().as_flattened());
    }
}
