//! Fills in the options that the user left out, from the data.

use super::{
    Architecture, LARGE_TABLE, Likelihood, LrScaling, ModelKind, Recipe, Result, Scaling, TrainOptions, Variance,
    VarianceUpdate, require,
};
use crate::data::{FeatureStatistics, Form, Schema};

/// A table's variance floor, as a share of a column's variance. With a lower one, constant and
/// 0/1 columns make the validation loss jump by tens of nats.
const TABLE_FLOOR: f64 = 0.01;
/// Rows are drawn a column at a time, which is slow for a wider table of numbers, such as spectra or pixels.
const WIDEST_MIXED_TABLE: usize = 256;
const MOST_MIXED_FEATURES: usize = 4096;
/// Pictures reach a variance of 0.01, so theirs lies well below: a deviation of 2.5 grey levels.
const PICTURE_FLOOR: f64 = 1e-4;
/// Grey pictures of up to this many pixels train faster, and as well, without convolutions.
const DENSE_PIXELS: usize = 1024;
/// PyTorch's default, which is safe with no warm-up, and for weights that are trained already.
const GENTLE_LR: f64 = 1e-3;
/// Enough to compare epochs by. More would be missed in training, and slow to measure.
const MOST_HELD_OUT: f64 = 2000.0;

pub(super) fn architecture(
    options: &TrainOptions,
    form: &Form,
    schema: &Schema,
    statistics: &[FeatureStatistics],
    had_glitches: bool,
) -> Result<Architecture> {
    let model = options.model.unwrap_or_default();
    let (pca, table) = (model == ModelKind::Pca, matches!(form, Form::Table { .. }));
    let within_unit = statistics.iter().all(|feature| feature.min >= 0.0 && feature.max <= 1.0);
    let binarize = options.binarize.unwrap_or(false);
    let suits_bernoulli = match form {
        // A Bernoulli model could not score the glitches.
        Form::Table { .. } => !had_glitches && statistics.iter().all(|feature| feature.binary),
        Form::Pictures { channels, .. } => *channels == 1 && within_unit,
    };
    let asks_gaussian = pca || options.variance.is_some() || options.scaling == Some(Scaling::Standard);
    let suits_mixed = table && (form.features() <= WIDEST_MIXED_TABLE || !schema.has_only_numbers());
    let likelihood = options.likelihood.unwrap_or(match () {
        () if suits_mixed && options.may_be_mixed() => Likelihood::Mixed,
        () if (suits_bernoulli || binarize) && !asks_gaussian => Likelihood::Bernoulli,
        () => Likelihood::Gaussian,
    });
    let needs_unit_range = likelihood.needs_unit_range() || binarize;
    let unscaled = pca || needs_unit_range || (!table && within_unit);
    let scaling = options.scaling.unwrap_or(if unscaled { Scaling::None } else { Scaling::Standard });

    let variance_applies = likelihood.has_variance() || options.variance.is_none();
    require(variance_applies, "variance", "is only for option `likelihood=gaussian`")?;
    require(!needs_unit_range || scaling == Scaling::None, "scaling", "must be none for values from 0 to 1")?;
    let has_layers = |layers: &Option<Vec<usize>>| layers.as_ref().is_some_and(|layers| !layers.is_empty());
    let of_networks = [
        ("hidden", has_layers(&options.hidden)),
        ("conv", has_layers(&options.conv)),
        ("likelihood", likelihood != Likelihood::Gaussian),
        ("binarize", binarize),
        ("variance", options.variance.is_some_and(|variance| variance != Variance::Learned)),
    ];
    of_networks
        .into_iter()
        .try_for_each(|(option, given)| require(!(pca && given), option, "does not apply to pca"))?;

    let (latent, hidden, conv) = if pca { (form.features().min(16), vec![], vec![]) } else { sizes(form) };
    // It leaves samples to its completion network, so it can be narrower.
    let hidden =
        if likelihood == Likelihood::Mixed { hidden.iter().map(|width| width * 3 / 4).collect() } else { hidden };
    let conv = options.conv.clone().unwrap_or(if options.hidden.is_some() { vec![] } else { conv });
    let hidden = options.hidden.clone().unwrap_or(if conv.is_empty() { hidden } else { vec![] });
    let unit_range = needs_unit_range || (!table && within_unit && scaling == Scaling::None);
    let smallest_variance = statistics.iter().map(|it| it.variance).filter(|&it| it > 0.0).fold(1.0, f64::min);
    let architecture = Architecture {
        model,
        latent: options.latent.unwrap_or(latent),
        hidden,
        conv,
        activation: options.activation.unwrap_or_default(),
        likelihood,
        variance: options.variance.unwrap_or_default(),
        scaling,
        binarize,
        sigmoid_mean: unit_range && !pca,
        unit_range,
        variance_floor: match (table, scaling) {
            (false, _) => PICTURE_FLOOR,
            (true, Scaling::Standard) => TABLE_FLOOR,
            (true, Scaling::None) => (TABLE_FLOOR * smallest_variance).max(1e-20),
        },
    };
    architecture.check(form, schema)?;
    Ok(architecture)
}

