//! What a user may ask of training, and what that resolves to.

use serde::{Deserialize, Serialize};

use super::{Result, require};
use crate::data::Form;
use crate::graph::MAX_BATCH;
use crate::kernels::{Activation, Precision};

/// The most layers in `hidden`, and in `conv`.
const MAX_LAYERS: usize = 32;
/// The widest layer, and the longest code.
const MAX_WIDTH: usize = 1 << 16;
const MAX_TRAINING_DRAWS: usize = 10_000;

/// The four models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum ModelKind {
    /// A variational autoencoder
    #[default]
    Vae,
    /// A VAE with a learned prior mean for each class
    Cvae,
    /// A plain autoencoder: no noise and no KL
    Ae,
    /// Probabilistic principal component analysis
    Pca,
}

/// The decoder's distribution over each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Likelihood {
    /// Binary cross-entropy, for values from 0 to 1
    Bernoulli,
    /// Squared error over twice the variance, plus the normalising term
    Gaussian,
}

/// The Gaussian likelihood's variance, in the units that the network sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Variance {
    /// Learned, with a floor: one for each column of a table, or one for all pixels.
    #[default]
    Learned,
    /// This value.
    Fixed(f64),
}

/// What is done to values before the network sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Scaling {
    /// Mean 0 and variance 1: by column for tables, as a whole for pictures
    Standard,
    /// Values as they are; PCA still centres them
    None,
}

/// The options of `elbo train`. Whatever is `None` follows from the data or, on resuming, from the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TrainOptions {
    /// Which model; a VAE by default.
    pub model: Option<ModelKind>,
    /// The length of z.
    pub latent: Option<usize>,
    /// The encoder's dense widths, which the decoder mirrors.
    pub hidden: Option<Vec<usize>>,
    /// The channels of the convolutions before them. Giving only `hidden` means none.
    pub conv: Option<Vec<usize>>,
    /// ReLU by default.
    pub activation: Option<Activation>,
    /// Bernoulli for grey pictures and tables of 0 and 1, else Gaussian.
    pub likelihood: Option<Likelihood>,
    /// Learned by default.
    pub variance: Option<Variance>,
    /// Standard for tables and for pictures outside 0 to 1, but none for PCA.
    pub scaling: Option<Scaling>,
    /// Whether each pixel is drawn as 0 or 1 afresh at every use.
    pub binarize: Option<bool>,
    /// The weight of the KL in the objective; 1.
    pub beta: Option<f64>,
    /// The epochs over which that weight rises from 0.
    pub kl_warmup: Option<f64>,
    /// The nats of KL that each latent of each example has for free.
    pub free_bits: Option<f64>,
    /// Trains on the importance-weighted bound with this many draws.
    pub importance_samples: Option<usize>,
    /// Exactly this many epochs in all. Without it, training stops when the objective stalls, and keeps the best weights.
    pub epochs: Option<usize>,
    /// Examples a step.
    pub batch_size: Option<usize>,
    /// Adam's learning rate; 1e-3.
    pub lr: Option<f64>,
    /// The rate at the last step, reached along half a cosine. It needs `epochs`.
    pub final_lr: Option<f64>,
    /// Adam's epsilon; 1e-8.
    pub adam_epsilon: Option<f64>,
    /// The share of the examples to hold out; 0.1, but 0 for PCA.
    pub validation: Option<f64>,
    /// f32 by default.
    pub precision: Option<Precision>,
    /// Fixes all randomness; 0.
    pub seed: Option<u64>,
}

/// What a model is. The fields are those of [`TrainOptions`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct Architecture {
    pub model: ModelKind,
    pub latent: usize,
    pub hidden: Vec<usize>,
    pub conv: Vec<usize>,
    pub activation: Activation,
    pub likelihood: Likelihood,
    pub variance: Variance,
    pub scaling: Scaling,
    pub binarize: bool,
    /// Whether the decoder's mean is the sigmoid of its output.
    pub sigmoid_mean: bool,
    /// Whether the model takes only values from 0 to 1.
    pub unit_range: bool,
    /// The least that a learned variance may become.
    pub variance_floor: f64,
}

/// How a model is trained. The fields are those of [`TrainOptions`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct Recipe {
    pub beta: f64,
    pub kl_warmup: f64,
    pub free_bits: f64,
    pub importance_samples: Option<usize>,
    pub epochs: Option<usize>,
    pub batch_size: usize,
    pub lr: f64,
    pub final_lr: Option<f64>,
    pub adam_epsilon: f64,
    pub validation: f64,
    pub precision: Precision,
    pub seed: u64,
}

