//! Decides which of a table's columns are features, labels or carried along, for text and arrays alike.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::element::Number;
use super::names;
use super::notice::Notice;
use super::pixels::Pixels;
use crate::data::dataset::check_distinct;
use crate::data::error::list;
use crate::data::form::{PIXEL_PREFIX, numbered_names};
use crate::data::origin::{Offsets, StoredTable};
use crate::data::storage::SizeHint;
use crate::data::{Axes, DataError, Dataset, Expected, Form, Labels, ReadOptions, Result, TextColumn, limits};

/// What a column's first cells hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Numbers,
    /// Words, dates or an unnamed index.
    Text,
    Nothing,
}

pub struct ColumnRoles {
    pub names: Vec<String>,
    /// The column of each feature.
    pub features: Vec<usize>,
    /// Columns that start empty. They are read both as features and as text, until `settle` knows which they are.
    pub undecided: Vec<usize>,
    pub notices: Vec<Notice>,
    named: bool,
    label: Option<usize>,
    /// The pictures that the rows are folded into.
    folded: Option<Form>,
}

/// The rows read so far.
pub struct RowStore {
    /// Each carried column's index and cells.
    pub carried: Vec<(usize, TextColumn)>,
    store: Store,
    features: usize,
    count: usize,
}

enum Store {
    Table(Offsets),
    Pictures(Pixels),
}

impl ColumnRoles {
    pub fn new(names: Vec<String>, named: bool, contents: &[ColumnType], options: &ReadOptions) -> Result<Self> {
        let unknown =
            |option, name: &String| DataError::UnknownColumn { option, name: name.clone(), columns: list(&names) };
        let label = options.labels.as_ref().and_then(|label| names::find(std::slice::from_ref(label), &names)[0]);
        if let Some(name) = options.labels.as_ref().filter(|name| label.is_none() && !Path::new(name).exists()) {
            return Err(unknown("labels", name));
        }
        // A later file need not have the columns that training left out.
        let ignored = names::find(&options.ignore, &names);
        if let Some(at) = ignored.iter().position(Option::is_none).filter(|_| options.expect.is_none()) {
            return Err(unknown("ignore", &options.ignore[at]));
        }
        let taken: HashSet<usize> = ignored.into_iter().flatten().chain(label).collect();
        let free: Vec<usize> = (0..names.len()).filter(|at| !taken.contains(at)).collect();
        let holding = |wanted: &[ColumnType]| -> Vec<usize> {
            free.iter().copied().filter(|&at| wanted.contains(&contents[at])).collect()
        };
        let (numbers, possible) =
            (holding(&[ColumnType::Numbers]), holding(&[ColumnType::Numbers, ColumnType::Nothing]));

        let mut roles = Self {
            features: Vec::new(),
            undecided: Vec::new(),
            notices: Vec::new(),
            folded: None,
            names,
            named,
            label,
        };
        match (&options.expect, options.image_shape) {
            (Some(expected @ Expected { form, .. }), _) => {
                roles.features = match roles.match_by_name(expected)? {
                    Some(features) => features,
                    None if possible.len() == form.features() => possible,
                    None if numbers.len() == form.features() => numbers,
                    None => return Err(DataError::ColumnCount { found: numbers.len(), expected: form.to_string() }),
                };
                roles.folded = matches!(form, Form::Pictures { .. }).then(|| form.clone());
            }
            (None, Some(shape)) => {
                let channels =
                    shape.channels.unwrap_or(if numbers.len() == 3 * shape.height * shape.width { 3 } else { 1 });
                let form = Form::pictures(channels, shape.height, shape.width, Axes::ChannelsLast);
                if numbers.len() != form.features() {
                    return Err(DataError::CannotFold { found: numbers.len(), wanted: form.to_string() });
                }
                (roles.features, roles.folded) = (numbers, Some(form));
            }
            (None, None) if possible.is_empty() => return Err(DataError::NoFeatures { columns: list(&roles.names) }),
            (None, None) => (roles.features, roles.undecided) = (possible, holding(&[ColumnType::Nothing])),
        }
        limits::features(&[roles.features.len()])?;

        let used: HashSet<usize> = roles.features.iter().copied().collect();
        let left_out: Vec<usize> = free.into_iter().filter(|at| !used.contains(at)).collect();
        let why = if options.expect.is_some() { "the model does not use" } else { "text, dates or an index in" };
        roles.notice_left_out(why, &left_out);
        Ok(roles)
    }

    /// The model's columns among these, or `None` if they are to be matched by position.
    fn match_by_name(&self, expected: &Expected) -> Result<Option<Vec<usize>>> {
        let (columns, named) = match (&expected.form, expected.given_names()) {
            _ if !self.named => return Ok(None),
            (Form::Table { columns, named }, _) => (columns.as_slice(), *named),
            (Form::Pictures { .. }, Some(names)) => (names, !self.has_output_names(names.len())),
            (Form::Pictures { .. }, None) => return Ok(None),
        };
        let places = names::find(columns, &self.names);
        let lacking: Vec<&String> =
            columns.iter().zip(&places).filter(|(_, at)| at.is_none()).map(|(it, _)| it).collect();
        if named && !lacking.is_empty() {
            return Err(DataError::LackingColumns { lacking: list(&lacking), columns: list(&self.names) });
        }
        // Codes z0 to z9 are not codes z0 to z3 with six spare columns.
        let prefix = columns[0].trim_end_matches(|c: char| c.is_ascii_digit());
        let next = format!("{prefix}{}", columns.len());
        let longer = !named && self.names.contains(&next) && !columns.contains(&next);
        Ok((lacking.is_empty() && !longer).then(|| places.into_iter().flatten().collect()))
    }

