//! A task: a main loop, its loads and its end. These types are what the shader templates read.

use serde::Serialize;

use super::product::Matrix;
use super::reduction::UNROLL;
use super::tile::{Memory, Staging};
use super::{Lanes, MainLoop, Pointwise, Product, Reduction, Tile};
use crate::gpu::{DeviceKind, Profile};

/// Where a tensor lies on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Tensor {
    pub heap: usize,
    pub offset: usize,
    pub rows: usize,
    pub width: usize,
    /// The unused vec4s after each row.
    pub gap: usize,
}

impl Tensor {
    pub fn bytes(&self) -> std::ops::Range<usize> {
        16 * self.offset..16 * (self.offset + self.rows * (self.width + self.gap))
    }
}

/// Where a stage gets an argument.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub(crate) enum Input {
    /// An earlier stage.
    Local(usize),
    /// One of the end's fetches.
    Fetched(usize),
    /// The objective's gradient by one of its terms, times beta or not.
    Seed(bool),
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Stage {
    /// None stands for the main loop's result.
    pub op: Option<Pointwise>,
    pub inputs: Vec<Input>,
    /// Set where the result has padding to zero.
    pub lanes: Option<Lanes>,
    pub store: Option<Tensor>,
    pub updates: Vec<Tensor>,
}

/// The pointwise ops after a main loop, all of one shape.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct End {
    pub rows: usize,
    pub width: usize,
    /// None where the rows are not a batch's.
    pub rows_an_example: Option<usize>,
    pub fetches: Vec<Tensor>,
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Operand {
    name: &'static str,
    tensor: Tensor,
    #[serde(flatten)]
    matrix: Matrix,
    #[serde(flatten)]
    staging: Staging,
    /// The tile's side, in fours, and the team along it.
    quads: usize,
    team: usize,
    /// Whether the tiles reach past the matrix, so that loads need a guard.
    ragged_rows: bool,
    ragged_width: bool,
}

/// A main loop and its launch.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Main {
    Map {
        shader: &'static str,
        outputs: usize,
        span: usize,
    },
    Sum {
        shader: &'static str,
        reduction: Reduction,
        tensor: Tensor,
        outputs: usize,
        across: usize,
        tiles: usize,
        turns: usize,
        unroll: usize,
    },
    Product {
        shader: MainLoop,
        product: Product,
        tile: Tile,
        operands: Box<[Operand; 2]>,
        rows: usize,
        width: usize,
        outputs: usize,
        /// Whether the tiles reach past the outputs.
        ragged: bool,
        phases: usize,
        row_tiles: usize,
        column_tiles: usize,
        turns: usize,
    },
}

/// One WGSL function, and the workgroups that run it.
#[derive(Clone, Debug, Serialize)]
pub struct Task {
    /// The layer, and what is done for it.
    pub name: String,
    /// How many workgroups run it.
    pub groups: usize,
    /// The first of them in the dispatch.
    pub(super) first: usize,
    /// In a chain: whether each thread has four rows to itself in every task, so that none waits for another.
    pub(crate) keeps_rows: bool,
    pub(super) main: Main,
    end: End,
    #[serde(skip)]
    pub(super) memory: Memory,
}

impl Task {
    /// An end alone. In a chain, a workgroup takes the chain's `rows`.
    pub(crate) fn map(name: String, end: End, profile: &Profile, rows: Option<usize>) -> Self {
        let outputs = end.rows * end.width;
        let most_turns = if profile.kind == DeviceKind::Software { 64 } else { 4 };
        let turns = (outputs / (4 * profile.units * profile.threads)).clamp(1, most_turns);
        let span = rows.map_or(turns * profile.threads, |rows| rows * end.width);
        let main = Main::Map { shader: "map", outputs, span };
        Self { name, groups: outputs.div_ceil(span), first: 0, keeps_rows: false, main, end, memory: Memory::default() }
    }

