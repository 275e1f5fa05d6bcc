//! The ways to cut a product among workgroups and threads.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

use super::Product;
use crate::gpu::Profile;

/// The most terms that one thread adds in a row. It bounds rounding error, and keeps clear of the
/// 65,535 iterations after which older lavapipe silently ends a shader's loops.
pub(crate) const LONGEST_SUM: usize = 8192;

const BLOCKS: [[usize; 2]; 9] = [[1, 1], [2, 1], [4, 1], [1, 2], [1, 4], [2, 2], [2, 4], [4, 2], [4, 4]];
/// The most cooperative matrices of sums that a subgroup holds.
const MOST_MATRICES: usize = 8;
/// Below this, a register tile may leave some of its workgroup's threads idle.
const SMALL_FLOPS: f64 = 2e7;
/// With this many outputs for each unit, a product fills the device without splitting its sums.
const PLENTY_OF_OUTPUTS: usize = 64 * 64;

/// The arithmetic of the matrix products.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    /// 32-bit floats throughout
    #[default]
    F32,
    /// 16-bit operands on matrix units, with 32-bit sums and weights
    F16,
}

/// The main loops of a product, each a file in `shaders/product/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MainLoop {
    /// Threads load their operands straight from storage.
    Registers,
    /// Tiles pass through workgroup memory.
    Staged,
    /// Tiles of f16 copies pass through workgroup memory to matrix units.
    Cooperative,
}

/// How a product is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tile {
    /// The main loop.
    pub main_loop: MainLoop,
    /// The side of a block: 4, or that of the matrix units.
    pub side: usize,
    /// Blocks along M and N that each worker accumulates.
    pub blocks: [usize; 2],
    /// The workgroup's threads (or subgroups, for matrix units) along M, N and K.
    pub workers: [usize; 3],
    /// Blocks along K that a worker takes in one iteration of the loop.
    pub unroll: usize,
    /// Workgroups along K (split-K). More than one needs a reduction to finish.
    pub splits: usize,
}

impl Tile {
    /// A workgroup's part of M and N, and of K in one iteration.
    pub fn sizes(&self) -> [usize; 3] {
        let owned = [self.blocks[0], self.blocks[1], self.unroll];
        std::array::from_fn(|axis| self.side * owned[axis] * self.workers[axis])
    }

    /// Tiles down and across the product, and each workgroup's iterations.
    pub(super) fn counts(&self, product: &Product) -> [usize; 3] {
        let ([m, n, k], [rows, columns, tile_k]) = (product.sizes(), self.sizes());
        [m.div_ceil(rows), n.div_ceil(columns), k.div_ceil(tile_k * self.splits)]
    }

    pub(super) fn groups(&self, product: &Product) -> usize {
        let [down, across, _] = self.counts(product);
        down * across * product.batches() * self.splits
    }

    /// Terms that one worker adds in a row.
    pub(super) fn terms(&self, product: &Product) -> usize {
        self.counts(product)[2] * self.unroll * self.side
    }

    pub(crate) fn padded_flops(&self, product: &Product) -> f64 {
        2.0 * (self.groups(product) * self.counts(product)[2]) as f64 * self.sizes().iter().product::<usize>() as f64
    }

    pub(super) fn worker_count(&self) -> usize {
        self.workers.iter().product()
    }