    /// Whether the header ends in the names that elbo gives pixels in its own CSV files, which are in order.
    fn has_output_names(&self, pixels: usize) -> bool {
        self.names.ends_with(&numbered_names(PIXEL_PREFIX, pixels))
    }

    fn notice_left_out(&mut self, why: &'static str, columns: &[usize]) {
        let shown = |&at: &usize| if self.names[at].is_empty() { "(unnamed)".into() } else { self.names[at].clone() };
        if !columns.is_empty() {
            self.notices.push(Notice::LeftOut { why, names: columns.iter().map(shown).collect() });
        }
    }

    /// An empty store for the rows. `number` is their type in the file, which text does not have.
    pub fn start(&self, options: &ReadOptions, number: Option<Number>, size_hint: SizeHint) -> Result<RowStore> {
        let mut carried = vec![true; self.names.len()];
        self.features.iter().for_each(|&at| carried[at] = false);
        self.undecided.iter().chain(&self.label).for_each(|&at| carried[at] = true);
        let carried = (0..carried.len()).filter(|&at| carried[at]).map(|at| (at, TextColumn::empty(&self.names[at])));
        let store = match &self.folded {
            Some(form) => Store::Pictures(Pixels::new(form.clone(), number, options, size_hint)),
            None => {
                let origin = options.expect.as_ref().map(|expected| expected.origin.as_slice());
                Store::Table(Offsets::new(self.features.len(), origin, &size_hint))
            }
        };
        Ok(RowStore { carried: carried.collect(), store, features: self.features.len(), count: 0 })
    }

    /// Makes each undecided column a feature or not, now that all its cells are known.
    pub fn settle(&mut self, rows: &mut RowStore, contents: &HashMap<usize, ColumnType>) -> Result<()> {
        let kept: Vec<bool> =
            self.features.iter().map(|at| contents.get(at).is_none_or(|&c| c == ColumnType::Numbers)).collect();
        if let (Store::Table(offsets), true) = (&mut rows.store, kept.contains(&false)) {
            offsets.retain_columns(&kept);
        }
        self.features = self.features.iter().zip(kept).filter(|(_, kept)| *kept).map(|(&at, _)| at).collect();
        rows.carried.retain(|(at, _)| contents.get(at).is_none_or(|&content| content == ColumnType::Text));
        let left_out: Vec<usize> =
            self.undecided.iter().copied().filter(|at| contents[at] != ColumnType::Numbers).collect();
        self.notice_left_out("no numbers in", &left_out);
        if self.features.is_empty() { Err(DataError::NoFeatures { columns: list(&self.names) }) } else { Ok(()) }
    }

    pub fn finish(self, rows: RowStore) -> Result<Dataset> {
        let columns: Vec<String> = self.features.iter().map(|&at| self.names[at].clone()).collect();
        let mut dataset = match rows.store {
            Store::Pictures(pixels) => {
                let mut dataset = pixels.finish()?;
                if self.named && check_distinct(&columns).is_ok() {
                    dataset.conventions.folded_columns = columns;
                }
                dataset
            }
            Store::Table(offsets) => Dataset::from_offsets(Form::Table { columns, named: self.named }, offsets)?,
        };
        let labels = rows.carried.iter().find(|(at, _)| Some(*at) == self.label);
        dataset.labels = labels.map(|(_, names)| Labels::from_names(names.cells())).transpose()?;
        dataset.carried = rows.carried.into_iter().map(|(_, cells)| cells).collect();
        dataset.add_notices(self.notices);
        Ok(dataset)
    }
}

impl RowStore {
    pub fn len(&self) -> usize {
        self.count
    }

    /// The features so far, unless they are folded into pictures.
    pub fn table(&self) -> Option<StoredTable<'_>> {
        if let Store::Table(offsets) = &self.store { offsets.stored() } else { None }
    }

    /// Drops these rows of a table.
    pub fn remove(&mut self, rows: &BTreeSet<usize>) -> Result<()> {
        let (Store::Table(offsets), false) = (&mut self.store, rows.is_empty()) else { return Ok(()) };
        self.carried.iter_mut().for_each(|(_, cells)| cells.remove(rows));
        self.count -= rows.len();
        offsets.remove_rows(rows)
    }

    /// Adds rows of features, in the order of `ColumnRoles::features`.
    pub fn push(&mut self, features: &[f64]) -> Result<()> {
        self.count += features.len() / self.features;
        limits::values(self.count, self.features)?;
        match &mut self.store {
            Store::Table(offsets) => offsets.push(features),
            Store::Pictures(pixels) => pixels.push(features),
        }
    }
}
