//! What the reader had to guess about the training data, kept so that later files are read the same way.

use serde::{Deserialize, Serialize};

/// How a file wrote its values. A few rows seldom show this by themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conventions {
    /// Only pictures have one.
    pub(super) white: Option<White>,
    /// For each feature of a text table, where the table showed it.
    pub(super) decimal_marks: Vec<Option<Mark>>,
    pub(super) comma_delimited: bool,
    /// The names of the columns that were folded into pictures, in the file's order.
    pub(super) folded_columns: Vec<String>,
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
pub(super) enum Mark {
    Point,
    Comma,
}
