//! The two kinds of examples, pictures and table rows, and pictures as PNG.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, RgbImage};

use super::error::{PlotError, count_rows, expect_count};
use crate::data::Schema;

/// A chart of a table has a panel for each of this many columns, from the first.
pub(super) const COLUMNS_SHOWN: usize = 24;

/// Pictures one after another, each channels first, on 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Pictures<'a> {
    /// Every value of every picture.
    pub values: &'a [f32],
    /// 1 for grey, 3 for colour. With 2 or 4, the last is alpha, which is not shown.
    pub channels: usize,
    /// Rows of pixels in a picture.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
}

impl<'a> Pictures<'a> {
    fn values_each(&self) -> usize {
        self.channels.saturating_mul(self.height).saturating_mul(self.width)
    }

    pub(super) fn count(&self) -> Result<usize, PlotError> {
        if !(1..=4).contains(&self.channels) {
            return Err(PlotError::Channels(self.channels));
        }
        count_rows("pictures", self.values, self.values_each())
    }

    pub(super) fn one_by_one(self) -> Result<impl Iterator<Item = Pictures<'a>>, PlotError> {
        self.count()?;
        Ok(self.values.chunks(self.values_each()).map(move |values| Self { values, ..self }))
    }

    /// The pictures in rows of `across`, shrunk if a side is above `longest_side`.
    pub(super) fn grid(&self, across: usize, longest_side: u32) -> RgbImage {
        let grid = crate::data::grid(self.values, self.channels, self.height, self.width, across);
        let fits = grid.width().max(grid.height()) <= longest_side;
        if fits { grid } else { grid.thumbnail(longest_side, longest_side) }.into_rgb8()
    }
}

/// Rows of a table one after another, in the user's units. A missing cell is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    /// Every cell of every row.
    pub values: &'a [f64],
    /// The name of each column.
    pub columns: &'a [String],
}

impl Table<'_> {
    pub(super) fn count(&self) -> Result<usize, PlotError> {
        count_rows("table rows", self.values, self.columns.len())
    }

    /// Its rows and those of another table, which must have as many columns.
    pub(super) fn count_beside(&self, sampled: Table) -> Result<[usize; 2], PlotError> {
        let own = self.count()?;
        expect_count("sampled columns", self.columns.len(), sampled.columns.len())?;
        Ok([own, sampled.count()?])
    }

    pub(super) fn column(&self, index: usize) -> Vec<f64> {
        self.values.iter().skip(index).step_by(self.columns.len()).copied().collect()
    }
}

/// The first of a table's own columns.
pub(super) fn shown_columns(table: Table, schema: &Schema) -> Vec<usize> {
    (0..table.columns.len()).filter(|&it| schema.is_own(it)).take(COLUMNS_SHOWN).collect()
}

pub(super) fn png_bytes(picture: &RgbImage) -> Result<Vec<u8>, PlotError> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, ImageFormat::Png).map_err(PlotError::render)?;
    Ok(bytes.into_inner())
}

pub(super) fn png_url(picture: &RgbImage) -> Result<String, PlotError> {
    Ok(data_url("image/png", &png_bytes(picture)?))
}

pub(super) fn data_url(media_type: &str, bytes: &[u8]) -> String {
    format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes))
}