    /// Every tile of this main loop that the device can run on this product. A `generic` one suits other sizes too.
    pub(crate) fn candidates(product: &Product, profile: &Profile, main_loop: MainLoop, generic: bool) -> Vec<Self> {
        let (side, count, most_blocks) = match (main_loop, profile.matrix_units) {
            (MainLoop::Cooperative, Some(units)) => (units.side, profile.threads / units.subgroup, MOST_MATRICES),
            (MainLoop::Cooperative, None) => return Vec::new(),
            _ => (4, profile.threads, profile.most_blocks),
        };
        let unrolls: &[usize] = match main_loop {
            MainLoop::Registers if !profile.prefetches => &[1],
            MainLoop::Staged => &[1, 2, 4, 8],
            _ => &[1, 2, 4],
        };
        // Only register tiles can leave threads idle, and only a small product has none to give them.
        let may_idle = main_loop == MainLoop::Registers && profile.occupancy.is_some() && product.flops() < SMALL_FLOPS;
        let layouts = layouts(count, (may_idle && !generic).then(|| product.sizes()));
        let most_k_slices = if generic && !profile.cheap_barriers { 1 } else { 64 };
        let fits = |tile: &Self| {
            tile.memory(product).bytes() <= profile.workgroup_bytes
                && profile.occupancy.is_none_or(|it| tile.registers(product, profile) <= it.registers_a_thread)
        };
        let mut tiles = Vec::new();
        for workers in layouts.into_iter().filter(|workers| workers[2] <= most_k_slices) {
            for blocks in BLOCKS.into_iter().filter(|[down, across]| down * across <= most_blocks) {
                let wholes = unrolls.iter().map(|&unroll| Self { main_loop, side, blocks, workers, unroll, splits: 1 });
                for whole in wholes.filter(fits) {
                    tiles.extend(whole.split_counts(product, profile).map(|splits| Self { splits, ..whole }));
                }
            }
        }
        tiles
    }

    /// The fewest splits allowed, and those that fill the device a whole number of times.
    fn split_counts(&self, product: &Product, profile: &Profile) -> impl Iterator<Item = usize> {
        let (iterations, fewest) = (self.counts(product)[2], self.terms(product).div_ceil(LONGEST_SUM));
        let (groups, units) = (self.groups(product), profile.saturating_groups());
        let [m, n, _] = product.sizes();
        let outputs = m * n * product.batches();
        // Partial sums that are only there for speed must leave the arenas to the batch.
        let most = if outputs >= PLENTY_OF_OUTPUTS * units { 1 } else { profile.binding_bytes / 16 / (4 * outputs) };
        let filling = [units.div_ceil(2 * groups), units / groups, units.div_ceil(groups), 2 * units / groups];
        // Rounded so that no split is empty.
        let mut counts: Vec<_> = (filling.into_iter().chain([4 * units / groups, fewest]))
            .map(|splits| iterations.div_ceil(iterations.div_ceil(splits.min(most).max(fewest))))
            .collect();
        counts.sort_unstable();
        counts.dedup();
        counts.into_iter()
    }
}

/// The ways to arrange all `count` workers. Given a product's sizes, also fewer, in counts that divide it with little left over.
fn layouts(count: usize, fitted_to: Option<[usize; 3]>) -> Vec<[usize; 3]> {
    let [downs, acrosses, depths]: [BTreeSet<usize>; 3] = std::array::from_fn(|axis| {
        let fitting = fitted_to.into_iter().flat_map(|sizes| (1..=4).map(move |parts| sizes[axis].div_ceil(4 * parts)));
        (0..=count.ilog2()).map(|power| 1 << power).chain(fitting).collect()
    });
    let mut layouts = Vec::new();
    for (&down, &across) in downs.iter().flat_map(|down| acrosses.iter().map(move |across| (down, across))) {
        let fits =
            |&&deep: &&usize| down * across * deep == count || (fitted_to.is_some() && down * across * deep < count);
        layouts.extend(depths.iter().filter(fits).map(|&deep| [down, across, deep]));
    }
    layouts
}

/// As `loop MxNxK (a worker's MxN) k{slices in the workgroup}x{split-K}`.
impl fmt::Display for Tile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, columns, tile_k], [down, across]) = (self.sizes(), self.blocks.map(|blocks| blocks * self.side));
        let Self { main_loop, workers, splits, .. } = self;
        write!(formatter, "{main_loop} {rows}x{columns}x{tile_k} ({down}x{across}) k{}x{splits}", workers[2])
    }
}
