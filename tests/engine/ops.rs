//! The general ops and their gradients: arithmetic, broadcasting, reductions, and moving elements.

use elbo::Activation;
use elbo::graph::{Axis, Graph, Init, Layout, SHIFT, Source, Window};
use elbo::plan::{PlanOptions, Schedule};
use elbo::reference::formulas;

use crate::support::{Both, Data, Trial, Twin, both_sorts, gpu, in_patches};

const BATCH: usize = 5;
const PICTURE: [usize; 3] = [5, 3, 4];

/// A network on pictures, and a trained picture in it.
fn start() -> (Twin, Both) {
    let mut net = Twin::new(BATCH, Source::floats(PICTURE));
    net.preset(SHIFT, vec![0.5]);
    let x = net.convolution("first", net.input, PICTURE[0], Window::new(3, 1, 1));
    (net, x)
}

/// Outputs these values, and trains on functions of them whose gradients differ from element to element.
fn finish(mut net: Twin, values: &[Both]) -> (Twin, Data) {
    values.iter().for_each(|&value| net.output(value));
    let terms = Vec::from_iter(values.iter().map(|&value| net.square(value)));
    net.minimise(&terms, &[]);
    let data = Data::uniform(net.source, 2 * BATCH).with_labels(1);
    (net, data)
}

fn check(net: Twin, values: &[Both]) {
    let (net, data) = finish(net, values);
    Trial::new(&gpu(), &net, &data, PlanOptions::default()).with_differences().check_steps(2);
}

#[test]
fn arithmetic() {
    let (mut net, x) = start();
    let (gate, half) = (net.activate(x, Activation::Sigmoid), net.constant(0.5));
    let positive = net.add(gate, half);
    let values = [
        net.binary(Graph::subtract, formulas::subtract, half, x),
        net.multiply(x, gate),
        net.binary(Graph::divide, formulas::divide, x, positive),
        net.unary(Graph::sqrt, formulas::sqrt, positive),
        net.unary(Graph::exp, formulas::exp, x),
        net.unary(Graph::log, formulas::log, positive),
        net.negate(x),
        net.abs(x),
    ];
    check(net, &values);
}

#[test]
fn no_gradient_flows_through_detach() {
    let (mut net, x) = start();
    let other = net.dense("only_detached", x, PICTURE);
    let detached = net.detach(other);
    let product = net.multiply(x, detached);
    let (net, data) = finish(net, &[product]);
    Trial::new(&gpu(), &net, &data, PlanOptions::default()).check_steps(2);
}

#[test]
fn every_axis_broadcasts() {
    let (mut net, x) = start();
    let layouts =
        [Layout::Scalar, Layout::Plain(1), Layout::Plain(5), [1, 3, 4].into(), [5, 1, 4].into(), [5, 3, 1].into()];
    let mut values = Vec::new();
    for (index, layout) in layouts.into_iter().enumerate() {
        let shared = net.parameter(&format!("shared{index}"), layout, Init::Normal(1.0));
        let own = net.dense(&format!("own{index}"), x, layout);
        values.extend([net.multiply(shared, x), net.add(x, own)]);
    }
    let (by_channel, by_pixel) = (net.dense("by_channel", x, 5), net.dense("by_pixel", x, [1, 3, 4]));
    values.extend([net.multiply(by_channel, by_pixel), net.broadcast(by_pixel, PICTURE)]);
    check(net, &values);
}

#[test]
fn every_axis_reduces() {
    let (mut net, x) = start();
    let mut values = Vec::new();
    for axis in [Axis::Channels, Axis::Pixels, Axis::Features] {
        values.extend([net.sum(x, axis), net.mean(x, axis), net.logsumexp(x, axis)]);
    }
    // The short batch of the second step must count only its own rows.
    let (mean, sum) = (net.mean(x, Axis::Batch), net.sum(x, Axis::Batch));
    values.extend([net.binary(Graph::subtract, formulas::subtract, x, mean), net.multiply(x, sum)]);
    check(net, &values);
}

