//! A run that is stopped and resumed ends as an unbroken one, or is refused.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use elbo::gpu::DeviceKind;
use elbo::{Dataset, Model, ModelKind, Outcome, Progress, TrainOptions, Training};

use crate::data;
use crate::support::{SMALL, Scratch, assert_has, figure, gpu, small};

/// Enough rows for an epoch to take more than one submission.
const ROWS: usize = 5000;

/// Trains to the end, but stops and goes on from the file at each report that `stops`. Counts the stops.
fn in_pieces(data: &Dataset, options: &TrainOptions, mut stops: impl FnMut(Progress) -> bool) -> (Model, usize) {
    let (scratch, mut count) = (Scratch::new(), 0);
    let mut training = Training::new(gpu(), data, options.clone());
    loop {
        let flow =
            |progress: Progress| if stops(progress) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let outcome = training.save_to(scratch.path("m")).run(flow).unwrap();
        assert!(outcome.model == scratch.model("m"), "the file holds the very model");
        if !outcome.interrupted {
            return (outcome.model, count);
        }
        count += 1;
        training = Training::new(gpu(), data, TrainOptions::default()).resume(scratch.model("m"));
    }
}

#[track_caller]
pub fn assert_same_run(resumed: &Model, unbroken: &Model) {
    assert!(resumed.weights() == unbroken.weights(), "the weights differ");
    assert_eq!((resumed.threshold(), resumed.best_epoch()), (unbroken.threshold(), unbroken.best_epoch()));
    assert_eq!(resumed.history().len(), unbroken.history().len());
    for (resumed, unbroken) in resumed.history().iter().zip(unbroken.history()) {
        assert_eq!(resumed.validation_loss, unbroken.validation_loss);
        // The device adds up the training loss, and a stop moves where the host takes the sum over.
        assert!((resumed.loss - unbroken.loss).abs() < 1e-4);
    }
}

#[test]
fn from_the_middle_of_an_epoch_with_every_schedule() {
    let data = data::dataset(ROWS);
    let options =
        TrainOptions { model: Some(ModelKind::Cvae), kl_warmup: Some(1.5), final_lr: Some(1e-5), ..small(Some(3)) };
    let (resumed, stops) = in_pieces(
        &data,
        &options,
        |progress| matches!(progress, Progress::Steps { done, examples, .. } if done < examples),
    );
    assert!(stops >= 3);
    assert_same_run(&resumed, &elbo::train(gpu(), &data, options).unwrap());
}

#[test]
fn a_schedule_of_steps_before_and_after_its_best_epoch() {
    // Few examples and a rate that never falls make the last epoch worse than the best.
    let (data, (lr, final_lr)) = (data::dataset(100), (Some(0.03), Some(0.03)));
    let options =
        TrainOptions { lr, final_lr, steps: Some(601), weight_decay: Some(0.01), clip_norm: Some(3.0), ..small(None) };
    let unbroken = elbo::train(gpu(), &data, options.clone()).unwrap();
    let (best, last) = (unbroken.best_epoch().unwrap(), unbroken.history().len());
    assert!(best < last);
    let (resumed, stops) = in_pieces(&data, &options, |progress| match progress {
        Progress::Steps { epoch, .. } => [1, best + 1].contains(&epoch),
        Progress::Epoch { figures, .. } => [best, last - 1].contains(&figures.epoch),
        Progress::Started(_) => false,
    });
    assert!(stops >= 3);
    assert_same_run(&resumed, &unbroken);
}

#[test]
fn a_default_run_from_the_middle_of_its_epochs() {
    let data = data::dataset(ROWS);
    let stops = |progress: Progress| matches!(progress, Progress::Steps { epoch, done, examples } if done < examples && epoch % 8 == 1);
    let (resumed, stops) = in_pieces(&data, &small(None), stops);
    assert!(stops >= 3);
    assert_same_run(&resumed, &elbo::train(gpu(), &data, small(None)).unwrap());
}

