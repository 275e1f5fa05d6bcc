//! The three matrix products of a layer, dense or convolutional.
//!
//! A weight matrix joins a *large* side to a *small* one: a dense layer's input to its output, or a
//! picture to the picture of half its size. It has a row for each large feature (or tap and channel).

use serde::Serialize;

/// Which product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum Direction {
    /// small = large W: a dense layer, a convolution, or a transposed convolution's input gradient.
    Down,
    /// large = small Wᵀ: a transposed convolution, or the others' input gradient.
    Up,
    /// W = largeᵀ small: a weight gradient.
    Outer,
}

/// A channels-last picture, `depth` vec4s a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Grid {
    pub height: usize,
    pub width: usize,
    pub depth: usize,
}

/// A square convolution window, two strides wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Window {
    pub large: Grid,
    pub small: Grid,
    pub side: usize,
    pub stride: usize,
    pub padding: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Product {
    pub direction: Direction,
    /// Examples, or draws of them.
    pub examples: usize,
    /// The weight matrix is `4 * large` rows of `small` vec4s.
    pub large: usize,
    pub small: usize,
    pub window: Option<Window>,
}

/// How `shaders/operands.wgsl` finds an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum View {
    Plain,
    Windows,
    PhaseWindows,
    PhaseKernel,
}

/// An operand, as the main loop sees it.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Matrix {
    pub view: View,
    pub rows: usize,
    pub width: usize,
    /// Whether its vec4s run along the summed axis.
    pub along_depth: bool,
}

impl Product {
    pub fn towards(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    pub(super) fn operands(&self) -> [Matrix; 2] {
        let matrix = |view, rows, width, along_depth| Matrix { view, rows, width, along_depth };
        let pixels = self.examples * self.window.map_or(1, |window| window.small.height * window.small.width);
        let large_view = if self.window.is_some() { View::Windows } else { View::Plain };
        let large = |along_depth| matrix(large_view, pixels, self.large, along_depth);
        let small = |along_depth| matrix(View::Plain, pixels, self.small, along_depth);
        let weights = |along_depth| matrix(View::Plain, 4 * self.large, self.small, along_depth);
        match (self.direction, self.window) {
            (Direction::Down, _) => [large(true), weights(false)],
            (Direction::Outer, _) => [large(false), small(false)],
            (Direction::Up, None) => [small(true), weights(true)],
            (Direction::Up, Some(Window { large, stride, .. })) => {
                let rows = self.examples * large.height.div_ceil(stride) * large.width.div_ceil(stride);
                [
                    matrix(View::PhaseWindows, rows, 4 * self.small, true),
                    matrix(View::PhaseKernel, 4 * large.depth, 4 * self.small, true),
                ]
            }
        }
    }

    /// M, N and K of each phase, in floats.
    pub fn sizes(&self) -> [usize; 3] {
        let [a, b] = self.operands();
        let side = |matrix: Matrix| if matrix.along_depth { matrix.rows } else { 4 * matrix.width };
        [side(a), side(b), if a.along_depth { 4 * a.width } else { a.rows }]
    }

    /// How many dense products it is made of.
    pub fn phases(&self) -> usize {
        match (self.direction, self.window) {
            (Direction::Up, Some(window)) => window.stride * window.stride,
            _ => 1,
        }
    }

    /// The operations that count: those of the layer itself, whichever of its products this is.
    pub fn flops(&self) -> f64 {
        2.0 * self.towards(Direction::Down).sizes().iter().map(|&size| size as f64).product::<f64>()
    }
}