    pub(crate) fn sum(
        name: String,
        end: End,
        profile: &Profile,
        sum: Reduction,
        tensor: Tensor,
        splits: usize,
    ) -> Self {
        let (outputs, across) = (sum.outputs(), sum.across(profile));
        let (tiles, slices) = (outputs.div_ceil(across), profile.threads / across);
        let terms = sum.depth.div_ceil(slices * splits);
        // Unrolling hides a GPU's latency, and only slows a software driver's compiler.
        let unroll = if profile.kind == DeviceKind::Software { 1 } else { terms.min(UNROLL) };
        let turns = terms.div_ceil(unroll);
        let main = Main::Sum { shader: "sum", reduction: sum, tensor, outputs, across, tiles, turns, unroll };
        let memory = Memory { scratch: if slices > 1 { profile.threads } else { 0 }, ..Memory::default() };
        Self { name, groups: tiles * splits, first: 0, keeps_rows: false, main, end, memory }
    }

    pub(crate) fn product(name: String, end: End, product: Product, tensors: [Tensor; 2], tile: Tile) -> Self {
        let (sizes, tile_sizes, counts) = (product.sizes(), tile.sizes(), tile.counts(&product));
        let (matrices, stagings) = (product.operands(), tile.staging(&product));
        let ragged_depth = counts[2] * tile_sizes[2] * tile.splits != sizes[2];
        let operands = Box::new(std::array::from_fn(|axis| {
            let (matrix, ragged_side) = (matrices[axis], sizes[axis] % tile_sizes[axis] != 0);
            let (ragged_rows, ragged_width) =
                if matrix.along_depth { (ragged_side, ragged_depth) } else { (ragged_depth, ragged_side) };
            let (name, quads, team) = (["a", "b"][axis], tile_sizes[axis] / 4, tile.team[axis]);
            Operand {
                name,
                tensor: tensors[axis],
                matrix,
                staging: stagings[axis],
                quads,
                team,
                ragged_rows,
                ragged_width,
            }
        }));
        let (outputs, groups) = (end.rows * end.width, tile.groups(&product));
        let main = Main::Product {
            shader: tile.main_loop,
            product,
            tile,
            operands,
            rows: sizes[0],
            width: sizes[1] / 4,
            outputs: outputs / tile.splits,
            ragged: groups * tile_sizes[0] * tile_sizes[1] != 4 * outputs,
            phases: product.phases(),
            row_tiles: counts[0],
            column_tiles: counts[1],
            turns: counts[2],
        };
        Self { name, groups, first: 0, keeps_rows: false, main, end, memory: tile.memory(&product) }
    }

    /// A product's M, N and K, and its tile.
    pub fn tiling(&self) -> Option<([usize; 3], Tile)> {
        match &self.main {
            Main::Product { product, tile, .. } => Some((product.sizes(), *tile)),
            _ => None,
        }
    }

    /// The useful floating-point operations of its product.
    pub fn flops(&self) -> f64 {
        if let Main::Product { product, .. } = &self.main { product.flops() } else { 0.0 }
    }

    /// The operations of its product with every tile counted whole.
    pub fn padded_flops(&self) -> f64 {
        if let Main::Product { product, tile, .. } = &self.main { tile.padded_flops(product) } else { 0.0 }
    }

    /// The terms that one thread adds in a row.
    pub fn terms(&self) -> usize {
        match &self.main {
            Main::Map { .. } => 1,
            Main::Sum { turns, unroll, .. } => turns * unroll,
            Main::Product { product, tile, .. } => tile.terms(product),
        }
    }

    /// The bytes of the tensors that it reads and writes, each counted once.
    pub fn bytes(&self) -> usize {
        let operands = match &self.main {
            Main::Map { .. } => vec![],
            Main::Sum { tensor, .. } => vec![tensor],
            Main::Product { operands, .. } => operands.iter().map(|operand| &operand.tensor).collect(),
        };
        let written = self.end.stages.iter().flat_map(|stage| stage.store.iter().chain(&stage.updates));
        operands.into_iter().chain(&self.end.fetches).chain(written).map(|tensor| tensor.bytes().len()).sum()
    }
}
