//! The shape of one example.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What the names of pixels start with in CSV output.
pub(super) const PIXEL_PREFIX: &str = "pixel";

/// What one example is: a row of a table, or a picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// A row of numbers.
    Table {
        /// The name of each feature.
        columns: Vec<String>,
        /// Whether the user gave the names. Generated ones are matched by position.
        named: bool,
    },
    /// A picture, flattened channels first.
    Pictures {
        /// 1 for grey, 3 for red, green and blue; an array may add alpha to either.
        channels: usize,
        /// Rows of pixels.
        height: usize,
        /// Pixels in a row.
        width: usize,
        /// The layout of `.npy` and `.csv` output.
        axes: Axes,
    },
}

/// The order of a picture's axes in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axes {
    /// `[count, height, width]`.
    Grey,
    /// `[count, channels, height, width]`.
    ChannelsFirst,
    /// `[count, height, width, channels]`.
    ChannelsLast,
}

impl Form {
    /// A table with generated column names, such as `z0`, `z1`, ...
    pub fn numbered(prefix: &str, count: usize) -> Form {
        Form::Table { columns: numbered_names(prefix, count), named: false }
    }

    /// The number of values in an example.
    pub fn features(&self) -> usize {
        match *self {
            Form::Table { ref columns, .. } => columns.len(),
            Form::Pictures { channels, height, width, .. } => channels.saturating_mul(height).saturating_mul(width),
        }
    }

    /// Pictures with no channel axis if they are grey, and with `colour_axes` otherwise.
    pub(super) fn pictures(channels: usize, height: usize, width: usize, colour_axes: Axes) -> Form {
        Form::Pictures { channels, height, width, axes: if channels == 1 { Axes::Grey } else { colour_axes } }
    }

    /// The axes of one example in a file.
    pub(super) fn file_shape(&self) -> Vec<usize> {
        match *self {
            Form::Table { ref columns, .. } => vec![columns.len()],
            Form::Pictures { channels: 1, height, width, axes: Axes::Grey } => vec![height, width],
            Form::Pictures { channels, height, width, axes: Axes::ChannelsLast } => vec![height, width, channels],
            Form::Pictures { channels, height, width, .. } => vec![channels, height, width],
        }
    }

    /// For each value of an example in a file's order, the feature that it is.
    pub(super) fn file_order(&self) -> Vec<usize> {
        match *self {
            Form::Pictures { channels, height, width, axes: Axes::ChannelsLast } => {
                (0..self.features()).map(|at| at % channels * height * width + at / channels).collect()
            }
            _ => (0..self.features()).collect(),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Form::Table { columns, .. } if columns.len() == 1 => write!(f, "a table of 1 column"),
            Form::Table { columns, .. } => write!(f, "a table of {} columns", columns.len()),
            Form::Pictures { channels, height, width, .. } => write!(f, "pictures of {height}x{width}x{channels}"),
        }
    }
}

pub(super) fn numbered_names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}
