//! New examples.

use ndarray::{Array1, Array2};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::Inference;
use super::complete::Method;
use super::mixture::Mixture;
use super::passes::all_of;
use crate::data::{Dataset, Form, block_rows};
use crate::model::{Algorithm, Error, Model, Pass, Result, check_count, class_index, require, require_examples};

/// Codes that are drawn or decoded at a time.
pub(super) const CHUNK: usize = 1 << 16;
const MAX_SAMPLES: usize = 1_000_000_000;
const MAX_TEMPERATURE: f64 = 1000.0;
/// The most examples that a mixture is fitted to.
const MIXTURE_EXAMPLES: usize = 10_000;

/// The options of [`Inference::sample`].
#[derive(Clone, Debug)]
pub struct SampleOptions<'a> {
    /// How many examples; 64.
    pub count: usize,
    /// A `cvae`'s class; with `like`, any model's, among that data's labels.
    pub class: Option<String>,
    /// Cells that every row is to have, each as a column's name and the cell's text. The others are drawn given them.
    pub given: Vec<(String, String)>,
    /// Scales the spread of the codes, or of a mixed likelihood's cells; 1.
    pub temperature: f64,
    /// Draws from a mixture fitted to this data's codes, which avoids the parts of the prior that no example uses.
    pub like: Option<&'a Dataset>,
    /// Fixes all randomness; 0.
    pub seed: u64,
}

impl Default for SampleOptions<'_> {
    fn default() -> Self {
        Self { count: 64, class: None, given: vec![], temperature: 1.0, like: None, seed: 0 }
    }
}

impl SampleOptions<'_> {
    /// Checks all that can be checked without the model.
    pub fn check(&self) -> Result<()> {
        check_count("count", self.count, MAX_SAMPLES)?;
        let sensible = (0.0..=MAX_TEMPERATURE).contains(&self.temperature);
        require(sensible, "temperature", format!("must be from 0 to {MAX_TEMPERATURE}"))
    }
}

impl Inference<'_> {
    pub(super) fn stream_samples(
        &mut self,
        options: &SampleOptions,
        mut receive: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<()> {
        options.check()?;
        // Codes and cells draw from streams of their own, so that more samples start with the same ones.
        let [mut for_fit, mut for_codes, mut for_cells] = [0, 1, 2].map(|stream| {
            let mut random = ChaCha8Rng::seed_from_u64(options.seed);
            random.set_stream(stream);
            random
        });
        let (model, algorithm, class) = (self.model, self.model.algorithm(), options.class.as_deref());
        let (given, completion) = (given_row(model, &options.given)?, model.card.completion.as_ref());
        require(options.given.is_empty() || options.like.is_none(), "given", "cannot be combined with option `like`")?;
        let mixture = match options.like {
            Some(data) => self.mixture_like(data, class, options.seed, &mut for_fit)?,
            None => prior(model, &algorithm, class)?,
        };
        let chunk = if completion.is_some() { block_rows(model.form().features()) } else { CHUNK };
        for first_row in (0..options.count).step_by(chunk) {
            let count = chunk.min(options.count - first_row);
            let mut decode = |receive: &mut dyn FnMut(Vec<f64>) -> Result<()>| {
                let mut codes = Vec::new();
                (0..count).for_each(|_| mixture.draw(options.temperature, &mut for_codes, &mut codes));
                self.decode_codes(&codes, |means| match model.form() {
                    Form::Table { .. } => receive(draw_rows(model, &algorithm, means, &mut for_cells)),
                    Form::Pictures { .. } => receive(model.scaler.restore(means)),
                })
            };
            let Some(completion) = completion else {
                decode(&mut |examples| receive(&examples))?;
                continue;
            };
            let mut rows = if options.like.is_some() { Vec::new() } else { given.repeat(count) };
            if options.like.is_some() {
                decode(&mut |decoded| {
                    rows.extend(decoded);
                    Ok(())
                })?;
                rows.chunks_mut(given.len()).for_each(|row| completion.keep_possible(model.schema(), row));
            }
            let class = class.and_then(|class| class_index(model.classes(), class).ok());
            let method =
                Method::Draw { seed: options.seed, first_row, temperature: options.temperature, with_gaps: true };
            self.complete(completion, &mut rows, class.map(|it| vec![it; count]).as_deref(), method, |_, _| true)?;
            receive(&rows)?;
        }
        Ok(())
    }

    fn mixture_like(
        &mut self,
        data: &Dataset,
        class: Option<&str>,
        seed: u64,
        random: &mut ChaCha8Rng,
    ) -> Result<Mixture> {
        require(class.is_none() || data.labels().is_some(), "class", "with option `like` needs option `labels`")?;
        self.check_unclipped(data)?;
        let mut examples = all_of(data);
        if let (Some(class), Some(labels)) = (class, data.labels()) {
            let class = class_index(&labels.classes, class)?;
            examples.retain(|&example| labels.of_example[example as usize] == class);
        }
        require_examples("option `like`", 2, examples.len())?;
        let examples: Vec<u32> = examples.sample(random, MIXTURE_EXAMPLES).copied().collect();
        let mut codes = Vec::new();
        self.pass_over_some(data, &examples, Pass::Draw, 1, seed, |_, outputs| {
            codes.extend(outputs.codes.iter().map(|&code| f64::from(code)));
            Ok(())
        })?;
        let shape = (examples.len(), self.model.architecture().latent);
        Mixture::fit(Array2::from_shape_vec(shape, codes).expect("each example has one code"))
    }
}

/// A row with these cells, and gaps for all others.
fn given_row(model: &Model, given: &[(String, String)]) -> Result<Vec<f64>> {
    let (Form::Table { columns, .. }, Some(_)) = (model.form(), &model.card.completion) else {
        let problem = "needs a model of a table that was trained with option `likelihood=mixed`";
        return require(given.is_empty(), "given", problem).map(|()| vec![]);
    };
    model.schema().row_of(columns, given).map_err(|problem| Error::Option { option: "given", problem })
}

fn prior(model: &Model, algorithm: &Algorithm, class: Option<&str>) -> Result<Mixture> {
    let problem = "needs a cvae, or else option `like` with option `labels`";
    require(class.is_none() || !model.classes().is_empty(), "class", problem)?;
    let (latent, class) = (model.architecture().latent, class.map(|it| class_index(model.classes(), it)).transpose()?);
    let (components, deviations) = match algorithm {
        Algorithm::Autoencoder(it) => (it.prior(false).components(latent, class), Array1::ones(latent)),
        Algorithm::Pca(pca) => (vec![(1.0, vec![0.0; latent])], pca.deviations().collect()),
    };
    let (weights, means) = components.into_iter().map(|(weight, mean)| (weight, Array1::from(mean))).unzip();
    Mixture::diagonal(weights, means, deviations)
}

/// Turns the means of table rows into draws that their columns could have held, in the user's units.
fn draw_rows(model: &Model, algorithm: &Algorithm, means: Vec<f32>, random: &mut ChaCha8Rng) -> Vec<f64> {
    let draw = |(mean, column): (f32, usize)| match algorithm {
        Algorithm::Autoencoder(it) => it.likelihood.draw(column, mean.into(), random),
        Algorithm::Pca(pca) => f64::from(mean) + pca.noise.sqrt() * random.sample::<f64, _>(StandardNormal),
    };
    let mut cells = model.scaler.restore(means.into_iter().zip((0..model.scaler.ranges.len()).cycle()).map(draw));
    let columns = (0..model.scaler.ranges.len()).cycle();
    cells.iter_mut().zip(columns).for_each(|(cell, column)| *cell = model.scaler.possible(column, *cell));
    cells
}
