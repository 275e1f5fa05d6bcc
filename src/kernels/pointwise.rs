//! The ops that a task's epilogue can run. Each is a WGSL function on vec4s, in `shaders/math/`.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

/// A layer's non-linearity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumMessage, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Noise {
    pub stream: u32,
    /// Whether every example gets the same draws.
    pub shared: bool,
    /// Whether all of a row gets the same bits.
    pub by_row: bool,
}

/// A hand-written WGSL function, such as a likelihood. It takes its inputs, then any random bits, then any constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Formula {
    pub function: &'static str,
    /// The functions that give the gradients with respect to its first inputs. Each takes the upstream gradient, then
    /// its arguments.
    pub gradients: &'static [&'static str],
    pub noise: Option<Noise>,
    pub constant: Option<f32>,
}

impl Formula {
    pub const fn new(function: &'static str, gradients: &'static [&'static str]) -> Self {
        Self { function, gradients, noise: None, constant: None }
    }

    pub const fn with_noise(self, noise: Noise) -> Self {
        Self { noise: Some(noise), ..self }
    }

    pub const fn with_constant(self, constant: f32) -> Self {
        Self { constant: Some(constant), ..self }
    }
}

/// A variant's name, in snake case, is that of its WGSL function, unless [`Pointwise::function`] gives another.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Pointwise {
    Copy,
    Detach,
    /// Repeats lane 0 in all four.
    Splat,
    /// Takes floats from anywhere in its first input's row, by the indices that are its second.
    Gather,
    Add,
    Subtract,
    Multiply,
    Divide,
    Square,
    Abs,
    /// -1, 0 or 1: the derivative of `Abs`.
    Sign,
    Sqrt,
    Exp,
    Log,
    DivideByBatchSize,
    MaskRows,
    Activate(Activation),
    ActivateGradient(Activation),
    Formula(Formula),

    ReadExamples {
        features: usize,
        bytes: bool,
    },
    OneHot,
    Standardise,
    Binarize(Noise),
    /// Puts a stand-in in place of missing values.
    Fill,

    Accumulate,
    /// One of the optimiser's formulas. It keeps zero padding at zero.
    Update(Formula),
}

impl Pointwise {
    pub fn function(self) -> String {
        let stem = |function: Activation| function.to_string().replace('-', "_");
        match self {
            Self::Activate(function) => format!("{}_value", stem(function)),
            Self::ActivateGradient(function) => format!("{}_gradient", stem(function)),
            Self::Formula(formula) | Self::Update(formula) => formula.function.into(),
            Self::ReadExamples { bytes, .. } => if bytes { "read_bytes" } else { "read_floats" }.into(),
            other => <&str>::from(other).into(),
        }
    }

    /// Whether its result's padding must be set to zero, given which of its inputs have that padding at zero.
    /// Zero padding gets no gradient, so padded weights stay zero too.
    pub fn needs_mask(self, zero_padded: &[bool]) -> bool {
        use Pointwise::*;
        match self {
            // Targets mark their padding as missing, and that must survive.
            ReadExamples { .. } | Standardise | Binarize(_) => false,
            Add | Subtract => zero_padded.contains(&false),
            Copy | Detach | Multiply | Square | DivideByBatchSize | MaskRows | Accumulate => !zero_padded[0],
            Abs | Sign => !zero_padded[0],
            Update(_) => false,
            _ => true,
        }
    }
}
