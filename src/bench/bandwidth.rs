//! The kernels that memory bounds: for each, a graph that has it, and the check of its results.
//!
//! The planner gives a pointwise op no task of its own. Here each runs in the epilogue of the batch's gather, the
//! cheapest task there is, so its cost is what it adds to `gather/floats`.

use super::check::{Layer, Mismatch, spot_check};
use super::graph_kernel::{EPSILON, GraphKernel, RATE, minimise_square, start};
use super::products::dense;
use crate::graph::{
    Activation, Array, Axis, Examples, GAIN, Graph, GraphError, Init, MemoryFormat, Source, Value, Weights,
};
use crate::kernels::ADAM_BETAS;
use crate::model::Result;
use crate::reference::{Approx, Sum, formulas, layers};

/// The gather's task, whose name a sum of the batch takes too.
const BATCH: &str = "batch";
/// The K of a product that is there only for what follows it.
const SHALLOW: usize = 4;

pub(super) fn gather_floats(size: [usize; 2]) -> Result<GraphKernel> {
    pointwise(size, |_, batch| Ok(batch.input), |x| x)
}

pub(super) fn gather_bytes([rows, columns]: [usize; 2]) -> Result<GraphKernel> {
    let (mut graph, batch) = start(rows, Source::bytes(columns))?;
    graph.output(batch.input);
    Ok(GraphKernel::new(graph, BATCH, |run| {
        let ([y], bytes) = (run.step()?, bytemuck::cast_slice::<_, u8>(run.examples));
        Ok(spot_check(&y, |at| Approx::from(bytes[at]) / 255))
    }))
}

pub(super) fn activation(size: [usize; 2], function: Activation) -> Result<GraphKernel> {
    pointwise(
        size,
        |graph, batch| Ok(graph.activate(batch.input, function)),
        move |x| formulas::activate(function, x)[0],
    )
}

/// The logit is the square of the target, so that the two differ and only one is loaded.
pub(super) fn bernoulli(size: [usize; 2]) -> Result<GraphKernel> {
    let build = |graph: &mut Graph, batch: Examples| {
        let logits = graph.square(batch.input);
        graph.bernoulli(logits, batch.target)
    };
    pointwise(size, build, |x| formulas::bernoulli(&[x * x, x])[0])
}

/// Likewise the mean. The variance is 1.
pub(super) fn gaussian(size: [usize; 2]) -> Result<GraphKernel> {
    let build = |graph: &mut Graph, batch: Examples| {
        let (mean, log_variance) =
            (graph.square(batch.input), graph.parameter("log_variance", size[1], Init::Constant(0.0))?);
        graph.gaussian(mean, log_variance, batch.target)
    };
    pointwise(size, build, |x| formulas::gaussian(&[x * x, 0.into(), x])[0])
}

pub(super) fn reparametrise(size @ [_, columns]: [usize; 2]) -> Result<GraphKernel> {
    let (mut graph, heads) = start_with_heads(size)?;
    let draws = graph.draws(1, false)?;
    let z = graph.draw(heads, draws)?;
    graph.output(z);
    Ok(GraphKernel::new(graph, BATCH, move |run| {
        // With no gain the heads are zero, and z is the noise itself.
        let mut step_with = |gain: f32| {
            run.program.update(&Weights::from([(GAIN.into(), Array::vector(vec![gain]))]))?;
            run.step()
        };
        let ([noise], [z]) = (step_with(0.0)?, step_with(1.0)?);
        let wrong_z = spot_check(&z, |at| {
            let [mean, log_variance] = heads_of(run.examples, columns / 2, at);
            formulas::draw(&[mean, log_variance, noise[at].into()])[0]
        });
        Ok(wrong_z.or_else(|| unit_variance(&noise)))
    }))
}

pub(super) fn kl(size @ [_, columns]: [usize; 2]) -> Result<GraphKernel> {
    let (mut graph, heads) = start_with_heads(size)?;
    let kl = graph.kl(heads, 0.0)?;
    graph.output(kl);
    Ok(GraphKernel::new(graph, BATCH, move |run| {
        let [kl] = run.step()?;
        Ok(spot_check(&kl, |at| formulas::kl(&heads_of(run.examples, columns / 2, at))[0]))
    }))
}

