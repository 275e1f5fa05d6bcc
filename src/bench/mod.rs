//! Benchmarks of the kernels and of the training step.

mod bandwidth;
mod baseline;
mod catalogue;
mod check;
mod fit;
mod graph_kernel;
mod isolated_product;
mod kernel;
mod median;
mod products;
mod rates;
mod search;
mod sizes;
mod step;
mod timings;
mod tune;
mod workload;

pub use catalogue::kernels;
pub use isolated_product::TileTiming;
pub use kernel::{CheckedKernel, Kernel, KernelError, Work};
pub use rates::{KernelTiming, time_kernels};
pub use search::{TileSearch, search_tiles};
pub use sizes::{ConvolutionSize, KernelSizes};
pub use step::{DispatchTiming, StepTiming, time_step};
pub use tune::{TunedProduct, TuningReport, tune};
pub use workload::Workload;