impl TrainOptions {
    /// Checks all that can be checked without the data.
    pub fn check(&self) -> Result<()> {
        check_layers(
            self.latent.unwrap_or(1),
            self.hidden.as_deref().unwrap_or(&[]),
            self.conv.as_deref().unwrap_or(&[]),
        )?;
        check_count("batch-size", self.batch_size, MAX_BATCH)?;
        check_count("importance-samples", self.importance_samples, MAX_TRAINING_DRAWS)?;
        let variance = if let Some(Variance::Fixed(value)) = self.variance { Some(value) } else { None };
        let numbers = [
            ("variance", variance, 1e-30),
            ("lr", self.lr, 1e-30),
            ("adam-epsilon", self.adam_epsilon, 1e-30),
            ("final-lr", self.final_lr, 0.0),
            ("beta", self.beta, 0.0),
            ("kl-warmup", self.kl_warmup, 0.0),
            ("free-bits", self.free_bits, 0.0),
        ];
        for (option, value, least) in numbers {
            let wanted = if least > 0.0 { "above 0" } else { "0 or more" };
            let fits = value.is_none_or(|value| (least..=1e30).contains(&value));
            require(fits, option, format!("must be {wanted}, and at most 1e30"))?;
        }
        require(
            self.validation.is_none_or(|share| (0.0..1.0).contains(&share)),
            "validation",
            "must be from 0 to below 1",
        )
    }

    /// The given options that have no effect on PCA, as the command line names them.
    pub fn ignored_by_pca(&self) -> Vec<&'static str> {
        let options = [
            ("--activation", self.activation.is_some()),
            ("--epochs", self.epochs.is_some()),
            ("--batch-size", self.batch_size.is_some()),
            ("--lr", self.lr.is_some()),
            ("--final-lr", self.final_lr.is_some()),
            ("--adam-epsilon", self.adam_epsilon.is_some()),
            ("--precision", self.precision.is_some()),
        ];
        options.into_iter().filter_map(|(option, given)| given.then_some(option)).collect()
    }

    /// Checks that they go together, as they must where no saved model fills in the rest.
    pub fn check_for_new_model(&self) -> Result<()> {
        super::defaults::recipe(self, self.model.unwrap_or_default(), &Form::numbered("x", 1), 1).map(drop)
    }
}

impl Recipe {
    /// The options that ask for it.
    pub(super) fn options(&self) -> TrainOptions {
        TrainOptions {
            beta: Some(self.beta),
            kl_warmup: Some(self.kl_warmup),
            free_bits: Some(self.free_bits),
            importance_samples: self.importance_samples,
            epochs: self.epochs,
            batch_size: Some(self.batch_size),
            lr: Some(self.lr),
            final_lr: self.final_lr,
            adam_epsilon: Some(self.adam_epsilon),
            validation: Some(self.validation),
            precision: Some(self.precision),
            seed: Some(self.seed),
            ..Default::default()
        }
    }

    /// Whether the two minimise the same thing.
    pub(crate) fn has_objective_of(&self, other: &Self) -> bool {
        let objective = |it: &Self| (it.beta, it.kl_warmup, it.free_bits, it.importance_samples);
        objective(self) == objective(other)
    }

    /// This recipe, with whatever the options give in its place.
    pub(crate) fn updated(&self, options: &TrainOptions, model: ModelKind) -> Result<Self> {
        let recipe = Self {
            beta: options.beta.unwrap_or(self.beta),
            kl_warmup: options.kl_warmup.unwrap_or(self.kl_warmup),
            free_bits: options.free_bits.unwrap_or(self.free_bits),
            importance_samples: options.importance_samples.or(self.importance_samples),
            epochs: options.epochs.or(self.epochs),
            batch_size: options.batch_size.unwrap_or(self.batch_size),
            lr: options.lr.unwrap_or(self.lr),
            final_lr: options.final_lr.or(self.final_lr),
            adam_epsilon: options.adam_epsilon.unwrap_or(self.adam_epsilon),
            validation: options.validation.unwrap_or(self.validation),
            precision: options.precision.unwrap_or(self.precision),
            seed: options.seed.unwrap_or(self.seed),
        };
        let weighted = recipe.importance_samples.is_some();
        let shaping = [
            ("beta", recipe.beta != 1.0),
            ("kl-warmup", recipe.kl_warmup > 0.0),
            ("free-bits", recipe.free_bits > 0.0),
        ];
        for (option, given) in shaping {
            require(!(given && weighted), option, "cannot be combined with --importance-samples")?;
        }
        for (option, given) in shaping.into_iter().chain([("importance-samples", weighted)]) {
            require(!given || model.is_variational(), option, "is only for a vae or a cvae")?;
        }
        require(
            recipe.final_lr.is_none() || recipe.epochs.is_some(),
            "final-lr",
            "needs --epochs, to know when to get there",
        )?;
        Ok(recipe)
    }
}

impl ModelKind {
    /// Whether the encoder gives a distribution.
    pub fn is_variational(self) -> bool {
        matches!(self, Self::Vae | Self::Cvae)
    }
}

pub(super) fn check_layers(latent: usize, hidden: &[usize], conv: &[usize]) -> Result<()> {
    check_count("latent", Some(latent), MAX_WIDTH)?;
    for (option, widths) in [("hidden", hidden), ("conv", conv)] {
        require(widths.len() <= MAX_LAYERS, option, format!("may have at most {MAX_LAYERS} layers"))?;
        widths.iter().try_for_each(|&width| check_count(option, Some(width), MAX_WIDTH))?;
    }
    Ok(())
}

pub(crate) fn check_count(option: &'static str, count: Option<usize>, most: usize) -> Result<()> {
    require(count.is_none_or(|count| (1..=most).contains(&count)), option, format!("must be from 1 to {most}"))
}
