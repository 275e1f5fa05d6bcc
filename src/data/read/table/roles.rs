//! Gives each column its use, by its name and its first cells.

use std::ops::Range;

use rayon::prelude::*;

use super::block::{Block, Row};
use super::counts::CellCounts;
use crate::data::read::columns::{ColumnRoles, ColumnType};
use crate::data::read::names;
use crate::data::read::notice::Notice;
use crate::data::{ReadOptions, Result};

/// The years 1968 to 2064, as a spreadsheet saves dates that have lost their format.
const SPREADSHEET_DAYS: Range<f64> = 25_000.0..60_000.0;
/// In fewer rows, 1, 2, 3 may be a measurement, such as a dose.
const FEWEST_ROW_NUMBERS: usize = 50;

pub fn assign_roles(
    mut names: Vec<String>,
    named: bool,
    first: &Block,
    options: &ReadOptions,
    mut notices: Vec<Notice>,
) -> Result<ColumnRoles> {
    let counts = |column| CellCounts::of(first.rows().map(|row| row.cell(column)));
    let cell_counts: Vec<CellCounts> = (0..names.len()).into_par_iter().map(counts).collect();
    let mut contents: Vec<ColumnType> = cell_counts.iter().map(CellCounts::content).collect();
    let guesses_kinds = options.types.is_some() && options.expect.is_none() && options.image_shape.is_none();
    for (column, name) in names.iter_mut().enumerate() {
        let leads = column == 0 && name.is_empty() && contents[0] != ColumnType::Nothing;
        let index = leads || (!name.is_empty() && names::is_index(name));
        let is_day = |row: Row| row.cell(column).guess().number().is_none_or(|it| SPREADSHEET_DAYS.contains(&it));
        let dates = names::is_date(name) && contents[column] == ColumnType::Numbers && first.rows().all(is_day);
        let is_label = index || (guesses_kinds && named && measures_nothing(name, first, column));
        if dates || (is_label && !cell_counts[column].has_fractions) {
            contents[column] = ColumnType::Text;
        } else if name.is_empty() {
            *name = format!("column {}", column + 1);
        }
    }
    notices.extend(names::number_repeats(&mut names));
    let mut roles = ColumnRoles::new(names, named, &contents, options)?;
    for &column in roles.features.iter().filter(|_| options.expect.is_none()) {
        if guesses_kinds {
            roles.booleans.extend(boolean_words(first, column).map(|words| (column, words)));
        } else if names::is_identifier(&roles.names[column]) && !cell_counts[column].has_fractions {
            notices.push(Notice::NumericId(roles.names[column].clone()));
        }
    }
    roles.notices.splice(0..0, notices);
    Ok(roles)
}

/// Whether a column of whole numbers holds ids, codes, dates such as 20241231, or the rows' numbers.
fn measures_nothing(name: &str, first: &Block, column: usize) -> bool {
    let numbers = || first.rows().filter_map(|row| row.cell(column).guess().number());
    let counts_from =
        |start: u32| first.len() >= FEWEST_ROW_NUMBERS && numbers().eq((start..).map(f64::from).take(first.len()));
    let are_dates = names::is_date(name) && numbers().all(|it| (15e6..25e6).contains(&it));
    names::is_identifier(name)
        || names::is_code(name)
        || names::is_personal(name)
        || are_dates
        || counts_from(0)
        || counts_from(1)
}

/// How a column of true and false writes them.
fn boolean_words(first: &Block, column: usize) -> Option<[String; 2]> {
    let cell = first.rows().map(|row| row.cell(column)).find(|cell| cell.guess().number().is_some())?;
    let spellings = [["false", "true"], ["False", "True"], ["FALSE", "TRUE"]];
    let words = spellings.into_iter().find(|words| words.iter().any(|word| word.as_bytes() == cell.bytes()))?;
    let is_binary = first.rows().filter_map(|row| row.cell(column).guess().number()).all(|it| it == 0.0 || it == 1.0);
    is_binary.then(|| words.map(String::from))
}
