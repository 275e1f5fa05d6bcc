//! Whole variational autoencoders, as twins.

use elbo::Activation;
use elbo::graph::{Axis, Source, Window};

use super::{Data, Twin};

#[derive(Clone, Copy)]
pub struct Vae {
    pub batch: usize,
    pub source: Source,
    pub conv: &'static [usize],
    pub hidden: &'static [usize],
    pub latents: usize,
    pub activation: Activation,
    /// With more than one, the objective is the importance-weighted bound.
    pub draws: usize,
    /// If there are any, each has a prior mean.
    pub classes: usize,
    /// Whether the likelihood is a Gaussian with a learned variance, and not Bernoulli.
    pub gaussian: bool,
}

impl Vae {
    /// Small, with sizes that are multiples of nothing.
    pub fn dense() -> Self {
        Self {
            batch: 13,
            source: Source::floats(23),
            conv: &[],
            hidden: &[17],
            latents: 3,
            activation: Activation::Relu,
            draws: 1,
            classes: 0,
            gaussian: false,
        }
    }

    pub fn data(&self) -> Data {
        Data::uniform(self.source, 2 * self.batch + 1).with_labels(self.classes.max(1) as u32)
    }

    pub fn twin(&self) -> Twin {
        let mut net = Twin::new(self.batch, self.source);
        let noise = net.noise(self.draws, self.latents);
        let prior_means = (self.classes > 0).then(|| {
            let labels = net.labels(self.classes);
            net.project("prior", labels, self.latents)
        });
        let (mut x, mut layouts) = (net.input, vec![]);
        for (index, &size) in self.conv.iter().chain(self.hidden).enumerate() {
            let (name, convolved) = (format!("encoder.{index}"), index < self.conv.len());
            layouts.push(net.layout(x));
            x = if convolved { net.convolution(&name, x, size, Window::HALVING) } else { net.dense(&name, x, size) };
            x = net.activate(x, self.activation);
        }
        let heads = net.heads(x, self.latents);
        let z = net.draw(heads, noise);
        let relative = prior_means.map_or(heads, |means| net.relative_to(heads, means));
        let (kl, log_ratio) = (net.kl(relative, 0.0), net.log_ratio(relative, noise));

        x = net.dense("decoder", z, net.layout(x));
        for (index, &layout) in layouts.iter().enumerate().rev() {
            let (name, convolved) = (format!("decoder.{index}"), index < self.conv.len());
            x = net.activate(x, self.activation);
            x = if convolved {
                net.transposed_convolution(&name, x, layout, Window::HALVING)
            } else {
                net.dense(&name, x, layout)
            };
        }
        let cells = if self.gaussian { net.learned_gaussian(x, self.conv.is_empty(), -5.0) } else { net.bernoulli(x) };
        net.report("reconstruction", cells);
        net.report("kl", kl);
        if self.draws == 1 {
            net.minimise(&[cells], &[kl]);
        } else {
            let (by_cells, by_latents) = (net.sum(cells, Axis::Features), net.sum(log_ratio, Axis::Features));
            let losses = net.add(by_cells, by_latents);
            let log_weights = net.negate(losses);
            let log_total = net.logsumexp(log_weights, Axis::Draws);
            let bound = net.negate(log_total);
            net.report("bound", bound);
            net.minimise(&[bound], &[]);
        }
        net
    }
}
