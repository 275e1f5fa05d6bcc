//! The kernels that arithmetic bounds: for each, a graph that has it, and the terms of its results.
//!
//! A weight gradient's task also runs Adam, as it does in training.

use super::ConvolutionSize;
use super::check::{F16_TOLERANCE, F32_TOLERANCE, matrix, spot_check};
use super::planned::{Planned, minimise_square, start};
use crate::graph::{Graph, Layout, Source, Value};
use crate::kernels::GRADIENT_SCALE;
use crate::model::Result;
use crate::plan::MainLoop;

/// A graph of y = x W, with W named `layer`.
pub(super) fn dense([m, n, k]: [usize; 3]) -> Result<(Graph, Value)> {
    let (mut graph, batch) = start(m, Source::floats(Layout::Plain(k)))?;
    let y = graph.project("layer", batch.input, Layout::Plain(n), (k as f32).sqrt().recip())?;
    Ok((graph, y))
}

pub(super) fn forward(size @ [_, n, k]: [usize; 3], main_loop: MainLoop) -> Result<Planned> {
    let (mut graph, y) = dense(size)?;
    graph.output(y);
    let tolerance = if main_loop == MainLoop::Cooperative { F16_TOLERANCE } else { F32_TOLERANCE };
    let mut planned = Planned::new(graph, "layer", move |run| {
        let [y] = run.step()?;
        let (x, w) = (matrix(run.examples, k), matrix(&run.weights["layer"].values, n));
        Ok(spot_check(&y, tolerance, |at| (0..k).map(move |i| x(at / n, i) * w(i, at % n))))
    });
    planned.main_loop = Some(main_loop);
    Ok(planned)
}

pub(super) fn input_gradient([m, n, k]: [usize; 3]) -> Result<Planned> {
    const TASK: &str = "second backward";
    // An input has a gradient only if a layer before it needs one.
    let (mut graph, x) = dense([m, k, 4])?;
    let y = graph.project("second", x, Layout::Plain(n), (k as f32).sqrt().recip())?;
    minimise_square(&mut graph, y)?;
    let gradient = graph.nodes.iter().rposition(|node| node.name == TASK).expect("gradients are named after layers");
    graph.output(Value(gradient));
    Ok(Planned::new(graph, TASK, move |run| {
        let [y, gradient] = run.step()?;
        let (y, w, scale) = (matrix(&y, n), matrix(&run.weights["second"].values, n), f64::from(GRADIENT_SCALE));
        Ok(spot_check(&gradient, F32_TOLERANCE, |at| (0..n).map(move |i| scale * 2.0 * y(at / k, i) * w(at % k, i))))
    }))
}

pub(super) fn weight_gradient(size @ [m, n, k]: [usize; 3]) -> Result<Planned> {
    let (mut graph, y) = dense(size)?;
    minimise_square(&mut graph, y)?;
    Ok(Planned::new(graph, "layer gradient", move |run| {
        let [y] = run.step()?;
        let (x, y, gradient) = (matrix(run.examples, k), matrix(&y, n), run.gradient("layer")?);
        Ok(spot_check(&gradient, F32_TOLERANCE, |at| (0..m).map(move |i| x(i, at / n) * 2.0 * y(i, at % n))))
    }))
}

pub(super) fn convolution(size: ConvolutionSize) -> Result<Planned> {
    let (mut graph, y) = convolved(size)?;
    graph.output(y);
    Ok(Planned::new(graph, "layer", move |run| {
        let ([y], [w, bias]) = (run.step()?, ["layer.weight", "layer.bias"].map(|name| &run.weights[name].values));
        let ([_, channels], half, x) = (size.channels, size.side / 2, run.examples);
        Ok(spot_check(&y, F32_TOLERANCE, |at| {
            let [example, channel, pixel] = unravel(at, channels, half * half);
            let taps = (0..size.channels[0]).flat_map(move |large| (0..16).map(move |tap| ([large, channel], tap)));
            let links = taps.filter_map(move |(channels, tap)| link(size, example, channels, pixel, tap));
            links.map(|it| product(x[it.large], w[it.weight])).chain([bias[channel].into()])
        }))
    }))
}

