//! The posterior, the likelihoods, and the sums that make an objective of them. All are in nats.

use super::parameter::Start;
use super::{Graph, Layout, MAX_BATCH, Op, Result, Shape, Value, check_size};
use crate::kernels::{Noise, Pointwise, Reduction};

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

    /// z = mu + sigma * noise, with a row for each draw.
    pub fn draw(&mut self, heads: Value, draws: Draws) -> Result<Value> {
        self.on_heads("draw", Pointwise::Draw { noise: draws.noise }, heads, draws.count)
    }

    /// The means alone.
    pub fn means(&mut self, heads: Value) -> Result<Value> {
        self.on_heads("means", Pointwise::Copy, heads, 1)
    }

    /// Each latent's KL to N(0, 1). One below `free_bits` gets no gradient.
    pub fn kl(&mut self, heads: Value, free_bits: f32) -> Result<Value> {
        self.on_heads("kl", Pointwise::Kl { free_bits }, heads, 1)
    }

    /// Each latent's log q(z) - log N(z; 0, 1), at the z that [`Graph::draw`] gives.
    pub fn log_ratio(&mut self, heads: Value, draws: Draws) -> Result<Value> {
        self.on_heads("log_ratio", Pointwise::LogRatio { noise: draws.noise }, heads, draws.count)
    }

    /// The heads as a prior with these means sees them: mu - `prior_means`, and the same variances.
    pub fn relative_to(&mut self, heads: Value, prior_means: Value) -> Result<Value> {
        self.require_match("relative_to", heads, prior_means, self.codes_of("relative_to", heads)?)?;
        Ok(self.pointwise(Pointwise::Subtract, &[heads, prior_means], self.shape(heads)))
    }

    /// Each cell's binary cross-entropy.
    pub fn bernoulli(&mut self, logits: Value, target: Value) -> Result<Value> {
        self.require_target("bernoulli", logits, target)?;
        Ok(self.pointwise(Pointwise::Bernoulli, &[logits, target], self.shape(logits)))
    }

    /// Each cell's Gaussian -log density. The tensor `name` holds the log-variance, one for each feature
    /// or one for all. It starts at 0, and is learned if it has a `floor`.
    pub fn gaussian(
        &mut self,
        name: &str,
        mean: Value,
        target: Value,
        by_feature: bool,
        floor: Option<f32>,
    ) -> Result<Value> {
        self.require_target(name, mean, target)?;
        let layout = if by_feature { self.layout(mean) } else { Layout::Scalar };
        let log_variance = self.vector(name, layout, Start::Constant(0.0), floor)?;
        Ok(self.pointwise(Pointwise::Gaussian, &[mean, target, log_variance], self.shape(mean)))
    }

    /// The sum of each row. That of [`Layout::Blocks`] counts their border, which only a likelihood makes zero.
    pub fn row_sums(&mut self, x: Value) -> Value {
        self.along_rows(x, false)
    }

    /// -log(sum(exp(-x))) along each row.
    pub fn row_soft_minima(&mut self, x: Value) -> Value {
        self.along_rows(x, true)
    }

    /// -log(sum(exp(-x))) over each example's draws. Plus log K, it is the importance-weighted bound.
    pub fn soft_minimum_of_draws(&mut self, x: Value) -> Result<Value> {
        self.require(self.layout(x) == Layout::Scalar, "soft_minimum_of_draws", "a Scalar; take row sums first", x)?;
        let sum = Reduction { soft: true, ..Reduction::plain(self.batch, self.shape(x).rows / self.batch, 1) };
        Ok(self.derive(Op::Sum(sum), &[x], Shape { rows: self.batch, ..self.shape(x) }))
    }

    /// Noise that no other op draws.
    pub(super) fn new_noise(&mut self, shared: bool) -> Noise {
        self.streams += 1;
        Noise { stream: self.streams, shared }
    }

    fn require_target(&self, op: &str, prediction: Value, target: Value) -> Result<()> {
        let from_batch = matches!(self.node(target).op, Op::Pointwise(op) if !op.dirties_padding());
        self.require(from_batch, op, "the batch's target", target)?;
        self.require_match(op, prediction, target, self.layout(prediction))
    }

    fn along_rows(&mut self, x: Value, soft: bool) -> Value {
        let shape = self.shape(x);
        if shape.layout == Layout::Scalar {
            return x;
        }
        let lanes = shape.layout.lanes();
        let sum = Reduction { soft, fold: true, lanes, ..Reduction::plain(shape.rows, shape.width(), 1) };
        self.derive(Op::Sum(sum), &[x], shape.with_layout(Layout::Scalar))
    }

    fn codes_of(&self, op: &str, heads: Value) -> Result<Layout> {
        let layout = self.layout(heads);
        self.require(matches!(layout, Layout::Heads(_)), op, "Heads", heads)?;
        Ok(Layout::Codes(layout.features() / 2))
    }

    fn on_heads(&mut self, name: &str, op: Pointwise, heads: Value, draws: usize) -> Result<Value> {
        let (layout, shape) = (self.codes_of(name, heads)?, self.shape(heads));
        Ok(self.push(name, Op::Pointwise(op), &[heads], Shape { rows: shape.rows * draws, layout, ..shape }))
    }
}
