//! Each kind of sum, over more terms than older lavapipe lets a loop take turns.

use elbo::graph::{Axis, GAIN, Source};
use elbo::plan::PlanOptions;
use rand::RngExt;

use crate::support::{Data, Trial, Twin, both_sorts, seeded};

/// Over 65,535 vec4s. The terms are small whole numbers, so the sums must be exact.
const TERMS: usize = 270_001;
const LOGSUMEXP_TERMS: usize = 70_001;

fn check(net: &Twin) {
    let mut random = seeded(6);
    let bits = (0..net.batch * net.source.layout.features()).map(|_| f32::from(random.random::<bool>()));
    let data = Data::new(net.source, bits.collect()).with_labels(1);
    both_sorts().iter().for_each(|gpu| Trial::new(gpu, net, &data, PlanOptions::default()).check_whole_batch());
}

#[test]
fn down_a_batch() {
    let mut net = Twin::new(TERMS, Source::bytes(1));
    net.preset(GAIN, vec![1.0]);
    let mean = net.dense("layer", net.input, 1);
    net.preset("layer.weight", vec![2.0]);
    net.preset("layer.bias", vec![1.0]);
    let (squares, density) = (net.square(mean), net.learned_gaussian(net.input, false, -5.0));
    net.minimise(&[squares, density], &[]);
    check(&net);
}

#[test]
fn along_a_row() {
    let wide = TERMS;
    let mut net = Twin::new(1, Source::floats(wide));
    let (narrow, total) = (net.dense("there", net.input, 1), net.sum(net.input, Axis::Features));
    let back = net.dense("back", narrow, wide);
    for name in ["there.weight", "there.bias", "back.weight", "back.bias"] {
        net.preset_cycle(name, &[1.0, 2.0, -1.0]);
    }
    net.output(narrow);
    net.output(total);
    net.minimise(&[back], &[]);
    check(&net);
}

#[test]
fn a_logsumexp_along_a_row() {
    let mut net = Twin::new(2, Source::floats(LOGSUMEXP_TERMS));
    let totals = net.logsumexp(net.input, Axis::Features);
    net.output(totals);
    check(&net);
}

#[test]
fn over_draws() {
    let mut net = Twin::new(2, Source::floats(3));
    let (noise, heads) = (net.noise(LOGSUMEXP_TERMS, 1), net.heads(net.input, 1));
    let z = net.draw(heads, noise);
    let sums = net.sum(z, Axis::Features);
    let bound = net.logsumexp(sums, Axis::Draws);
    net.output(bound);
    net.minimise(&[bound], &[]);
    check(&net);
}
