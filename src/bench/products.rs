//! The kernels that arithmetic bounds: for each, a graph that has it, and the check of its results.
//!
//! A weight gradient's task also runs Adam, as it does in training.

use super::ConvolutionSize;
use super::check::{Layer, Mismatch};
use super::graph_kernel::{GraphKernel, Run, minimise_square, start};
use crate::graph::{Graph, Layout, Source, Value, Window};
use crate::kernels::ADAM_BETAS;
use crate::model::Result;
use crate::plan::MainLoop;
use crate::reference::layers::{self, Term};

/// A graph of y = x W, with W named `layer`; and x and y.
pub(super) fn dense([m, n, k]: [usize; 3]) -> Result<(Graph, [Value; 2])> {
    let (mut graph, batch) = start(m, Source::floats(k))?;
    let y = graph.project("layer", batch.input, n, (k as f32).sqrt().recip())?;
    Ok((graph, [batch.input, y]))
}

pub(super) fn forward(size @ [m, n, k]: [usize; 3], main_loop: MainLoop) -> Result<GraphKernel> {
    let (mut graph, [_, y]) = dense(size)?;
    graph.output(y);
    let mut kernel = GraphKernel::new(graph, "layer", move |run| {
        let ([y], f16_operands) = (run.step()?, main_loop == MainLoop::Cooperative);
        let layer = Layer { tensors: [&y, run.examples, &run.weights["layer"].values], examples: m, f16_operands };
        Ok(layer.check(0, layers::project(k, n), |sum, _| sum))
    });
    kernel.main_loop = Some(main_loop);
    Ok(kernel)
}

pub(super) fn input_gradient(size @ [m, n, k]: [usize; 3]) -> Result<GraphKernel> {
    let (mut graph, [x, y]) = dense(size)?;
    let loss = graph.square(y);
    let gradient = graph.gradients(&[loss], &[], &[x])?[0];
    [y].into_iter().chain(gradient).for_each(|value| graph.output(value));
    Ok(GraphKernel::new(graph, "layer backward", move |run| {
        let [y, gradient] = run.step()?;
        let layer = Layer { tensors: [&y, &gradient, &run.weights["layer"].values], examples: m, f16_operands: false };
        Ok(layer.check(1, layers::project(k, n), |sum, _| sum * 2 / m as f64))
    }))
}

pub(super) fn weight_gradient(size @ [m, n, k]: [usize; 3]) -> Result<GraphKernel> {
    let (mut graph, [_, y]) = dense(size)?;
    minimise_square(&mut graph, y)?;
    Ok(GraphKernel::new(graph, "layer gradient", move |run| check_gradient(run, "layer", m, layers::project(k, n))))
}

pub(super) fn convolution(size: ConvolutionSize) -> Result<GraphKernel> {
    let ((mut graph, y), [large, small]) = (convolved(size)?, pictures(size));
    graph.output(y);
    Ok(GraphKernel::new(graph, "layer", move |run| {
        check_with_bias(run, size.batch, small, layers::convolution(large, small, Window::HALVING))
    }))
}

pub(super) fn transposed_convolution(size: ConvolutionSize) -> Result<GraphKernel> {
    let [large, small] = pictures(size);
    let (mut graph, batch) = start(size.batch, Source::floats(small))?;
    let y = graph.transposed_convolution("layer", batch.input, large, Window::HALVING)?;
    graph.output(y);
    Ok(GraphKernel::new(graph, "layer", move |run| {
        check_with_bias(run, size.batch, large, layers::transposed_convolution(small, large, Window::HALVING))
    }))
}

pub(super) fn convolution_weight_gradient(size: ConvolutionSize) -> Result<GraphKernel> {
    let ((mut graph, y), [large, small]) = (convolved(size)?, pictures(size));
    minimise_square(&mut graph, y)?;
    Ok(GraphKernel::new(graph, "layer.weight gradient", move |run| {
        check_gradient(run, "layer.weight", size.batch, layers::convolution(large, small, Window::HALVING))
    }))
}

fn pictures(size: ConvolutionSize) -> [[usize; 3]; 2] {
    [0, 1].map(|halvings| [size.channels[halvings], size.side >> halvings, size.side >> halvings])
}

fn convolved(size: ConvolutionSize) -> Result<(Graph, Value)> {
    let layout = Layout::Picture(pictures(size)[0]);
    let (mut graph, batch) =
        start(size.batch, Source { format: Window::HALVING.best_format(layout), ..Source::floats(layout) })?;
    let y = graph.convolution("layer", batch.input, size.channels[1], Window::HALVING)?;
    Ok((graph, y))
}

fn check_with_bias(
    run: &mut Run,
    examples: usize,
    [channels, height, width]: [usize; 3],
    terms: impl Iterator<Item = Term>,
) -> Result<Option<Mismatch>> {
    let ([y], [weights, bias]) = (run.step()?, ["layer.weight", "layer.bias"].map(|name| &run.weights[name].values));
    let layer = Layer { tensors: [&y, run.examples, weights], examples, f16_operands: false };
    Ok(layer.check(0, terms, |sum, at| sum + bias[at / (height * width) % channels]))
}

/// After one step, Adam's mean is a share of the gradient.
fn check_gradient(
    run: &mut Run,
    tensor: &str,
    examples: usize,
    terms: impl Iterator<Item = Term>,
) -> Result<Option<Mismatch>> {
    let ([y], mean) = (run.step()?, run.mean(tensor)?);
    let layer = Layer { tensors: [&y, run.examples, &mean], examples, f16_operands: false };
    Ok(layer.check(2, terms, |sum, _| sum * 2 / examples as f64 * (1.0 - ADAM_BETAS[0])))
}
