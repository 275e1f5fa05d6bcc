//! Where a product's tiles lie in workgroup memory, and which thread brings each vec4 there.

use serde::Serialize;

use super::{MainLoop, Product, Tile};

/// Workgroup memory, in vec4s of each of the shader's arrays, but floats of `sums`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Memory {
    /// Staged f32 tiles, and the partial sums that threads merge.
    pub scratch: usize,
    pub activations: usize,
    pub f16_tiles: usize,
    /// Where subgroups leave their cooperative accumulators for the epilogue.
    pub sums: usize,
}

impl Memory {
    pub fn bytes(&self) -> usize {
        16 * (self.scratch + self.activations) + 8 * self.f16_tiles + 4 * self.sums
    }

    /// Room for either.
    pub fn max(self, other: Self) -> Self {
        Self {
            scratch: self.scratch.max(other.scratch),
            activations: self.activations.max(other.activations),
            f16_tiles: self.f16_tiles.max(other.f16_tiles),
            sums: self.sums.max(other.sums),
        }
    }
}

/// An operand's tile. *Slots* count its vec4s in workgroup memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Staging {
    k_major: bool,
    /// Its rows of vec4s, as the operand has them. Both are powers of two.
    pub rows: usize,
    pub width: usize,
    pub start: usize,
    stop: usize,
    /// The slots from one row to the next, and from four rows to the next four.
    pub row_slots: [usize; 2],
    /// The slots from one block to the next, along M or N, and along K.
    pub block_slots: [usize; 2],
}

/// One of the vec4s that each thread stages, relative to its first.
#[derive(Serialize)]
pub(super) struct StagedLoad {
    pub mn: usize,
    k: usize,
    slot: usize,
}

impl Staging {
    fn new(tile: &Tile, side: usize, k_major: bool, start: usize) -> Self {
        let tile_k = tile.sizes()[2];
        let (rows, width) = if k_major { (side, tile_k / 4) } else { (tile_k, side / 4) };
        let (row_slots, size) = if tile.main_loop == MainLoop::Cooperative {
            // Sixteen bytes of padding a row keep its alignment and spread the rows over the banks.
            let pitch = width + 2;
            ([pitch, 4 * pitch], rows * pitch)
        } else if k_major {
            // Plane p has rows p, p + 4 and so on: see `shaders/product/staged.wgsl`.
            let plane = rows / 4 * (width | 1) + width % 8;
            ([plane, width | 1], 4 * plane)
        } else {
            ([width, 4 * width], rows * width)
        };
        let (down, across) = (tile.side / 4 * row_slots[1], tile.side / 4);
        let block_slots = if k_major { [down, across] } else { [across, down] };
        Self { k_major, rows, width, start, stop: start + size, row_slots, block_slots }
    }

    pub fn loads(&self, threads: usize) -> Vec<StagedLoad> {
        let load = |first: usize| {
            let (row, column) = (first / self.width, first % self.width);
            let (mn, k) = if self.k_major { (row, column) } else { (column, row) };
            let slot = self.start + row % 4 * self.row_slots[0] + row / 4 * self.row_slots[1] + column;
            StagedLoad { mn, k, slot }
        };
        (0..self.rows * self.width).step_by(threads).map(load).collect()
    }
}

impl Tile {
    pub(super) fn staging(&self, product: &Product) -> [Staging; 2] {
        let ([rows, columns, _], [a, b]) = (self.sizes(), product.operands());
        let first = Staging::new(self, rows, a.k_major, 0);
        [first, Staging::new(self, columns, b.k_major, first.stop)]
    }

    pub(super) fn memory(&self, product: &Product) -> Memory {
        let tiles = || self.staging(product)[1].stop;
        let (merging, none) = (if self.workers[2] > 1 { 4 * self.worker_count() } else { 0 }, Memory::default());
        match self.main_loop {
            MainLoop::Registers => Memory { scratch: merging, ..none },
            MainLoop::Staged => Memory { scratch: tiles().max(merging), ..none },
            MainLoop::Cooperative => {
                Memory { f16_tiles: tiles(), sums: self.worker_count() * self.side * self.side, ..none }
            }
        }
    }
}
