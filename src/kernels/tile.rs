//! The ways to cut a product among workgroups and threads.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Product;
use super::product::Matrix;
use crate::gpu::{DeviceKind, Profile};

/// The most terms that one thread adds in a row. It bounds rounding error, and keeps clear of the
/// 65,535 turns after which older lavapipe silently ends a shader's loops.
pub(super) const LONGEST_SUM: usize = 8192;

/// With more blocks than these, a software driver gains little and compiles for much longer.
const SOFTWARE_BLOCKS: &[[usize; 2]] = &[[1, 1], [2, 1], [4, 1], [1, 2], [1, 4], [2, 2], [2, 4]];
const SMALL_FLOPS: f64 = 2e7;
/// With this many outputs for each unit, a product fills the device without splitting its sums.
const PLENTY_OF_OUTPUTS: usize = 64 * 64;

/// The arithmetic of the matrix products.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// 32-bit floats throughout
    #[default]
    F32,
    /// 16-bit operands on matrix units, with 32-bit sums and weights
    F16,
}

/// The main loops of a product, each a file in `shaders/loops/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MainLoop {
    /// Threads load their operands straight from storage.
    Registers,
    /// Tiles pass through workgroup memory.
    Staged,
    /// Tiles pass through workgroup memory as f16, to matrix units.
    Cooperative,
}

/// How a product is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tile {
    /// The main loop.
    pub main_loop: MainLoop,
    /// The side of a block: 4, or that of the matrix units.
    pub side: usize,
    /// Blocks down and across that each member of the team owns.
    pub blocks: [usize; 2],
    /// The workgroup's threads (or subgroups, for matrix units) down, across, and along the depth.
    pub team: [usize; 3],
    /// Blocks along the depth that a member takes in one turn of the loop.
    pub unroll: usize,
    /// Workgroups along the depth. More than one needs a sum to finish.
    pub splits: usize,
}

/// Where an operand's tile lies in workgroup memory, in vec4s, or in halves for matrix units.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Staging {
    pub tile_rows: usize,
    pub tile_width: usize,
    pub start: usize,
    pub pitch: usize,
    pub plane: usize,
    pub stop: usize,
}

/// Workgroup memory, in elements of each of the shader's three arrays.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Memory {
    pub scratch: usize,
    pub halves: usize,
    pub sums: usize,
}

impl Memory {
    pub fn bytes(&self) -> usize {
        16 * self.scratch + 2 * self.halves + 4 * self.sums
    }
}

impl Tile {
    /// A workgroup's rows and columns, and the depth that it takes in one turn.
    pub fn sizes(&self) -> [usize; 3] {
        let owned = [self.blocks[0], self.blocks[1], self.unroll];
        std::array::from_fn(|axis| self.side * owned[axis] * self.team[axis])
    }

    /// Tiles down and across the product, and each workgroup's turns.
    pub(super) fn counts(&self, product: &Product) -> [usize; 3] {
        let ([m, n, k], [rows, columns, depth]) = (product.sizes(), self.sizes());
        [m.div_ceil(rows), n.div_ceil(columns), k.div_ceil(depth * self.splits)]
    }

    pub(super) fn groups(&self, product: &Product) -> usize {
        let [down, across, _] = self.counts(product);
        down * across * product.phases() * self.splits
    }

    /// Terms that one member of the team adds in a row.
    pub(super) fn terms(&self, product: &Product) -> usize {
        self.counts(product)[2] * self.unroll * self.side
    }

    pub(super) fn padded_flops(&self, product: &Product) -> f64 {
        2.0 * (self.groups(product) * self.counts(product)[2]) as f64 * self.sizes().iter().product::<usize>() as f64
    }

    pub(super) fn staging(&self, product: &Product) -> [Staging; 2] {
        let [rows, columns, depth] = self.sizes();
        let stage = |matrix: Matrix, side: usize, start: usize| {
            let (tile_rows, tile_width) = if matrix.along_depth { (side, depth / 4) } else { (depth, side / 4) };
            let (pitch, plane, size) = if self.main_loop == MainLoop::Cooperative {
                // Sixteen bytes of padding a row keep its alignment and spread the rows over the banks.
                (4 * tile_width + 8, 0, tile_rows * (4 * tile_width + 8))
            } else if matrix.along_depth {
                let plane = side / 4 * (tile_width | 1) + tile_width % 8;
                (tile_width | 1, plane, 4 * plane)
            } else {
                (tile_width, 0, tile_rows * tile_width)
            };
            Staging { tile_rows, tile_width, start, pitch, plane, stop: start + size }
        };
        let [a, b] = product.operands();
        let first = stage(a, rows, 0);
        [first, stage(b, columns, first.stop)]
    }