/// The latent size, the dense widths to use without convolutions, and the convolutions.
fn sizes(form: &Form) -> (usize, Vec<usize>, Vec<usize>) {
    let features = form.features();
    let width = |least: usize| (features / 2).next_power_of_two().clamp(least, 512);
    match *form {
        Form::Table { .. } => (features.min(3 + features.isqrt()).min(64), vec![width(128); 2], vec![]),
        Form::Pictures { channels, height, width: across, .. } => {
            let dense = channels == 1 && features <= DENSE_PIXELS;
            let halvings = (0..).take_while(|halved| !dense && height.min(across) >> halved >= 8);
            let conv = halvings.map(|layer: u32| 32 << layer.min(3)).collect();
            let latent = if dense { 16 } else { (features.isqrt() / 2).next_power_of_two().clamp(16, 128) };
            (latent, vec![width(128), width(128) / 2], conv)
        }
    }
}

/// For a model of this architecture and form, on so many examples. It is `pretrained` if it starts from another's weights.
pub(super) fn recipe(
    options: &TrainOptions,
    architecture: &Architecture,
    form: &Form,
    examples: usize,
    pretrained: bool,
) -> Result<Recipe> {
    let model = architecture.model;
    let by_count = match examples {
        0..LARGE_TABLE if architecture.likelihood == Likelihood::Mixed => 128,
        LARGE_TABLE..200_000 if architecture.likelihood == Likelihood::Mixed => 256,
        0..1024 => 32,
        1024..4096 => 64,
        4096..200_000 => 128,
        _ => 512,
    };
    // Large pictures get small batches, which fit every device's buffers.
    let by_size = ((1 << 20) / form.features().next_power_of_two()).max(1);
    let Recipe { lr, lr_scaling, lr_warmup, ema, variance_update, validation, .. } =
        Recipe::DEFAULT.overridden(options);
    let (warms_up, is_plain_adam) = (lr_warmup > 0, lr_warmup == 0 && ema == 0.0);
    let usual = Recipe {
        batch_size: by_count.min(by_size),
        lr: if warms_up && !pretrained { lr } else { GENTLE_LR },
        lr_scaling: if warms_up && options.lr.is_none() { lr_scaling } else { LrScaling::None },
        variance_update: if is_plain_adam { VarianceUpdate::Adam } else { variance_update },
        validation: if model == ModelKind::Pca { 0.0 } else { validation.min(MOST_HELD_OUT / examples as f64) },
        ..Recipe::DEFAULT
    };
    usual.updated(options, model)
}

impl Architecture {
    /// Checks it against the form of the data.
    pub(super) fn check(&self, form: &Form, schema: &Schema) -> Result<()> {
        self.options().check()?;
        let features = form.features();
        let fits = self.model != ModelKind::Pca || self.latent <= features;
        require(fits, "latent", format!("must be at most the {features} features, for pca"))?;
        if self.likelihood == Likelihood::Mixed {
            let fits = matches!(form, Form::Table { .. }) && features <= MOST_MIXED_FEATURES;
            require(
                fits,
                "likelihood",
                format!("may be mixed only for a table of up to {MOST_MIXED_FEATURES} features"),
            )?;
            require(self.scaling == Scaling::Standard, "scaling", "must be standard for a mixed likelihood")?;
            let has_more_than_times = (0..features).any(|column| schema.is_scored(column));
            require(has_more_than_times, "types", "must leave a column to learn that is not a time")?;
        } else {
            let problem = "must be mixed for categories and times; or leave them out with option `ignore`";
            require(schema.has_only_numbers(), "likelihood", problem)?;
        }
        match *form {
            Form::Table { .. } => {
                require(self.conv.is_empty(), "conv", "needs pictures; fold rows with option `image_shape`")
            }
            Form::Pictures { height, width, .. } => {
                let most = height.min(width).max(1).ilog2() as usize;
                require(
                    self.conv.len() <= most,
                    "conv",
                    format!("may have at most {most} layers for {height}x{width} pictures"),
                )
            }
        }
    }
}
