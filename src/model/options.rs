//! Every option of training, declared once. The table makes the structs, their checks, and what front ends show.

use serde::{Deserialize, Serialize};

use super::option_value::{OptionValue, any, below_one, count, non_negative, positive, steps, variance, width, widths};
use super::{Error, Likelihood, LrScaling, ModelKind, Result, Scaling, Submodule, Variance, VarianceUpdate};
use crate::graph::MAX_BATCH;
use crate::kernels::{Activation, Precision};

const MAX_TRAINING_DRAWS: usize = 10_000;

/// An option of [`TrainOptions`], for a front end to offer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptionInfo {
    /// Its field.
    pub name: &'static str,
    /// What it does.
    pub help: String,
    /// The heading that it belongs under.
    pub group: &'static str,
    /// What stands for its value in a usage line. Empty for a switch.
    pub placeholder: &'static str,
    /// Each word that it may be, with its meaning, if it is one of a few.
    pub choices: Vec<(String, &'static str)>,
}

/// A field of [`Recipe`] has its option's type if there is a default, and is optional if not.
macro_rules! resolved {
    (type $type:ty) => { Option<$type> };
    (type $type:ty = $default:expr) => { $type };
    (default) => { None };
    (default $default:expr) => { $default };
}

/// An entry is `name: type = default; group, placeholder, check;`.
macro_rules! options {
    (
        architecture { $($(#[doc = $a_doc:literal])+ $a:ident: $a_type:ty; $a_group:literal, $a_holder:literal, $a_check:expr;)* }
        recipe { $($(#[doc = $r_doc:literal])+ $r:ident: $r_type:ty $(= $default:expr)?; $r_group:literal, $r_holder:literal, $r_check:expr;)* }
    ) => {
        options! { @all $($($a_doc)+, $a, $a_type, $a_group, $a_holder, $a_check;)* $($($r_doc)+, $r, $r_type, $r_group, $r_holder, $r_check;)* }

        /// What a model is.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Architecture {
            $($(#[doc = $a_doc])+ pub $a: $a_type,)*
            /// Whether the decoder's mean is the sigmoid of its output.
            pub sigmoid_mean: bool,
            /// Whether the model takes only values from 0 to 1.
            pub unit_range: bool,
            /// The least that a learned variance may become.
            pub variance_floor: f64,
        }

        /// How a model is trained.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Recipe {
            $($(#[doc = $r_doc])+ pub $r: resolved!(type $r_type $(= $default)?),)*
        }

        impl Architecture {
            /// The options that ask for it.
            pub fn options(&self) -> TrainOptions {
                TrainOptions { $($a: Some(self.$a.clone()),)* ..Default::default() }
            }
        }

        impl Recipe {
            /// The defaults, before any follows the data or another option.
            pub(super) const DEFAULT: Self = Self { $($r: resolved!(default $($default)?),)* };

            /// The options that ask for it.
            pub fn options(&self) -> TrainOptions {
                TrainOptions { $($r: self.$r.into(),)* ..Default::default() }
            }

            /// This recipe, with whatever the options give in its place.
            pub(super) fn overridden(&self, options: &TrainOptions) -> Self {
                Self { $($r: options.$r.map_or(self.$r, Into::into),)* }
            }
        }
    };
    (@all $($($doc:literal)+, $name:ident, $type:ty, $group:literal, $holder:literal, $check:expr;)*) => {
        /// The options of training. Whatever is `None` follows from the data or, on resuming, from the model.
        #[derive(Clone, Debug, Default, PartialEq, Serialize)]
        pub struct TrainOptions {
            $($(#[doc = $doc])+ pub $name: Option<$type>,)*
        }

        impl TrainOptions {
            /// Describes every option.
            pub fn all() -> Vec<OptionInfo> {
                vec![$(OptionInfo {
                    name: stringify!($name),
                    help: concat!($($doc),+).trim().into(),
                    group: $group,
                    placeholder: $holder,
                    choices: <$type>::choices(),
                },)*]
            }

            /// Sets an option by its name, from text such as `0.001`, `400,200` or `gaussian`.
            pub fn set(&mut self, name: &'static str, text: &str) -> Result<()> {
                let parsed = match name {
                    $(stringify!($name) => <$type as OptionValue>::parse(text).map(|it| self.$name = Some(it)),)*
                    _ => Err("is not one of training's".into()),
                };
                parsed.map_err(|problem| Error::Option { option: name, problem })
            }

            /// The options that are given, by name and as text.
            pub fn given(&self) -> Vec<(&'static str, String)> {
                [$(self.$name.as_ref().map(|it| (stringify!($name), it.text())),)*].into_iter().flatten().collect()
            }

            /// Checks all that can be checked without the data.
            pub fn check(&self) -> Result<()> {
                $(if let Some(Err(problem)) = self.$name.as_ref().map(|value| $check(value)) {
                    return Err(Error::Option { option: stringify!($name), problem });
                })*
                Ok(())
            }
        }
    };
}

options! {
    architecture {
        /// Which model. Default: vae.
        model: ModelKind; "Model", "KIND", any;
        /// The length of z. Default: from the data.
        latent: usize; "Model", "N", width;
        /// The encoder's dense widths, which the decoder mirrors. Default: from the data.
        hidden: Vec<usize>; "Model", "A,B|none", widths;
        /// The channels of 4x4, stride 2 convolutions before them. Default: none if the dense widths are given, else
        /// from the data.
        conv: Vec<usize>; "Model", "A,B|none", widths;
        /// What follows each layer but the last of the encoder and of the decoder. Default: relu.
        activation: Activation; "Model", "NAME", any;
        /// The decoder's distribution. Default: mixed for tables, bernoulli for grey pictures, else gaussian.
        likelihood: Likelihood; "Model", "NAME", any;
        /// The Gaussian's variance, after scaling. Default: learned.
        variance: Variance; "Model", "learned|C", variance;
        /// What is done to values first. Default: standard, but none for pca and for pictures on 0 to 1.
        scaling: Scaling; "Data", "NAME", any;
        /// Draw each pixel as 0 or 1 afresh at every use.
        binarize: bool; "Data", "", any;
    }
    recipe {
        /// The weight of the KL in the objective; the reported losses stay the true ELBO. Default: 1.
        beta: f64 = 1.0; "Objective", "B", non_negative;
        /// Raise that weight from 0 over this many epochs. Default: 0.
        kl_warmup: f64 = 0.0; "Objective", "EPOCHS", non_negative;
        /// The KL that each latent of each example has for free. Default: 0.
        free_bits: f64 = 0.0; "Objective", "NATS", non_negative;
        /// Train on the importance-weighted bound (IWAE) with K draws; not with the three options above.
        importance_samples: usize; "Objective", "K", count::<MAX_TRAINING_DRAWS>;

        /// Exactly N epochs in all, at a constant rate. Default: a schedule of steps, as follows.
        epochs: usize; "Training", "N", any;
        /// N steps in all. The rate falls over the last two fifths, and the best weights on validation are kept.
        /// Default: from the data, and some ten minutes' worth at most.
        steps: u64; "Training", "N", steps;
        /// As many steps as take about this long. The model records them, so that the run can be repeated.
        minutes: f64; "Training", "M", positive;
        /// Examples a step. Default: from the data.
        batch_size: usize = 128; "Training", "N", count::<MAX_BATCH>;
        /// Leave this half of the model that training starts from as it is.
        freeze: Submodule; "Training", "HALF", any;
        /// The arithmetic of the matrix products; f16 needs matrix units. Default: f32.
        precision: Precision = Precision::F32; "Training", "NAME", any;

        /// Adam's learning rate. Default: 3e-3, but 1e-3 with no warm-up or from another model's weights.
        lr: f64 = 3e-3; "Optimiser", "X", positive;
        /// How the rate differs between layers. Default: fan-in, but none if the rate is given or has no warm-up.
        lr_scaling: LrScaling = LrScaling::FanIn; "Optimiser", "NAME", any;
        /// Raise the rate from 0 over this many steps; 0 for none. Default: 50.
        lr_warmup: u64 = 50; "Optimiser", "STEPS", steps;
        /// The rate at the last step. A number of epochs gets there along half a cosine. Default: 0 for a schedule of
        /// steps.
        final_lr: f64; "Optimiser", "X", non_negative;
        /// The decay of a moving average of the weights, which becomes the model; 0 for none. At step t the decay is
        /// at most 1 - 10/t. Default: 0.9999.
        ema: f64 = 0.9999; "Optimiser", "X", below_one;
        /// AdamW's decay of the weight matrices; 0 for none. Default: 0.
        weight_decay: f64 = 0.0; "Optimiser", "X", non_negative;
        /// The most that the gradients' joint norm may be; 0 for no limit. Default: 0.
        clip_norm: f64 = 0.0; "Optimiser", "X", non_negative;
        /// Adam's epsilon. Default: 1e-8.
        adam_epsilon: f64 = 1e-8; "Optimiser", "X", positive;
        /// How a learned variance is trained. Default: running-mean, but adam with no average and no warm-up.
        variance_update: VarianceUpdate = VarianceUpdate::RunningMean; "Optimiser", "NAME", any;

        /// The share of the examples to hold out. Default: 0.1, up to 2,000 examples; 0 for pca.
        validation: f64 = 0.1; "Data", "FRACTION", below_one;
        /// Train on a table's cells that lie far beyond all others of their column too. By default they count as missing.
        keep_glitches: bool = false; "Data", "", any;
        /// Fixes all randomness. Default: 0.
        seed: u64 = 0; "Data", "N", any;
    }
}
