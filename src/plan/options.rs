//! What a caller may choose about a plan.

use crate::kernels::{MainLoop, Precision};

/// How tasks become dispatches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// [`Schedule::Chained`] for small networks, else [`Schedule::Shared`].
    #[default]
    Fastest,
    /// One task a dispatch.
    Plain,
    /// Horizontal fusion: independent tasks run in one dispatch.
    Shared,
    /// The tasks that need only their own rows run in turn in one dispatch; the rest are fused horizontally.
    Chained,
}

/// Choices for [`plan`](super::plan). The defaults are what training uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanOptions {
    /// The arithmetic of the products.
    pub precision: Precision,
    /// How tasks become dispatches.
    pub schedule: Schedule,
    /// The main loop of every product outside a chain, where the device can run it; by default the fastest.
    pub main_loop: Option<MainLoop>,
    /// Gives each product the tile this far down its list, which starts with the best and wraps around.
    #[cfg(feature = "test-hooks")]
    pub rank: usize,
    /// Whether one generic shader runs all tasks, which read their sizes from a table. That compiles far sooner, and runs a
    /// little slower. By default they do where compiling would take longer than a short run.
    pub generic_shader: Option<bool>,
}

impl PlanOptions {
    pub(super) fn rank(&self) -> usize {
        #[cfg(feature = "test-hooks")]
        return self.rank;
        #[cfg(not(feature = "test-hooks"))]
        0
    }
}
