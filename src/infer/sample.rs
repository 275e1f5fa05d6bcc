//! New examples.

use ndarray::{Array1, Array2};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::Inference;
use super::mixture::Mixture;
use super::passes::{Pass, all_of};
use crate::data::{Dataset, Form};
use crate::model::{
    LOG_VARIANCE, Model, ModelKind, PRIOR_MEANS, Result, check_count, class_index, require, require_examples,
};

/// Codes that are drawn or decoded at a time.
pub(super) const CHUNK: usize = 1 << 16;
const MAX_SAMPLES: usize = 1_000_000_000;
const MAX_TEMPERATURE: f64 = 1000.0;
/// The most examples that a mixture is fitted to.
const MIXTURE_EXAMPLES: usize = 10_000;

/// The options of `elbo sample`.
#[derive(Clone, Debug)]
pub struct SampleOptions<'a> {
    /// How many examples; 64.
    pub count: usize,
    /// A `cvae`'s class; with `like`, any model's, among that data's labels.
    pub class: Option<String>,
    /// Scales the spread of the codes; 1.
    pub temperature: f64,
    /// Draws from a mixture fitted to this data's codes, which avoids the parts of the prior that no example uses.
    pub like: Option<&'a Dataset>,
    /// Fixes all randomness; 0.
    pub seed: u64,
}

impl Default for SampleOptions<'_> {
    fn default() -> Self {
        Self { count: 64, class: None, temperature: 1.0, like: None, seed: 0 }
    }
}

impl SampleOptions<'_> {
    /// Checks all that can be checked without the model.
    pub fn check(&self) -> Result<()> {
        check_count("count", Some(self.count), MAX_SAMPLES)?;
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
        let (model, class) = (self.model, options.class.as_deref());
        let mixture = match options.like {
            Some(data) => self.mixture_like(data, class, options.seed, &mut for_fit)?,
            None => model.prior(class)?,
        };
        for first in (0..options.count).step_by(CHUNK) {
            let mut codes = Vec::new();
            (first..options.count.min(first + CHUNK))
                .for_each(|_| mixture.draw(options.temperature, &mut for_codes, &mut codes));
            self.decode_codes(&codes, |mut values| {
                if matches!(model.form(), Form::Table { .. }) {
                    model.draw_cells(&mut values, &mut for_cells);
                }
                receive(&values)
            })?;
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
        require(class.is_none() || data.labels().is_some(), "class", "with --like needs --labels")?;
        self.check_unclipped(data)?;
        let mut examples = all_of(data);
        if let (Some(class), Some(labels)) = (class, data.labels()) {
            let class = class_index(&labels.classes, class)?;
            examples.retain(|&example| labels.of_example[example as usize] == class);
        }
        require_examples("--like", 2, examples.len())?;
        let examples: Vec<u32> = examples.sample(random, MIXTURE_EXAMPLES).copied().collect();
        let mut codes = Vec::new();
        self.pass_over_some(data, &examples, Pass::Draw, 1, seed, |_, outputs| {
            codes.extend(outputs[0].iter().map(|&code| f64::from(code)));
            Ok(())
        })?;
        let shape = (examples.len(), self.model.architecture().latent);
        Mixture::fit(Array2::from_shape_vec(shape, codes).expect("each example has one code"))
    }
}

impl Model {
    fn prior(&self, class: Option<&str>) -> Result<Mixture> {
        let (kind, latent) = (self.architecture().model, self.architecture().latent);
        require(
            class.is_none() || kind == ModelKind::Cvae,
            "class",
            "needs a cvae, or else --like DATA with --labels",
        )?;
        let deviations = match kind {
            ModelKind::Pca => self.principal_components().deviations().collect(),
            _ => Array1::ones(latent),
        };
        if kind != ModelKind::Cvae {
            return Mixture::diagonal(vec![1.0], vec![Array1::zeros(latent)], deviations);
        }
        let chosen = class.map(|class| class_index(self.classes(), class)).transpose()?;
        let weight = |(index, &count): (u32, &usize)| chosen.map_or(count as f64, |chosen| f64::from(chosen == index));
        let means =
            self.weights[PRIOR_MEANS].values.chunks(latent).map(|mean| mean.iter().map(|&x| f64::from(x)).collect());
        Mixture::diagonal((0..).zip(&self.card.class_counts).map(weight).collect(), means.collect(), deviations)
    }

    /// Turns the means of table rows into draws that their columns could have held.
    fn draw_cells(&self, means: &mut [f64], random: &mut ChaCha8Rng) {
        let noise = (self.architecture().model == ModelKind::Pca).then(|| self.principal_components().noise);
        let variance =
            |column: usize| self.weights.get(LOG_VARIANCE).map(|it| f64::from(it.values[column]).exp()).or(noise);
        let deviation = |column| variance(column).map(|variance| variance.sqrt() * self.units.scale_of(column));
        let columns: Vec<_> = (0..).map(deviation).take(self.units.ranges.len()).zip(&self.units.ranges).collect();
        for (cell, (deviation, range)) in means.iter_mut().zip(columns.iter().cycle()) {
            let drawn = match deviation {
                Some(deviation) => *cell + deviation * random.sample::<f64, _>(StandardNormal),
                None => f64::from(random.random::<f64>() < *cell),
            };
            // Adding zero turns the -0 that rounding can give into 0.
            *cell = if range.whole { drawn.round() + 0.0 } else { drawn }.clamp(range.min, range.max);
        }
    }
}
