//! Matrix products: the forward pass of a layer, and its two gradients.
//!
//! The weight matrix has a row for each input feature, or for each tap and input channel. A transposed convolution is
//! the input gradient of a convolution, so its inputs are that one's outputs.

use super::Nhwc;

/// Which of a layer's three products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    /// y = x W
    Forward,
    /// dx = dy Wᵀ
    InputGradient,
    /// dW = xᵀ dy
    WeightGradient,
}

/// A convolution's geometry. Pairs are along y, then x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Convolution {
    pub input: Nhwc,
    pub output: Nhwc,
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    /// Before the first pixel. That after the last follows from the output's size.
    pub padding: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProductKind {
    Dense,
    Convolution(Convolution),
    /// Each example has a matrix x of `rows` rows, and a W of its own with `weight_rows`.
    Batched {
        rows: usize,
        weight_rows: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Product {
    pub kind: ProductKind,
    pub direction: Direction,
    /// Examples, or draws of them.
    pub examples: usize,
    /// The vec4s in a row of x, and in one of y.
    pub inputs: usize,
    pub outputs: usize,
}

/// How an operand's elements are found. Each is a file in `shaders/product/views/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(super) enum View {
    RowMajor,
    #[strum(serialize = "im2col")]
    Im2col,
    /// A of a transposed convolution: the im2col for the output pixels of one phase.
    PhasePixels,
    /// Its B: the kernel's taps that this phase uses.
    PhaseWeights,
}

/// An operand, as the main loop sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub view: View,
    pub rows: usize,
    pub width: usize,
    /// Whether its vec4s run along K.
    pub k_major: bool,
}

impl Matrix {
    /// Its length along M or N, and along K, in floats.
    pub fn extent(self) -> [usize; 2] {
        if self.k_major { [self.rows, 4 * self.width] } else { [4 * self.width, self.rows] }
    }
}

impl Convolution {
    /// The input pixels of one phase, at most.
    pub(super) fn phase_size(&self) -> [usize; 2] {
        [self.input.height.div_ceil(self.stride[0]), self.input.width.div_ceil(self.stride[1])]
    }

    /// The taps that reach the pixels of one phase, at most.
    pub(super) fn phase_taps(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.kernel[axis].div_ceil(self.stride[axis]))
    }

    /// The height and width outside which a view's elements are zero, unless none lies there.
    pub(super) fn bounds(&self, view: View) -> Option<[usize; 2]> {
        let [input, output] = [self.input, self.output].map(|grid| [grid.height, grid.width]);
        let Self { kernel, stride, padding, .. } = *self;
        let pads = |axis: usize| padding[axis] > 0 || (output[axis] - 1) * stride[axis] + kernel[axis] > input[axis];
        match view {
            View::RowMajor => None,
            View::Im2col => (0..2).any(pads).then_some(input),
            View::PhasePixels => Some(output),
            View::PhaseWeights => (0..2).any(|axis| kernel[axis] % stride[axis] != 0).then_some(kernel),
        }
    }
}

impl Product {
    pub fn towards(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    pub fn is_dense(&self) -> bool {
        self.kind == ProductKind::Dense
    }

    /// Its geometry, unless it is a dense product on each pixel.
    pub fn convolution(&self) -> Option<Convolution> {
        let ProductKind::Convolution(it) = self.kind else { return None };
        let pointwise = it.kernel == [1, 1] && it.stride == [1, 1] && it.bounds(View::Im2col).is_none();
        (!pointwise).then_some(it)
    }

    pub(super) fn operands(&self) -> [Matrix; 2] {
        let matrix = |view, rows, width, k_major| Matrix { view, rows, width, k_major };
        let (rows, weight_rows) = match self.kind {
            ProductKind::Dense => (self.examples, 4 * self.inputs),
            ProductKind::Convolution(it) => (self.examples * it.output.pixels(), 4 * self.inputs),
            ProductKind::Batched { rows, weight_rows } => (rows, weight_rows),
        };
        let input_view = if self.convolution().is_some() { View::Im2col } else { View::RowMajor };
        let x = |k_major| matrix(input_view, rows, self.inputs, k_major);
        let y = |k_major| matrix(View::RowMajor, rows, self.outputs, k_major);
        let weights = |k_major| matrix(View::RowMajor, weight_rows, self.outputs, k_major);
        match (self.direction, self.convolution()) {
            (Direction::Forward, _) => [x(true), weights(false)],
            (Direction::WeightGradient, _) => [x(false), y(false)],
            (Direction::InputGradient, None) => [y(true), weights(true)],
            (Direction::InputGradient, Some(it)) => {
                let [pixels, taps] = [it.phase_size(), it.phase_taps()].map(|[down, across]| down * across);
                [
                    matrix(View::PhasePixels, self.examples * pixels, taps * self.outputs, true),
                    matrix(View::PhaseWeights, 4 * it.input.channel_vec4s, taps * self.outputs, true),
                ]
            }
        }
    }

    /// M, N and K of each of its matrices, in floats.
    pub fn sizes(&self) -> [usize; 3] {
        let [[m, k], [n, _]] = self.operands().map(Matrix::extent);
        match (self.kind, self.direction) {
            (ProductKind::Batched { weight_rows, .. }, Direction::WeightGradient) => [weight_rows, n, k],
            _ => [m, n.next_multiple_of(4), k],
        }
    }

    /// How many independent matrix products it is made of.
    pub fn batches(&self) -> usize {
        match (self.kind, self.direction) {
            (ProductKind::Convolution(it), Direction::InputGradient) => it.stride[0] * it.stride[1],
            (ProductKind::Batched { .. }, _) => self.examples,
            _ => 1,
        }
    }

    /// The operations that count: those of the layer itself, whichever of its products this is.
    pub fn flops(&self) -> f64 {
        let forward = self.towards(Direction::Forward);
        forward.sizes().iter().fold(2.0 * forward.batches() as f64, |flops, &size| flops * size as f64)
    }
}
