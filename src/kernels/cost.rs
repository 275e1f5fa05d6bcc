//! Estimates a tile's time from the product's shape and the profile alone, never from timing, so that runs repeat to the bit.

use super::product::View;
use super::{MainLoop, Product, Tile};
use crate::gpu::{Costs, Profile};

/// A product with more operations than this must give a workgroup to most of the device.
const FILLING_FLOPS: f64 = 5e7;
const FILLED_SHARE: f64 = 0.75;
/// If a GPU's threads add more blocks than this in a row, each unit must get two, to hide their waits.
const LONG_LOOP: usize = 512;
/// The most that a tile may pad such a product.
const MOST_PADDING: f64 = 1.5;
/// Beyond so many resident workgroups, more hide no more latency.
pub(crate) const MOST_RESIDENT: usize = 4;
/// Memory moves in sectors of this many bytes, however few of them are wanted.
const SECTOR_BYTES: usize = 32;

impl Tile {
    /// Whether it leaves much of the device idle, or busy with padding, on a product where that counts.
    pub(crate) fn is_wasteful(&self, product: &Product, profile: &Profile) -> bool {
        let is_long = profile.occupancy.is_some() && self.terms(product) > LONG_LOOP * self.side;
        let share = if is_long { 2.0 } else { FILLED_SHARE };
        let idle = (self.groups(product) as f64) < share * profile.saturating_groups() as f64;
        product.flops() > FILLING_FLOPS && (idle || self.padded_flops(product) > MOST_PADDING * product.flops())
    }

    /// About how many registers a thread takes. Fitted to what RADV's compiler reports.
    pub(super) fn registers(&self, product: &Product, profile: &Profile) -> usize {
        let [down, across] = self.blocks;
        let each_address = product.operands().map(|matrix| if matrix.view.is_im2col() { 3 } else { 1 });
        let prefetched = |each_value: usize| -> usize {
            let stagings = self.staging(product).into_iter().zip(each_address);
            stagings.map(|(it, address)| (it.rows * it.width).div_ceil(profile.threads) * (each_value + address)).sum()
        };
        let indices = if product.convolution().is_some() { 32 } else { 16 };
        indices
            + match (self.main_loop, profile.matrix_units) {
                (MainLoop::Cooperative, Some(units)) => {
                    self.side * self.side * (down * across + down + across) / units.subgroup + prefetched(2)
                }
                (MainLoop::Staged, _) => 16 * (down * across + down + across) + prefetched(4),
                _ => 16 * (down * across + self.unroll * (down + across)) + 4 * (down * each_address[0] + across),
            }
    }

    /// How many of its workgroups a unit holds at once.
    pub(crate) fn resident(&self, product: &Product, profile: &Profile) -> usize {
        let Some(unit) = profile.occupancy else { return 1 };
        let by_registers = unit.registers / (profile.threads * self.registers(product, profile));
        by_registers.min(unit.workgroup_bytes / self.memory(product).bytes().max(1)).clamp(1, MOST_RESIDENT)
    }

    /// How often the busiest unit does each kind of work, when it holds so many workgroups at once.
    pub(crate) fn work(&self, product: &Product, profile: &Profile, resident: usize) -> Costs {
        let [down, across] = self.blocks.map(|blocks| blocks as f64);
        let (blocks, iterations) = (down * across, self.counts(product)[2] as f64);
        let groups_a_unit = self.groups(product).div_ceil(profile.units);
        let (waves, groups_a_unit) = (groups_a_unit.div_ceil(resident) as f64, groups_a_unit as f64);
        let mut work = Costs {
            iteration: groups_a_unit * iterations,
            load_latency: waves * iterations,
            epilogue: groups_a_unit * blocks,
            block_select: groups_a_unit * blocks * blocks,
            merge: if self.workers[2] > 1 { groups_a_unit * blocks } else { 0.0 },
            epilogue_latency: waves * blocks,
            workgroup: groups_a_unit,
            compile: blocks * blocks,
            ..Costs::default()
        };
        if self.splits > 1 {
            let [m, n, _] = product.sizes();
            (work.split, work.partial_sum) =
                (1.0, (m * n * product.batches() * self.splits) as f64 / profile.units as f64);
        }

        let steps = groups_a_unit * iterations * self.unroll as f64;
        // A warp takes as long whether or not its scheduler has others to run.
        let busy_steps = steps * (self.worker_count() as f64 / profile.threads as f64).max(0.5);
        match self.main_loop {
            MainLoop::Registers => (work.multiply, work.spill) = (busy_steps * blocks, busy_steps * blocks * blocks),
            MainLoop::Staged => (work.multiply, work.staged_load) = (steps * blocks, steps * (down + across)),
            MainLoop::Cooperative => {
                (work.matrix_multiply, work.matrix_load) = (steps * blocks, steps * (down + across))
            }
        }
        for (axis, (matrix, staging)) in product.operands().into_iter().zip(self.staging(product)).enumerate() {
            let row_bytes = staging.width * if self.main_loop == MainLoop::Cooperative { 8 } else { 16 };
            let (loads, bytes);
            if self.main_loop == MainLoop::Registers {
                (loads, bytes) = (busy_steps * self.blocks[axis] as f64, staging.rows * row_bytes);
                let varying = self.workers[axis] > 1 || self.workers[2] > 1;
                (if varying { &mut work.varying_load } else { &mut work.uniform_load })[axis] = loads;
                let rows_apart = self.workers[if matrix.k_major { axis } else { 2 }] > 1;
                work.strided_load += if rows_apart { loads } else { 0.0 };
            } else {
                loads = work.iteration * (staging.rows * staging.width).div_ceil(profile.threads) as f64 / 4.0;
                bytes = staging.rows * row_bytes.max(SECTOR_BYTES);
                work.staged_byte += work.iteration * bytes as f64;
            }
            work.fetched_byte += work.iteration * bytes as f64;
            work.window_load += if matrix.view.is_im2col() { loads } else { 0.0 };
        }
        work
    }
}

impl View {
    fn is_im2col(self) -> bool {
        matches!(self, Self::Im2col | Self::PhasePixels)
    }
}
