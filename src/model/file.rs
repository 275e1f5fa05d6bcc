//! The model file: safetensors, with JSON under the metadata key `elbo`. `docs/model-file.md` describes it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::clusters::CLUSTERS;
use super::migrate::from_format_1;
use super::scaler::{ColumnStatistics, Scaler};
use super::state::{Position, TrainingState};
use super::trained::Card;
use super::{Error, Model, Result, checksums};
use crate::data::{Form, write_atomically};
use crate::graph::{Array, Weights};

const FORMAT: u64 = 2;
/// The prefix of the tensors that only serve to resume.
const TRAINING: &str = "training.";
const KEY: &str = "elbo";
/// The f64 tensors, in the order of [`Model::input_tensors`].
const INPUTS: [&str; 7] =
    ["input.offset", "input.scale", "input.mean", "input.variance", "input.min", "input.max", "input.whole"];

#[derive(Serialize, Deserialize)]
struct Metadata<C, P> {
    format: u64,
    /// One example's axes, channels first, for readers that want no more of the form.
    shape: Vec<usize>,
    #[serde(flatten)]
    card: C,
    position: P,
}

impl Model {
    /// Writes the model, replacing any file at `path` in one step, so that the file is always whole.
    /// A model that [`Model::load`] would refuse is not written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let fail =
            |problem| Error::ModelFile { path: path.as_ref().into(), problem: format!("not written: {problem}") };
        let inputs = self.input_tensors();
        let of_training =
            Vec::from_iter(self.training.tensors.iter().map(|(name, it)| (format!("{TRAINING}{name}"), it)));
        let floats = self
            .weights
            .iter()
            .chain(&self.card.clusters.tensors)
            .chain(of_training.iter().map(|(name, array)| (name, *array)));
        let floats = floats.map(|(name, it)| (name.as_str(), view(Dtype::F32, it.shape.clone(), &it.values)));
        let doubles = INPUTS.into_iter().zip(&inputs).map(|(name, it)| (name, view(Dtype::F64, vec![it.len()], it)));
        let tensors: Vec<_> = floats.chain(doubles).collect();
        let metadata = HashMap::from([(KEY.to_owned(), checksums::text_with_checksums(self.metadata(), &tensors))]);
        let bytes = safetensors::serialize(tensors, Some(metadata)).map_err(|error| fail(error.to_string()))?;
        Self::parse(&bytes).map_err(fail)?;
        Ok(write_atomically(path.as_ref(), &bytes)?)
    }

    /// Reads a model, and checks that it is whole.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let fail = |problem: String| Error::ModelFile { path: path.as_ref().into(), problem };
        let bytes =
            read_if_safetensors(path.as_ref()).map_err(|error| fail(format!("cannot read the model: {error}")))?;
        Self::parse(&bytes).map_err(fail)
    }

    /// The JSON that its file holds, less the checksums.
    pub fn metadata(&self) -> serde_json::Value {
        let shape = match self.card.form {
            Form::Pictures { channels, height, width, .. } => vec![channels, height, width],
            ref table => vec![table.features()],
        };
        serde_json::json!(Metadata { format: FORMAT, shape, card: &self.card, position: &self.training.position })
    }

    pub(super) fn input_tensors(&self) -> [Vec<f64>; 7] {
        let Scaler { offset, scale, ranges } = self.scaler.clone();
        let of = |field: fn(&ColumnStatistics) -> f64| ranges.iter().map(field).collect();
        [
            offset,
            scale,
            of(|it| it.mean),
            of(|it| it.variance),
            of(|it| it.min),
            of(|it| it.max),
            of(|it| it.is_integer.into()),
        ]
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let broken = |error| format!("not a whole safetensors file ({error}); give a model that elbo trained");
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(broken)?;
        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let text = json.ok_or("a safetensors file, but not an elbo model; give one that elbo trained")?;
        let damaged = |error| format!("the model's metadata is damaged: {error}");
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        let current = match json["format"].as_u64() {
            Some(FORMAT) => json.clone(),
            Some(1) => from_format_1(json.clone()),
            _ => {
                let found = &json["format"];
                return Err(format!(
                    "the model has format {found}, but this elbo reads formats up to {FORMAT}; update elbo"
                ));
            }
        };
        let Metadata::<Card, Position> { mut card, position, .. } = Metadata::deserialize(current).map_err(damaged)?;

        let mut training = TrainingState { position, tensors: Weights::new() };
        let (mut weights, mut doubles) = (Weights::new(), BTreeMap::<_, Vec<f64>>::new());
        let tensors = SafeTensors::deserialize(bytes).map_err(broken)?.tensors();
        for (name, tensor) in &tensors {
            match tensor.dtype() {
                Dtype::F32 => {
                    let values = bytemuck::pod_collect_to_vec(tensor.data());
                    let array = Array { shape: tensor.shape().to_vec(), values };
                    match name.strip_prefix(TRAINING) {
                        Some(name) => training.tensors.insert(name.into(), array),
                        None if name.starts_with(CLUSTERS) => card.clusters.tensors.insert(name.clone(), array),
                        None => weights.insert(name.clone(), array),
                    };
                }
                Dtype::F64 => _ = doubles.insert(name.as_str(), bytemuck::pod_collect_to_vec(tensor.data())),
                other => return Err(format!("tensor `{name}` is {other:?}, but elbo's weights are F32")),
            }
        }
        let [offset, scale, mean, variance, min, max, whole] =
            INPUTS.map(|name| doubles.remove(name).unwrap_or_default());
        let range = |i: usize| {
            Some(ColumnStatistics {
                mean: mean[i],
                variance: *variance.get(i)?,
                min: *min.get(i)?,
                max: *max.get(i)?,
                is_integer: *whole.get(i)? != 0.0,
            })
        };
        let ranges = (0..mean.len()).map_while(range).collect();
        let model = Self { card, scaler: Scaler { offset, scale, ranges }, weights, training };
        let checked = model.verify().and_then(|()| checksums::verify(text, &json, &tensors));
        checked.map_err(|problem| format!("the model is damaged: {problem}; restore it or train it again"))?;
        Ok(model)
    }
}

fn view<T: bytemuck::Pod>(dtype: Dtype, shape: Vec<usize>, values: &[T]) -> TensorView<'_> {
    TensorView::new(dtype, shape, bytemuck::cast_slice(values)).expect("an array has as many values as its shape says")
}

/// The whole file if it starts as safetensors do; else just that start, which the parser then refuses.
fn read_if_safetensors(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(9).read_to_end(&mut bytes)?;
    if bytes.get(8) == Some(&b'{') {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
