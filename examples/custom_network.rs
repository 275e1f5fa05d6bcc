//! Builds and trains a VAE that the command line cannot: residual blocks in the encoder, a shallow decoder,
//! and a penalty that makes the decoder's hidden layer sparse.
//!
//! `cargo run --example custom_network`

use elbo::data::Values;
use elbo::exec::{Feed, Program, Step};
use elbo::graph::{Activation, Graph, GraphError, Layout, Source, Value};
use elbo::plan::plan;
use elbo::{Dataset, Gpu};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

const BATCH: usize = 64;
const EPOCHS: usize = 5;
const HIDDEN: Layout = Layout::Plain(64);
const LATENTS: usize = 8;
/// The weight of the sparsity penalty.
const SPARSITY: f64 = 0.05;

/// x + dense(silu(dense(x)))
fn residual_block(graph: &mut Graph, name: &str, x: Value) -> Result<Value, GraphError> {
    let inner = graph.dense(&format!("{name}.inner"), x, HIDDEN)?;
    let inner = graph.activate(inner, Activation::Silu);
    let change = graph.dense(&format!("{name}.outer"), inner, HIDDEN)?;
    graph.add(x, change)
}

fn network(pixels: Layout) -> Result<Graph, GraphError> {
    let mut graph = Graph::new(BATCH)?;
    let batch = graph.examples(Source::bytes(pixels))?;
    let mut trunk = graph.dense("encoder.input", batch.input, HIDDEN)?;
    for block in 0..2 {
        trunk = residual_block(&mut graph, &format!("encoder.block.{block}"), trunk)?;
    }
    let heads = graph.heads("encoder.mean", "encoder.log_variance", trunk, LATENTS)?;
    let draws = graph.draws(1, false)?;
    let z = graph.draw(heads, draws)?;

    let hidden = graph.dense("decoder.hidden", z, Layout::Plain(96))?;
    let hidden = graph.activate(hidden, Activation::Relu);
    let logits = graph.dense("decoder.output", hidden, pixels)?;

    let (reconstruction, kl) = (graph.bernoulli(logits, batch.target)?, graph.kl(heads, 0.0)?);
    graph.report("reconstruction", reconstruction);
    graph.report("kl", kl);
    graph.report("activity", hidden);
    // A ReLU is never negative, so the sum of its cells is their L1 norm. Each step's beta weighs it.
    graph.minimise(&[reconstruction, kl], &[hidden])?;
    Ok(graph)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = Dataset::read("shapes", &Default::default())?;
    let Values::Bytes(pixels) = data.values() else { return Err("the built-in pictures have 8 bits".into()) };
    let graph = network(Layout::Plain(data.form().features()))?;

    let gpu = Gpu::best()?;
    let mut program = Program::new(&gpu, plan(&graph, gpu.profile(), Default::default())?)?;
    program.load(&graph.initial_weights(0))?;
    let mut feed = Feed::new(&program, pixels, None)?;

    let mut order: Vec<u32> = (0..data.len() as u32).collect();
    let (mut random, mut numbers) = (ChaCha8Rng::seed_from_u64(0), 1..);
    for epoch in 1..=EPOCHS {
        order.shuffle(&mut random);
        let steps = order.chunks(BATCH).zip(&mut numbers).map(|(batch, number)| Step::new(batch, number));
        program.run(&mut feed, steps.map(|step| Step { beta: SPARSITY, ..step }))?;

        let totals = program.take_totals()?;
        let [reconstruction, kl, activity] =
            ["reconstruction", "kl", "activity"].map(|name| totals.sum(name) / data.len() as f64);
        let loss = reconstruction + kl + SPARSITY * activity;
        println!("epoch {epoch}: loss {loss:5.1}, reconstruction {reconstruction:5.1}, KL {kl:4.1}, L1 {activity:4.1}");
    }
    Ok(())
}
