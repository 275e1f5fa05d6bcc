//! What a column's cells say about it: whether it holds numbers, and with which decimal mark.

use std::cmp::Ordering;

use super::cell::Cell;
use crate::data::conventions::Mark;
use crate::data::read::columns::Content;

#[derive(Clone, Default)]
pub struct Survey {
    numbers: usize,
    words: usize,
    fractions: usize,
    /// Cells that are numbers only with a decimal point, less those that are only with a decimal comma.
    pub lean: i64,
    /// The first cell such as `1,234`, whose comma could be either mark, by its place among the cells.
    pub ambiguous: Option<usize>,
}

impl Survey {
    pub fn of<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut survey = Self::default();
        for (at, bytes) in cells.enumerate() {
            let (point, comma) = (Cell::parse(bytes, Mark::Point), Cell::parse(bytes, Mark::Comma));
            let Some(number) = point.number().or(comma.number()) else {
                survey.words += usize::from(point == Cell::Word);
                continue;
            };
            survey.numbers += 1;
            survey.fractions += usize::from(number.fract() != 0.0);
            survey.lean += i64::from(comma == Cell::Word) - i64::from(point == Cell::Word);
            if point != Cell::Word && comma != Cell::Word && bytes.contains(&b',') {
                survey.ambiguous.get_or_insert(at);
            }
        }
        survey
    }

    pub fn content(&self) -> Content {
        match (self.numbers, self.words) {
            (0, 0) => Content::Nothing,
            (numbers, words) if numbers >= words => Content::Numbers,
            _ => Content::Text,
        }
    }

    pub fn has_fractions(&self) -> bool {
        self.fractions > 0
    }
}

/// The mark that the cells lean towards, if any.
pub fn mark(lean: i64) -> Option<Mark> {
    match lean.cmp(&0) {
        Ordering::Less => Some(Mark::Comma),
        Ordering::Equal => None,
        Ordering::Greater => Some(Mark::Point),
    }
}
