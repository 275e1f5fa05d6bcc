//! The model file: safetensors, with JSON under the metadata key `elbo`. `docs/model-file.md` describes it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::units::{Range, Units};
use super::{Card, Error, Model, ModelKind, Network, PCA_COMPONENTS, PCA_NOISE, PCA_VARIANCES, Result, checksums};
use crate::data::limits::MAX_FEATURES;
use crate::data::{Form, write_atomically};
use crate::graph::{Array, Weights};

const FORMAT: u64 = 1;
/// More than any run takes, and far from overflow.
const MAX_STEPS: u64 = 1 << 53;
const KEY: &str = "elbo";
/// The f64 tensors, in the order of [`Model::input_tensors`].
const INPUTS: [&str; 7] =
    ["input.offset", "input.scale", "input.mean", "input.variance", "input.min", "input.max", "input.whole"];

#[derive(Serialize, Deserialize)]
struct Metadata<C> {
    format: u64,
    /// One example's axes, channels first, for readers that want no more of the form.
    shape: Vec<usize>,
    #[serde(flatten)]
    card: C,
}

impl Model {
    /// Writes the model, replacing any file at `path` in one step, so that the file is always whole.
    /// A model that [`Model::load`] would refuse is not written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let fail =
            |problem| Error::ModelFile { path: path.as_ref().into(), problem: format!("not written: {problem}") };
        let inputs = self.input_tensors();
        let floats =
            self.weights.iter().map(|(name, it)| (name.as_str(), view(Dtype::F32, it.shape.clone(), &it.values)));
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
        serde_json::json!(Metadata { format: FORMAT, shape, card: &self.card })
    }

    fn input_tensors(&self) -> [Vec<f64>; 7] {
        let Units { offset, scale, ranges } = self.units.clone();
        let of = |field: fn(&Range) -> f64| ranges.iter().map(field).collect();
        [
            offset,
            scale,
            of(|it| it.mean),
            of(|it| it.variance),
            of(|it| it.min),
            of(|it| it.max),
            of(|it| it.whole.into()),
        ]
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let broken = |error| format!("not a whole safetensors file ({error}); give a model that `elbo train` wrote");
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(broken)?;
        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let text = json.ok_or("a safetensors file, but not an elbo model; give one that `elbo train` wrote")?;
        let damaged = |error| format!("the model's metadata is damaged: {error}");
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        if json["format"] != FORMAT {
            return Err(format!(
                "the model has format {}, but this elbo reads format {FORMAT}; update elbo",
                json["format"]
            ));
        }
        let Metadata::<Card> { card, .. } = Metadata::deserialize(&json).map_err(damaged)?;

        let (mut weights, mut doubles) = (Weights::new(), BTreeMap::<_, Vec<f64>>::new());
        let tensors = SafeTensors::deserialize(bytes).map_err(broken)?.tensors();
        for (name, tensor) in &tensors {
            match tensor.dtype() {
                Dtype::F32 => {
                    let values = bytemuck::pod_collect_to_vec(tensor.data());
                    weights.insert(name.clone(), Array { shape: tensor.shape().to_vec(), values });
                }
                Dtype::F64 => _ = doubles.insert(name.as_str(), bytemuck::pod_collect_to_vec(tensor.data())),
                other => return Err(format!("tensor `{name}` is {other:?}, but elbo's weights are F32")),
            }
        }
        let [offset, scale, mean, variance, min, max, whole] =
            INPUTS.map(|name| doubles.remove(name).unwrap_or_default());
        let range = |i: usize| {
            Some(Range {
                mean: mean[i],
                variance: *variance.get(i)?,
                min: *min.get(i)?,
                max: *max.get(i)?,
                whole: *whole.get(i)? != 0.0,
            })
        };
        let ranges = (0..mean.len()).map_while(range).collect();
        let model = Self { card, units: Units { offset, scale, ranges }, weights };
        let checked = model.verify().and_then(|()| checksums::verify(text, &json, &tensors));
        checked.map_err(|problem| format!("the model is damaged: {problem}; restore it or train it again"))?;
        Ok(model)
    }

    /// Checks all that later code relies on.
    fn verify(&self) -> Result<(), String> {
        let Card { architecture, form, classes, class_counts, recipe, position, .. } = &self.card;
        let ensure = |holds: bool, problem: &str| holds.then_some(()).ok_or_else(|| problem.to_owned());
        let (features, pca) = (form.features(), architecture.model == ModelKind::Pca);
        let few_channels = !matches!(form, Form::Pictures { channels: 5.., .. });
        ensure(
            (1..=MAX_FEATURES).contains(&(features as u64)) && few_channels,
            "its examples have an impossible size",
        )?;
        architecture.check(form).map_err(|error| error.to_string())?;
        recipe.options().check().map_err(|error| error.to_string())?;
        ensure((1e-30..=1e30).contains(&architecture.variance_floor), "its variance floor is impossible")?;
        let reachable = position.steps < MAX_STEPS && position.examples_done <= position.examples;
        ensure(reachable, "its place in training is impossible")?;
        let counted =
            class_counts.len() == classes.len() && (classes.is_empty() || class_counts.iter().any(|&it| it > 0));
        ensure(counted && classes.is_empty() != (architecture.model == ModelKind::Cvae), "its classes do not suit it")?;

        let Units { offset, scale, ranges } = &self.units;
        let columns = if matches!(form, Form::Table { .. }) { features } else { 1 };
        let offsets = if pca { features } else { columns };
        ensure(
            [offset.len(), scale.len(), ranges.len()] == [offsets, offsets, columns],
            "an `input` tensor is missing or misshapen",
        )?;
        let sensible = scale.iter().all(|&it| it > 0.0) && ranges.iter().all(|it| it.min <= it.max);
        ensure(
            sensible && self.input_tensors().iter().flatten().all(|it| it.is_finite()),
            "an `input` tensor is impossible",
        )?;

        let latent = architecture.latent;
        let graph = (!pca).then(|| Network::training(self, false, 1)).transpose().map_err(|error| error.to_string())?;
        let of_pca = [(PCA_COMPONENTS, &[latent, features][..]), (PCA_VARIANCES, &[latent]), (PCA_NOISE, &[1])];
        for (name, shape) in graph.iter().flat_map(|graph| graph.tensors()).chain(of_pca.into_iter().filter(|_| pca)) {
            let array = self.weights.get(name).filter(|array| array.shape == shape);
            let array = array.ok_or_else(|| format!("it has no tensor `{name}` of shape {shape:?}"))?;
            let least = if [PCA_VARIANCES, PCA_NOISE].contains(&name) { 0.0 } else { f32::MIN };
            ensure(
                array.values.iter().all(|&it| it.is_finite() && it > least),
                &format!("`{name}` holds an impossible value"),
            )?;
        }
        Ok(())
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
