//! What a column's cells say about it: whether it holds numbers, and with which decimal mark.

use super::cell::{Cell, Value};
use crate::data::Mark;
use crate::data::read::columns::Content;

#[derive(Clone, Default)]
pub struct Survey {
    pub numbers: usize,
    pub words: usize,
    pub has_fractions: bool,
    /// Cells that are numbers only with a decimal point, less those that are only with a decimal comma.
    pub lean: i64,
    /// The place of the first cell such as `1.234`, whose point could part decimals or thousands.
    pub open_point: Option<usize>,
    /// Likewise for `1,234`.
    pub open_comma: Option<usize>,
}

impl Survey {
    pub fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let mut survey = Self::default();
        for (at, cell) in cells.enumerate() {
            let (point, comma) = (cell.value(Mark::Point), cell.value(Mark::Comma));
            let Some(number) = point.number().or(comma.number()) else {
                survey.words += usize::from(point == Value::Word);
                continue;
            };
            survey.numbers += 1;
            survey.has_fractions |= number.fract() != 0.0;
            survey.lean += i64::from(comma == Value::Word) - i64::from(point == Value::Word);
            if point != Value::Word && comma != Value::Word && point != comma {
                let open = if cell.bytes().contains(&b',') { &mut survey.open_comma } else { &mut survey.open_point };
                open.get_or_insert(at);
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
}
