//! Picks a product's tile from its shape and the profile alone, never from timing, so that runs repeat to the bit.

use super::{MainLoop, Precision, Product, Tile};
use crate::gpu::{DeviceKind, Profile};

/// A product with more operations than this must give every unit of the device a workgroup.
const FILLING_FLOPS: f64 = 5e7;
/// The most that a tile may pad such a product.
const MOST_PADDING: f64 = 1.5;

impl Tile {
    /// The tiles that are `allowed`, by their estimated time.
    pub(crate) fn ranked(
        product: &Product,
        profile: &Profile,
        main_loops: &[MainLoop],
        allowed: impl Fn(&Self) -> bool,
    ) -> Vec<Self> {
        let wasteful = |tile: &Self| {
            product.flops() > FILLING_FLOPS
                && (tile.groups(product) < profile.units || tile.padded_flops(product) > MOST_PADDING * product.flops())
        };
        let candidates = main_loops.iter().flat_map(|&main_loop| Self::candidates(product, profile, main_loop));
        let mut tiles: Vec<_> = candidates.filter(allowed).collect();
        tiles.sort_by_cached_key(|tile| {
            (wasteful(tile), tile.cycles(product, profile) as u64, tile.padded_flops(product) as u64)
        });
        tiles
    }

    /// The main loops worth trying for a product.
    pub(crate) fn main_loops(product: &Product, profile: &Profile, precision: Precision) -> &'static [MainLoop] {
        let fills_matrices = product.sizes().iter().all(|&size| size >= 32);
        match (precision, profile.kind) {
            (Precision::F16, _) if fills_matrices => &[MainLoop::Cooperative],
            (_, DeviceKind::Software) => &[MainLoop::Registers],
            _ => &[MainLoop::Registers, MainLoop::Staged],
        }
    }

    fn cycles(&self, product: &Product, profile: &Profile) -> f64 {
        if profile.kind == DeviceKind::Software {
            self.software_cycles(product)
        } else {
            self.gpu_cycles(product, profile)
        }
    }

    /// Fitted to lavapipe 26. A load whose address differs by thread costs as much as many multiply-adds.
    fn software_cycles(&self, product: &Product) -> f64 {
        const LOADS: [[f64; 2]; 2] = [[45.0, 150.0], [25.0, 115.0]];
        let load = |axis: usize| LOADS[axis][usize::from(self.team[axis] > 1 || self.team[2] > 1)];
        let [down, across] = self.blocks.map(|blocks| blocks as f64);
        let blocks = down * across;
        let turn = 45.0 * blocks + down * load(0) + across * load(1);
        let end = blocks * (if self.team[2] > 1 { 6000.0 } else { 600.0 } + 20.0 * blocks);
        let finish = if self.splits > 1 { 4e5 } else { 0.0 };
        // Larger tiles take the driver longer to compile, which a small product does not repay.
        let compiling = blocks * blocks * 1.5e3;
        let groups = self.groups(product).next_multiple_of(2) as f64;
        groups * ((self.counts(product)[2] * self.unroll) as f64 * turn + end + 200.0) + finish + compiling
    }

    fn gpu_cycles(&self, product: &Product, profile: &Profile) -> f64 {
        let [rows, columns, depth] = self.sizes().map(|size| size as f64);
        let [down, across] = self.blocks.map(|blocks| blocks as f64);
        let unroll = self.unroll as f64;
        let (multiply, operands) = match self.main_loop {
            MainLoop::Registers => (128.0 * down * across, 160.0 * (down + across)),
            MainLoop::Staged => (128.0 * down * across, 64.0 * (down + across)),
            MainLoop::Cooperative => (24.0 * down * across, 48.0 * (down + across)),
        };
        let traffic = (rows + columns) * depth / 12.0;
        // A warp takes as long whether or not its scheduler has others to run.
        let busy = (self.team.iter().product::<usize>() as f64 / profile.threads as f64).max(0.5);
        let busy = if self.main_loop == MainLoop::Cooperative { 1.0 } else { busy };
        let turn = (busy * unroll * (multiply + 0.5 * operands)).max(traffic) + 0.25 * traffic + 40.0;
        let end = down * across * if self.team[2] > 1 { 300.0 } else { 200.0 };
        let turns = self.counts(product)[2] as f64;
        let waves = self.groups(product).div_ceil(profile.units) as f64;
        let latency = turns * 300.0 + down * across * 500.0;
        let [m, n, _] = product.sizes();
        let partials = (m * n * product.phases() * self.splits) as f64 / profile.units as f64;
        let finish = if self.splits > 1 { 4000.0 + partials / 2.0 } else { 0.0 };
        waves * (turns * turn + end) + (waves / 2.0).ceil() * latency + finish
    }
}
