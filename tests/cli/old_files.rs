//! Model files as release 0.1.0 wrote them. They are spelt out here, so that no change to elbo changes them too.

use std::collections::{BTreeMap, HashMap};

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_all_near};

const ROWS: usize = 40;

type Shapes = Vec<(String, Vec<usize>)>;

/// A finished VAE of the table, with these values in place of its own.
fn metadata(changes: &[(&str, Value)]) -> Value {
    let mut metadata = json!({
        "format": 1, "shape": [2], "form": {"table": {"columns": ["a", "b"], "named": true}},
        "conventions": {"comma_delimited": true, "decimal_marks": [null, null], "folded_columns": [], "white": null},
        "architecture": {
            "model": "vae", "latent": 1, "hidden": [], "conv": [], "activation": "relu", "likelihood": "gaussian",
            "variance": "learned", "scaling": "standard", "binarize": false, "sigmoid_mean": false,
            "unit_range": false, "variance_floor": 0.01
        },
        "recipe": {
            "beta": 1.0, "kl_warmup": 0.0, "free_bits": 0.0, "importance_samples": null, "epochs": 1, "batch_size": 32,
            "lr": 0.001, "final_lr": null, "adam_epsilon": 1e-8, "validation": 0.1, "precision": "f32", "seed": 0
        },
        "classes": [], "class_counts": [], "threshold": 5.5,
        "history": [{"epoch": 1, "loss": 5.0, "reconstruction": 4.0, "kl": 1.0, "validation_loss": 4.5}],
        "position": {
            "examples": ROWS, "fingerprints": ["44d81b120b94e75b", null], "origin": [0.0, 0.0], "steps": 2,
            "examples_done": 0, "sums": [0.0, 0.0, 0.0], "best": null, "last_gain": null
        }
    });
    changes.iter().for_each(|(pointer, value)| *metadata.pointer_mut(pointer).unwrap() = value.clone());
    metadata
}

/// Layers by their weights' shapes and their outputs, and plain tensors; each also under these prefixes of training.
fn tensors(layers: &[(&str, &[usize], usize)], plain: &[(&str, &[usize])], training: &[&str]) -> Shapes {
    let mut own = Shapes::from_iter(plain.iter().map(|&(name, shape)| (name.into(), shape.into())));
    for &(name, shape, outputs) in layers {
        own.extend([(format!("{name}.weight"), shape.into()), (format!("{name}.bias"), vec![outputs])]);
    }
    let under = |prefix| own.iter().map(move |(name, shape)| (format!("training.{prefix}.{name}"), shape.clone()));
    training.iter().flat_map(under).chain(own.clone()).collect()
}

fn table_tensors(plain: &[(&str, &[usize])], training: &[&str]) -> Shapes {
    let layers: [(_, &[_], _); 3] =
        [("encoder.mean", &[1, 2], 1), ("encoder.log_variance", &[1, 2], 1), ("decoder.dense.0", &[2, 1], 2)];
    tensors(&layers, &[plain, &[("decoder.log_variance", &[2])]].concat(), training)
}

/// Writes the file `m` and the data, and checks that all in the file is read.
fn opened(metadata: &Value, shapes: &Shapes) -> Scratch {
    let scratch = Scratch::new();
    let row = |row| format!("{},{},{}\n", row % 5, row % 7, ["x", "y"][row % 2]);
    scratch.write("t.csv", "a,b,kind\n".to_owned() + &(0..ROWS).map(row).collect::<String>());
    let picture = |row: usize| Vec::from_iter((0..16).map(|pixel| (row * pixel % 256).to_string())).join(",") + "\n";
    scratch.write("pictures.csv", (0..ROWS).map(picture).collect::<String>());

    let values = |shape: &[usize]| Vec::from_iter((0..shape.iter().product()).map(|at: usize| [0.006, 0.008][at % 2]));
    let floats: BTreeMap<_, (_, Vec<f32>)> = shapes.iter().map(|(name, it)| (name, (it, values(it)))).collect();
    let (columns, offset, scale) = if metadata["form"].get("table").is_some() { (2, 2.5, 2.0) } else { (1, 0.0, 1.0) };
    let ranges = [("mean", 0.5), ("variance", 2.0), ("min", 0.0), ("max", 6.0), ("whole", 1.0)];
    let doubles = [("offset", offset), ("scale", scale)].into_iter().chain(ranges);
    let doubles: Vec<(_, Vec<f64>)> = doubles.map(|(name, it)| (format!("input.{name}"), vec![it; columns])).collect();
    let view = |dtype, shape: &[usize], bytes| TensorView::new(dtype, shape.into(), bytes).unwrap();
    let views = floats.iter().map(|(&name, (shape, it))| (name, view(Dtype::F32, shape, bytemuck::cast_slice(it))));
    let inputs = doubles.iter().map(|(name, it)| (name, view(Dtype::F64, &[columns], bytemuck::cast_slice(it))));
    let header = HashMap::from([("elbo".into(), metadata.to_string())]);
    scratch.write("m", safetensors::serialize(views.chain(inputs), Some(header)).unwrap());

    let model = scratch.model("m");
    assert_holds(&model.metadata(), metadata);
    assert!(floats.iter().all(|(&name, (_, values))| model.weights()[name].values == *values));
    scratch
}