#[test]
fn more_epochs_need_no_other_option_again() {
    let scratch = Scratch::with_table();
    scratch.write_photos("photos", 64, 0);
    for (data, options) in [("t.csv", "--ignore a --labels kind --seed 3 --lr 0.01"), ("photos", "--image-shape 6x4")] {
        scratch.ok(&format!("train {data} -o whole --force {SMALL} {options} --epochs 4"));
        scratch.ok(&format!("train {data} -o parts --force {SMALL} {options} --epochs 2"));
        scratch.ok(&format!("train {data} -o parts --resume --epochs 4"));
        assert!(scratch.bytes("parts") == scratch.bytes("whole"));
    }
}

#[test]
fn a_refusal_says_what_differs() {
    let scratch = Scratch::with_model();
    scratch.ok(&format!("train t.csv -o cvae --model cvae --labels kind {SMALL} --epochs 1"));
    scratch.write("other.csv", data::table(data::ROWS, 1));
    scratch.write("short.csv", data::table(100, 0));
    scratch.write("renamed.csv", scratch.text("t.csv").replacen(",c,", ",x,", 1));
    let before = scratch.bytes("m");
    for (arguments, parts) in [
        ("other.csv -o m", &["values"][..]),
        ("short.csv -o m", &["320", "100"]),
        ("renamed.csv -o m", &["\"c\""]),
        ("t.csv -o m --ignore a", &["--ignore", "\"a\""]),
        ("t.csv -o m --types kind=id", &["--types", "category"]),
        ("t.csv -o m --window 3", &["--window is 3"]),
        ("t.csv -o m --hidden 8,4 --latent 3", &["--hidden is 8,4, but the model has 16", "--latent is 3"]),
        ("t.csv -o m --model ae --variance 2", &["--model is ae", "--variance is 2"]),
        ("t.csv -o m --seed 5", &["--seed is 5"]),
        ("t.csv -o m --validation other.csv", &["validation"]),
        ("t.csv -o m --epochs 5", &["--epochs is 5"]),
        ("t.csv -o m --steps 5", &["--steps is 5"]),
        ("t.csv -o m --freeze decoder", &["--freeze is decoder"]),
        ("t.csv -o cvae", &["--labels", "--force"]),
    ] {
        scratch.fails(&format!("train {arguments} --resume"), 1, parts);
    }
    assert!(scratch.bytes("m") == before);
}

#[test]
fn a_finished_model_is_left_alone() {
    let scratch = Scratch::with_table();
    scratch.ok(&format!("train t.csv -o m {SMALL} --lr 0.02"));
    let (before, done) = (scratch.bytes("m"), scratch.model("m").history().len());
    for options in ["--lr 1e-4".into(), format!("--epochs {done}")] {
        let told = scratch.ok(&format!("train t.csv -o m --resume {options}")).stderr;
        assert_has(&told, &["is finished", &format!("--epochs N above {done}")]);
        assert!(!told.contains("saved") && scratch.bytes("m") == before);
    }
}

/// With one distinct row and no noise, every step has nearly the same gradient, so Adam moves the output's bias by
/// the rate a step.
#[test]
fn the_rate_follows_the_examples_seen_when_the_batch_changes() {
    let scratch = Scratch::new();
    scratch.write("t.csv", format!("a\n{}", "1000\n".repeat(256)));
    let train = "train t.csv -o m --model ae --hidden none --scaling none --variance 1 --validation 0 --final-lr 0 --ema 0 \
                 --lr-warmup 0";
    let bias = || f64::from(scratch.model("m").weights()["decoder.dense.0.bias"].values[0]);
    for (first, second) in [(16, 64), (64, 16)] {
        scratch.ok(&format!("{train} --force --lr 1e-5 --epochs 3 --batch-size {first}"));
        let before = bias();
        scratch.ok(&format!("{train} --resume --epochs 10 --batch-size {second}"));
        let steps = 256 / second;
        let rate =
            |step: i32| 0.5e-5 * (1.0 + (std::f64::consts::PI * f64::from(step) / f64::from(10 * steps - 1)).cos());
        let share = (bias() - before).abs() / (3 * steps..10 * steps).map(rate).sum::<f64>();
        assert!((share - 1.0).abs() < 0.02, "{share}");
    }
}

