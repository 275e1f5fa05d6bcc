//! What `elbo bench kernels` and `elbo bench train` time.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use elbo::Precision;
use elbo::bench::{self, KernelSizes, Work, Workload, time_step};

use crate::GPU;

/// An element is a floating-point operation, or a dispatch.
pub fn kernels(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("kernel");
    group.sampling_mode(SamplingMode::Flat);
    for kernel in bench::kernels(GPU.profile(), &KernelSizes::for_device(GPU.profile().kind)).unwrap() {
        group.throughput(match kernel.work {
            Work::Flops(flops) => Throughput::Elements(flops as u64),
            Work::Bytes(bytes) => Throughput::BytesDecimal(bytes as u64),
            Work::Dispatch => Throughput::Elements(1),
        });
        let checked = LazyCell::new(|| kernel.check(&GPU).unwrap());
        group.bench_function(kernel.label(), |bencher| {
            let checked = &*checked;
            bencher.iter_custom(|repeats| Duration::from_secs_f64(checked.time(repeats as usize).unwrap()));
        });
    }
}

/// Each sample is a training run of its own, of a few seconds. An element is an example.
pub fn steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("step");
    group.sampling_mode(SamplingMode::Flat).measurement_time(Duration::from_secs(30));
    for workload in Workload::NAMES.into_iter().filter_map(Workload::named) {
        group.throughput(Throughput::Elements(workload.batch_size as u64));
        group.bench_function(&workload.name, |bencher| {
            bencher.iter_custom(|steps| {
                let timing = time_step(&GPU, &workload, Precision::F32, false).unwrap();
                Duration::from_secs_f64(steps as f64 * timing.step_us / 1e6)
            });
        });
    }
}
