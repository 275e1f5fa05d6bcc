//! Fits probabilistic PCA: its size, its variances and its threshold.

use std::time::Instant;

use ndarray::{Array2, s};

use super::covariance::CovarianceProducts;
use crate::data::Form;
use crate::graph::Array;
use crate::infer::ProgramCache;
use crate::model::{
    Criteria, Epoch, Model, PCA_NOISE, PCA_VARIANCES, Pca, Projection, Result, require, require_examples,
};
use crate::train::context::Context;
use crate::train::progress::Callback;
use crate::train::split::{Split, Subset};
use crate::train::threshold::calibrate;
use crate::train::{Outcome, Progress};

/// The floor of the noise variance, as a share of a typical feature's variance.
const NOISE_FLOOR: f64 = 1e-6;
/// Below this variance, f32 loses the squares of the values.
const LEAST_VARIANCE: f64 = 1e-30;
/// The threshold is cross-validated in this many folds of at most so many examples, until it has so many scores.
const FOLDS: usize = 5;
const MOST_FOLDED: usize = 10_000;
const ENOUGH_SCORES: usize = 1000;

/// Without a number of `components`, it chooses one.
pub(in crate::train) fn fit(
    context: &Context,
    untrained: Model,
    components: Option<usize>,
    split: &Split,
    progress: Callback,
) -> Result<Outcome> {
    let (start, Subset { data, examples, log_scale, .. }) = (Instant::now(), &split.training);
    let (count, features) = (examples.len(), untrained.form().features());
    require_examples("pca", 2, count)?;
    let latent = components.unwrap_or_else(|| most_components(&untrained, count));
    require(latent <= count, "latent", format!("must be at most the {count} training examples, for pca"))?;
    let widest = untrained.scaler.variances().fold(0.0, f64::max);
    require(widest == 0.0 || widest >= LEAST_VARIANCE, "scaling", "must be standard, for pca of such small values")?;

    let mut covariance = CovarianceProducts::new(context.gpu, &untrained, &split.training, latent)?;
    let mut vectors = covariance.components(examples, latent, untrained.recipe().seed)?;
    // The variances are measured, since the total less the eigenvalues cancels where one column dwarfs the rest.
    let measured = |vectors: &Array2<f64>| -> Result<_> {
        let model = covariance.model_with(&untrained, vectors);
        let mut inference = model.on(context.gpu);
        let mean = inference.mean_projection(data, examples)?;
        Ok((inference.into_programs(), mean, model))
    };
    let (mut programs, mut mean, mut model) = measured(&vectors)?;
    let floor = (NOISE_FLOOR * covariance.median_variance()).max(LEAST_VARIANCE);
    if let (None, Form::Table { .. }) = (components, untrained.form())
        && let supported = supported_components(&mean, features, count, floor)
        && supported < latent
    {
        vectors = vectors.slice_move(s![..supported, ..]);
        (programs, mean, model) = measured(&vectors)?;
    }
    store_variances(&mut model, &mean, count, floor);
    // It takes seconds, and has no state to resume from, so it is not interrupted.
    _ = progress(Progress::Started(&model));

    let held_out = cross_validated_criteria(context, split, [&untrained, &model], &mut covariance, &mut programs)?;
    let mut inference = model.on_reusing(context.gpu, programs);
    let most = inference.affordable_scores()?;
    let (training, separate) = split.criteria(&mut inference, most, &|| false)?;
    let validation = split.validation.as_ref().map(|it| inference.mean_nll(it.data, &it.examples)).transpose()?;
    let density = Pca::new(&model);
    let (loss, kl) = (density.nll(&mean) + log_scale, density.kl(mean.squared_codes.into_iter()).sum());
    let figures = Epoch { epoch: 1, loss, reconstruction: loss - kl, kl, validation_loss: validation };
    model.card.history = vec![figures];
    calibrate(&mut model, &training, Some(&[held_out, separate.unwrap_or_default()].concat()));
    context.save(&model)?;
    _ = progress(Progress::Epoch { figures, seconds: start.elapsed().as_secs_f64() });
    Ok(Outcome { model, interrupted: false })
}

/// The default's upper bound, which leaves a residual to measure the noise by.
fn most_components(model: &Model, count: usize) -> usize {
    let varying = match model.form() {
        Form::Table { .. } => model.scaler.ranges.iter().filter(|range| range.variance > 0.0).count(),
        pictures => pictures.features(),
    };
    model.architecture().latent.min(varying.min(count - 1).saturating_sub(1)).max(1)
}

/// How many of the components stand out from the noise, by the Bayesian information criterion.
fn supported_components(mean: &Projection, features: usize, count: usize, floor: f64) -> usize {
    let criterion = |latent: usize| {
        let (kept, dropped) = mean.squared_codes.split_at(latent);
        let others = (features - latent) as f64;
        let noise = (mean.squared_error + dropped.iter().sum::<f64>()) / others;
        let fit = kept.iter().map(|variance| variance.max(floor).ln()).sum::<f64>() + others * noise.max(floor).ln();
        let parameters = latent * features - latent * (latent - 1) / 2;
        count as f64 * fit + parameters as f64 * (count as f64).ln()
    };
    (1..=mean.squared_codes.len()).min_by(|&a, &b| criterion(a).total_cmp(&criterion(b))).unwrap_or(1)
}

/// How training examples fit under components that were fitted without them, if there are examples enough for that.
/// The model itself is fitted to all, and so scores them better than it will new ones.
fn cross_validated_criteria(
    context: &Context,
    split: &Split,
    [untrained, model]: [&Model; 2],
    covariance: &mut CovarianceProducts,
    programs: &mut ProgramCache,
) -> Result<Vec<Criteria>> {
    let (mut folded, mut scores) = (split.order(1), Vec::new());
    folded.truncate(MOST_FOLDED);
    while folded.len() > 2 && scores.len() < folded.len().min(ENOUGH_SCORES) {
        let mut others = folded.clone();
        let fold = scores.len()..folded.len().min(scores.len() + folded.len().div_ceil(FOLDS));
        let held_out: Vec<u32> = others.drain(fold).collect();
        let vectors = covariance.components(&others, model.architecture().latent, model.recipe().seed)?;
        let mut without = covariance.model_with(untrained, &vectors);
        without.weights.extend([PCA_VARIANCES, PCA_NOISE].map(|name| (name.into(), model.weights[name].clone())));
        let mut inference = without.on_reusing(context.gpu, std::mem::take(programs));
        scores.extend(inference.criteria(split.training.data, &held_out, &|| false)?);
        *programs = inference.into_programs();
    }
    Ok(scores)
}

/// Gives the model scikit-learn's variances, and the noise, from the mean projection of the training examples.
fn store_variances(model: &mut Model, mean: &Projection, count: usize, floor: f64) {
    // With fewer examples than features, scikit-learn divides by examples - latent, which is no density's noise.
    let (unbiased, others) = (count as f64 / (count - 1) as f64, model.form().features() - mean.squared_codes.len());
    let noise = if others == 0 { floor } else { (unbiased * mean.squared_error / others as f64).max(floor) };
    let variances = mean.squared_codes.iter().map(|square| (unbiased * square).max(noise) as f32);
    model.weights.insert(PCA_VARIANCES.into(), Array::vector(variances.collect()));
    model.weights.insert(PCA_NOISE.into(), Array::vector(vec![noise as f32]));
}