#[test]
fn the_warm_up_follows_the_examples_seen_when_the_batch_changes() {
    let scratch = Scratch::with_table();
    let train = "train t.csv -o m --hidden 16 --latent 2 --lr 0.01 --beta 1000 --kl-warmup 20000";
    scratch.ok(&format!("{train} --batch-size 1 --epochs 10"));
    // Counted in steps, the weight of the KL would now be 144 and not 0.5.
    assert!(figure(&scratch.json(&format!("{train} --resume --batch-size 288 --epochs 40")), "kl") > 0.5);
}

#[test]
fn another_objective_is_judged_afresh() {
    let scratch = Scratch::with_table();
    scratch.ok(&format!("train t.csv -o m {SMALL} --lr 0.02 --beta 0.1"));
    let done = scratch.model("m").history().len();
    scratch.ok("train t.csv -o m --resume --beta 1");
    assert!(scratch.model("m").best_epoch().unwrap() > done);
}

#[test]
fn a_stop_does_not_wait_for_validation() {
    let (data, stop) = (data::dataset(data::ROWS), AtomicBool::new(false));
    let outcome = Training::new(gpu(), &data, small(Some(2))).stop_when(&|| stop.load(SeqCst)).run(|progress| {
        stop.store(matches!(progress, Progress::Steps { .. }), SeqCst);
        ControlFlow::Continue(())
    });
    let stopped = outcome.unwrap().model;
    assert!(stopped.history().is_empty() && stopped.metadata()["position"]["examples_done"] == 288);
    let resumed =
        Training::new(gpu(), &data, TrainOptions::default()).resume(stopped).run(|_| ControlFlow::Continue(()));
    assert_same_run(&resumed.unwrap().model, &elbo::train(gpu(), &data, small(Some(2))).unwrap());
}

#[test]
fn a_stop_gets_a_rough_threshold_in_place_of_a_slow_one() {
    if gpu().info().kind != DeviceKind::Software {
        return eprintln!("skipped: a GPU finds this threshold at once");
    }
    let scratch = Scratch::new();
    scratch.write_blobs("x.npy", 120, [1, 32, 32]);
    let (data, conv, hidden) = (scratch.dataset("x.npy"), Some(vec![64, 64]), Some(vec![]));
    let (options, stop) = (TrainOptions { conv, hidden, ..small(Some(1)) }, AtomicBool::new(false));
    let stopped = Training::new(gpu(), &data, options).stop_when(&|| stop.load(SeqCst)).run(|progress| {
        stop.store(matches!(progress, Progress::Epoch { .. }), SeqCst);
        ControlFlow::Continue(())
    });
    let Outcome { model: rough, interrupted } = stopped.unwrap();
    assert!(interrupted);

    let resumed = Training::new(gpu(), &data, TrainOptions::default()).resume(rough.clone());
    let Outcome { model: finished, interrupted } = resumed.run(|_| ControlFlow::Continue(())).unwrap();
    assert!(!interrupted && finished.weights() == rough.weights());
    let flagged = rough.on(gpu()).score(&data).unwrap().anomalies.into_iter().filter(|&flag| flag).count();
    assert!(flagged <= data.len() / 20 && rough.threshold().is_some(), "{flagged} flagged");
}

#[test]
fn values_beyond_f16_are_refused_on_resuming_too() {
    let scratch = Scratch::new();
    let rows = data::rows(data::ROWS, 0).into_iter().map(|row| row.iter().map(|cell| cell * 1e4).collect());
    scratch.write("t.csv", data::csv(&Vec::from_iter(rows)));
    scratch.ok(&format!("train t.csv -o m {SMALL} --scaling none --epochs 0"));
    scratch.fails("train t.csv -o m --resume --epochs 1 --precision f16", 1, &["too large"]);
}
