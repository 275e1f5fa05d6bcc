//! elbo's Bernoulli VAE, written with Burn's layers.

use burn::nn::conv::{Conv2d, Conv2dConfig, ConvTranspose2d, ConvTranspose2dConfig};
use burn::nn::{Linear, LinearConfig, PaddingConfig2d};
use burn::prelude::*;
use burn::tensor::{Distribution, activation::relu};

#[derive(Module, Debug)]
pub struct Vae {
    encoder_conv: Vec<Conv2d>,
    encoder_dense: Vec<Linear>,
    heads: Linear,
    decoder_dense: Vec<Linear>,
    decoder_conv: Vec<ConvTranspose2d>,
    /// Channels, height and width before the first convolution and after the last.
    #[module(skip)]
    picture: [usize; 3],
    #[module(skip)]
    grid: [usize; 3],
}

impl Vae {
    pub fn new(shape: &[usize], conv: &[usize], hidden: &[usize], latent: usize, device: &Device) -> Self {
        let picture = std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        let mut grid: [usize; 3] = picture;
        let (mut encoder_conv, mut decoder_conv) = (Vec::new(), Vec::new());
        for &to in conv {
            let [from, height, width] = grid;
            let down = Conv2dConfig::new([from, to], [4, 4]).with_padding(PaddingConfig2d::Explicit(1, 1, 1, 1));
            let up = ConvTranspose2dConfig::new([to, from], [4, 4]).with_padding([1, 1]);
            encoder_conv.push(down.with_stride([2, 2]).init(device));
            decoder_conv.insert(0, up.with_stride([2, 2]).with_padding_out([height % 2, width % 2]).init(device));
            grid = [to, height / 2, width / 2];
        }
        let linear = |from, to| LinearConfig::new(from, to).init(device);
        let stack = |widths: &[usize]| widths.windows(2).map(|pair| linear(pair[0], pair[1])).collect();
        let narrowing = [&[grid.iter().product()], hidden].concat();
        let widening: Vec<usize> = narrowing.iter().copied().chain([latent]).rev().collect();
        Self {
            encoder_conv,
            encoder_dense: stack(&narrowing),
            heads: linear(widening[1], 2 * latent),
            decoder_dense: stack(&widening),
            decoder_conv,
            picture,
            grid,
        }
    }

    /// Negative ELBO in nats, averaged over the batch of flattened examples.
    pub fn loss(&self, x: Tensor<2>) -> Tensor<1> {
        let heads = self.encode(x.clone());
        let [batch, width] = heads.dims();
        let mean = heads.clone().narrow(1, 0, width / 2);
        let log_variance = heads.narrow(1, width / 2, width / 2);
        let noise = Tensor::random(mean.shape(), Distribution::Normal(0.0, 1.0), &mean.device());
        let logits = self.decode(mean.clone() + (log_variance.clone() * 0.5).exp() * noise);
        let cross_entropy = relu(logits.clone()) - logits.clone() * x + (-logits.abs()).exp().log1p();
        let kl = (mean.clone() * mean + log_variance.clone().exp() - log_variance - 1.0) * 0.5;
        (cross_entropy.sum() + kl.sum()) / batch as f32
    }

    fn encode(&self, mut x: Tensor<2>) -> Tensor<2> {
        if !self.encoder_conv.is_empty() {
            let pictures = unflatten(x, self.picture);
            x = self.encoder_conv.iter().fold(pictures, |x, layer| relu(layer.forward(x))).flatten(1, 3);
        }
        self.heads.forward(self.encoder_dense.iter().fold(x, |x, layer| relu(layer.forward(x))))
    }

    /// Activating each layer's input rather than its output leaves the logits bare.
    fn decode(&self, z: Tensor<2>) -> Tensor<2> {
        let first = self.decoder_dense[0].forward(z);
        let x = self.decoder_dense[1..].iter().fold(first, |x, layer| layer.forward(relu(x)));
        if self.decoder_conv.is_empty() {
            return x;
        }
        self.decoder_conv.iter().fold(unflatten(x, self.grid), |x, layer| layer.forward(relu(x))).flatten(1, 3)
    }
}

fn unflatten(rows: Tensor<2>, [channels, height, width]: [usize; 3]) -> Tensor<4> {
    let [batch, _] = rows.dims();
    rows.reshape([batch, channels, height, width])
}