#[test]
fn draws_broadcast_and_reduce() {
    let (mut net, x) = start();
    let (noise, heads) = (net.noise(3, 5), net.heads(x, 5));
    let z = net.draw(heads, noise);
    let spread = net.multiply(x, z);
    let values = [net.mean(spread, Axis::Draws), net.logsumexp(z, Axis::Draws), net.logsumexp(z, Axis::Channels)];
    check(net, &values);
}

#[test]
fn elements_move() {
    let (mut net, x) = start();
    let (flat, middle, one) = (net.reshape(x, 60), net.slice(x, 1..4), net.slice(x, 4..5));
    let (folded, joined) = (net.reshape(flat, [2, 5, 6]), net.concat(one, x));
    let larger = net.upsample(middle, 3);
    let convolved = net.convolution("second", larger, 2, Window::new(3, 2, 0));
    check(net, &[flat, folded, joined, larger, convolved]);
}

/// Vectors this small run as a chain, where a gather reads workgroup memory.
#[test]
fn vectors_move_within_a_chain() {
    for gpu in both_sorts() {
        let mut net = Twin::new(BATCH, Source::floats(9));
        let x = net.dense("first", net.input, 11);
        let (left, right) = (net.slice(x, 0..6), net.slice(x, 5..11));
        let gated = net.multiply(left, right);
        let joined = net.concat(gated, net.input);
        let last = net.dense("last", joined, 3);
        let (net, data) = finish(net, &[last]);
        let mut trial =
            Trial::new(&gpu, &net, &data, PlanOptions { schedule: Schedule::Chained, ..Default::default() });
        assert!(trial.program.plan().dispatches()[0].tasks.len() > 5);
        trial.check_steps(2);
    }
}

#[test]
fn any_picture_serves_as_heads() {
    let (mut net, x) = start();
    let doubled = net.convolution("heads", x, 6, Window::new(1, 1, 0));
    let heads = net.as_heads(doubled);
    let (means, kl) = (net.means(heads), net.kl(heads, 0.0));
    let decoded = net.convolution("decoder", means, 2, Window::new(3, 1, 1));
    let back = net.transposed_convolution("back", means, [5, 7, 8].into(), Window::HALVING);
    check(net, &[kl, decoded, back]);
}

#[test]
fn the_border_of_space_to_depth_reaches_no_result() {
    let mut net = Twin::new(BATCH, in_patches(Source::floats([2, 5, 6])));
    let hidden = net.convolution("there", net.input, 3, Window::HALVING);
    let back = net.transposed_convolution("back", hidden, [2, 5, 6].into(), Window::HALVING);
    let by_channel = net.parameter("log_variance", 2, Init::Normal(1.0));
    let values = [
        back,
        net.sum(back, Axis::Features),
        net.dense("dense", back, 2),
        net.convolution("again", back, 2, Window::HALVING),
        net.convolution("same", net.input, 2, Window::new(3, 1, 1)),
        net.add(back, net.input),
        net.gaussian(back, by_channel),
    ];
    check(net, &values);
}

#[test]
fn a_normalised_residual_block_with_attention() {
    let (mut net, x) = start();
    let mean = net.mean(x, Axis::Pixels);
    let centred = net.binary(Graph::subtract, formulas::subtract, x, mean);
    let (squares, epsilon) = (net.square(centred), net.constant(1e-2));
    let variance = net.mean(squares, Axis::Pixels);
    let variance = net.add(variance, epsilon);
    let deviation = net.unary(Graph::sqrt, formulas::sqrt, variance);
    let normal = net.binary(Graph::divide, formulas::divide, centred, deviation);

    let scores = net.matmul(normal, x, true);
    let log_total = net.logsumexp(scores, Axis::Channels);
    let log_weights = net.binary(Graph::subtract, formulas::subtract, scores, log_total);
    let weights = net.unary(Graph::exp, formulas::exp, log_weights);
    let attended = net.matmul(weights, x, false);
    let output = net.add(x, attended);
    let (net, data) = finish(net, &[output]);
    both_sorts()
        .iter()
        .for_each(|gpu| Trial::new(gpu, &net, &data, PlanOptions::default()).with_differences().check_steps(2));
}