pub(super) fn row_sums([rows, columns]: [usize; 2]) -> Result<GraphKernel> {
    let (mut graph, batch) = start(rows, Source::floats(columns))?;
    let sums = graph.sum(batch.input, Axis::Features)?;
    graph.output(sums);
    Ok(GraphKernel::new(graph, BATCH, move |run| {
        let [sums] = run.step()?;
        Ok(spot_check(&sums, |row| Sum::of(run.examples[row * columns..][..columns].iter().map(|&x| x.into()))))
    }))
}

/// A bias's gradient.
pub(super) fn column_sums([rows, columns]: [usize; 2]) -> Result<GraphKernel> {
    let (mut graph, batch) = start(rows, Source::floats(SHALLOW))?;
    let y = graph.dense("layer", batch.input, columns)?;
    minimise_square(&mut graph, y)?;
    Ok(GraphKernel::new(graph, "layer.bias gradient", move |run| {
        let ([y], mean) = (run.step()?, run.mean("layer.bias")?);
        let sum = |column: usize| Sum::of(y[column..].iter().step_by(columns).map(|&it| it.into()));
        Ok(spot_check(&mean, |column| sum(column) * 2 / rows as f64 * (1.0 - ADAM_BETAS[0])))
    }))
}

/// Adam is the epilogue of a weight gradient, here of a batch so small that the update is nearly all the work.
pub(super) fn adam([rows, columns]: [usize; 2]) -> Result<GraphKernel> {
    let (mut graph, [_, y]) = dense([SHALLOW, columns, rows])?;
    minimise_square(&mut graph, y)?;
    Ok(GraphKernel::new(graph, "layer gradient", move |run| {
        let ([y], updated) = (run.step()?, run.program.weights()?);
        let layer =
            Layer { tensors: [&y, run.examples, &updated["layer"].values], examples: SHALLOW, f16_operands: false };
        Ok(layer.check(2, layers::project(rows, columns), |sum, at| {
            let gradient = sum * 2 / SHALLOW as f64;
            let [mean, variance] = [(gradient, ADAM_BETAS[0]), (gradient * gradient, ADAM_BETAS[1])]
                .map(|(moment, beta)| moment * (1.0 - beta) / (1.0 - beta));
            -mean * RATE / (variance.sqrt() + EPSILON) + run.weights["layer"].values[at]
        }))
    }))
}

fn pointwise(
    [rows, columns]: [usize; 2],
    build: impl FnOnce(&mut Graph, Examples) -> Result<Value, GraphError>,
    expected: impl Fn(Approx) -> Approx + 'static,
) -> Result<GraphKernel> {
    let (mut graph, batch) = start(rows, Source::floats(columns))?;
    let y = build(&mut graph, batch)?;
    graph.output(y);
    Ok(GraphKernel::new(graph, BATCH, move |run| {
        let [y] = run.step()?;
        Ok(spot_check(&y, |at| expected(run.examples[at].into())))
    }))
}

/// A graph whose batch is a posterior's means and log-variances.
fn start_with_heads([rows, columns]: [usize; 2]) -> Result<(Graph, Value)> {
    let (graph, batch) = start(rows, Source { format: MemoryFormat::Interleaved, ..Source::floats(columns) })?;
    Ok((graph, batch.input))
}

/// The mean and log-variance behind one element of the codes.
fn heads_of(examples: &[f32], latents: usize, at: usize) -> [Approx; 2] {
    [0, latents].map(|first| examples[at / latents * 2 * latents + first + at % latents].into())
}

/// Requires a mean square within six standard errors of 1.
fn unit_variance(noise: &[f32]) -> Option<Mismatch> {
    let count = noise.len() as f64;
    let got = noise.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / count;
    ((got - 1.0).abs() > 6.0 * (2.0 / count).sqrt()).then_some(Mismatch { index: 0, got, expected: 1.0 })
}
