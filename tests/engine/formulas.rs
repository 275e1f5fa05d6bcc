//! Each op and its gradient, at ordinary values and at its extremes.

use elbo::Activation;
use elbo::graph::{Axis, FILL, GAIN, Layout, SHIFT, Source, Weights, Window};
use elbo::plan::PlanOptions;

use crate::support::{Data, Trial, Twin, gpu, in_patches};

const BATCH: usize = 9;
const ROW: Layout = Layout::Plain(7);

/// Returns the weights after three steps.
fn check(net: &Twin, data: &Data) -> Weights {
    let mut trial = Trial::new(&gpu(), net, data, PlanOptions::default()).with_differences();
    trial.check_steps(3);
    trial.weights
}

fn data(net: &Twin) -> Data {
    Data::uniform(net.source, 2 * BATCH)
}

#[test]
fn every_activation_saturates() {
    use Activation::*;
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let x = net.dense("layer", net.input, Layout::Plain(10));
    net.preset("layer.bias", vec![-100.0, -20.0, -3.0, -1.0, 0.0, 0.0, 1.0, 3.0, 20.0, 100.0]);
    let terms = [Relu, LeakyRelu, Tanh, Sigmoid, Silu].map(|function| net.activate(x, function));
    terms.iter().for_each(|&term| net.output(term));
    net.minimise(&terms, &[]);
    check(&net, &data(&net));
}

#[test]
fn abs_has_no_gradient_at_zero() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let x = net.dense("layer", net.input, ROW);
    net.preset_cycle("layer.weight", &[0.0]);
    net.preset("layer.bias", vec![-100.0, -3.0, -1.0, 0.0, 1.0, 3.0, 100.0]);
    let size = net.abs(x);
    net.output(size);
    net.minimise(&[size], &[]);
    assert_eq!(check(&net, &data(&net))["layer.bias"].values[3], 0.0);
}

#[test]
fn bernoulli_takes_huge_logits_and_missing_cells() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let logits = net.dense("layer", net.input, ROW);
    net.preset("layer.bias", vec![-1000.0, -90.0, -2.0, 0.0, 2.0, 90.0, 1000.0]);
    let loss = net.bernoulli(logits);
    net.report("loss", loss);
    net.minimise(&[loss], &[]);
    check(&net, &data(&net).with_gaps());
}

#[test]
fn binarised_bytes_are_both_input_and_target() {
    let mut net = Twin::new(BATCH, Source { binarize: true, ..Source::bytes(Layout::Plain(8)) });
    let logits = net.dense("layer", net.input, Layout::Plain(8));
    let loss = net.bernoulli(logits);
    net.report("loss", loss);
    net.minimise(&[loss], &[]);
    check(&net, &data(&net));
}

#[test]
fn a_learned_variance_stops_at_its_floor() {
    const FLOOR: f32 = -0.03;
    for by_feature in [true, false] {
        let mut net = Twin::new(BATCH, Source { by_feature, ..Source::floats(ROW) });
        for (name, first) in [(SHIFT, 0.4), (GAIN, 0.5), (FILL, -0.2)] {
            net.preset(name, (0..if by_feature { 7 } else { 1 }).map(|at| first + 0.01 * at as f32).collect());
        }
        let mean = net.dense("layer", net.input, ROW);
        let loss = net.learned_gaussian(mean, by_feature, FLOOR);
        net.report("loss", loss);
        net.minimise(&[loss], &[]);
        let weights = check(&net, &data(&net).with_gaps());
        assert!(weights["spread"].values.iter().all(|&value| value == FLOOR), "{:?}", weights["spread"]);
    }
}

#[test]
fn a_fill_for_missing_pixels_stays_out_of_the_border() {
    let picture = Layout::Picture([3, 5, 4]);
    let mut net = Twin::new(BATCH, in_patches(Source::floats(picture)));
    net.preset(FILL, vec![0.7]);
    let hidden = net.convolution("there", net.input, 3, Window::HALVING);
    let output = net.transposed_convolution("back", hidden, picture, Window::HALVING);
    let mean = net.activate(output, Activation::Sigmoid);
    let loss = net.learned_gaussian(mean, false, -5.0);
    let total = net.sum(loss, Axis::Features);
    net.output(hidden);
    net.output(total);
    net.minimise(&[total], &[]);
    check(&net, &data(&net).with_gaps());
}

#[test]
fn kl_takes_beta_and_free_bits() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let heads = net.heads(net.input, 5);
    net.preset("mean.bias", vec![0.0, 0.0, 0.5, 3.0, -3.0]);
    let (kl, means) = (net.kl(heads, 0.25), net.means(heads));
    let squares = net.square(means);
    net.output(means);
    net.report("kl", kl);
    net.minimise(&[squares], &[kl]);
    check(&net, &data(&net));
}

#[test]
fn the_log_variance_is_clamped() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let (noise, heads) = (net.noise(1, 7), net.heads(net.input, 7));
    net.preset("log_variance.bias", vec![-200.0, -33.0, -27.0, 0.0, 7.0, 13.0, 200.0]);
    let terms = [net.draw(heads, noise), net.kl(heads, 0.0), net.log_ratio(heads, noise)];
    terms.iter().for_each(|&term| net.output(term));
    net.minimise(&terms, &[]);
    check(&net, &data(&net));
}

#[test]
fn logsumexp_takes_terms_far_apart() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let totals = [("low", [-1000.0, -999.0, 1000.0]), ("high", [1000.0, 1001.0, 3000.0])].map(|(name, biases)| {
        let terms = net.dense(name, net.input, Layout::Plain(6));
        net.preset_cycle(&format!("{name}.bias"), &biases);
        net.logsumexp(terms, Axis::Features)
    });
    totals.iter().for_each(|&total| net.output(total));
    net.minimise(&totals[..1], &totals[1..]);
    check(&net, &data(&net));
}

#[test]
fn a_value_used_several_times_gets_all_its_gradients() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let (noise, heads) = (net.noise(3, 3), net.heads(net.input, 3));
    let (z, means) = (net.draw(heads, noise), net.means(heads));
    let (doubled, shifted) = (net.add(means, means), net.add(z, means));
    let (squares, sums) = (net.square(shifted), net.sum(doubled, Axis::Features));
    let squared_sums = net.square(sums);
    net.output(squares);
    net.minimise(&[squares, squared_sums, shifted], &[doubled, sums]);
    check(&net, &data(&net));
}

#[test]
fn a_cross_product_counts_only_the_batch() {
    let mut net = Twin::new(BATCH, Source::floats(ROW));
    let (a, b) = (net.dense("a", net.input, Layout::Plain(6)), net.dense("b", net.input, Layout::Plain(3)));
    let product = net.cross_product(a, b);
    net.report("product", product);
    check(&net, &data(&net));
}
