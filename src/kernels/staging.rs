//! Where a product's tiles lie in workgroup memory, and which thread brings each vec4 there.

use serde::Serialize;

use super::{MainLoop, Product, Tile};

/// Workgroup memory, in vec4s of each of the shader's arrays, but floats of `sums`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Memory {
    pub scratch: usize,
    pub activations: usize,
    pub halves: usize,
    pub sums: usize,
}

impl Memory {
    pub fn bytes(&self) -> usize {
        16 * (self.scratch + self.activations) + 8 * self.halves + 4 * self.sums
    }

    /// Room for either.
    pub fn max(self, other: Self) -> Self {
        Self {
            scratch: self.scratch.max(other.scratch),
            activations: self.activations.max(other.activations),
            halves: self.halves.max(other.halves),
            sums: self.sums.max(other.sums),
        }
    }
}

/// An operand's tile. *Slots* count its vec4s.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Staging {
    #[serde(skip)]
    along_depth: bool,
    /// Its rows of vec4s, as the operand has them. Both are powers of two.
    pub rows: usize,
    pub width: usize,
    /// Whichever of the two runs along the depth.
    depth: usize,
    start: usize,
    stop: usize,
    /// The slots from one row to the next, and from four rows to the next four.
    slots: [usize; 2],
    /// The slots from one block to the next, along the side and along the depth.
    side_stride: usize,
    depth_stride: usize,
}

/// One of the vec4s that each thread stages, relative to its first.
#[derive(Serialize)]
pub(super) struct Part {
    pub side: usize,
    depth: usize,
    slot: usize,
}

impl Staging {
    fn new(tile: &Tile, side: usize, along_depth: bool, start: usize) -> Self {
        let depth = tile.sizes()[2];
        let (rows, width) = if along_depth { (side, depth / 4) } else { (depth, side / 4) };
        let (slots, size) = if tile.main_loop == MainLoop::Cooperative {
            // Sixteen bytes of padding a row keep its alignment and spread the rows over the banks.
            let pitch = width + 2;
            ([pitch, 4 * pitch], rows * pitch)
        } else if along_depth {
            let plane = rows / 4 * (width | 1) + width % 8;
            ([plane, width | 1], 4 * plane)
        } else {
            ([width, 4 * width], rows * width)
        };
        let (down, across) = (tile.side / 4 * slots[1], tile.side / 4);
        let (side_stride, depth_stride, depth) = if along_depth { (down, across, width) } else { (across, down, rows) };
        Self { along_depth, rows, width, depth, start, stop: start + size, slots, side_stride, depth_stride }
    }

    pub fn parts(&self, threads: usize) -> Vec<Part> {
        let part = |first: usize| {
            let (row, column) = (first / self.width, first % self.width);
            let (side, depth) = if self.along_depth { (row, column) } else { (column, row) };
            let slot = self.start + row % 4 * self.slots[0] + row / 4 * self.slots[1] + column;
            Part { side, depth, slot }
        };
        (0..self.rows * self.width).step_by(threads).map(part).collect()
    }
}

impl Tile {
    pub(super) fn staging(&self, product: &Product) -> [Staging; 2] {
        let ([rows, columns, _], [a, b]) = (self.sizes(), product.operands());
        let first = Staging::new(self, rows, a.along_depth, 0);
        [first, Staging::new(self, columns, b.along_depth, first.stop)]
    }

    pub(super) fn memory(&self, product: &Product) -> Memory {
        let tiles = || self.staging(product)[1].stop;
        let (merging, none) = (if self.team[2] > 1 { 4 * self.members() } else { 0 }, Memory::default());
        match self.main_loop {
            MainLoop::Registers => Memory { scratch: merging, ..none },
            MainLoop::Staged => Memory { scratch: tiles().max(merging), ..none },
            MainLoop::Cooperative => Memory { halves: tiles(), sums: self.members() * self.side * self.side, ..none },
        }
    }
}
