//! How examples are stored.

use super::{Layout, MemoryFormat};

/// The tensor subtracted from stored values; 0 until a program is given another.
pub const SHIFT: &str = "feed.shift";
/// The tensor that they are then multiplied by; 1 for floats and 1/255 for bytes.
pub const GAIN: &str = "feed.gain";
/// The tensor that the network sees in place of missing values; 0.
pub const FILL: &str = "feed.fill";

/// How examples are stored, and how they reach the network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    /// An example's axes.
    pub layout: Layout,
    /// The format that the batch gets on the device.
    pub format: MemoryFormat,
    /// Whether a feature is a byte, or else an f32 in which NaN is a missing value.
    pub bytes: bool,
    /// Whether [`SHIFT`], [`GAIN`] and [`FILL`] have an element for each feature, or one for all.
    pub by_feature: bool,
    /// Whether each feature is drawn as 0 or 1 afresh in every step.
    pub binarize: bool,
}

impl Source {
    /// Examples of f32 features, taken as they are.
    pub fn floats(layout: impl Into<Layout>) -> Self {
        Self {
            layout: layout.into(),
            format: MemoryFormat::default(),
            bytes: false,
            by_feature: false,
            binarize: false,
        }
    }

    /// Examples of bytes, scaled to 0 to 1.
    pub fn bytes(layout: impl Into<Layout>) -> Self {
        Self { bytes: true, ..Self::floats(layout) }
    }

    /// The bytes that one example takes.
    pub fn stride(&self) -> usize {
        self.layout.features() * if self.bytes { 1 } else { 4 }
    }
}
