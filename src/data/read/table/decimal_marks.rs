//! Chooses each feature's decimal mark, as soon as a block of rows needs one.
//!
//! The first of these that knows decides: the option, the column's own cells, the training file if this one is written
//! like it, the other columns, and the delimiter. A choice that no cell shows must also fit the training data's size.

use rayon::prelude::*;

use super::block::Block;
use super::cell::Cell;
use super::counts::CellCounts;
use crate::data::read::columns::ColumnRoles;
use crate::data::read::notice::Notice;
use crate::data::{Conventions, DataError, DecimalMark, ReadOptions, Result};

pub struct DecimalMarks<'a> {
    /// For each feature, once it is known.
    pub of_feature: Vec<Option<DecimalMark>>,
    delimiter: Option<u8>,
    trained: Option<&'a Conventions>,
    /// The first choice that only the delimiter spoke for, and the line, column and text of its cell.
    assumed: Option<(DecimalMark, (u64, String, String))>,
}

impl<'a> DecimalMarks<'a> {
    pub fn new(features: usize, delimiter: Option<u8>, options: &'a ReadOptions) -> Self {
        Self { of_feature: vec![options.decimal; features], delimiter, trained: options.conventions(), assumed: None }
    }

    pub fn choose(&mut self, block: &Block, roles: &ColumnRoles) -> Result<()> {
        let cells = |feature: usize| block.rows().map(move |row| row.cell(roles.features[feature]));
        let open: Vec<usize> = (0..roles.features.len()).filter(|&it| self.of_feature[it].is_none()).collect();
        if self.assumed.is_none() && !open.par_iter().any(|&feature| cells(feature).any(has_mark)) {
            return Ok(());
        }
        let cell_counts: Vec<CellCounts> =
            (0..roles.features.len()).into_par_iter().map(|it| CellCounts::of(cells(it))).collect();
        let of_table = majority(cell_counts.iter().map(|counts| counts.point_votes).sum());
        if let Some((mark, place)) = self.assumed.take_if(|_| of_table.is_some())
            && of_table != Some(mark)
        {
            return Err(ambiguous(place));
        }
        let alike = self.trained.filter(|trained| self.is_written_like(trained, &cell_counts));

        for feature in open {
            let CellCounts { point_votes, open_point, open_comma, .. } = cell_counts[feature];
            let inherited = alike.and_then(|trained| *trained.decimal_marks.get(feature)?);
            let shown = majority(point_votes).or(inherited).or(of_table);
            let Some(at) = open_comma.or(open_point).filter(|_| point_votes == 0) else {
                self.of_feature[feature] = shown;
                continue;
            };
            let usual = match (open_point, open_comma) {
                (_, None) => Some(DecimalMark::Point),
                // Semicolons are what a spreadsheet writes where the comma is taken by decimals.
                (None, _) if self.delimiter == Some(b';') => Some(DecimalMark::Comma),
                _ => None,
            };
            let mut mark = shown.or(usual);
            let plain =
                mark == Some(DecimalMark::Point) && open_comma.is_none() && matches!(self.delimiter, Some(b',' | b' '));
            let doubtful = !plain && (of_table.is_none() || mark != of_table);
            if doubtful && shown.is_none() && mark.is_some_and(|mark| looks_grouped(cells(feature), mark)) {
                mark = None;
            }
            if let Some(trained) = self.trained.filter(|_| doubtful) {
                mark = match trained.magnitudes.get(feature) {
                    Some(&size) => match (mark, size.and_then(|size| fitting(cells(feature), size))) {
                        (Some(mark), Some(fitting)) if mark != fitting => None,
                        (mark, fitting) => mark.or(fitting),
                    },
                    // With no size to go by, a model's decimal point is no proof that a comma parts thousands.
                    None => mark.filter(|&mark| mark == DecimalMark::Comma || open_comma.is_none()),
                };
            }
            let place = block.row(at).locate(roles.features[feature], &roles.names);
            let Some(mark) = mark else { return Err(ambiguous(place)) };
            if doubtful && shown.is_none() {
                self.assumed.get_or_insert((mark, place));
            }
            self.of_feature[feature] = Some(mark);
        }
        Ok(())
    }

    pub fn notice(&mut self) -> Option<Notice> {
        let assumed = self.assumed.take().map(|(mark, (line, _, cell))| Notice::AssumedMark { line, cell, mark });
        assumed.or(self.of_feature.contains(&Some(DecimalMark::Comma)).then_some(Notice::DecimalComma))
    }

    /// A file that contradicts a mark, or differs in its use of the comma as a delimiter, was written in another way.
    fn is_written_like(&self, trained: &Conventions, cell_counts: &[CellCounts]) -> bool {
        let agree = |(then, now): (&Option<DecimalMark>, &CellCounts)| {
            then.zip(majority(now.point_votes)).is_none_or(|(a, b)| a == b)
        };
        trained.decimal_marks.iter().zip(cell_counts).all(agree)
            && trained.comma_delimited == (self.delimiter == Some(b','))
    }
}

/// The power of ten nearest to the median size of the values that are not zero.
pub fn magnitude(values: impl Iterator<Item = f64>) -> Option<i16> {
    let mut sizes: Vec<f64> = values.map(f64::abs).filter(|&size| size > 0.0).take(1001).collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).map(|median| median.log10().round() as i16)
}

/// The mark with which the cells are of about this magnitude, if only one is.
fn fitting<'a>(cells: impl Iterator<Item = Cell<'a>> + Clone, trained: i16) -> Option<DecimalMark> {
    let size = |mark| magnitude(cells.clone().filter_map(|cell| cell.value(mark).number()));
    match [DecimalMark::Point, DecimalMark::Comma]
        .map(|mark| size(mark).is_some_and(|size| size.abs_diff(trained) <= 1))
    {
        [true, false] => Some(DecimalMark::Point),
        [false, true] => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// Whatever writes 1.2 as `1.200` does not write `980`, so there this mark more likely parts thousands.
fn looks_grouped<'a>(cells: impl Iterator<Item = Cell<'a>> + Clone, mark: DecimalMark) -> bool {
    let numbers = cells.filter(|cell| cell.value(mark).number().is_some_and(|number| number != 0.0));
    numbers.clone().any(|cell| has_mark(cell) && cell.bytes().ends_with(b"0")) && !numbers.clone().all(has_mark)
}

fn has_mark(cell: Cell) -> bool {
    cell.bytes().iter().any(|byte| matches!(byte, b'.' | b','))
}

fn ambiguous((line, column, cell): (u64, String, String)) -> DataError {
    DataError::AmbiguousNumber { line, column, cell }
}

fn majority(point_votes: i64) -> Option<DecimalMark> {
    (point_votes != 0).then_some(if point_votes > 0 { DecimalMark::Point } else { DecimalMark::Comma })
}
