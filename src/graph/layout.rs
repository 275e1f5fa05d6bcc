//! Where an example's features lie in a row on the device.

use super::{MAX_FEATURES, Result, check_size};
use crate::kernels::{Grid, Lanes};

/// The features of a row. Outside the device they are always in PyTorch's order, pictures channels first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One number, repeated in the four lanes of a vec4.
    Scalar,
    /// A vector of this many features.
    Plain(usize),
    /// The means of this many latents, then their log-variances; interleaved on the device.
    Heads(usize),
    /// A value for each of this many latents, in the columns of their means.
    Codes(usize),
    /// Channels, height and width of a hidden picture; channels last on the device.
    Picture([usize; 3]),
    /// Channels, height and width of a picture that convolutions start from or end in.
    ///
    /// With a border of one pixel, it is cut into 2x2 blocks, one vec4 a channel. So one or three
    /// channels need no padding, and a 4x4 window of stride 2 becomes a 2x2 window of blocks.
    Blocks([usize; 3]),
}

impl Layout {
    /// The number of features.
    pub fn features(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Plain(count) | Self::Codes(count) => count,
            Self::Heads(latents) => latents.saturating_mul(2),
            Self::Picture(sizes) | Self::Blocks(sizes) => sizes.into_iter().fold(1, usize::saturating_mul),
        }
    }

    /// The length of a row, in vec4s.
    pub(crate) fn width(self) -> usize {
        let grid = self.grid();
        grid.height * grid.width * grid.depth
    }

    /// The row as a picture; a vector is a single pixel.
    pub(crate) fn grid(self) -> Grid {
        let (height, width, depth) = match self {
            Self::Scalar => (1, 1, 1),
            Self::Plain(count) => (1, 1, count.div_ceil(4)),
            Self::Heads(latents) | Self::Codes(latents) => (1, 1, latents.div_ceil(2)),
            Self::Picture([channels, height, width]) => (height, width, channels.div_ceil(4)),
            Self::Blocks([channels, height, width]) => (height / 2 + 1, width / 2 + 1, channels),
        };
        Grid { height, width, depth }
    }

    /// Each feature's column, in floats.
    pub(crate) fn columns(self) -> Vec<usize> {
        let grid = self.grid();
        let column = |feature: usize| match self {
            Self::Scalar | Self::Plain(_) => feature,
            Self::Heads(latents) | Self::Codes(latents) => feature % latents * 2 + feature / latents,
            Self::Picture([_, height, width]) => {
                feature % (height * width) * 4 * grid.depth + feature / (height * width)
            }
            Self::Blocks([_, height, width]) => {
                let (channel, y, x) = (feature / (height * width), feature / width % height + 1, feature % width + 1);
                ((y / 2 * grid.width + x / 2) * grid.depth + channel) * 4 + y % 2 * 2 + x % 2
            }
        };
        (0..self.features()).map(column).collect()
    }

    /// The lanes in use, if there is padding that must stay zero.
    pub(crate) fn lanes(self) -> Option<Lanes> {
        let (used, step) = match self {
            Self::Scalar | Self::Blocks(_) => return None,
            Self::Plain(count) | Self::Picture([count, ..]) => (count, 1),
            Self::Heads(latents) => (2 * latents, 1),
            Self::Codes(latents) => (2 * latents, 2),
        };
        (used % 4 != 0 || step > 1).then_some(Lanes { period: self.grid().depth, used, step })
    }

    pub(super) fn check(self, name: &str) -> Result<()> {
        check_size(&format!("the size of {name}"), self.features(), MAX_FEATURES)
    }
}
