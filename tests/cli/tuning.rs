//! `elbo tune`, and what it changes.

use std::fs;

use elbo::gpu::Tuning;
use serde_json::Value;

use crate::resume::assert_same_run;
use crate::support::{SMALL, Scratch, assert_has};

#[test]
fn a_tuning_is_stored_and_used_until_it_is_forgotten_but_not_by_a_run_that_began_before() {
    let scratch = Scratch::with_table();
    let train = |name: &str, more: &str| {
        scratch.ok(&format!("train t.csv -o {name} {SMALL} {more}"));
        scratch.model(name)
    };
    let unbroken = train("unbroken", "--epochs 4");
    train("resumed", "--epochs 2");

    let report: Value = serde_json::from_str(&scratch.ok("tune --seconds 1 --json").stdout).unwrap();
    let [file] = &scratch.names("tuning")[..] else { panic!("one device has one file") };
    let file = scratch.path(&format!("tuning/{file}"));
    let mut stored: Tuning = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    assert_eq!(serde_json::to_value(stored).unwrap(), report["tuning"]);
    let products = report["products"].as_array().unwrap();
    assert!(report["tiles_timed"].as_u64().unwrap() > products.len() as u64 && report["adapter"]["name"].is_string());
    assert!(products.iter().all(|product| product["tuned"]["gflops"].as_f64().unwrap() > 0.0));

    // What was measured may leave so small a network's plan as it was. Splitting every sum does not.
    (stored.units, stored.costs.split, stored.costs.partial_sum, stored.costs.merge) = (4096, 0.0, 0.0, 1e9);
    fs::write(&file, serde_json::to_vec(&stored).unwrap()).unwrap();
    let tuned = train("tuned", "--epochs 4");
    assert!(tuned.weights() != unbroken.weights(), "the tuning was not used");
    assert_same_run(&train("resumed", "--epochs 4 --resume"), &unbroken);
    train("resumed_tuned", "--epochs 2");

    assert_has(&scratch.ok("tune --forget").stderr, &["forgot"]);
    assert_has(&scratch.ok("tune --forget").stderr, &["was not tuned"]);
    assert_same_run(&train("resumed_tuned", "--epochs 4 --resume"), &tuned);
    assert_same_run(&train("forgotten", "--epochs 4"), &unbroken);

    fs::write(&file, r#"{"units": 0, "most_blocks": 0, "paired_floats": false, "costs": {}}"#).unwrap();
    assert_same_run(&train("damaged", "--epochs 4"), &unbroken);
}
