//! Computes the arrays behind each chart of `elbo plot` and `elbo report`.

use elbo::data::{ColumnKind, Form};
use elbo::plot::{self, Chart, Labels, Latent, Pictures, Sweep, Table};
use elbo::{Dataset, Inference, Model, ModelKind, SampleOptions};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::index;

use crate::failure::Result;

/// Of large data, about this many values are looked at, within these bounds on the examples.
const VALUES_SEEN: usize = 2_000_000;
const EXAMPLES_SEEN: [usize; 2] = [500, 20_000];
/// Samples that stand in for data.
const STAND_INS: usize = 500;
const PATHS: usize = 8;

/// A model, and a random part of some data with its codes.
pub struct Views<'a> {
    pub model: &'a Model,
    pub inference: Inference<'a>,
    /// Shuffled, so that its first examples are a fair sample too.
    pub data: Dataset,
    /// Where each of them is in the whole data.
    places: Vec<usize>,
    codes: Vec<f32>,
    seed: u64,
}

impl<'a> Views<'a> {
    /// With no data, the model's own samples stand in for it.
    pub fn new(model: &'a Model, gpu: &elbo::Gpu, whole: Option<Dataset>, seed: u64) -> Result<Self> {
        let mut inference = model.on(gpu);
        let whole = whole.map_or_else(|| stand_ins(model, &mut inference, seed), Ok)?;
        let count = (VALUES_SEEN / model.form().features()).clamp(EXAMPLES_SEEN[0], EXAMPLES_SEEN[1]).min(whole.len());
        let places = index::sample(&mut ChaCha8Rng::seed_from_u64(seed), whole.len(), count).into_vec();
        let data = whole.select(&places);
        let codes = narrow(&inference.encode(&data)?);
        Ok(Self { model, inference, data, places, codes, seed })
    }

    /// An example's number in the whole data, from 1.
    pub fn number_of(&self, example: usize) -> usize {
        self.places[example] + 1
    }

    pub fn codes(&self) -> Result<Chart> {
        let labels = self.data.labels().map(|it| Labels { classes: &it.of_example, names: &it.classes });
        Ok(plot::latent_codes(&self.codes, self.model.architecture().latent, labels)?)
    }

    /// Where each latent lies, and how much it matters. `kl` is each one's KL, if that is at hand.
    pub fn latents(&mut self, kl: Option<&[f64]>) -> Result<Vec<Latent>> {
        if self.model.architecture().model != ModelKind::Vae {
            return Ok(Latent::fit(&self.codes, self.model.architecture().latent)?);
        }
        let kl = match kl {
            Some(kl) => kl.to_vec(),
            None => self.inference.evaluate(&self.data, Some(1), self.seed)?.kl_by_latent,
        };
        Ok(kl.into_iter().map(|information| Latent { mean: 0.0, std: 1.0, information }).collect())
    }

    /// Paths between pairs of examples, which are of different classes where there are any.
    pub fn paths(&self) -> Result<Sweep> {
        let (latent, labels) = (self.model.architecture().latent, self.data.labels());
        let mut ends: Vec<usize> = Vec::new();
        for (example, code) in self.codes.chunks(latent).enumerate() {
            let open_end = ends.last().filter(|_| ends.len() % 2 == 1);
            let classes = labels.filter(|labels| labels.classes.len() > 1).map(|labels| &labels.of_example);
            let alike = classes.zip(open_end).is_some_and(|(classes, &end)| classes[end] == classes[example]);
            if ends.len() < 2 * PATHS && !alike && code.iter().all(|z| z.is_finite()) {
                ends.push(example);
            }
        }
        // A lone last example walks to the first.
        ends.extend(ends.first().copied().filter(|_| ends.len() % 2 == 1));
        // A table's paths are told apart in a legend, where classes would repeat.
        let name = |&example: &usize| match labels.filter(|_| matches!(self.data.form(), Form::Pictures { .. })) {
            Some(labels) => labels.classes[labels.of_example[example] as usize].clone(),
            None => self.number_of(example).to_string(),
        };
        let codes: Vec<f32> = ends.iter().flat_map(|end| &self.codes[end * latent..][..latent]).copied().collect();
        Ok(Sweep::interpolation(&codes, latent, &ends.iter().map(name).collect::<Vec<_>>())?)
    }

    /// Decodes a sweep's codes into its chart.
    pub fn decode(&mut self, sweep: &Sweep) -> Result<Chart> {
        let decoded = self.inference.decode(&sweep.codes().iter().map(|&z| z.into()).collect::<Vec<_>>())?;
        Ok(match self.model.form() {
            Form::Table { columns, .. } => {
                // A line through levels or times says little, so they are drawn only where there is nothing else.
                let schema = self.model.schema();
                let is_number =
                    |column: usize| schema.is_own(column) && schema.domain(column).kind() == ColumnKind::Number;
                let has_numbers = (0..columns.len()).any(is_number);
                let shown = Vec::from_iter((0..columns.len()).filter(|&column| is_number(column) || !has_numbers));
                let values =
                    Vec::from_iter(decoded.chunks(columns.len()).flat_map(|row| shown.iter().map(|&it| row[it])));
                sweep.table(Table {
                    values: &values,
                    columns: &Vec::from_iter(shown.iter().map(|&it| columns[it].clone())),
                })?
            }
            &Form::Pictures { channels, height, width, .. } => {
                sweep.pictures(Pictures { values: &self.shades(&decoded), channels, height, width })?
            }
        })
    }

    /// Pixels in the user's units, from 0 for black to 1 for white.
    pub fn shades(&self, pixels: &[f64]) -> Vec<f32> {
        let [black, white] = self.model.shading();
        pixels.iter().map(|pixel| ((pixel - black) / (white - black)) as f32).collect()
    }
}

pub fn loss_curves(model: &Model) -> Chart {
    let has_kl = model.architecture().model != ModelKind::Ae;
    let curve = |&elbo::Epoch { loss, reconstruction, kl, validation_loss, .. }: &elbo::Epoch| plot::Epoch {
        loss,
        reconstruction,
        kl: has_kl.then_some(kl),
        validation_loss,
    };
    plot::loss_curves(&model.history().iter().map(curve).collect::<Vec<_>>())
}

fn stand_ins(model: &Model, inference: &mut Inference, seed: u64) -> Result<Dataset> {
    let samples = inference.sample(&SampleOptions { count: STAND_INS, seed, ..Default::default() })?;
    Ok(match *model.form() {
        Form::Table { ref columns, .. } => Dataset::table_f64(&samples, columns.clone())?,
        Form::Pictures { channels, height, width, .. } => {
            // PCA's samples stray beyond the range that it takes.
            let [black, white] = model.shading();
            let pixels: Vec<f64> = samples.iter().map(|pixel| pixel.clamp(black, white)).collect();
            Dataset::float_pictures(&narrow(&pixels), channels, height, width)?
        }
    })
}

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}