    pub(super) fn memory(&self, product: &Product) -> Memory {
        let members: usize = self.team.iter().product();
        let tiles = self.staging(product)[1].stop;
        let merging = if self.team[2] > 1 { 4 * members } else { 0 };
        match self.main_loop {
            MainLoop::Registers => Memory { scratch: merging, ..Memory::default() },
            MainLoop::Staged => Memory { scratch: tiles.max(merging), ..Memory::default() },
            MainLoop::Cooperative => Memory { scratch: 0, halves: tiles, sums: members * self.side * self.side },
        }
    }

    /// Every tile of this main loop that the device can run on this product.
    pub(crate) fn candidates(product: &Product, profile: &Profile, main_loop: MainLoop) -> Vec<Self> {
        let software = profile.kind == DeviceKind::Software;
        let (side, members) = match (main_loop, profile.matrix_units) {
            (MainLoop::Cooperative, Some(units)) => (units.side, profile.threads / units.subgroup),
            (MainLoop::Cooperative, None) => return Vec::new(),
            _ => (4, profile.threads),
        };
        let (shapes, unrolls): (&[[usize; 2]], &[usize]) = match (main_loop, software) {
            (MainLoop::Cooperative, _) => (&[[1, 1], [2, 1], [1, 2], [2, 2], [4, 2], [2, 4]], &[1, 2, 4]),
            (MainLoop::Registers, true) => (SOFTWARE_BLOCKS, &[1]),
            (MainLoop::Registers, false) => (&[[1, 1], [2, 1], [1, 2], [2, 2]], &[1, 2, 4]),
            (MainLoop::Staged, _) => (&[[1, 1], [2, 1], [1, 2], [2, 2]], &[1, 2, 4, 8]),
        };
        // Only register tiles can leave threads idle, and only a small product has none to give them.
        let may_idle = main_loop == MainLoop::Registers && !software && product.flops() < SMALL_FLOPS;
        let teams = teams(members, may_idle.then(|| product.sizes()));
        let mut tiles = Vec::new();
        for team in teams.into_iter().filter(|team| team[2] <= 64) {
            for (&blocks, &unroll) in shapes.iter().flat_map(|shape| unrolls.iter().map(move |it| (shape, it))) {
                let whole = Self { main_loop, side, blocks, team, unroll, splits: 1 };
                if whole.memory(product).bytes() <= profile.workgroup_bytes {
                    tiles.extend(whole.split_counts(product, profile).map(|splits| Self { splits, ..whole }));
                }
            }
        }
        tiles
    }

    /// The fewest splits allowed, and those that fill the device a whole number of times.
    fn split_counts(&self, product: &Product, profile: &Profile) -> impl Iterator<Item = usize> {
        let (turns, fewest) = (self.counts(product)[2], self.terms(product).div_ceil(LONGEST_SUM));
        let (groups, units) = (self.groups(product), profile.units);
        let [m, n, _] = product.sizes();
        let most = if m * n * product.phases() >= PLENTY_OF_OUTPUTS * units { 1 } else { usize::MAX };
        let filling = [units.div_ceil(2 * groups), units / groups, units.div_ceil(groups), 2 * units / groups];
        // Rounded so that no split is empty.
        let mut counts: Vec<_> = (filling.into_iter().chain([4 * units / groups, fewest]))
            .map(|splits| turns.div_ceil(turns.div_ceil(splits.min(most).max(fewest))))
            .collect();
        counts.sort_unstable();
        counts.dedup();
        counts.into_iter()
    }
}

/// The ways to arrange all `members`. Given a product's sizes, also fewer, in counts that divide it with little left over.
fn teams(members: usize, fitted_to: Option<[usize; 3]>) -> Vec<[usize; 3]> {
    let [downs, acrosses, depths]: [BTreeSet<usize>; 3] = std::array::from_fn(|axis| {
        let fitting = fitted_to.into_iter().flat_map(|sizes| (1..=4).map(move |parts| sizes[axis].div_ceil(4 * parts)));
        (0..=members.ilog2()).map(|power| 1 << power).chain(fitting).collect()
    });
    let mut teams = Vec::new();
    for (&down, &across) in downs.iter().flat_map(|down| acrosses.iter().map(move |across| (down, across))) {
        let fits = |&&deep: &&usize| {
            down * across * deep == members || (fitted_to.is_some() && down * across * deep < members)
        };
        teams.extend(depths.iter().filter(fits).map(|&deep| [down, across, deep]));
    }
    teams
}

impl fmt::Display for Tile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, columns, depth], [down, across]) = (self.sizes(), self.blocks.map(|blocks| blocks * self.side));
        let main_loop = format!("{:?}", self.main_loop).to_lowercase();
        write!(formatter, "{main_loop} {rows}x{columns}x{depth} ({down}x{across}) k{}x{}", self.team[2], self.splits)
    }
}
