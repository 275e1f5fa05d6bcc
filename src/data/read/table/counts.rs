//! What a column's cells say about it: whether it holds numbers, and with which decimal mark.

use super::cell::{Cell, CellValue};
use crate::data::DecimalMark;
use crate::data::read::columns::ColumnType;

#[derive(Clone, Default)]
pub struct CellCounts {
    pub numbers: usize,
    pub words: usize,
    pub has_fractions: bool,
    /// Cells that are numbers only with a decimal point, less those that are only with a decimal comma.
    pub point_votes: i64,
    /// The place of the first cell such as `1.234`, whose point could part decimals or thousands.
    pub open_point: Option<usize>,
    /// Likewise for `1,234`.
    pub open_comma: Option<usize>,
}

impl CellCounts {
    pub fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let mut counts = Self::default();
        for (at, cell) in cells.enumerate() {
            let (point, comma) = (cell.value(DecimalMark::Point), cell.value(DecimalMark::Comma));
            let Some(number) = point.number().or(comma.number()) else {
                counts.words += usize::from(point == CellValue::Word);
                continue;
            };
            counts.numbers += 1;
            counts.has_fractions |= number.fract() != 0.0;
            counts.point_votes += i64::from(comma == CellValue::Word) - i64::from(point == CellValue::Word);
            if point != CellValue::Word && comma != CellValue::Word && point != comma {
                let open = if cell.bytes().contains(&b',') { &mut counts.open_comma } else { &mut counts.open_point };
                open.get_or_insert(at);
            }
        }
        counts
    }

    pub fn content(&self) -> ColumnType {
        match (self.numbers, self.words) {
            (0, 0) => ColumnType::Nothing,
            (numbers, words) if numbers >= words => ColumnType::Numbers,
            _ => ColumnType::Text,
        }
    }
}
