//! `cargo bench [FILTER]`: the kernels, the training step, inference, and the readers and writers.
//!
//! Each benchmark is set up on first use, so that a filter skips that work too.

mod engine;
mod files;
mod generated;
mod inference;

use std::sync::LazyLock;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use elbo::Gpu;

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::best().unwrap());

criterion_group! {
    name = all;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = engine::kernels, engine::steps, inference::calls, files::readers, files::writers
}
criterion_main!(all);