pub(super) fn transposed_convolution(size: ConvolutionSize) -> Result<Planned> {
    let ([large, small], half) = (size.channels, size.side / 2);
    let (mut graph, batch) = start(size.batch, Source::floats(Layout::Picture([small, half, half])))?;
    let y = graph.transposed_convolution("layer", batch.input, large_layout(size))?;
    graph.output(y);
    Ok(Planned::new(graph, "layer", move |run| {
        let ([y], [w, bias]) = (run.step()?, ["layer.weight", "layer.bias"].map(|name| &run.weights[name].values));
        let x = run.examples;
        Ok(spot_check(&y, F32_TOLERANCE, |at| {
            let [example, channel, _] = unravel(at, large, size.side * size.side);
            let reaches = move |&(pixel, tap): &(usize, usize)| {
                link(size, example, [channel, 0], pixel, tap).is_some_and(|it| it.large == at)
            };
            let taps = (0..half * half).flat_map(|pixel| (0..16).map(move |tap| (pixel, tap))).filter(reaches);
            let links = taps.flat_map(move |(pixel, tap)| {
                (0..small).filter_map(move |small| link(size, example, [channel, small], pixel, tap))
            });
            links.map(|it| product(x[it.small], w[it.weight])).chain([bias[channel].into()])
        }))
    }))
}

pub(super) fn convolution_weight_gradient(size: ConvolutionSize) -> Result<Planned> {
    let (mut graph, y) = convolved(size)?;
    minimise_square(&mut graph, y)?;
    Ok(Planned::new(graph, "layer.weight gradient", move |run| {
        let ([y], x, pixels) = (run.step()?, run.examples, (size.side / 2).pow(2));
        Ok(spot_check(&run.gradient("layer.weight")?, F32_TOLERANCE, |at| {
            let [small, large, tap] = unravel(at, size.channels[0], 16);
            let links =
                (0..size.batch * pixels).filter_map(move |i| link(size, i / pixels, [large, small], i % pixels, tap));
            links.map(|it| 2.0 * product(x[it.large], y[it.small]))
        }))
    }))
}

fn convolved(size: ConvolutionSize) -> Result<(Graph, Value)> {
    let (mut graph, batch) = start(size.batch, Source::floats(large_layout(size)))?;
    let y = graph.convolution("layer", batch.input, size.channels[1])?;
    Ok((graph, y))
}

/// Up to four channels are a data set's pictures; more are a hidden layer.
fn large_layout(size: ConvolutionSize) -> Layout {
    let picture = [size.channels[0], size.side, size.side];
    if size.channels[0] <= 4 { Layout::Blocks(picture) } else { Layout::Picture(picture) }
}

/// A weight, and a cell of the larger and of the smaller pictures that it joins: indices in PyTorch's layouts.
struct Link {
    weight: usize,
    large: usize,
    small: usize,
}

/// What one tap of the window at a small pixel joins, unless it falls on the padding.
fn link(size: ConvolutionSize, example: usize, [large, small]: [usize; 2], pixel: usize, tap: usize) -> Option<Link> {
    let (side, half) = (size.side, size.side / 2);
    let under_tap = |place: usize, tap: usize| (2 * place + tap).checked_sub(1).filter(|&place| place < side);
    let (y, x) = (under_tap(pixel / half, tap / 4)?, under_tap(pixel % half, tap % 4)?);
    Some(Link {
        weight: (small * size.channels[0] + large) * 16 + tap,
        large: ((example * size.channels[0] + large) * side + y) * side + x,
        small: (example * size.channels[1] + small) * half * half + pixel,
    })
}

/// An index into three axes, given the lengths of the last two.
fn unravel(index: usize, middle: usize, inner: usize) -> [usize; 3] {
    [index / inner / middle, index / inner % middle, index % inner]
}

fn product(a: f32, b: f32) -> f64 {
    f64::from(a) * f64::from(b)
}
