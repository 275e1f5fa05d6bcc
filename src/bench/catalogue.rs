//! Every kernel that is timed, in order.

use super::kernel::Subject;
use super::planned::Planned;
use super::sizes::{crossed, flops};
use super::{Kernel, KernelSizes, Work, products, streams, yardstick};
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
        yardstick::multiply_add("ceiling/multiply-add", profile),
        yardstick::copy("ceiling/copy", profile, sizes.stream),
        Kernel { work: Work::Dispatch, ..yardstick::copy("ceiling/dispatch", profile, [1, 4]) },
    ];
    for &size in &sizes.products {
        let kernel = |name, it| planned(name, crossed(&size), Work::Flops(flops(size)), it);
        all.extend([
            yardstick::naive_product("matmul/naive", profile, size),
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
        let kernel = |name, it| planned(name, size.to_string(), Work::Flops(flops(size.as_product())), it);
        all.extend([
            kernel("conv/forward", products::convolution(size)?),
            kernel("conv/transposed", products::transposed_convolution(size)?),
            kernel("conv/weight-gradient", products::convolution_weight_gradient(size)?),
        ]);
    }

    // The numbers are the bytes read and written for each cell.
    let kernel = |name, size: [usize; 2], bytes: usize, it| {
        planned(name, crossed(&size), Work::Bytes(bytes * size[0] * size[1]), it)
    };
    let size @ [rows, columns] = sizes.stream;
    let (heads, weights) = ([rows, columns.next_multiple_of(2)], [rows.div_ceil(2), columns]);
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    all.extend([
        kernel("gather/floats", size, 8, streams::gather_floats(size)?),
        kernel("gather/bytes", size, 5, streams::gather_bytes(size)?),
        kernel("activation/relu", size, 8, streams::activation(size, Relu, |x| x.max(0.0))?),
        kernel("activation/leaky-relu", size, 8, streams::activation(size, LeakyRelu, |x| x.max(x / 100.0))?),
        kernel("activation/tanh", size, 8, streams::activation(size, Tanh, f64::tanh)?),
        kernel("activation/sigmoid", size, 8, streams::activation(size, Sigmoid, sigmoid)?),
        kernel("activation/silu", size, 8, streams::activation(size, Silu, move |x| x * sigmoid(x))?),
        kernel("latent/reparametrise", heads, 8, streams::reparametrise(heads)?),
        kernel("latent/kl", heads, 8, streams::kl(heads)?),
        kernel("likelihood/bernoulli", size, 8, streams::bernoulli(size)?),
        kernel("likelihood/gaussian", size, 8, streams::gaussian(size)?),
        kernel("sum/rows", size, 4, streams::row_sums(size)?),
        kernel("sum/columns", size, 4, streams::column_sums(size)?),
        kernel("adam", weights, 24, streams::adam(weights)?),
    ]);
    Ok(all)
}

fn planned(name: &'static str, size: String, work: Work, planned: Planned) -> Kernel {
    Kernel { name, size, work, subject: Subject::Planned(Box::new(planned)) }
}
