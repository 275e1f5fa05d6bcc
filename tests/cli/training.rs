//! What training reports, what its options do, and how it fails.

use elbo::Error;

use crate::data::{self, SIDE};
use crate::maths::{distance, mean};
use crate::support::{SMALL, Scratch, assert_has, assert_near, figure, gpu, small};

#[test]
fn the_same_command_gives_the_same_bytes_and_another_seed_others() {
    let scratch = Scratch::with_table();
    for (name, before, after) in [("a", "", ""), ("b", "", "--seed 0"), ("c", "--seed 1", ""), ("d", "", "--seed 1")] {
        scratch.ok(&format!("{before} train t.csv -o {name} {SMALL} --epochs 2 {after}"));
        scratch.ok(&format!("{before} sample a -o {name}.npy {after}"));
    }
    for ending in ["", ".npy"] {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| scratch.bytes(&format!("{name}{ending}")));
        assert!(a == b && c == d && a != c);
    }
}

#[test]
fn figures_are_means_over_examples_whatever_the_batch_and_the_objective() {
    let scratch = Scratch::with_table();
    let frozen = "train t.csv -o m --force --hidden 16 --latent 2 --epochs 1 --lr 1e-30 --validation 0";
    let reported = ["--batch-size 32", "--batch-size 256", "--batch-size 32 --beta 4 --free-bits 1 --kl-warmup 3"]
        .map(|options| scratch.json(&format!("{frozen} {options}")));
    let figures = scratch.json("eval m t.csv");
    for line in &reported {
        assert_near(figure(line, "kl"), figure(&figures, "kl"), 1e-5);
        // One draw an example against many.
        assert_near(figure(line, "reconstruction"), figure(&figures, "reconstruction"), 0.15);
    }
    assert_near(figure(&reported[0], "loss"), figure(&reported[2], "loss"), 1e-5);
}

#[test]
fn a_last_batch_of_one_row_counts_as_one_row() {
    let scratch = Scratch::new();
    scratch.write("t.csv", data::table(33, 0));
    let line = scratch.json(&format!("train t.csv -o m --model ae {SMALL} --epochs 1 --lr 1e-30 --validation 0"));
    assert_near(figure(&line, "loss"), figure(&scratch.json("eval m t.csv"), "loss"), 1e-4);
    assert_eq!(scratch.json("info m")["position"]["steps"], 2);
}

#[test]
fn a_collapsed_posterior_is_reported_with_what_to_change() {
    let scratch = Scratch::with_table();
    let train = format!("train t.csv -o m --force {SMALL} --epochs 30 --lr 0.01");
    assert!(!scratch.ok(&train).stderr.contains("collapsed"));
    assert_has(&scratch.ok(&format!("{train} --beta 100")).stderr, &["collapsed", "--beta"]);
    assert_eq!(scratch.json("eval m t.csv")["active_units"], 0);
    assert!(figure(&scratch.json(&format!("{train} --beta 100 --free-bits 1")), "kl") > 1.0);
}

#[test]
fn outliers_in_validation_do_not_decide_which_weights_are_kept() {
    let scratch = Scratch::with_table();
    let mut rows = data::rows(100, 1);
    scratch.write("clean.csv", data::csv(&rows));
    let loss_after = |validation: &str| {
        scratch.ok(&format!("train t.csv -o m --force {SMALL} --lr 0.01 --validation {validation}"));
        figure(&scratch.json("eval m clean.csv"), "loss")
    };
    let usual = loss_after("clean.csv");
    for (row, glitch) in [200.0, -9999.0, 1e30].into_iter().enumerate() {
        rows[row][row] = glitch;
        scratch.write("wild.csv", data::csv(&rows));
        assert_near(loss_after("wild.csv"), usual, 0.1);
    }
}

#[test]
fn validation_data_is_read_like_the_training_data() {
    let scratch = Scratch::with_table();
    let labelled = data::table(200, 1);
    let split = || labelled.lines().map(|line| line.rsplit_once(',').unwrap());
    scratch.write("labelled.csv", &labelled);
    scratch.write("bare.csv", split().map(|(row, _)| format!("{row}\n")).collect::<String>());
    scratch.write("labels.txt", split().map(|(_, label)| format!("{label}\n")).collect::<String>());
    let train = format!("train t.csv -o m --force --model cvae --labels kind {SMALL} --epochs 20 --lr 0.01");
    let [by_column, by_file, unlabelled] = ["labelled.csv", "bare.csv --validation-labels labels.txt", "bare.csv"]
        .map(|data| figure(&scratch.json(&format!("{train} --validation {data}")), "validation_loss"));
    assert_eq!(by_column, by_file);
    // One draw an example against many.
    assert_near(by_column, figure(&scratch.json("eval m labelled.csv --labels kind"), "loss"), 0.3);
    assert_near(unlabelled, figure(&scratch.json("eval m bare.csv"), "loss"), 0.3);
    assert!(unlabelled > by_column + 0.3, "an unknown class costs nats: {unlabelled} against {by_column}");
}

