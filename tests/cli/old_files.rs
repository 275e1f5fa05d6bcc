//! Files of format 1, as commit c68ef49 wrote them: see `scripts/write-format-1-files`.

use std::path::PathBuf;

use elbo::{Dataset, Model};
use safetensors::SafeTensors;
use serde_json::Value;

use crate::support::{Scratch, assert_all_near, assert_has};

const TABLE: &str = "table.csv --labels kind";
const PICTURES: &str = "pictures.csv";

fn old(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/cli/format_1", name].iter().collect()
}

/// With the data, and that model as `m`.
fn scratch_with(model: &str) -> Scratch {
    let scratch = Scratch::new();
    for name in ["table.csv", "pictures.csv"] {
        std::fs::copy(old(name), scratch.path(name)).unwrap();
    }
    std::fs::copy(old(&format!("{model}.safetensors")), scratch.path("m")).unwrap();
    scratch
}

/// Later formats may add keys.
#[track_caller]
fn assert_holds(new: &Value, old: &Value) {
    match old {
        Value::Object(keys) => keys.iter().for_each(|(key, old)| assert_holds(&new[key], old)),
        _ => assert_eq!(new, old),
    }
}

fn assert_opens_whole_and_gives_its_codes(model: &str, data: &str) {
    let scratch = scratch_with(model);
    let bytes = scratch.bytes("m");
    let header = SafeTensors::read_metadata(&bytes).unwrap().1;
    let mut stated: Value = serde_json::from_str(&header.metadata().as_ref().unwrap()["elbo"]).unwrap();
    assert_eq!(stated.as_object_mut().unwrap().remove("format").unwrap(), 1);
    // Only the rule that ended a run when it stalled needed more than the best epoch.
    let position = stated["position"].as_object_mut().unwrap();
    position.remove("last_gain");
    position["best"].as_object_mut().into_iter().for_each(|best| best.retain(|key, _| key == "epoch"));
    assert_holds(&scratch.model("m").metadata(), &stated);

    scratch.model("m").save(scratch.path("again")).unwrap();
    let again = scratch.bytes("again");
    let again = SafeTensors::deserialize(&again).unwrap();
    for (name, tensor) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        assert_eq!(again.tensor(&name).unwrap(), tensor, "{name}");
    }

    scratch.ok(&format!("encode m {data} -o codes.npy"));
    let codes = Dataset::read(old(&format!("{model}.codes.npy")), &Default::default()).unwrap();
    let codes = Vec::from_iter((0..codes.len()).flat_map(|example| codes.example(example)));
    assert_all_near(&scratch.rows("codes.npy").concat(), &codes, 1e-5);
}

/// The same steps of plain Adam, on the same batches with the same noise.
fn assert_resumes_as_it_did(model: &str, data: &str) {
    let (scratch, wanted) = (scratch_with(model), Model::load(old(&format!("{model}.resumed.safetensors"))).unwrap());
    scratch.ok(&format!("train {data} -o m --resume --epochs {}", wanted.history().len()));
    let numbers = |model: &Model| {
        let weights = model.parameters().flat_map(|(_, array)| &array.values).map(|&weight| f64::from(weight));
        Vec::from_iter(weights.chain(model.history().iter().map(|epoch| epoch.loss)))
    };
    assert_all_near(&numbers(&scratch.model("m")), &numbers(&wanted), 1e-3);
}

#[test]
fn every_model_opens_whole_and_gives_the_same_codes() {
    for model in ["vae", "cvae", "ae", "pca", "stalled", "stopped"] {
        assert_opens_whole_and_gives_its_codes(model, TABLE);
    }
    assert_opens_whole_and_gives_its_codes("conv", PICTURES);
}

#[test]
fn its_score_is_still_the_nll_that_its_threshold_is_on() {
    let scratch = scratch_with("vae");
    scratch.write("gaps.csv", "a,b,c\n1,2,3\n4,,5\n");
    scratch.ok("score m gaps.csv -o scores.csv");
    assert_eq!(scratch.numbers("scores.csv", "score"), scratch.numbers("scores.csv", "nll"));
    assert_eq!(scratch.cells("scores.csv", "p_value"), ["", ""]);
    scratch.fails("score m gaps.csv -o scores.csv --false-alarms 0.1", 2, &["--false-alarms", "train it again"]);
}

#[test]
fn a_run_resumes_with_the_optimiser_that_it_began_with() {
    for model in ["vae", "cvae", "ae", "stopped"] {
        assert_resumes_as_it_did(model, TABLE);
    }
    assert_resumes_as_it_did("conv", PICTURES);
}

#[test]
fn a_run_with_no_epochs_stays_over_if_it_had_stalled_and_else_gets_a_schedule() {
    let scratch = scratch_with("stalled");
    let before = scratch.bytes("m");
    scratch.ok(&format!("train {TABLE} -o m --resume"));
    assert!(scratch.bytes("m") == before);

    let scratch = scratch_with("stopped");
    let before = scratch.model("m").history().len();
    assert_has(&scratch.ok(&format!("train {TABLE} -o m --resume")).stderr, &[" steps, batch 1, lr 0.02, f32"]);
    assert!(scratch.model("m").history().len() > before + 20);
}
