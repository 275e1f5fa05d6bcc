//! Builds and trains a VAE that the command line cannot: residual convolutional blocks with a normalisation made of
//! plain ops, and a grid of latents.
//!
//! `cargo run --release --example custom_network`

use elbo::data::{Form, Values};
use elbo::exec::{Feed, Program, Step};
use elbo::graph::{Activation, Adam, Axis, Graph, GraphError, Init, Source, Value, Window};
use elbo::plan::plan;
use elbo::{Dataset, Gpu};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

const BATCH: usize = 32;
const EPOCHS: usize = 3;
const CHANNELS: usize = 16;
const LATENT_CHANNELS: usize = 2;
/// Keeps a picture's size.
const SAME: Window = Window::new(3, 1, 1);

/// Scales each example to a root mean square of 1, and then each channel by a learned gain.
fn rms_norm(graph: &mut Graph, name: &str, x: Value) -> Result<Value, GraphError> {
    let (squares, epsilon) = (graph.square(x), graph.constant(1e-5)?);
    let mean_square = graph.mean(squares, Axis::Features)?;
    let mean_square = graph.add(mean_square, epsilon)?;
    let root = graph.sqrt(mean_square)?;
    let (normal, gain) = (graph.divide(x, root)?, graph.parameter(name, CHANNELS, Init::Constant(1.0))?);
    graph.multiply(normal, gain)
}

/// x + conv(silu(conv(norm(x))))
fn residual_block(graph: &mut Graph, name: &str, x: Value) -> Result<Value, GraphError> {
    let normal = rms_norm(graph, &format!("{name}.gain"), x)?;
    let inner = graph.convolution(&format!("{name}.inner"), normal, CHANNELS, SAME)?;
    let inner = graph.activate(inner, Activation::Silu);
    let change = graph.convolution(&format!("{name}.outer"), inner, CHANNELS, SAME)?;
    graph.add(x, change)
}

/// For pictures whose sides are multiples of four.
fn network(picture: [usize; 3]) -> Result<Graph, GraphError> {
    let mut graph = Graph::new(BATCH)?;
    let batch = graph.examples(Source::bytes(picture))?;
    let x = graph.convolution("encoder.input", batch.input, CHANNELS, Window::new(4, 4, 0))?;
    let x = residual_block(&mut graph, "encoder.block", x)?;
    let heads = graph.convolution("encoder.heads", x, 2 * LATENT_CHANNELS, SAME)?;
    let draws = graph.draws(1, false)?;
    let z = graph.draw(heads, draws)?;

    let x = graph.convolution("decoder.input", z, CHANNELS, SAME)?;
    let x = residual_block(&mut graph, "decoder.block", x)?;
    let x = graph.upsample(x, 2)?;
    let x = graph.convolution("decoder.smooth", x, CHANNELS, SAME)?;
    let x = graph.activate(x, Activation::Silu);
    let logits = graph.transposed_convolution("decoder.output", x, picture, Window::new(4, 2, 1))?;

    let (reconstruction, kl) = (graph.bernoulli(logits, batch.target)?, graph.kl(heads, 0.0)?);
    graph.report("reconstruction", reconstruction);
    graph.report("kl", kl);
    let parameters: Vec<Value> = graph.parameters().map(|(_, value)| value).collect();
    let optimiser = Adam { weight_decay: 0.01, ..Adam::default() };
    optimiser.minimise(&mut graph, &[reconstruction, kl], &[], &parameters)?;
    Ok(graph)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = Dataset::read("shapes", &Default::default())?;
    let (Values::Bytes(pixels), &Form::Pictures { channels, height, width, .. }) = (data.values(), data.form()) else {
        return Err("the built-in pictures have 8 bits".into());
    };
    let graph = network([channels, height, width])?;

    let gpu = Gpu::best()?;
    let mut program = Program::new(&gpu, plan(&graph, gpu.profile(), Default::default())?)?;
    program.load(&graph.initial_weights(0))?;
    let mut feed = Feed::new(&program, pixels, None)?;

    let mut order: Vec<u32> = (0..data.len() as u32).collect();
    let (mut random, mut numbers) = (ChaCha8Rng::seed_from_u64(0), 1..);
    for epoch in 1..=EPOCHS {
        order.shuffle(&mut random);
        let steps = order.chunks(BATCH).zip(&mut numbers).map(|(batch, number)| Step::new(batch, number));
        program.run(&mut feed, steps.map(|step| Step { rate: 5e-3, ..step }))?;

        let totals = program.take_totals()?;
        let [reconstruction, kl] = ["reconstruction", "kl"].map(|name| totals.sum(name) / data.len() as f64);
        println!("epoch {epoch}: loss {:5.1}, reconstruction {reconstruction:5.1}, KL {kl:4.1}", reconstruction + kl);
    }
    Ok(())
}
