//! Calls on a model of the default size, once its shaders are compiled. An element is an example.

use std::cell::LazyCell;

use criterion::{Criterion, SamplingMode, Throughput};
use elbo::{Dataset, Inference, SampleOptions, TrainOptions};

use crate::{GPU, generated};

const MANY: usize = 1000;

type Call = fn(&mut Inference, &Dataset);

const CALLS: [(&str, Call); 3] = [
    ("encode", |inference, data| drop(inference.encode(data).unwrap())),
    ("score", |inference, data| drop(inference.score(data).unwrap())),
    ("sample", |inference, data| {
        drop(inference.sample(&SampleOptions { count: data.len(), ..Default::default() }).unwrap());
    }),
];

pub fn calls(criterion: &mut Criterion) {
    calls_on("table", generated::table, criterion);
    calls_on("pictures", generated::pictures, criterion);
}

fn calls_on(name: &str, generate: fn() -> Dataset, criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group(format!("inference/{name}"));
    group.sampling_mode(SamplingMode::Flat);
    let data = LazyCell::new(generate);
    let untrained = TrainOptions { epochs: Some(0), ..Default::default() };
    let model = LazyCell::new(|| elbo::train(&GPU, &data, untrained).unwrap());
    for (name, call) in CALLS {
        for count in [1, MANY] {
            let mut ready = None;
            group.throughput(Throughput::Elements(count as u64)).bench_function(format!("{name} {count}"), |bencher| {
                let (inference, data) = ready.get_or_insert_with(|| {
                    let (mut inference, data) = (model.on(&GPU), generated::first(count, &data));
                    call(&mut inference, &data);
                    (inference, data)
                });
                bencher.iter(|| call(inference, data));
            });
        }
    }
}
