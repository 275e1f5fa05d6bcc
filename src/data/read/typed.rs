//! Makes a table's categories and times features beside its numbers, and gives a series its past.

use rayon::prelude::*;

use super::notice::Notice;
use super::{kinds, names};
use crate::data::dataset::block_rows;
use crate::data::error::{excerpt, list};
use crate::data::origin::narrow;
use crate::data::schema::{Column, Derivation};
use crate::data::storage::{SizeHint, StorageBuilder};
use crate::data::{ColumnKind, DataError, Dataset, Domain, Form, Result, Schema, TextColumn, Values, limits};

/// A column of the file that could be learned.
pub enum Candidate<'a> {
    /// The feature of this index, with its words if it holds true and false.
    Feature(usize, Option<[String; 2]>),
    /// With the kind that the user gave it.
    Text(&'a TextColumn, Option<ColumnKind>),
}

/// Where one of the file's columns has its values.
enum Cells {
    Feature(usize),
    Parsed(Vec<f64>),
}

/// A table's features, before they are stored.
pub struct TypedTable {
    schema: Schema,
    names: Vec<String>,
    /// With each one's place in the file.
    own: Vec<(usize, Cells)>,
}

impl TypedTable {
    /// Guesses the kinds of a training table's columns.
    pub fn guess(
        numbers: &[String],
        candidates: Vec<(usize, Candidate)>,
        window: usize,
        notices: &mut Vec<Notice>,
    ) -> Result<Self> {
        let (mut schema, mut names, mut own) = (Schema::default(), Vec::new(), Vec::new());
        for (place, candidate) in candidates {
            let (name, domain, cells) = match candidate {
                Candidate::Feature(at, words) => {
                    (numbers[at].as_str(), words.map_or(Domain::Numbers, Domain::Booleans), Cells::Feature(at))
                }
                Candidate::Text(text, forced) => {
                    let Some(domain) = kinds::domain(text, forced, notices)? else {
                        schema.ids.push(text.name().into());
                        continue;
                    };
                    let cells = parse(&domain, text, notices)?;
                    (text.name(), domain, cells)
                }
            };
            names.push(name.to_owned());
            schema.columns.push(Column { domain, derived: None });
            own.push((place, cells));
        }
        limits::features(&[own.len(), window])?;
        let times = Vec::from_iter(own.iter().enumerate().filter_map(|(column, (_, cells))| match cells {
            Cells::Parsed(cells) if schema.domain(column).kind() == ColumnKind::Time => Some((column, &cells[..])),
            _ => None,
        }));
        kinds::add_derived(&mut schema, &mut names, &times, window);
        Ok(Self { schema, names, own })
    }

    /// Finds a model's categories and times in a later file, which has these columns and these places of its numbers.
    pub fn matching<'a>(
        schema: &Schema,
        names: &[String],
        (header, numbers): (&[String], &[usize]),
        text: impl Fn(&usize) -> Option<&'a TextColumn>,
        notices: &mut Vec<Notice>,
    ) -> Result<Self> {
        let (places, mut numbers) = (names::find(names, header), numbers.iter().enumerate());
        let own = (0..names.len()).filter(|&it| schema.is_own(it)).map(|column| {
            let lacking = || DataError::LackingColumns { lacking: list(&[&names[column]]), columns: list(header) };
            if schema.domain(column).kind() == ColumnKind::Number {
                return numbers.next().map(|(at, &place)| (place, Cells::Feature(at))).ok_or_else(lacking);
            }
            let (place, cells) = places[column].and_then(|it| Some((it, text(&it)?))).ok_or_else(lacking)?;
            Ok((place, parse(schema.domain(column), cells, notices)?))
        });
        Ok(Self { own: own.collect::<Result<_>>()?, schema: schema.clone(), names: names.to_vec() })
    }

    /// Where the file has each of its own features.
    pub fn places(&self) -> Vec<usize> {
        self.own.iter().map(|&(place, _)| place).collect()
    }

    /// Gives a table of so many rows these features in place of its numbers alone.
    pub fn store(mut self, mut table: Dataset, rows: usize) -> Result<Dataset> {
        let (Form::Table { columns, .. }, Values::Floats(numbers)) = (&mut table.form, &table.values) else {
            return Ok(table);
        };
        if self.schema.columns.iter().all(|it| it.domain == Domain::Numbers && it.derived.is_none()) {
            self.schema.columns.clear();
        } else {
            let (width, count) = (self.names.len(), limits::values(rows, self.names.len())?);
            let origin = Vec::from_iter((0..width).map(|column| self.origin(column, &table.origin)));
            let mut stored = StorageBuilder::new(&SizeHint { count, file: None });
            for first in (0..rows).step_by(block_rows(width)) {
                let mut block = vec![0.0; block_rows(width).min(rows - first) * width];
                block.par_chunks_mut(width).enumerate().for_each_init(
                    || vec![f64::NAN; width],
                    |exact, (row, cells)| self.fill_row(first + row, (numbers, columns.len()), &origin, exact, cells),
                );
                stored.push(&block)?;
            }
            (table.values, table.origin, *columns) = (Values::Floats(stored.finish()?), origin, self.names);
        }
        table.conventions.schema = self.schema;
        Ok(table)
    }

    fn origin(&self, column: usize, of_numbers: &[f64]) -> f64 {
        match (self.schema.derivation(column), self.own.get(column), self.schema.domain(column)) {
            (Some((source, Derivation::Lag(_))), ..) => self.origin(source, of_numbers),
            (_, Some(&(_, Cells::Feature(at))), _) => of_numbers[at],
            (.., &Domain::Times { origin, .. }) => origin,
            _ => 0.0,
        }
    }

    /// `exact` is room for the row's times, whose parts need more than an f32.
    fn fill_row(&self, row: usize, numbers: (&[f32], usize), origin: &[f64], exact: &mut [f64], cells: &mut [f32]) {
        let stored = |row: usize, column: usize| match &self.own[column].1 {
            Cells::Feature(at) => numbers.0[row * numbers.1 + at],
            Cells::Parsed(values) => narrow(values[row] - origin[column]),
        };
        for (exact, (_, own)) in exact.iter_mut().zip(&self.own) {
            if let Cells::Parsed(values) = own {
                *exact = values[row];
            }
        }
        self.schema.derive_times(exact);
        for (column, cell) in cells.iter_mut().enumerate() {
            *cell = match self.schema.derivation(column) {
                None => stored(row, column),
                Some((source, Derivation::Lag(rows))) => {
                    row.checked_sub(rows).map_or(f32::NAN, |it| stored(it, source))
                }
                Some(_) => narrow(exact[column]),
            };
        }
    }
}

/// A few cells that are no times count as missing. More would mean that the column is misread.
fn parse(domain: &Domain, text: &TextColumn, notices: &mut Vec<Notice>) -> Result<Cells> {
    let values = domain.values((0..text.len()).into_par_iter().map(|row| text.get(row)));
    if let Some(first) = values.iter().position(Option::is_none) {
        let (column, cell) = (excerpt(text.name()), excerpt(text.get(first)));
        let count = values.iter().filter(|value| value.is_none()).count();
        if 10 * count > values.len() {
            return Err(DataError::NotATime { column, cell });
        }
        notices.push(Notice::NoTimes { column, cell, count });
    }
    if let Domain::Levels { names, .. } = domain
        && let Some(first) = values.iter().position(|&it| it == Some(names.len() as f64))
    {
        notices.push(Notice::NewLevels { column: excerpt(text.name()), cell: excerpt(text.get(first)) });
    }
    Ok(Cells::Parsed(values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()))
}
