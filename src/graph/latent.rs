//! The Gaussian posterior, in `shaders/math/latent.wgsl`.
//!
//! *Heads* are any value whose channels are the latents' means, then their log-variances.

use super::error::{Result, check_size};
use super::shape::Shape;
use super::{Graph, GraphError, MAX_BATCH, MemoryFormat, Op, Value};
use crate::kernels::{Formula, Noise, Pointwise};

const DRAW: Formula = Formula::new("draw", &["draw_gradient"]);
const KL: Formula = Formula::new("kl", &["kl_gradient"]);
const LOG_RATIO: Formula = Formula::new("log_ratio", &["log_ratio_gradient"]);

/// The noise behind some draws of z. Ops given the same `Draws` see the same noise.
#[derive(Clone, Copy, Debug)]
pub struct Draws {
    count: usize,
    noise: Noise,
}

impl Graph {
    /// Noise for `count` draws of each example. If `shared`, all examples get the same.
    pub fn draws(&mut self, count: usize, shared: bool) -> Result<Draws> {
        check_size("the number of draws", count, MAX_BATCH)?;
        Ok(Draws { count, noise: self.new_noise(shared) })
    }

    /// The reparametrised z = mu + sigma * noise, with a row for each draw.
    pub fn draw(&mut self, heads: Value, draws: Draws) -> Result<Value> {
        self.on_heads("draw", Pointwise::Formula(DRAW.with_noise(draws.noise)), heads, draws.count)
    }

    /// The means alone.
    pub fn means(&mut self, heads: Value) -> Result<Value> {
        self.on_heads("means", Pointwise::Copy, heads, 1)
    }

    /// Each latent's KL to N(0, 1). One below `free_bits` gets no gradient.
    pub fn kl(&mut self, heads: Value, free_bits: f32) -> Result<Value> {
        if !free_bits.is_finite() {
            return Err(GraphError::Number("free_bits", free_bits.into()));
        }
        self.on_heads("kl", Pointwise::Formula(KL.with_constant(free_bits)), heads, 1)
    }

    /// Each latent's log q(z) - log N(z; 0, 1), at the z that [`Graph::draw`] gives.
    pub fn log_ratio(&mut self, heads: Value, draws: Draws) -> Result<Value> {
        self.on_heads("log_ratio", Pointwise::Formula(LOG_RATIO.with_noise(draws.noise)), heads, draws.count)
    }

    /// The heads as a prior with these means sees them: mu - `prior_means`, and the same variances.
    pub fn relative_to(&mut self, heads: Value, prior_means: Value) -> Result<Value> {
        let (heads, codes) = self.interleaved("relative_to", heads)?;
        let prior_means = self.aligned("relative_to", prior_means, codes)?;
        let prior_means =
            if self.shape(prior_means).is_like(codes) { prior_means } else { self.expanded(prior_means, codes) };
        Ok(self.pointwise(Pointwise::Subtract, &[heads, prior_means], self.shape(heads)))
    }

    /// The heads in the format that the formulas take, and the shape of a value for each latent.
    fn interleaved(&mut self, op: &str, heads: Value) -> Result<(Value, Shape)> {
        let shape = self.shape(heads);
        let needs = "means and log-variances, so an even number of channels for each example";
        self.require(shape.batched && shape.channels().is_multiple_of(2), op, needs, heads)?;
        let codes = shape.with(shape.layout.with_channels(shape.channels() / 2), MemoryFormat::EvenLanes);
        Ok((self.reformatted(heads, MemoryFormat::Interleaved)?, codes))
    }

    fn on_heads(&mut self, name: &str, op: Pointwise, heads: Value, draws: usize) -> Result<Value> {
        let (heads, codes) = self.interleaved(name, heads)?;
        check_size("the number of draws", (codes.rows / self.batch).saturating_mul(draws), MAX_BATCH)?;
        Ok(self.push(name, Op::Pointwise(op), &[heads], Shape { rows: codes.rows * draws, ..codes }))
    }
}
