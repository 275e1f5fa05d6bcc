//! Model files that are cut short, foreign, mismatched or damaged, or that hold hostile names.

use std::collections::HashMap;

use elbo::{Model, ModelKind, SampleOptions, TrainOptions, Training};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::data;
use crate::support::{SMALL, Scratch, gpu, small};

/// The same file with other metadata, and only the tensors that are `kept`.
fn rewritten(file: &[u8], metadata: Option<&Value>, kept: impl Fn(&str) -> bool) -> Vec<u8> {
    let tensors = SafeTensors::deserialize(file).unwrap().tensors().into_iter().filter(|(name, _)| kept(name));
    safetensors::serialize(tensors, metadata.map(|it| HashMap::from([("elbo".into(), it.to_string())]))).unwrap()
}

#[test]
fn a_bad_model_file_gets_one_message_that_names_it() {
    let scratch = Scratch::with_model();
    let (file, metadata) = (scratch.bytes("m"), scratch.model("m").metadata());
    let changed = |pointer: &str, value: Value| {
        let mut metadata = metadata.clone();
        *metadata.pointer_mut(pointer).unwrap() = value;
        rewritten(&file, Some(&metadata), |_| true)
    };
    for (bytes, problem) in [
        (Vec::new(), "not a whole safetensors file"),
        (file[..file.len() - 1].to_vec(), "not a whole safetensors file"),
        (scratch.bytes("t.csv"), "not a whole safetensors file"),
        (rewritten(&file, None, |_| true), "not an elbo model"),
        (changed("/format", json!(3)), "format 3"),
        (changed("/architecture/latent", json!(3)), "shape"),
        (rewritten(&file, Some(&metadata), |name| name != "encoder.mean.bias"), "encoder.mean.bias"),
        (rewritten(&file, Some(&metadata), |name| name != "input.scale"), "input"),
    ] {
        scratch.write("bad", &bytes);
        for command in ["info bad", "sample bad -o x.npy", "train t.csv -o bad --resume"] {
            scratch.fails(command, 1, &["bad: ", problem]);
        }
        assert!(scratch.bytes("bad") == bytes);
    }
    scratch.fails("info absent", 1, &["absent: "]);
    scratch.write("bare", rewritten(&file, Some(&metadata), |name| !name.starts_with("training.")));
    scratch.ok("sample bare -o x.npy");
    scratch.fails("train t.csv -o bare --resume --epochs 61", 1, &["training."]);
}

#[test]
fn data_of_another_form_is_refused() {
    let scratch = Scratch::with_model();
    scratch.write_blobs("pictures.npy", 3, [1, 4, 4]);
    scratch.write("narrow.csv", "1,2,3\n4,5,6\n");
    scratch.fails("eval m pictures.npy", 1, &["pictures.npy", "7 columns"]);
    scratch.fails("score m narrow.csv -o x.csv", 1, &["narrow.csv", "3 columns", "6 columns"]);
    scratch.fails("decode m narrow.csv -o x.csv", 1, &["narrow.csv", "3 columns", "2 columns"]);
    assert!(!scratch.path("x.csv").exists());
}

#[test]
fn random_damage_is_refused_or_changes_nothing() {
    let scratch = Scratch::with_model();
    let (file, mut random) = (scratch.bytes("m"), ChaCha8Rng::seed_from_u64(0));
    let model = scratch.model("m");
    for case in 0..1500 {
        let (mut bytes, at) = (file.clone(), random.random_range(0..file.len()));
        match case % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at] = random.random(),
            _ => bytes[at..file.len().min(at + 8)].fill(0xff),
        }
        scratch.write("bad", bytes);
        assert!(Model::load(scratch.path("bad")).ok().is_none_or(|loaded| loaded == model), "damage at byte {at}");
    }
}

