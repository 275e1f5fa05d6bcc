//! Turns the text of categories and times into the numbers that stand for it.

use std::borrow::Cow;
use std::collections::HashMap;

use rayon::prelude::*;

use super::names;
use super::table::cell::{Cell, CellValue, narrowed};
use crate::data::error::{excerpt, list};
use crate::data::write::formula::unguard;
use crate::data::{DecimalMark, Domain, Schema};

type Reader<'a> = Box<dyn Fn(&str) -> Option<f64> + Sync + 'a>;

/// `None` is a level like any other, as in a column of garages.
pub fn is_gap(cell: &str) -> bool {
    let value = Cell::Text(cell.as_bytes()).value(DecimalMark::Point);
    value == CellValue::Missing && !cell.eq_ignore_ascii_case("none")
}

/// Exporters write the code 3 as `3.0` once its column has a gap.
pub fn level_name(cell: &str) -> Cow<'_, str> {
    let code = cell.strip_suffix(".0").filter(|code| code.parse::<i64>().is_ok());
    code.unwrap_or(unguard(cell)).into()
}

impl Domain {
    /// The number that stands for each cell: NaN for a gap, and None for text that cannot be read.
    pub(super) fn values<'a>(&self, cells: impl IndexedParallelIterator<Item = &'a str>) -> Vec<Option<f64>> {
        let value: Reader = match self {
            Self::Numbers | Self::Booleans(_) => Box::new(|cell| Cell::Text(cell.as_bytes()).guess().number()),
            Self::Times { format, .. } => {
                let parser = format.parser();
                Box::new(move |cell| parser.seconds(cell))
            }
            Self::Levels { names, .. } => {
                let indexed = || names.iter().enumerate().rev();
                let exact: HashMap<&str, usize> = indexed().map(|(index, name)| (name.as_str(), index)).collect();
                let folded: HashMap<String, usize> = indexed().map(|(index, name)| (folded(name), index)).collect();
                Box::new(move |cell| {
                    let name = level_name(cell);
                    Some(*exact.get(&*name).or_else(|| folded.get(&self::folded(&name))).unwrap_or(&names.len()) as f64)
                })
            }
        };
        cells.map(|cell| if is_gap(cell) { Some(f64::NAN) } else { value(cell) }).collect()
    }
}

impl Schema {
    /// A row of these columns with the given cells, each a name and a text, and gaps for all others. Or what is wrong.
    pub(crate) fn row_of(&self, columns: &[String], given: &[(String, String)]) -> Result<Vec<f64>, String> {
        let mut row = vec![f64::NAN; columns.len()];
        let written = Vec::from_iter((0..columns.len()).filter(|&it| !self.is_part_of_time(it)));
        let known = Vec::from_iter(written.iter().map(|&it| columns[it].clone()));
        for (name, text) in given {
            let unknown = || format!("finds nothing called {:?}; the columns are {}", excerpt(name), list(&known));
            let column = written[names::find(std::slice::from_ref(name), &known)[0].ok_or_else(unknown)?];
            let domain = self.domain(column);
            let value = domain.values([text.trim()].into_par_iter())[0].filter(|value| !value.is_nan());
            let (name, text) = (excerpt(name), excerpt(text));
            row[column] = match (domain, value) {
                _ if !row[column].is_nan() => return Err(format!("names {name:?} twice")),
                (Domain::Levels { names, .. }, _) if value.is_none_or(|level| level as usize == names.len()) => {
                    return Err(format!("finds no level {text:?} in {name:?}; its levels are {}", list(names)));
                }
                (_, Some(value)) => value,
                (_, None) => return Err(format!("needs a {} for {name:?}, not {text:?}", domain.kind())),
            };
        }
        self.derive_times(&mut row);
        Ok(row)
    }
}

/// A spreadsheet drops the zeros of `007`, and people vary their capitals, spaces and full stops.
fn folded(level: &str) -> String {
    let words =
        Vec::from_iter(narrowed(level).to_lowercase().trim_end_matches('.').split_whitespace().map(String::from))
            .join(" ");
    words.parse::<u64>().map_or(words, |code| code.to_string())
}
