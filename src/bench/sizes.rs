//! The sizes at which kernels are timed.

use std::fmt;

use crate::gpu::{DeviceKind, Profile};
use crate::model::{Result, require};

/// Keeps the naive product's loop within the 65,535 iterations that older lavapipe allows.
const LONGEST_SIDE: usize = 1 << 17;
const MOST_BYTES: usize = 1 << 30;

/// The sizes for [`time_kernels`](super::time_kernels).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSizes {
    /// M, N and K of each product: a dense layer's batch, outputs and inputs.
    pub products: Vec<[usize; 3]>,
    /// The convolutional layers.
    pub convolutions: Vec<ConvolutionSize>,
    /// The rows and columns of the kernels that memory bounds, and of the copy that is their ceiling.
    pub stream: [usize; 2],
}

/// A layer between square pictures and those of half their side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvolutionSize {
    /// Examples.
    pub batch: usize,
    /// The side of the larger pictures.
    pub side: usize,
    /// The channels of the larger pictures, then of the smaller.
    pub channels: [usize; 2],
}

impl KernelSizes {
    /// Sizes that fill a device of this kind and overflow a GPU's cache, yet take under a minute in all.
    pub fn for_device(kind: DeviceKind) -> Self {
        let (cubes, odd, batch, stream): (&[usize], _, _, _) = match kind {
            DeviceKind::Discrete => (&[1024, 4096], [1001, 777, 1333], 64, [8192, 4096]),
            DeviceKind::Integrated => (&[1024, 2048], [1001, 777, 1333], 64, [2048, 4096]),
            DeviceKind::Software => (&[512], [333, 517, 259], 8, [1024, 2048]),
        };
        let cubes = cubes.iter().map(|&side| [side; 3]);
        Self {
            products: [[128, 400, 784]].into_iter().chain(cubes).chain([odd]).collect(),
            convolutions: vec![
                ConvolutionSize { batch, side: 64, channels: [3, 32] },
                ConvolutionSize { batch, side: 16, channels: [64, 128] },
            ],
            stream,
        }
    }

    /// Refuses what would not fit the device, or would keep it busy until the system resets it.
    pub(super) fn check(&self, profile: &Profile) -> Result<()> {
        let convolutions = self.convolutions.iter().map(ConvolutionSize::as_product);
        for sides in self.products.iter().copied().chain(convolutions).chain([[self.stream[0], self.stream[1], 1]]) {
            let holds = |holds, problem: String| require(holds, "shape", format!("{} {problem}", crossed(&sides)));
            let in_range = sides.iter().all(|side| (1..=LONGEST_SIDE).contains(side));
            holds(in_range, format!("must have sides from 1 to {LONGEST_SIDE}"))?;

            let ([m, n, k], device) = (sides.map(|side| side.next_multiple_of(4)), &profile.name);
            let (gflop, most) = (flops([m, n, k]) / 1e9, 2.0 * profile.submission_flops / 1e9);
            holds(gflop <= most, format!("is {gflop:.1} GFLOP, but a kernel on {device} may have at most {most}"))?;
            let (mib, most) =
                ((4 * (m * k + k * n + m * n)).div_ceil(1 << 20), profile.binding_bytes.min(MOST_BYTES) >> 21);
            holds(mib <= most, format!("needs {mib} MiB, but a kernel on {device} may have at most {most}"))?;
        }
        Ok(())
    }
}

impl ConvolutionSize {
    /// M, N and K of the product that it amounts to.
    pub(super) fn as_product(&self) -> [usize; 3] {
        let pixels = (self.side / 2).saturating_pow(2).saturating_mul(self.batch);
        [pixels, self.channels[1], self.channels[0].saturating_mul(16)]
    }
}

impl fmt::Display for ConvolutionSize {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { batch, side, channels: [large, small] } = *self;
        write!(formatter, "{}:{small}", crossed(&[batch, large, side, side]))
    }
}

pub(super) fn flops(product: [usize; 3]) -> f64 {
    product.iter().fold(2.0, |flops, &side| flops * side as f64)
}

/// `2x3x4`
pub(super) fn crossed(sides: &[usize]) -> String {
    sides.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}
