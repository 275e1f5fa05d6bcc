//! Whole files read and written, through the system's cache. An element is a value.

use std::cell::LazyCell;
use std::path::Path;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use elbo::Dataset;
use elbo::data::Writer;
use tempfile::TempDir;

use crate::generated;

/// Each file's name, which picks its format, and its data.
fn files() -> [(&'static str, Dataset); 4] {
    let (table, pictures) = (generated::table(), generated::pictures());
    [
        ("table.csv", table.clone()),
        ("table.npy", table),
        ("pictures/", generated::first(1000, &pictures)),
        ("pictures.npy", pictures),
    ]
}

pub fn readers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("read");
    group.sampling_mode(SamplingMode::Flat);
    for (name, data) in files() {
        let folder = LazyCell::new(|| {
            let folder = TempDir::new().unwrap();
            write(&folder.path().join(name), &data, &values(&data));
            folder
        });
        group.throughput(throughput(&data)).bench_function(name, |bencher| {
            let path = folder.path().join(name);
            bencher.iter(|| Dataset::read(&path, &Default::default()).unwrap());
        });
    }
}

pub fn writers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("write");
    group.sampling_mode(SamplingMode::Flat);
    for (name, data) in files() {
        group.throughput(throughput(&data)).bench_function(name, |bencher| {
            let values = values(&data);
            let write_in = |folder: &mut TempDir| write(&folder.path().join(name), &data, &values);
            bencher.iter_batched_ref(|| TempDir::new().unwrap(), write_in, BatchSize::PerIteration);
        });
    }
}

fn write(path: &Path, data: &Dataset, values: &[f64]) {
    let mut writer = Writer::create(path, data.form(), data.len()).unwrap();
    writer.push(values).unwrap();
    writer.finish().unwrap();
}

fn values(data: &Dataset) -> Vec<f64> {
    (0..data.len()).flat_map(|index| data.example(index)).collect()
}

fn throughput(data: &Dataset) -> Throughput {
    Throughput::Elements((data.len() * data.form().features()) as u64)
}
