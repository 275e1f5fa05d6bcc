//! The terms of the cost model.

use serde::{Deserialize, Serialize};

/// What each kind of work in a matrix product costs, in cycles of one unit. Only their ratios matter.
///
/// The planner counts a tile's work in the same struct, so its estimate is a dot product, which `elbo tune` can fit.
/// A *block* is 4x4 floats, or one cooperative matrix. Each term is for a whole workgroup.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
#[serde(default)]
pub struct Costs {
    /// Multiplying two blocks in registers.
    pub multiply: f64,
    /// The same on matrix units.
    pub matrix_multiply: f64,
    /// Loading a block of A, or of B, from storage, at an address that all threads share.
    pub uniform_load: [f64; 2],
    /// The same at addresses that differ by thread.
    pub varying_load: [f64; 2],
    /// More, if the threads' addresses lie rows apart.
    pub strided_load: f64,
    /// More, if they come from a convolution's windows.
    pub window_load: f64,
    /// Loading a block from workgroup memory.
    pub staged_load: f64,
    /// The same for matrix units.
    pub matrix_load: f64,
    /// A byte of a workgroup's operands, from the cache that all units share.
    pub fetched_byte: f64,
    /// More, if it passes through workgroup memory.
    pub staged_byte: f64,
    /// An iteration of the main loop.
    pub iteration: f64,
    /// The square of a thread's blocks, each iteration: sums that no longer fit the registers.
    pub spill: f64,
    /// Waiting for an iteration's loads. Resident workgroups wait together.
    pub load_latency: f64,
    /// The epilogue of a block.
    pub epilogue: f64,
    /// The square of a thread's blocks: picking each one out for the epilogue.
    pub block_select: f64,
    /// Adding up a block's slices of K through workgroup memory.
    pub merge: f64,
    /// Waiting for the loads of a block's epilogue. Resident workgroups wait together.
    pub epilogue_latency: f64,
    /// Starting a workgroup.
    pub workgroup: f64,
    /// The dispatch that adds up the partial sums of a split product.
    pub split: f64,
    /// One of those partial sums.
    pub partial_sum: f64,
    /// The square of a thread's blocks, once: compiling them. `elbo tune` only scales it with the rest.
    pub compile: f64,
}

impl Costs {
    /// Reasoned from the instruction rates of an SM that runs eight warps.
    pub(super) fn of_gpu() -> Self {
        Self {
            multiply: 128.0,
            matrix_multiply: 24.0,
            uniform_load: [100.0; 2],
            varying_load: [100.0; 2],
            strided_load: 40.0,
            window_load: 40.0,
            staged_load: 40.0,
            matrix_load: 16.0,
            fetched_byte: 0.03,
            iteration: 40.0,
            load_latency: 300.0,
            epilogue: 200.0,
            merge: 100.0,
            epilogue_latency: 500.0,
            split: 9000.0,
            partial_sum: 0.5,
            ..Self::default()
        }
    }

    /// Fitted to lavapipe 26.
    pub(super) fn of_software() -> Self {
        Self {
            multiply: 45.0,
            matrix_multiply: 2000.0,
            uniform_load: [45.0, 25.0],
            varying_load: [150.0, 115.0],
            staged_load: 130.0,
            matrix_load: 500.0,
            staged_byte: 0.8,
            epilogue: 600.0,
            block_select: 20.0,
            merge: 5400.0,
            workgroup: 200.0,
            split: 2e5,
            compile: 750.0,
            ..Self::default()
        }
    }

    pub(crate) fn terms(&self) -> &[f64] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    #[cfg(feature = "models")]
    pub(crate) fn terms_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    /// The cost of so much work.
    pub(crate) fn dot(&self, work: &Self) -> f64 {
        self.terms().iter().zip(work.terms()).map(|(cost, count)| cost * count).sum()
    }
}
