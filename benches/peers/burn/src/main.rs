//! Times the training step of a Bernoulli VAE in Burn on wgpu, in f32, with fusion and autotune on.

mod vae;

use std::num::ParseIntError;
use std::time::Instant;

use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::{DeviceType, Distribution};
use clap::Parser;

use vae::Vae;

const ROUNDS: usize = 5;
const ROUND_SECONDS: f64 = 0.5;

/// One option's whole list. The alias keeps clap from reading it as a repeated option.
type Sizes = Vec<usize>;

/// Prints one line of JSON, with the keys of `elbo bench train --json`.
#[derive(Parser)]
struct Options {
    /// One example: 784, or 1x28x28 with channels first
    #[arg(long, value_parser = |text: &str| parse_sizes(text, 'x'))]
    shape: Sizes,
    /// Channels of the convolutions: 32,64 or none
    #[arg(long, default_value = "none", value_parser = |text: &str| parse_sizes(text, ','))]
    conv: Sizes,
    /// Widths of the dense layers: 400,200 or none
    #[arg(long, default_value = "none", value_parser = |text: &str| parse_sizes(text, ','))]
    hidden: Sizes,
    #[arg(long)]
    latent: usize,
    #[arg(long)]
    batch_size: usize,
    /// Only f32: this model keeps no master weights for f16
    #[arg(long, default_value = "f32", value_parser = ["f32"])]
    precision: String,
    /// Part of the adapter's name [default: the best adapter]
    #[arg(long, value_parser = find_device)]
    device: Option<Device>,
}

fn parse_sizes(text: &str, separator: char) -> Result<Sizes, ParseIntError> {
    if text == "none" { Ok(Vec::new()) } else { text.split(separator).map(str::parse).collect() }
}

fn device_name(device: &Device) -> String {
    device.identity().expect("wgpu devices have names").name
}

fn find_device(name: &str) -> Result<Device, &'static str> {
    let mut devices = Device::enumerate(DeviceType::Wgpu).into_vec().into_iter();
    devices
        .find(|device| device_name(device).to_lowercase().contains(&name.to_lowercase()))
        .ok_or("no adapter has that name")
}

fn main() {
    let start = Instant::now();
    let Options { shape, conv, hidden, latent, batch_size, precision, device } = Options::parse();
    let device = device.unwrap_or_else(|| Device::wgpu(Default::default())).autodiff();
    let mut model = Vae::new(&shape, &conv, &hidden, latent, &device);
    let mut adam = AdamConfig::new().with_epsilon(1e-8).init();
    // One fixed batch spares Burn the gather that elbo and PyTorch pay for.
    let batch_shape = [batch_size, shape.iter().product()];
    let batch = Tensor::<2>::random(batch_shape, Distribution::Uniform(0.0, 1.0), &device).powi_scalar(3);

    let mut time_steps = |count: usize| -> (f64, f32) {
        let start = Instant::now();
        let mut last_loss = None;
        for _ in 0..count {
            let loss = model.loss(batch.clone());
            let gradients = GradientsParams::from_grads(loss.backward(), &model);
            model = adam.step(1e-3, model.clone(), gradients);
            last_loss = Some(loss);
        }
        let loss = last_loss.expect("at least one step").into_scalar();
        device.sync().expect("the device finishes");
        (start.elapsed().as_secs_f64() / count as f64, loss)
    };

    let (_, first_loss) = time_steps(1);
    let first_step_s = start.elapsed().as_secs_f64();
    // The next steps still compile and tune: Adam has no moments in the first.
    time_steps(3);
    let (estimate, _) = time_steps(2);
    let count = ((ROUND_SECONDS / estimate).ceil() as usize).max(2);
    let rounds = [(); ROUNDS].map(|()| time_steps(count));
    let mut seconds = rounds.map(|(seconds, _)| seconds);
    seconds.sort_by(f64::total_cmp);
    let result = serde_json::json!({
        "device": device_name(&device),
        "precision": precision,
        "step_us": seconds[ROUNDS / 2] * 1e6,
        "first_step_s": first_step_s,
        "first_loss": first_loss,
        "last_loss": rounds[ROUNDS - 1].1,
    });
    println!("{result}");
}
