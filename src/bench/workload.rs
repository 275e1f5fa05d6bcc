//! The networks that are timed: Bernoulli VAEs with ReLU, on random data.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::data::Dataset;
use crate::gpu::Profile;
use crate::graph::Graph;
use crate::model::{Autoencoder, Likelihood, Model, Result, TrainOptions, check_count, require};
use crate::plan::{Plan, PlanOptions, Precision, plan};

/// Batches in the data.
const BATCHES: usize = 16;
const MAX_DATA_VALUES: usize = 1 << 28;

/// A network and a batch size to time.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// Its name in the results.
    pub name: String,
    /// One example: `[features]`, or `[channels, height, width]`.
    pub shape: Vec<usize>,
    /// The channels of its convolutions.
    pub conv: Vec<usize>,
    /// Its dense widths.
    pub hidden: Vec<usize>,
    /// The length of z.
    pub latent: usize,
    /// Examples a step.
    pub batch_size: usize,
    /// The decay of a moving average of the weights. It is 0 in the standard workloads, whose step is plain Adam.
    pub ema: f64,
}

impl Workload {
    /// The names that [`Workload::named`] knows.
    pub const NAMES: [&str; 5] = ["table", "mlp", "wide", "conv28", "conv64"];

    /// One of the five standard workloads.
    pub fn named(name: &str) -> Option<Self> {
        let (shape, conv, hidden, latent, batch_size): (&[usize], &[usize], &[usize], _, _) = match name {
            "table" => (&[32], &[], &[64, 32], 4, 256),
            "mlp" => (&[784], &[], &[400], 20, 128),
            "wide" => (&[784], &[], &[1024, 1024], 64, 1024),
            "conv28" => (&[1, 28, 28], &[32, 64], &[], 16, 128),
            "conv64" => (&[3, 64, 64], &[32, 64, 128, 256], &[], 128, 64),
            _ => return None,
        };
        Some(Self::new(name, [shape, conv, hidden], latent, batch_size))
    }

    pub(super) fn new(name: &str, layers: [&[usize]; 3], latent: usize, batch_size: usize) -> Self {
        let [shape, conv, hidden] = layers.map(Vec::from);
        Self { name: name.into(), shape, conv, hidden, latent, batch_size, ema: 0.0 }
    }

    /// The plan of its training step for any profile. It needs no device.
    pub fn plan(&self, profile: &Profile, options: PlanOptions) -> Result<Plan> {
        Ok(plan(&self.graph()?, profile, options)?)
    }

    pub(super) fn graph(&self) -> Result<Graph> {
        Autoencoder::new(&self.model_and_data(Precision::F32, 1)?.0).training_graph(false, self.batch_size)
    }

    pub(super) fn examples(&self) -> usize {
        let features = self.shape.iter().fold(1, |product: usize, &side| product.saturating_mul(side.max(1)));
        self.batch_size.saturating_mul((MAX_DATA_VALUES / features / self.batch_size.max(1)).clamp(1, BATCHES))
    }

    pub(super) fn model_and_data(&self, precision: Precision, examples: usize) -> Result<(Model, Dataset)> {
        let options = TrainOptions {
            latent: Some(self.latent),
            hidden: Some(self.hidden.clone()),
            conv: Some(self.conv.clone()),
            likelihood: Some(Likelihood::Bernoulli),
            batch_size: Some(self.batch_size),
            precision: Some(precision),
            ema: Some(self.ema),
            lr_warmup: Some(0),
            ..Default::default()
        };
        options.check()?;
        require(matches!(self.shape.len(), 1 | 3), "shape", "must be FEATURES or CHANNELSxHEIGHTxWIDTH")?;
        let count = self.shape.iter().fold(examples, |product, &side| product.saturating_mul(side));
        check_count("shape", count, MAX_DATA_VALUES)?;
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let values: Vec<f32> = (0..count).map(|_| random.random::<f32>().powi(3)).collect();
        let data = match self.shape[..] {
            [channels, height, width] => Dataset::float_pictures(&values, channels, height, width)?,
            _ => Dataset::table(&values, self.shape[0])?,
        };
        Ok((Model::untrained(&data, &options, false)?, data))
    }
}
