//! A tensor's axes, and the order of its elements on the device.

use crate::kernels::{Lanes, Nhwc};

/// A tensor's shape after the batch axis. On the host its elements are always in PyTorch's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One number.
    Scalar,
    /// A vector of this many features. Ops treat it as one pixel of so many channels.
    Plain(usize),
    /// Channels, height and width.
    Picture([usize; 3]),
}

/// The order of a row's elements on the device. Ops convert between them where they must; a choice changes only speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryFormat {
    /// NHWC, with each pixel's channels padded to whole vec4s.
    #[default]
    ChannelsLast,
    /// Each element fills all four lanes of a vec4, ready to be broadcast.
    Replicated,
    /// The first half of the channels alternates with the second. So a vec4 holds both the mean and the log-variance
    /// of two latents, which makes the posterior's formulas pointwise.
    Interleaved,
    /// Channels lie in lanes 0 and 2, where `Interleaved` has its first half.
    EvenLanes,
    /// A picture with a border of one pixel, cut into 2x2 patches, with a vec4 for each patch and channel. One or three
    /// channels then need no padding. It suits a 4x4 convolution of stride 2 and padding 1, which becomes a 2x2 one.
    SpaceToDepth,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shape {
    pub rows: usize,
    /// Whether the rows are those of the batch: one for each example, or for each draw of each.
    pub batched: bool,
    pub layout: Layout,
    pub format: MemoryFormat,
}

impl Layout {
    /// The number of elements.
    pub fn features(self) -> usize {
        self.axes().into_iter().fold(1, usize::saturating_mul)
    }

    /// Channels, height and width.
    pub fn axes(self) -> [usize; 3] {
        match self {
            Self::Scalar => [1; 3],
            Self::Plain(count) => [count, 1, 1],
            Self::Picture(axes) => axes,
        }
    }

    /// The same pixels, with another number of channels.
    pub fn with_channels(self, channels: usize) -> Self {
        match self {
            Self::Picture([_, height, width]) => Self::Picture([channels, height, width]),
            Self::Scalar if channels == 1 => self,
            _ => Self::Plain(channels),
        }
    }
}

impl From<usize> for Layout {
    fn from(features: usize) -> Self {
        Self::Plain(features)
    }
}

impl From<[usize; 3]> for Layout {
    fn from(axes: [usize; 3]) -> Self {
        Self::Picture(axes)
    }
}

impl Shape {
    pub const SCALAR: Self = Self::unbatched(Layout::Scalar, MemoryFormat::Replicated);

    pub const fn unbatched(layout: Layout, format: MemoryFormat) -> Self {
        Self { rows: 1, batched: false, layout, format }
    }

    /// The same rows, with other contents.
    pub fn with(self, layout: Layout, format: MemoryFormat) -> Self {
        Self { layout, format, ..self }
    }

    pub fn channels(&self) -> usize {
        self.layout.axes()[0]
    }

    /// Whether the two have the same elements in the same places.
    pub fn is_like(&self, other: Self) -> bool {
        let places = |it: &Self| (it.rows, it.batched, it.layout.axes(), it.format);
        places(self) == places(&other)
    }

    pub fn nhwc(&self) -> Nhwc {
        let [channels, height, width] = self.layout.axes();
        let channel_vec4s = match self.format {
            MemoryFormat::ChannelsLast | MemoryFormat::Interleaved => channels.div_ceil(4),
            MemoryFormat::EvenLanes => channels.div_ceil(2),
            MemoryFormat::Replicated => channels,
            MemoryFormat::SpaceToDepth => {
                return Nhwc { height: height / 2 + 1, width: width / 2 + 1, channel_vec4s: channels };
            }
        };
        Nhwc { height, width, channel_vec4s }
    }

    /// The length of a row, in vec4s.
    pub fn width(&self) -> usize {
        self.nhwc().pixels() * self.nhwc().channel_vec4s
    }

    /// Rows and width, which is all that a kernel knows of a shape.
    pub fn extent(&self) -> [usize; 2] {
        [self.rows, self.width()]
    }

    /// A channel's place within its pixel, or within its patch of pixels, in floats.
    pub fn channel_offset(&self, channel: usize) -> usize {
        match self.format {
            MemoryFormat::ChannelsLast => channel,
            MemoryFormat::Interleaved => channel % (self.channels() / 2) * 2 + channel / (self.channels() / 2),
            MemoryFormat::EvenLanes => 2 * channel,
            MemoryFormat::Replicated | MemoryFormat::SpaceToDepth => 4 * channel,
        }
    }

    /// Each feature's place in a row, in floats.
    pub fn columns(&self) -> Vec<usize> {
        let ([_, height, width], nhwc) = (self.layout.axes(), self.nhwc());
        let pixel_offset = |pixel: usize| match (self.format, pixel / width + 1, pixel % width + 1) {
            (MemoryFormat::SpaceToDepth, y, x) => {
                (y / 2 * nhwc.width + x / 2) * 4 * nhwc.channel_vec4s + y % 2 * 2 + x % 2
            }
            _ => pixel * 4 * nhwc.channel_vec4s,
        };
        let column =
            |feature| self.channel_offset(feature / (height * width)) + pixel_offset(feature % (height * width));
        (0..self.layout.features()).map(column).collect()
    }

    /// Where a feature's copies lie, from its column.
    pub fn copies(&self) -> Vec<usize> {
        (0..if self.format == MemoryFormat::Replicated { 4 } else { 1 }).collect()
    }

    /// The lanes in use, if there is padding that must stay zero.
    pub fn lanes(&self) -> Option<Lanes> {
        let step = match self.format {
            MemoryFormat::Replicated | MemoryFormat::SpaceToDepth => return None,
            MemoryFormat::ChannelsLast | MemoryFormat::Interleaved => 1,
            MemoryFormat::EvenLanes => 2,
        };
        let used = step * self.channels();
        (!used.is_multiple_of(4) || step > 1).then_some(Lanes { period: self.nhwc().channel_vec4s, used, step })
    }
}