#[test]
fn zeroed_weights_and_a_changed_digit_are_refused() {
    let scratch = Scratch::with_model();
    let file = scratch.bytes("m");
    let weights = SafeTensors::deserialize(&file).unwrap().tensor("encoder.dense.0.weight").unwrap().data();
    let find = |part: &[u8]| file.windows(part.len()).position(|window| window == part).unwrap();
    let (mut zeroed, mut mistyped) = (file.clone(), file.clone());
    zeroed[find(weights)..][..8].fill(0);
    mistyped[find(br#"threshold\":"#) + 15] ^= 1;
    for (bytes, problem) in [(zeroed, "`encoder.dense.0.weight`"), (mistyped, "metadata")] {
        scratch.write("bad", bytes);
        scratch.fails("score bad t.csv -o x.csv", 1, &["bad: ", problem, "checksum"]);
    }
}

#[test]
fn names_reach_the_terminal_as_text() {
    const NAME: &str = "x\u{1b}]0;y\u{7}\u{9b}2J\u{202e}z";
    let scratch = Scratch::with_table();
    let table = scratch.text("t.csv").replacen("a,", &format!("{NAME},"), 1).replace("middle", &format!("{NAME}2"));
    scratch.write("named.csv", table);
    let printed = [
        scratch.ok(&format!("train named.csv -o m --model cvae --labels kind {SMALL} --epochs 1")),
        scratch.ok("info m"),
        scratch.ok("info m --json"),
        scratch.fails("score m t.csv -o x.csv", 1, &["x\\"]),
        scratch.fails("sample m --class none -o x.csv", 1, &["x\\u001b]0;y\\u0007\\u009b2J\\u202ez2"]),
        scratch.fails(&format!("info {NAME}"), 1, &["x\\u001b"]),
        scratch.fails(&format!("info m {NAME}"), 2, &["x\\u001b"]),
    ];
    for text in printed.iter().flat_map(|printed| [&printed.stdout, &printed.stderr]) {
        assert!(text.chars().all(|it| it == '\n' || (!it.is_control() && it != '\u{202e}')), "{text:?}");
    }
    assert_eq!(scratch.json("info m")["form"].to_string().matches(json!(NAME).to_string().as_str()).count(), 1);
}

/// A pointer to each number and list in some JSON, but to only the first element of a list.
fn places(value: &Value, pointer: String) -> Vec<String> {
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, it)| places(it, format!("{pointer}/{key}"))).collect(),
        Value::Array(items) => {
            items.iter().take(1).flat_map(|it| places(it, format!("{pointer}/0"))).chain([pointer.clone()]).collect()
        }
        Value::Number(_) | Value::Null => vec![pointer],
        _ => vec![],
    }
}

#[test]
fn a_model_with_extreme_metadata_is_refused_or_works() {
    let (scratch, data) = (Scratch::new(), data::dataset(data::ROWS));
    let model = elbo::train(gpu(), &data, TrainOptions { model: Some(ModelKind::Cvae), ..small(Some(1)) }).unwrap();
    model.save(scratch.path("m")).unwrap();
    let (file, mut accepted) = (scratch.bytes("m"), 0);
    for pointer in places(&model.metadata(), String::new()) {
        let is_list = model.metadata().pointer(&pointer).unwrap().is_array();
        for value in if is_list { vec![json!([])] } else { vec![json!(0), json!(u64::MAX)] } {
            println!("{pointer} = {value}");
            let mut metadata = model.metadata();
            *metadata.pointer_mut(&pointer).unwrap() = value;
            scratch.write("bad", rewritten(&file, Some(&metadata), |_| true));
            let Ok(damaged) = Model::load(scratch.path("bad")) else { continue };
            accepted += 1;
            if !pointer.starts_with("/recipe") && !pointer.starts_with("/position") {
                assert_eq!(damaged.on(gpu()).sample(&SampleOptions::default()).unwrap().len(), 64 * 6);
                continue;
            }
            let more = TrainOptions { epochs: Some(2), ..Default::default() };
            let resumed =
                Training::new(gpu(), &data, more).resume(damaged).run(|_| std::ops::ControlFlow::Continue(()));
            resumed.iter().for_each(|outcome| assert_eq!(outcome.model.history().len(), 2));
        }
    }
    assert!(accepted > 0);
}
