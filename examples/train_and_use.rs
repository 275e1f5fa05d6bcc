//! Trains a VAE on a slice of numbers, then saves, loads and uses it.
//!
//! `cargo run --example train_and_use`

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use elbo::{Dataset, Gpu, Model, Progress, SampleOptions, TrainOptions, Training};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let curve: Vec<f32> = (0..5000).map(|i| i as f32 / 2500.0).flat_map(|t| [t, t * t, t.cos()]).collect();
    let (gpu, data) = (Gpu::best()?, Dataset::table(&curve, 3)?);
    let options = TrainOptions { latent: Some(1), epochs: Some(20), lr: Some(0.01), ..Default::default() };
    let deadline = Instant::now() + Duration::from_secs(60);
    let outcome = Training::new(&gpu, &data, options).run(|progress| {
        if let Progress::Epoch { figures, .. } = progress {
            println!("epoch {:2}: loss {:.3}", figures.epoch, figures.loss);
        }
        // A run that is cancelled still gives its model.
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("curve.safetensors");
    outcome.model.save(&path)?;
    let model = Model::load(&path)?;

    // Results are flat: one example's values after another.
    let mut inference = model.on(&gpu);
    let points = Dataset::table(&[1.0, 1.0, 0.54, 1.0, 3.0, 0.9], 3)?;
    let codes = inference.encode(&points)?;
    println!("a point on the curve and one off it have the codes {codes:.2?}");
    println!("which decode to {:.2?}", inference.decode(&codes)?);
    let scores = inference.score(&points)?;
    println!("their scores are {:.1?}; anomalies: {:?}", scores.values, scores.anomalies);
    println!("two new points: {:.2?}", inference.sample(&SampleOptions { count: 2, ..Default::default() })?);
    Ok(())
}
