//! Decides which of a table's columns are features, labels or carried along, for text and arrays alike.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::element::Number;
use super::names;
use super::notice::Notice;
use super::pixels::Pixels;
use super::typed::{Candidate, TypedTable};
use crate::data::dataset::check_distinct;
use crate::data::error::list;
use crate::data::form::{PIXEL_PREFIX, numbered_names};
use crate::data::origin::{Offsets, StoredTable};
use crate::data::storage::SizeHint;
use crate::data::{
    Axes, ColumnKind, DataError, Dataset, Expected, Form, Labels, ReadOptions, Result, TextColumn, limits,
};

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
    /// The words of each column of true and false.
    pub booleans: HashMap<usize, [String; 2]>,
    pub notices: Vec<Notice>,
    /// The columns that are neither ignored nor labels, each with any kind that the user gave it.
    free: Vec<(usize, Option<ColumnKind>)>,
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
        let (typed, kinds): (Vec<String>, Vec<ColumnKind>) = options.types.iter().flatten().cloned().unzip();
        let mut forced = HashMap::new();
        for ((place, name), kind) in names::find(&typed, &names).into_iter().zip(&typed).zip(kinds) {
            forced.insert(place.ok_or_else(|| unknown("types", name))?, kind);
        }
        let mut contents = contents.to_vec();
        for (&at, &kind) in &forced {
            contents[at] = if kind == ColumnKind::Number { ColumnType::Numbers } else { ColumnType::Text };
        }
        // So that the columns of a file with no header are counted as in training.
        let of_text = options.expect.as_ref().map(Expected::text_columns).unwrap_or_default();
        names::find(&of_text, &names).into_iter().flatten().for_each(|at| contents[at] = ColumnType::Text);
        let holding = |wanted: &[ColumnType]| -> Vec<usize> {
            free.iter().copied().filter(|&at| wanted.contains(&contents[at])).collect()
        };
        let (numbers, possible) =
            (holding(&[ColumnType::Numbers]), holding(&[ColumnType::Numbers, ColumnType::Nothing]));

        let mut roles = Self {
            features: Vec::new(),
            undecided: Vec::new(),
            booleans: HashMap::new(),
            notices: Vec::new(),
            free: free.iter().map(|at| (*at, forced.get(at).copied())).collect(),
            folded: None,
            names,
            named,
            label,
        };
        match (options.expect.as_ref().map(Expected::numbers).as_deref(), options.image_shape) {
            (Some(Expected { form, .. }), _) if form.features() == 0 => {}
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
            (None, None) if possible.is_empty() && options.types.is_none() => return Err(roles.no_features()),
            (None, None) => (roles.features, roles.undecided) = (possible, holding(&[ColumnType::Nothing])),
        }
        limits::features(&[roles.features.len()])?;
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

    fn no_features(&self) -> DataError {
        DataError::NoFeatures { columns: list(&self.names) }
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
        self.features.iter().for_each(|&at| carried[at] = options.keep_text);
        self.undecided.iter().chain(&self.label).for_each(|&at| carried[at] = true);
        let carried = (0..carried.len()).filter(|&at| carried[at]).map(|at| (at, TextColumn::empty(&self.names[at])));
        let store = match &self.folded {
            Some(form) => Store::Pictures(Pixels::new(form.clone(), number, options, size_hint)),
            None => {
                let numbers = options.expect.as_ref().map(Expected::numbers);
                Store::Table(Offsets::new(self.features.len(), numbers.as_ref().map(|it| &it.origin[..]), &size_hint))
            }
        };
        Ok(RowStore { carried: carried.collect(), store, features: self.features.len(), count: 0 })
    }

    /// Makes each undecided column a feature or not, now that all its cells are known.
    pub fn settle(&mut self, rows: &mut RowStore, contents: &HashMap<usize, ColumnType>) {
        let kept: Vec<bool> =
            self.features.iter().map(|at| contents.get(at).is_none_or(|&c| c == ColumnType::Numbers)).collect();
        if let (Store::Table(offsets), true) = (&mut rows.store, kept.contains(&false)) {
            offsets.retain_columns(&kept);
        }
        self.features = self.features.iter().zip(kept).filter(|(_, kept)| *kept).map(|(&at, _)| at).collect();
        rows.carried.retain(|(at, _)| contents.get(at).is_none_or(|&content| content == ColumnType::Text));
    }

    pub fn finish(mut self, rows: RowStore, options: &ReadOptions) -> Result<Dataset> {
        let columns: Vec<String> = self.features.iter().map(|&at| self.names[at].clone()).collect();
        let (at_of_carried, carried): (Vec<usize>, Vec<TextColumn>) = rows.carried.into_iter().unzip();
        let text = |at: &usize| Some(&carried[at_of_carried.binary_search(at).ok()?]);
        let mut places = self.features.clone();
        let mut dataset = match rows.store {
            Store::Pictures(pixels) => {
                let mut dataset = pixels.finish()?;
                if self.named && check_distinct(&columns).is_ok() {
                    dataset.conventions.folded_columns = columns;
                }
                dataset
            }
            Store::Table(offsets) => {
                let typed = self.typed(&columns, text, options)?;
                let table = Dataset::from_offsets(Form::Table { columns, named: self.named }, offsets)?;
                places = typed.as_ref().map_or(places, |typed| typed.places());
                if places.is_empty() {
                    return Err(self.no_features());
                }
                typed.into_iter().try_fold(table, |table, typed| typed.store(table, rows.count))?
            }
        };
        self.notice_unused(&places, options);
        dataset.labels = self.label.as_ref().and_then(text).map(|it| Labels::from_names(it.cells())).transpose()?;
        (dataset.carried, dataset.places) = (carried, if options.keep_text { places } else { vec![] });
        dataset.add_notices(self.notices);
        Ok(dataset)
    }

    /// The features of a table, if they may be more than its `numbers`.
    fn typed<'a>(
        &mut self,
        numbers: &[String],
        text: impl Fn(&usize) -> Option<&'a TextColumn>,
        options: &ReadOptions,
    ) -> Result<Option<TypedTable>> {
        if let Some(Expected { form, conventions, .. }) = &options.expect {
            let (Form::Table { columns, .. }, false) = (form, conventions.schema.columns.is_empty()) else {
                return Ok(None);
            };
            let file = (self.names.as_slice(), self.features.as_slice());
            return TypedTable::matching(&conventions.schema, columns, file, text, &mut self.notices).map(Some);
        }
        if options.types.is_none() && options.window.is_none() {
            return Ok(None);
        }
        let candidates = self.free.iter().filter_map(|&(at, forced)| match self.features.binary_search(&at) {
            Ok(feature) => Some((at, Candidate::Feature(feature, self.booleans.get(&at).cloned()))),
            Err(_) => Some((at, Candidate::Text(text(&at).filter(|_| options.types.is_some())?, forced))),
        });
        TypedTable::guess(numbers, candidates.collect(), options.window.unwrap_or(1), &mut self.notices).map(Some)
    }

    fn notice_unused(&mut self, used: &[usize], options: &ReadOptions) {
        let used: HashSet<&usize> = used.iter().collect();
        let unused = self.free.iter().map(|&(at, _)| at).filter(|at| !used.contains(at));
        let (empty, others): (Vec<usize>, Vec<usize>) = unused.partition(|at| self.undecided.contains(at));
        let why = match (&options.expect, &options.types, &self.folded) {
            (Some(_), ..) => "the model does not use",
            (None, Some(_), None) => "ids or free text (see option `types`) in",
            _ => "text, dates or an index in",
        };
        self.notice_left_out(why, &others);
        self.notice_left_out("no numbers in", &empty);
    }
}

impl RowStore {
    pub fn len(&self) -> usize {
        self.count
    }

    /// The features so far, unless they are folded into pictures.
    pub fn table(&self) -> Option<StoredTable<'_>> {
        if let Store::Table(offsets) = &self.store { offsets.stored().filter(|it| it.columns() > 0) } else { None }
    }

    /// Drops these rows of a table.
    pub fn remove(&mut self, rows: &BTreeSet<usize>) -> Result<()> {
        let (Store::Table(offsets), false) = (&mut self.store, rows.is_empty()) else { return Ok(()) };
        self.carried.iter_mut().for_each(|(_, cells)| cells.remove(rows));
        self.count -= rows.len();
        offsets.remove_rows(rows)
    }

    /// Adds rows of features, in the order of `ColumnRoles::features`.
    pub fn push(&mut self, rows: usize, features: &[f64]) -> Result<()> {
        self.count += rows;
        limits::values(self.count, self.features.max(1))?;
        match &mut self.store {
            _ if self.features == 0 => Ok(()),
            Store::Table(offsets) => offsets.push(features),
            Store::Pictures(pixels) => pixels.push(features),
        }
    }
}
