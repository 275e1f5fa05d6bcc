//! A kernel at one size. Only one that has given right results can be timed.

use super::check::Mismatch;
use super::median::{LEAST_SECONDS, median_seconds};
use crate::gpu::Gpu;
use crate::model::{Error, Result};
use crate::plan::Tile;

/// The most repeats, and roughly the most seconds, in one submission.
const MOST_REPEATS: usize = 1000;
const MOST_SECONDS: f64 = 0.1;

/// Why kernels could not be timed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// A size was refused, or the device failed.
    #[error(transparent)]
    Engine(#[from] Error),
    /// The filter leaves nothing to time.
    #[error("no kernel matches `{filter}`; the kernels are: {known}")]
    NoMatch {
        /// The filter.
        filter: String,
        /// The names that there are.
        known: String,
    },
    /// A kernel disagrees with the host.
    #[error(
        "{kernel} is wrong on {device}: result {index} is {got}, not {expected}; update the driver, or report this"
    )]
    WrongResult {
        /// The kernel and its size.
        kernel: String,
        /// The adapter's name.
        device: String,
        /// Which of the results it is.
        index: usize,
        /// What the device gave.
        got: f64,
        /// What f64 gives on the host.
        expected: f64,
    },
}

/// What one run of a kernel does, of whatever bounds its speed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// So many useful floating-point operations.
    Flops(f64),
    /// So many bytes read and written.
    Bytes(usize),
    /// Next to nothing.
    Dispatch,
}

/// One of [`kernels`](super::kernels).
pub struct Kernel {
    /// Its family and its variant, such as `matmul/staged`.
    pub name: &'static str,
    /// Its size, such as `128x400x784`.
    pub size: String,
    /// What one run does.
    pub work: Work,
    pub(super) code: Box<dyn Runnable>,
}

pub(super) trait Runnable {
    /// Compiles it, and runs it once.
    fn run(&self, gpu: &Gpu) -> Result<Compiled<'_>>;
}

/// A kernel that has run once.
pub(super) struct Compiled<'a> {
    pub mismatch: Option<Mismatch>,
    pub tile: Option<Tile>,
    /// The mean seconds of so many runs in one submission.
    pub time: Box<dyn Fn(usize) -> Result<f64> + 'a>,
}

/// A compiled kernel whose results were right.
pub struct CheckedKernel<'a> {
    compiled: Compiled<'a>,
    most_repeats: usize,
}

impl Kernel {
    /// Its name and size, which is what a filter looks in.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.size)
    }

    /// Compiles it, runs it on seeded inputs, and compares some of its results with f64 on the host.
    pub fn check(&self, gpu: &Gpu) -> Result<CheckedKernel<'_>, KernelError> {
        let compiled = self.code.run(gpu)?;
        if let Some(Mismatch { index, got, expected }) = compiled.mismatch {
            let (kernel, device) = (self.label(), gpu.info().name.clone());
            return Err(KernelError::WrongResult { kernel, device, index, got, expected });
        }
        let most_repeats = ((MOST_SECONDS / (compiled.time)(1)?) as usize).clamp(1, MOST_REPEATS);
        Ok(CheckedKernel { compiled, most_repeats })
    }
}

impl CheckedKernel<'_> {
    /// The tile that the planner chose, if it is a product.
    pub fn tile(&self) -> Option<Tile> {
        self.compiled.tile
    }

    /// The seconds that so many runs take in all, by the device's clock where it has one.
    pub fn time(&self, repeats: usize) -> Result<f64> {
        let submissions = (0..repeats).step_by(self.most_repeats).map(|done| self.most_repeats.min(repeats - done));
        submissions.map(|repeats| Ok((self.compiled.time)(repeats)? * repeats as f64)).sum()
    }

    pub(super) fn median_seconds(&self) -> Result<f64> {
        median_seconds(LEAST_SECONDS, self.most_repeats, &self.compiled.time)
    }
}