/// Later releases may add keys.
fn assert_holds(new: &Value, old: &Value) {
    match old {
        Value::Object(keys) => keys.iter().for_each(|(key, old)| assert_holds(&new[key], old)),
        _ => assert_eq!(new, old),
    }
}

#[track_caller]
fn assert_resumes(scratch: &Scratch, data: &str) {
    let old = scratch.model("m");
    scratch.ok(&format!("train {data} -o m --resume --epochs 3"));
    let new = scratch.model("m");
    assert_eq!((&new.history()[..1], new.history().len()), (old.history(), 3));
    assert_eq!(new.metadata()["position"]["steps"], 6);
}

#[test]
fn a_finished_vae_opens_whole_and_trains_on() {
    assert_resumes(&opened(&metadata(&[]), &table_tensors(&[], &["mean", "variance"])), "t.csv");
}

#[test]
fn a_cvae_that_was_stopped_within_an_epoch_opens_whole_and_resumes() {
    let mark = json!({"loss": 4.5, "epoch": 1, "step": 2});
    let metadata = metadata(&[
        ("/architecture/model", json!("cvae")),
        ("/recipe/epochs", Value::Null),
        ("/classes", json!(["x", "y"])),
        ("/class_counts", json!([19, 17])),
        ("/position/fingerprints/0", json!("4b98175cf0a38e54")),
        ("/position/steps", json!(3)),
        ("/position/examples_done", json!(32)),
        ("/position/sums", json!([160.0, 128.0, 32.0])),
        ("/position/best", mark.clone()),
        ("/position/last_gain", mark),
    ]);
    let shapes = table_tensors(&[("prior.means", &[2, 1])], &["mean", "variance", "latest"]);
    assert_resumes(&opened(&metadata, &shapes), "t.csv --labels kind");
}

#[test]
fn a_convolutional_vae_opens_whole_and_trains_on() {
    let metadata = metadata(&[
        ("/shape", json!([1, 4, 4])),
        ("/form", json!({"pictures": {"axes": "grey", "channels": 1, "height": 4, "width": 4}})),
        ("/conventions/decimal_marks", json!(vec![Value::Null; 16])),
        ("/conventions/white", json!("eight_bit")),
        ("/architecture/conv", json!([2])),
        ("/architecture/likelihood", json!("bernoulli")),
        ("/architecture/scaling", json!("none")),
        ("/architecture/sigmoid_mean", json!(true)),
        ("/architecture/unit_range", json!(true)),
        ("/position/fingerprints/0", json!("5789ba48cc529fd9")),
        ("/position/origin", json!([])),
    ]);
    let layers: [(_, &[_], _); 5] = [
        ("encoder.conv.0", &[2, 1, 4, 4], 2),
        ("encoder.mean", &[1, 8], 1),
        ("encoder.log_variance", &[1, 8], 1),
        ("decoder.dense.0", &[8, 1], 8),
        ("decoder.conv.0", &[2, 1, 4, 4], 1),
    ];
    let scratch = opened(&metadata, &tensors(&layers, &[], &["mean", "variance"]));
    assert_resumes(&scratch, "pictures.csv --image-shape 4x4");
}

#[test]
fn a_pca_opens_whole_and_gives_its_codes() {
    let metadata = metadata(&[("/architecture/model", json!("pca"))]);
    let plain: [(_, &[_]); 3] = [("pca.components", &[1, 2]), ("pca.variances", &[1]), ("pca.noise_variance", &[1])];
    let scratch = opened(&metadata, &tensors(&[], &plain, &[]));
    scratch.ok("encode m t.csv -o codes.npy");
    let wanted =
        Vec::from_iter((0..ROWS).map(|row| 0.003 * ((row % 5) as f64 - 2.5) + 0.004 * ((row % 7) as f64 - 2.5)));
    assert_all_near(&scratch.rows("codes.npy").concat(), &wanted, 1e-7);
}
