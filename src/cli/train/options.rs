//! The options of `elbo train` that the library takes as they are.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use elbo::{Activation, Likelihood, ModelKind, Precision, Scaling, TrainOptions, Variance};

use crate::arguments::Widths;

/// None has a default here: that follows from the data or, on resuming, from the model.
#[derive(clap::Args)]
pub struct Options {
    /// Which model [default: vae]
    #[arg(long, value_name = "KIND", help_heading = "Model")]
    model: Option<ModelKind>,
    /// The length of z [default: from the data]
    #[arg(long, value_name = "N", help_heading = "Model")]
    latent: Option<usize>,
    /// The encoder's dense widths, which the decoder mirrors [default: from the data]
    #[arg(long, value_name = "A,B|none", help_heading = "Model")]
    hidden: Option<Widths>,
    /// The channels of 4x4, stride 2 convolutions before them [default: none with --hidden, else from the data]
    #[arg(long, value_name = "A,B|none", help_heading = "Model")]
    conv: Option<Widths>,
    /// What follows each layer but the heads and the output [default: relu]
    #[arg(long, help_heading = "Model")]
    activation: Option<Activation>,
    /// The decoder's distribution [default: bernoulli for grey pictures and tables of 0 and 1, else gaussian]
    #[arg(long, help_heading = "Model")]
    likelihood: Option<Likelihood>,
    /// The Gaussian's variance, after scaling [default: learned]
    #[arg(long, value_name = "learned|C", value_parser = variance, help_heading = "Model")]
    variance: Option<Variance>,

    /// The weight of the KL in the objective; figures stay the true ELBO [default: 1]
    #[arg(long, value_name = "B", help_heading = "Objective")]
    beta: Option<f64>,
    /// Raise that weight from 0 over this many epochs [default: 0]
    #[arg(long, value_name = "EPOCHS", help_heading = "Objective")]
    kl_warmup: Option<f64>,
    /// The KL that each latent of each example has for free [default: 0]
    #[arg(long, value_name = "NATS", help_heading = "Objective")]
    free_bits: Option<f64>,
    /// Train on the importance-weighted bound (IWAE) with K draws; not with the three options above
    #[arg(long, value_name = "K", help_heading = "Objective")]
    importance_samples: Option<usize>,

    /// Exactly N epochs in all [default: until the objective stalls on validation, keeping the best weights]
    #[arg(long, value_name = "N", help_heading = "Training")]
    epochs: Option<usize>,
    /// Examples a step [default: from the data]
    #[arg(long, value_name = "N", help_heading = "Training")]
    batch_size: Option<usize>,
    /// Adam's learning rate [default: 1e-3]
    #[arg(long, value_name = "X", help_heading = "Training")]
    lr: Option<f64>,
    /// Let the rate fall to this along half a cosine; needs --epochs [default: a constant rate]
    #[arg(long, value_name = "X", help_heading = "Training")]
    final_lr: Option<f64>,
    /// Adam's epsilon [default: 1e-8]
    #[arg(long, value_name = "X", help_heading = "Training")]
    adam_epsilon: Option<f64>,
    /// The arithmetic of the matrix products; f16 needs matrix units [default: f32]
    #[arg(long, help_heading = "Training")]
    precision: Option<Precision>,

    /// The share of DATA to hold out, or other data to validate on [default: 0.1, but 0 for pca]
    #[arg(long, value_name = "FRACTION|DATA", help_heading = "Data")]
    validation: Option<Validation>,
    /// What is done to values first [default: standard, but none for pca and for pictures on 0 to 1]
    #[arg(long, help_heading = "Data")]
    scaling: Option<Scaling>,
    /// Draw each pixel as 0 or 1 afresh at every use
    #[arg(long, help_heading = "Data")]
    binarize: bool,
}

#[derive(Clone)]
enum Validation {
    Fraction(f64),
    Data(PathBuf),
}

impl FromStr for Validation {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.parse().map_or_else(|_| Self::Data(text.into()), Self::Fraction))
    }
}

fn variance(text: &str) -> Result<Variance, &'static str> {
    match text {
        "learned" => Ok(Variance::Learned),
        _ => text.parse().map(Variance::Fixed).map_err(|_| "give a number, or learned"),
    }
}

impl Options {
    pub fn validation_data(&self) -> Option<&Path> {
        if let Some(Validation::Data(path)) = &self.validation { Some(path) } else { None }
    }

    pub fn for_library(&self, seed: Option<u64>) -> TrainOptions {
        TrainOptions {
            model: self.model,
            latent: self.latent,
            hidden: self.hidden.clone().map(|widths| widths.0),
            conv: self.conv.clone().map(|widths| widths.0),
            activation: self.activation,
            likelihood: self.likelihood,
            variance: self.variance,
            scaling: self.scaling,
            binarize: self.binarize.then_some(true),
            beta: self.beta,
            kl_warmup: self.kl_warmup,
            free_bits: self.free_bits,
            importance_samples: self.importance_samples,
            epochs: self.epochs,
            batch_size: self.batch_size,
            lr: self.lr,
            final_lr: self.final_lr,
            adam_epsilon: self.adam_epsilon,
            validation: if let Some(Validation::Fraction(share)) = self.validation { Some(share) } else { None },
            precision: self.precision,
            seed,
        }
    }
}
