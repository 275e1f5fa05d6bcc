//! Every kernel that is timed, in order.

use super::graph_kernel::GraphKernel;
use super::sizes::{crossed, flops};
use super::{Kernel, KernelSizes, Work, bandwidth, baseline, products};
use crate::gpu::Profile;
use crate::graph::Activation::{LeakyRelu, Relu, Sigmoid, Silu, Tanh};
use crate::model::Result;
use crate::plan::MainLoop;

/// What the names of the ceilings start with.
pub(super) const CEILING: &str = "ceiling/";

/// The ceilings, the ladder of matrix products, and the engine's other kernels. None is compiled yet.
pub fn kernels(profile: &Profile, sizes: &KernelSizes) -> Result<Vec<Kernel>> {
    sizes.check(profile)?;
    let mut all = vec![
        baseline::multiply_add("ceiling/multiply-add", profile),
        baseline::copy("ceiling/copy", profile, sizes.stream),
        Kernel { work: Work::Dispatch, ..baseline::copy("ceiling/dispatch", profile, [1, 4]) },
    ];
    for &size in &sizes.products {
        let kernel = |name, it| of_graph(name, crossed(&size), Work::Flops(flops(size)), it);
        all.extend([
            baseline::naive_product("matmul/naive", profile, size),
            kernel("matmul/registers", products::forward(size, MainLoop::Registers)?),
            kernel("matmul/staged", products::forward(size, MainLoop::Staged)?),
        ]);
        if profile.matrix_units.is_some() {
            all.push(kernel("matmul/cooperative", products::forward(size, MainLoop::Cooperative)?));
        }
        all.extend([
            kernel("dense/input-gradient", products::input_gradient(size)?),
            kernel("dense/weight-gradient", products::weight_gradient(size)?),
        ]);
    }
    for &size in &sizes.convolutions {
        let kernel = |name, it| of_graph(name, size.to_string(), Work::Flops(flops(size.as_product())), it);
        all.extend([
            kernel("conv/forward", products::convolution(size)?),
            kernel("conv/transposed", products::transposed_convolution(size)?),
            kernel("conv/weight-gradient", products::convolution_weight_gradient(size)?),
        ]);
    }

    // The numbers are the bytes read and written for each cell.
    let kernel = |name, size: [usize; 2], bytes: usize, it| {
        of_graph(name, crossed(&size), Work::Bytes(bytes * size[0] * size[1]), it)
    };
    let size @ [rows, columns] = sizes.stream;
    let (heads, weights) = ([rows, columns.next_multiple_of(2)], [rows.div_ceil(2), columns]);
    all.extend([
        kernel("gather/floats", size, 8, bandwidth::gather_floats(size)?),
        kernel("gather/bytes", size, 5, bandwidth::gather_bytes(size)?),
        kernel("activation/relu", size, 8, bandwidth::activation(size, Relu)?),
        kernel("activation/leaky-relu", size, 8, bandwidth::activation(size, LeakyRelu)?),
        kernel("activation/tanh", size, 8, bandwidth::activation(size, Tanh)?),
        kernel("activation/sigmoid", size, 8, bandwidth::activation(size, Sigmoid)?),
        kernel("activation/silu", size, 8, bandwidth::activation(size, Silu)?),
        kernel("latent/reparametrise", heads, 8, bandwidth::reparametrise(heads)?),
        kernel("latent/kl", heads, 8, bandwidth::kl(heads)?),
        kernel("likelihood/bernoulli", size, 8, bandwidth::bernoulli(size)?),
        kernel("likelihood/gaussian", size, 8, bandwidth::gaussian(size)?),
        kernel("sum/rows", size, 4, bandwidth::row_sums(size)?),
        kernel("sum/columns", size, 4, bandwidth::column_sums(size)?),
        kernel("adam", weights, 24, bandwidth::adam(weights)?),
    ]);
    Ok(all)
}

fn of_graph(name: &'static str, size: String, work: Work, kernel: GraphKernel) -> Kernel {
    Kernel { name, size, work, code: Box::new(kernel) }
}
