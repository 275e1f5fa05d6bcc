//! The options whose values are words.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

/// The four models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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

impl ModelKind {
    /// Whether the encoder gives a distribution.
    pub fn is_variational(self) -> bool {
        matches!(self, Self::Vae | Self::Cvae)
    }
}

/// The likelihood's variance, in the units that the network sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Variance {
    /// Learned, with a floor: one for each column of a table, or one for all pixels.
    #[default]
    Learned,
    /// This value.
    Fixed(f64),
}

/// How a learned variance is trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum VarianceUpdate {
    /// It is a running mean of the squared error
    RunningMean,
    /// Its logarithm is a weight like any other
    Adam,
}

/// What is done to values before the network sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scaling {
    /// Mean 0 and variance 1: by column for tables, as a whole for pictures
    Standard,
    /// Values as they are; PCA still centres them
    None,
}

/// How the learning rate differs between tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LrScaling {
    /// Higher for biases and for layers with few inputs, lower for wide ones
    FanIn,
    /// The same for all
    None,
}

/// One half of an autoencoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Submodule {
    /// From examples to codes
    Encoder,
    /// From codes to examples, with the likelihood's variance
    Decoder,
}
