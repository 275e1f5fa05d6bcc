//! What the reader had to guess about the training data, kept so that later files are read the same way.

use serde::{Deserialize, Serialize};

use super::Schema;

/// How a file wrote its values. A few rows seldom show this by themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conventions {
    /// Only pictures have one.
    pub(super) white: Option<White>,
    /// Where most pictures' values lie, if they were taken as they were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) pixel_range: Option<[f32; 2]>,
    /// For each of a table's columns of numbers, the power of ten of its usual size, which shows a mark that is misread.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) magnitudes: Vec<Option<i16>>,
    /// For each column of numbers in a text table, where the table showed it.
    pub(super) decimal_marks: Vec<Option<DecimalMark>>,
    pub(super) comma_delimited: bool,
    /// The names of the columns that were folded into pictures, in the file's order.
    pub(super) folded_columns: Vec<String>,
    #[serde(default)]
    pub(crate) schema: Schema,
}

/// Its floats are finite.
impl Eq for Conventions {}

impl Conventions {
    /// Gives a range to pictures that were taken as they were, if they were saved without one.
    pub(crate) fn or_pixel_range(mut self, range: [f64; 2]) -> Self {
        if self.white == Some(White::Unscaled) {
            self.pixel_range.get_or_insert(range.map(|it| it as f32));
        }
        self
    }
}

/// The low that this `share` of the pictures stay above, and the high that as many stay below.
pub(super) fn usual_range(pixels: &[f32], features: usize, share: f32) -> [f32; 2] {
    let sample = pixels.chunks(features).step_by((pixels.len() / features).div_ceil(1001).max(1));
    [-1.0, 1.0].map(|sign: f32| {
        let mut extremes: Vec<f32> =
            sample.clone().map(|it| it.iter().fold(f32::MIN, |most, it| most.max(sign * it))).collect();
        extremes.sort_by(f32::total_cmp);
        extremes.get((extremes.len() as f32 * share) as usize).map_or(0.0, |extreme| sign * extreme)
    })
}

/// The value of a white pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum White {
    One,
    EightBit,
    SixteenBit,
    /// The pixels lay outside 0 to 1, and were taken as they were.
    Unscaled,
}

/// The decimal mark. The other of the two may part thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}
