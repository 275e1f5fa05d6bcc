//! Each cell's -log likelihood in nats, by the formulas of `shaders/math/likelihood.wgsl`. A missing cell gives zero.

use super::error::Result;
use super::{Graph, Target, Value};
use crate::kernels::{Formula, Pointwise};

const BERNOULLI: Formula = Formula::new("bernoulli", &["bernoulli_gradient"]);
const GAUSSIAN: Formula = Formula::new("gaussian", &["gaussian_mean_gradient", "gaussian_variance_gradient"]);

impl Graph {
    /// Binary cross-entropy with logits.
    pub fn bernoulli(&mut self, logits: Value, target: Target) -> Result<Value> {
        self.likelihood(BERNOULLI, &[logits], target)
    }

    /// The Gaussian's -log density. The log-variance is broadcast, so it may be one for all cells, or one for each.
    pub fn gaussian(&mut self, mean: Value, log_variance: Value, target: Target) -> Result<Value> {
        self.likelihood(GAUSSIAN, &[mean, log_variance], target)
    }

    /// A formula of a distribution's parameters and then the target. The first has the target's layout.
    pub(crate) fn likelihood(
        &mut self,
        formula: Formula,
        parameters: &[Value],
        Target(target): Target,
    ) -> Result<Value> {
        let (op, first, wanted) = (formula.function, self.shape(parameters[0]), self.shape(target));
        let fits = first.batched && first.layout.axes() == wanted.layout.axes();
        self.require(fits, op, &format!("a row of {:?} for each example", wanted.layout), parameters[0])?;
        let shape = first.with(wanted.layout, wanted.format);
        let mut inputs = parameters.iter().map(|&it| self.aligned(op, it, shape)).collect::<Result<Vec<_>>>()?;
        inputs.push(target);
        Ok(self.pointwise(Pointwise::Formula(formula), &inputs, shape))
    }
}
