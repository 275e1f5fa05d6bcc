//! The kernels that memory bounds: for each, a graph that has it, and the terms of its results.
//!
//! The planner gives a pointwise op no task of its own. Here each runs in the end of the gather, the cheapest
//! task there is, so its cost is what it adds to `gather/floats`.

use std::f64::consts::TAU;

use super::check::{F32_TOLERANCE, Mismatch, matrix, spot_check};
use super::planned::{EPSILON, Planned, RATE, minimise_square, start};
use super::products::dense;
use crate::graph::{Activation, Array, Examples, GAIN, Graph, GraphError, Layout, Source, Value, Weights};
use crate::model::Result;

/// The gather's task, whose name a sum of the batch takes too.
const BATCH: &str = "batch";
/// The depth of a product that is there only for what follows it.
const SHALLOW: usize = 4;

pub(super) fn gather_floats(size: [usize; 2]) -> Result<Planned> {
    cell_by_cell(size, |_, batch| Ok(batch.input), |x| x)
}

pub(super) fn gather_bytes([rows, columns]: [usize; 2]) -> Result<Planned> {
    let (mut graph, batch) = start(rows, Source::bytes(Layout::Plain(columns)))?;
    graph.output(batch.input);
    Ok(Planned::new(graph, BATCH, |run| {
        let ([y], bytes) = (run.step()?, bytemuck::cast_slice::<_, u8>(run.examples));
        Ok(spot_check(&y, F32_TOLERANCE, |at| [f64::from(bytes[at]) / 255.0]))
    }))
}

pub(super) fn activation(
    size: [usize; 2],
    function: Activation,
    exact: impl Fn(f64) -> f64 + 'static,
) -> Result<Planned> {
    cell_by_cell(size, |graph, batch| Ok(graph.activate(batch.input, function)), exact)
}

/// The logit is the square of the target, so that the two differ and only one is loaded.
pub(super) fn bernoulli(size: [usize; 2]) -> Result<Planned> {
    let build = |graph: &mut Graph, batch: Examples| {
        let logits = graph.square(batch.input);
        graph.bernoulli(logits, batch.target)
    };
    cell_by_cell(size, build, |x| (x * x).exp().ln_1p() - x * x * x)
}

/// Likewise the mean. The variance is 1.
pub(super) fn gaussian(size: [usize; 2]) -> Result<Planned> {
    let build = |graph: &mut Graph, batch: Examples| {
        let mean = graph.square(batch.input);
        graph.gaussian("log_variance", mean, batch.target, true, None)
    };
    cell_by_cell(size, build, |x| 0.5 * ((x - x * x).powi(2) + TAU.ln()))
}

pub(super) fn reparametrise([rows, columns]: [usize; 2]) -> Result<Planned> {
    let (mut graph, batch) = start(rows, Source::floats(Layout::Heads(columns / 2)))?;
    let draws = graph.draws(1, false)?;
    let z = graph.draw(batch.input, draws)?;
    graph.output(z);
    Ok(Planned::new(graph, BATCH, move |run| {
        // With no gain the heads are zero, and z is the noise itself.
        let mut step_with = |gain: f32| {
            run.program.update(&Weights::from([(GAIN.into(), Array::vector(vec![gain]))]))?;
            run.step()
        };
        let ([noise], [z]) = (step_with(0.0)?, step_with(1.0)?);
        let wrong_z = spot_check(&z, F32_TOLERANCE, |at| {
            let [mean, log_variance] = heads(run.examples, columns / 2, at);
            [mean, (0.5 * log_variance).exp() * f64::from(noise[at])]
        });
        Ok(wrong_z.or_else(|| unit_variance(&noise)))
    }))
}

pub(super) fn kl([rows, columns]: [usize; 2]) -> Result<Planned> {
    let (mut graph, batch) = start(rows, Source::floats(Layout::Heads(columns / 2)))?;
    let kl = graph.kl(batch.input, 0.0)?;
    graph.output(kl);
    Ok(Planned::new(graph, BATCH, move |run| {
        let [kl] = run.step()?;
        Ok(spot_check(&kl, F32_TOLERANCE, |at| {
            let [mean, log_variance] = heads(run.examples, columns / 2, at);
            [mean * mean, log_variance.exp(), -log_variance, -1.0].map(|term| 0.5 * term)
        }))
    }))
}

pub(super) fn row_sums([rows, columns]: [usize; 2]) -> Result<Planned> {
    let (mut graph, batch) = start(rows, Source::floats(Layout::Plain(columns)))?;
    let sums = graph.row_sums(batch.input);
    graph.output(sums);
    Ok(Planned::new(graph, BATCH, move |run| {
        let ([sums], x) = (run.step()?, matrix(run.examples, columns));
        Ok(spot_check(&sums, F32_TOLERANCE, |row| (0..columns).map(move |column| x(row, column))))
    }))
}

/// A bias's gradient.
pub(super) fn column_sums([rows, columns]: [usize; 2]) -> Result<Planned> {
    let (mut graph, batch) = start(rows, Source::floats(Layout::Plain(SHALLOW)))?;
    let y = graph.dense("layer", batch.input, Layout::Plain(columns))?;
    minimise_square(&mut graph, y)?;
    Ok(Planned::new(graph, "layer.bias gradient", move |run| {
        let [y] = run.step()?;
        let (y, sums) = (matrix(&y, columns), run.gradient("layer.bias")?);
        Ok(spot_check(&sums, F32_TOLERANCE, |column| (0..rows).map(move |row| 2.0 * y(row, column))))
    }))
}

/// Adam is the end of a weight gradient, here of a batch so small that the update is nearly all the work.
pub(super) fn adam([rows, columns]: [usize; 2]) -> Result<Planned> {
    let (mut graph, y) = dense([SHALLOW, columns, rows])?;
    minimise_square(&mut graph, y)?;
    Ok(Planned::new(graph, "layer gradient", move |run| {
        let ([y], updated) = (run.step()?, run.program.weights()?);
        let (x, y) = (matrix(run.examples, rows), matrix(&y, columns));
        Ok(spot_check(&updated["layer"].values, F32_TOLERANCE, |at| {
            let gradient: f64 =
                (0..SHALLOW).map(|i| x(i, at / columns) * 2.0 * y(i, at % columns) / SHALLOW as f64).sum();
            [run.weights["layer"].values[at].into(), -RATE * gradient / (gradient.abs() + EPSILON)]
        }))
    }))
}

fn cell_by_cell(
    [rows, columns]: [usize; 2],
    build: impl FnOnce(&mut Graph, Examples) -> Result<Value, GraphError>,
    exact: impl Fn(f64) -> f64 + 'static,
) -> Result<Planned> {
    let (mut graph, batch) = start(rows, Source::floats(Layout::Plain(columns)))?;
    let y = build(&mut graph, batch)?;
    graph.output(y);
    Ok(Planned::new(graph, BATCH, move |run| {
        let [y] = run.step()?;
        Ok(spot_check(&y, F32_TOLERANCE, |at| [exact(run.examples[at].into())]))
    }))
}

/// The mean and log-variance behind one cell of the codes.
fn heads(examples: &[f32], latents: usize, at: usize) -> [f64; 2] {
    [0, latents].map(|first| matrix(examples, 2 * latents)(at / latents, first + at % latents))
}

/// Requires a mean square within six standard errors of 1.
fn unit_variance(noise: &[f32]) -> Option<Mismatch> {
    let count = noise.len() as f64;
    let got = noise.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / count;
    ((got - 1.0).abs() > 6.0 * (2.0 / count).sqrt()).then_some(Mismatch { index: 0, got, expected: 1.0 })
}
