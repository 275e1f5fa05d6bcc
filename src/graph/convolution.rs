//! Convolutions. Their tensors are named `NAME.weight` and `NAME.bias`, with PyTorch's shapes.

use super::error::{Result, check_layout, check_size};
use super::parameter::{NamedTensor, ParameterKind};
use super::shape::Shape;
use super::{Graph, Init, Layout, MAX_ROW_FEATURES, MemoryFormat, Value};
use crate::kernels::{Convolution, Direction, Product, ProductKind};

/// The most that a kernel's side, a stride or a padding may be.
const MAX_WINDOW: usize = 1 << 10;

/// A convolution's kernel size, stride and padding, each along y and then x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The kernel's height and width.
    pub kernel: [usize; 2],
    /// The pixels from one place of the kernel to the next.
    pub stride: [usize; 2],
    /// The zeros above and below, and those to the left and right.
    pub padding: [[usize; 2]; 2],
}

impl Window {
    /// 4x4, with stride 2 and padding 1, which halves each side, rounding down.
    pub const HALVING: Self = Self::new(4, 2, 1);

    /// The same along both axes, as in PyTorch's `Conv2d(.., kernel_size, stride, padding)`.
    pub const fn new(kernel: usize, stride: usize, padding: usize) -> Self {
        Self { kernel: [kernel; 2], stride: [stride; 2], padding: [[padding; 2]; 2] }
    }

    /// What it makes of a picture, if that is large enough.
    pub fn output(&self, input: Layout, channels: usize) -> Option<Layout> {
        let Layout::Picture([_, height, width]) = input else { return None };
        let side = |axis: usize, length: usize| {
            let padded = self.padding[axis].into_iter().try_fold(length, usize::checked_add)?;
            padded.checked_sub(self.kernel[axis])?.checked_div(self.stride[axis])?.checked_add(1)
        };
        Some(Layout::Picture([channels, side(0, height)?, side(1, width)?]))
    }

    /// The format in which it is fastest to read a picture of this layout, or to write one by its transpose.
    pub fn best_format(&self, picture: Layout) -> MemoryFormat {
        let few_channels = picture.axes()[0] < 4;
        if *self == Self::HALVING && few_channels { MemoryFormat::SpaceToDepth } else { MemoryFormat::ChannelsLast }
    }

    fn check(&self, name: &str) -> Result<()> {
        let paddings = self.padding.into_iter().flatten().map(|it| ("padding", it.max(1)));
        let sizes = [self.kernel.map(|it| ("kernel size", it)), self.stride.map(|it| ("stride", it))].concat();
        let check = |(what, size)| check_size(&format!("the {what} of {name}"), size, MAX_WINDOW);
        sizes.into_iter().chain(paddings).try_for_each(check)
    }
}

impl Graph {
    /// PyTorch's `Conv2d`, to so many channels.
    pub fn convolution(&mut self, name: &str, x: Value, channels: usize, window: Window) -> Result<Value> {
        window.check(name)?;
        let layout = window.output(self.layout(x), channels);
        let layout = layout.ok_or_else(|| self.shape_error(name, "a picture that its kernel fits in", x))?;
        let x = if window == Window::HALVING { x } else { self.without_border(x)? };
        let x = self.as_operand(name, x)?;
        self.convolved(name, x, self.shape(x).with(layout, MemoryFormat::ChannelsLast), window, Direction::Forward)
    }

    /// PyTorch's `ConvTranspose2d`: the transpose of a convolution from `output` to the layout of `x`.
    pub fn transposed_convolution(
        &mut self,
        name: &str,
        x: Value,
        output: impl Into<Layout>,
        window: Window,
    ) -> Result<Value> {
        window.check(name)?;
        let layout = output.into();
        let fits = window.output(layout, self.shape(x).channels()) == Some(self.layout(x));
        self.require(fits, name, &format!("the picture that its window makes of {layout:?}"), x)?;
        let x = self.without_border(x)?;
        let x = self.as_operand(name, x)?;
        self.convolved(
            name,
            x,
            self.shape(x).with(layout, window.best_format(layout)),
            window,
            Direction::InputGradient,
        )
    }

    fn convolved(&mut self, name: &str, x: Value, to: Shape, window: Window, direction: Direction) -> Result<Value> {
        check_layout(name, to.layout)?;
        let (input, output) = if direction == Direction::Forward { (self.shape(x), to) } else { (to, self.shape(x)) };
        let fan_in = window.kernel[0] * window.kernel[1] * input.channels();
        check_size(&format!("the fan-in of {name}"), fan_in, MAX_ROW_FEATURES)?;
        let in_patches = input.format == MemoryFormat::SpaceToDepth;
        let Window { kernel, stride, padding } = if in_patches { Window::new(2, 1, 0) } else { window };
        let padding = padding.map(|[before, _]| before);
        let geometry = Convolution { input: input.nhwc(), output: output.nhwc(), kernel, stride, padding };
        let (inputs, outputs) = (kernel[0] * kernel[1] * geometry.input.channel_vec4s, geometry.output.channel_vec4s);
        let product =
            Product { kind: ProductKind::Convolution(geometry), direction, examples: to.rows, inputs, outputs };

        let [height, width] = window.kernel;
        let row_of_weights = |index: usize| {
            let (channel, y, x) = (index / (height * width), index / width % height, index % width);
            let (tap, lane) = if in_patches { (y / 2 * 2 + x / 2, y % 2 * 2 + x % 2) } else { (y * width + x, 0) };
            (tap * 4 * geometry.input.channel_vec4s + input.channel_offset(channel) + lane) * 4 * outputs
        };
        let part = NamedTensor {
            name: format!("{name}.weight"),
            shape: vec![output.channels(), input.channels(), height, width],
            outer: (0..output.channels()).map(|channel| output.channel_offset(channel)).collect(),
            inner: (0..fan_in).map(row_of_weights).collect(),
        };
        let init = Init::for_fan_in(fan_in);
        let weight = self.matrix(vec![part], [4 * inputs, outputs], init)?;
        // The lanes of a patch are four pixels of one channel.
        let format = if to.format == MemoryFormat::SpaceToDepth { MemoryFormat::Replicated } else { to.format };
        let by_channel = Shape::unbatched(Layout::Plain(to.channels()), format);
        let bias = self.vector(&format!("{name}.bias"), by_channel, ParameterKind::Trainable(init))?;
        Ok(self.affine(name, product, [x, weight, bias], to))
    }
}
