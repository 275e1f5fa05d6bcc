//! The ops that a task's end can run. Each is the function of that name in `shaders/math/`.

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

/// Names some noise. Ops with the same name draw the same numbers in a step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Noise {
    pub stream: u32,
    /// Whether every example gets the same draws.
    pub shared: bool,
}

/// Which columns hold features: in each run of `period` vec4s, every `step`th of the first `used` floats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Lanes {
    pub period: usize,
    pub used: usize,
    pub step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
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