#[test]
fn the_importance_weighted_bound_lies_between_the_elbo_and_the_likelihood() {
    let scratch = Scratch::with_table();
    let train = format!("train t.csv -o m {SMALL} --epochs 20 --lr 0.01 --importance-samples 5 --validation t.csv");
    let bound = figure(&scratch.json(&train), "validation_loss");
    let figures = scratch.json("eval m t.csv");
    assert!(figure(&figures, "nll") < bound && bound < figure(&figures, "loss"), "{bound}, {figures}");
}

#[test]
fn the_rate_falls_to_the_final_one() {
    let scratch = Scratch::with_table();
    let last_change = |options: &str| {
        let lines = scratch.lines(&format!("train t.csv -o m --force {SMALL} --epochs 30 --lr 0.01 --ema 0 {options}"));
        (figure(&lines[29], "validation_loss") - figure(&lines[28], "validation_loss")).abs()
    };
    let (constant, falling) = (last_change(""), last_change("--final-lr 0"));
    assert!(falling < 0.05 * constant, "{falling} against {constant}");
}

#[test]
fn a_loss_that_is_not_finite_stops_with_advice_and_keeps_the_good_weights() {
    let scratch = Scratch::with_model();
    let good = scratch.bytes("m");
    for way in ["--resume --epochs 70".into(), format!("--force {SMALL} --epochs 3")] {
        let printed = scratch.fails(&format!("train t.csv -o m {way} --lr 1e30 --json"), 1, &["at step", "--lr"]);
        assert!(printed.stdout.is_empty() && scratch.bytes("m") == good);
    }
}

#[test]
fn a_run_that_ends_worse_than_untrained_fails_and_keeps_the_good_weights() {
    let scratch = Scratch::with_model();
    let good = scratch.bytes("m");
    // Its loss stays finite. The last way takes one step, so no reported loss shows the harm.
    let fresh = "--force --hidden 16 --latent 2";
    for way in [
        "--resume --epochs 61".into(),
        format!("{fresh} --epochs 2"),
        format!("{fresh} --epochs 1 --batch-size 320 --validation 0 --lr-warmup 0"),
    ] {
        scratch.fails(&format!("train t.csv -o m {way} --lr 10"), 1, &["diverged", "--lr"]);
        assert!(scratch.bytes("m") == good);
    }
    let options = elbo::TrainOptions { lr: Some(10.0), ..small(Some(2)) };
    assert!(matches!(elbo::train(gpu(), &data::dataset(data::ROWS), options), Err(Error::Diverged { .. })));
}

#[test]
fn the_best_epoch_is_that_of_the_objective_that_is_trained() {
    let scratch = Scratch::with_table();
    scratch.write(
        "bare.csv",
        scratch.text("t.csv").lines().map(|line| format!("{}\n", line.rsplit_once(',').unwrap().0)).collect::<String>(),
    );
    for objective in [
        "--beta 0.001",
        "--beta 0.001 --validation 0",
        "--free-bits 20",
        "--free-bits 20 --validation 0",
        "--free-bits 20 --model cvae --labels kind --validation bare.csv",
    ] {
        scratch.ok(&format!("train t.csv -o m --force {SMALL} --lr 0.01 {objective}"));
        // Two latents leave 4 of the 6 columns' noise of 0.09. The best -ELBO comes long before that, with less KL.
        let figures = scratch.json("eval m t.csv");
        assert!(figure(&figures, "mse") < 0.07 && figure(&figures, "kl") > 7.0, "{objective}: {figures}");
    }
}

/// The measure is the mean distance from a sample to the nearest real picture.
#[test]
fn samples_of_a_vae_lie_nearer_to_real_data_than_those_of_an_ae() {
    let scratch = Scratch::new();
    scratch.write_blobs("x.npy", 1000, [1, SIDE, SIDE]);
    let real = scratch.rows("x.npy");
    let remoteness = |sampling: &str| {
        scratch.ok(&format!("sample {sampling} -n 300 -o new.npy"));
        let nearest = |new: &Vec<f64>| real.iter().map(|real| distance(real, new)).fold(f64::MAX, f64::min);
        mean(scratch.rows("new.npy").iter().map(nearest))
    };
    for model in ["vae", "ae"] {
        let options = "--hidden 32 --latent 6 --likelihood gaussian --variance 0.01 --epochs 60 --lr 0.01";
        scratch.ok(&format!("train x.npy -o {model} --model {model} {options}"));
    }
    let [vae, ae, ae_like] = ["vae", "ae", "ae --like x.npy"].map(remoteness);
    println!("vae {vae}, ae {ae}, ae with --like {ae_like}");
    assert!(vae < 0.5 * ae && ae_like < 0.5 * ae);
}

#[test]
fn f16_ends_within_half_a_percent_of_f32_or_is_refused() {
    let scratch = Scratch::new();
    scratch.write_blobs("x.npy", 1000, [1, SIDE, SIDE]);
    // A smaller network would run as a chain, which stays f32.
    let train = "train x.npy -o m --force --hidden 256,160 --latent 6 --epochs 10";
    if gpu().info().matrix_units.is_none() {
        scratch.fails(&format!("{train} --precision f16"), 1, &["f16", "--precision f32"]);
        return;
    }
    let [single, half] = ["f32", "f16"].map(|it| figure(&scratch.json(&format!("{train} --precision {it}")), "loss"));
    println!("f32 {single}, f16 {half}");
    assert_ne!(half, single);
    assert_near(half, single, 0.005 * single);
}
