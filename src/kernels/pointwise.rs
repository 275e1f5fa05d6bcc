//! The ops that a task's epilogue can run. Each is a function in `shaders/math/`.

use serde::{Deserialize, Serialize};

/// A layer's non-linearity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// max(x, 0)
    #[default]
    Relu,
    /// max(x, x / 100)
    LeakyRelu,
    /// The hyperbolic tangent
    Tanh,
    /// 1 / (1 + exp(-x))
    Sigmoid,
    /// x sigmoid(x)
    Silu,
}

impl Activation {
    fn stem(self) -> &'static str {
        match self {
            Self::Relu => "relu",
            Self::LeakyRelu => "leaky_relu",
            Self::Tanh => "tanh",
            Self::Sigmoid => "sigmoid",
            Self::Silu => "silu",
        }
    }
}

/// Names some noise. Ops with the same name draw the same numbers in a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Noise {
    pub stream: u32,
    /// Whether every example gets the same draws.
    pub shared: bool,
}

/// Which columns hold features: in each run of `period` vec4s, every `step`th of the first `used` floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lanes {
    pub period: usize,
    pub used: usize,
    pub step: usize,
}

impl Lanes {
    pub fn all(width: usize) -> Self {
        Self { period: width, used: 4 * width, step: 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pointwise {
    Examples { features: usize, bytes: bool },
    Labels,
    Standardise,
    Binarize { noise: Noise },
    Fill,
    Copy,
    Negate,
    Add,
    Subtract,
    Square,
    SquareGradient,
    Activate { function: Activation },
    ActivateGradient { function: Activation },
    Draw { noise: Noise },
    DrawGradient { noise: Noise },
    Kl { free_bits: f32 },
    KlGradient { free_bits: f32 },
    LogRatio { noise: Noise },
    LogRatioGradient { noise: Noise },
    Bernoulli,
    BernoulliGradient,
    Gaussian,
    GaussianMeanGradient,
    GaussianVarianceGradient,
    SoftMinimumGradient,
    Accumulate,
    Adam { floor: f32 },
}

impl Pointwise {
    pub(super) fn function(self) -> String {
        let name = match self {
            Self::Activate { function } => return format!("{}_value", function.stem()),
            Self::ActivateGradient { function } => return format!("{}_gradient", function.stem()),
            Self::Examples { bytes: true, .. } => "read_bytes",
            Self::Examples { bytes: false, .. } => "read_floats",
            Self::Labels => "one_hot",
            Self::Standardise => "standardise",
            Self::Binarize { .. } => "binarize",
            Self::Fill => "fill",
            Self::Copy => "copy",
            Self::Negate => "negate",
            Self::Add => "add",
            Self::Subtract => "subtract",
            Self::Square => "square",
            Self::SquareGradient => "square_gradient",
            Self::Draw { .. } => "draw",
            Self::DrawGradient { .. } => "draw_gradient",
            Self::Kl { .. } => "kl",
            Self::KlGradient { .. } => "kl_gradient",
            Self::LogRatio { .. } => "log_ratio",
            Self::LogRatioGradient { .. } => "log_ratio_gradient",
            Self::Bernoulli => "bernoulli",
            Self::BernoulliGradient => "bernoulli_gradient",
            Self::Gaussian => "gaussian",
            Self::GaussianMeanGradient => "gaussian_mean_gradient",
            Self::GaussianVarianceGradient => "gaussian_variance_gradient",
            Self::SoftMinimumGradient => "soft_minimum_gradient",
            Self::Accumulate => "accumulate",
            Self::Adam { .. } => "adam",
        };
        name.into()
    }

    /// Whether the op overwrites its inputs after the first, instead of making a value.
    pub fn updates(self) -> bool {
        matches!(self, Self::Accumulate | Self::Adam { .. })
    }

    /// Whether its padding must be zeroed. Zero padding gets no gradient, so padded weights stay zero too.
    pub fn dirties_padding(self) -> bool {
        // Targets mark their padding as missing, and that must survive.
        !self.updates() && !matches!(self, Self::Examples { .. } | Self::Standardise | Self::Binarize { .. })
    }
}
