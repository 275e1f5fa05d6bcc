//! Encoders and decoders, as lists of layers.

use super::{Architecture, Result};
use crate::graph::{Activation, Graph, Layout, Value, Window};

/// A layer with weights has the name that its tensors' names start with.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Layer {
    Dense {
        name: String,
        output: Layout,
    },
    /// The two dense layers of a Gaussian posterior.
    Heads {
        name: String,
        log_variance: String,
        latents: usize,
    },
    Convolution {
        name: String,
        channels: usize,
        window: Window,
    },
    TransposedConvolution {
        name: String,
        output: Layout,
        window: Window,
    },
    Activation(Activation),
}

impl Layer {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Dense { name, .. }
            | Self::Heads { name, .. }
            | Self::Convolution { name, .. }
            | Self::TransposedConvolution { name, .. } => Some(name),
            Self::Activation(_) => None,
        }
    }

    /// The same dense layer under a longer name. Other layers stay as they are.
    pub fn renamed(&self, prefix: &str) -> Self {
        match self {
            Self::Dense { name, output } => Self::Dense { name: format!("{prefix}{name}"), output: *output },
            other => other.clone(),
        }
    }

    /// How many inputs each output has, given the shape of its weights.
    pub fn fan_in(&self, weights: &[usize]) -> usize {
        match self {
            Self::TransposedConvolution { window: Window { kernel, stride, .. }, .. } => {
                weights[0] * kernel[0].div_ceil(stride[0]) * kernel[1].div_ceil(stride[1])
            }
            _ => weights[1..].iter().product(),
        }
    }

    fn apply(&self, graph: &mut Graph, x: Value) -> Result<Value> {
        Ok(match *self {
            Self::Dense { ref name, output } => graph.dense(name, x, output)?,
            Self::Heads { ref name, ref log_variance, latents } => graph.heads(name, log_variance, x, latents)?,
            Self::Convolution { ref name, channels, window } => graph.convolution(name, x, channels, window)?,
            Self::TransposedConvolution { ref name, output, window } => {
                graph.transposed_convolution(name, x, output, window)?
            }
            Self::Activation(function) => graph.activate(x, function),
        })
    }
}

/// Applies the layers in turn.
pub(super) fn sequential(layers: &[Layer], graph: &mut Graph, x: Value) -> Result<Value> {
    layers.iter().try_fold(x, |x, layer| layer.apply(graph, x))
}

impl Architecture {
    /// Convolutions, dense layers, and then the codes or their posterior.
    pub(super) fn encoder(&self) -> Vec<Layer> {
        let convolutions = self.conv.iter().enumerate().map(|(index, &channels)| Layer::Convolution {
            name: format!("encoder.conv.{index}"),
            channels,
            window: Window::HALVING,
        });
        let dense =
            |(index, &width)| Layer::Dense { name: format!("encoder.dense.{index}"), output: Layout::Plain(width) };
        let (name, latents) = ("encoder.mean".into(), self.latent);
        let last = match self.model.is_variational() {
            true => Layer::Heads { name, log_variance: "encoder.log_variance".into(), latents },
            false => Layer::Dense { name, output: Layout::Plain(latents) },
        };
        self.activated(convolutions.chain(self.hidden.iter().enumerate().map(dense)).chain([last]))
    }

    /// The encoder's mirror image, for examples of this layout.
    pub(super) fn decoder(&self, example: Layout) -> Vec<Layer> {
        let mut outputs = vec![example];
        for &channels in &self.conv {
            outputs.extend(Window::HALVING.output(outputs[outputs.len() - 1], channels));
        }
        outputs.extend(self.hidden.iter().map(|&width| Layout::Plain(width)));
        let layer = |(index, output): (usize, Layout)| match index.checked_sub(self.hidden.len() + 1) {
            None => Layer::Dense { name: format!("decoder.dense.{index}"), output },
            Some(index) => {
                Layer::TransposedConvolution { name: format!("decoder.conv.{index}"), output, window: Window::HALVING }
            }
        };
        self.activated(outputs.into_iter().rev().enumerate().map(layer))
    }

    /// With the activation between each two.
    fn activated(&self, layers: impl Iterator<Item = Layer>) -> Vec<Layer> {
        layers.flat_map(|layer| [Layer::Activation(self.activation), layer]).skip(1).collect()
    }
}
