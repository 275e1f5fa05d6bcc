//! How long a run is: by default, by steps and by time.

use std::ops::ControlFlow;

use elbo::gpu::Profile;
use elbo::{Progress, TrainOptions, Training};

use crate::data;
use crate::resume::assert_same_run;
use crate::support::{SMALL, Scratch, assert_has, assert_near, figure, gpu, small};

fn steps_done(model: &elbo::Model) -> u64 {
    model.metadata()["position"]["steps"].as_u64().unwrap()
}

#[test]
fn a_default_run_finishes_its_schedule_and_keeps_its_best_epoch() {
    let scratch = Scratch::with_table();
    let lines = scratch.lines(&format!("train t.csv -o m {SMALL}"));
    let model = scratch.model("m");
    assert_eq!((model.recipe().steps, 9 * lines.len() as u64), (Some(steps_done(&model)), steps_done(&model)));
    let losses = Vec::from_iter(lines.iter().map(|line| figure(line, "validation_loss")));
    let (kept, lowest) = (losses[model.best_epoch().unwrap() - 1], losses.iter().copied().fold(f64::MAX, f64::min));
    assert_near(kept, lowest, 1e-6);
}

#[test]
fn a_default_run_on_large_data_is_bounded_by_its_work() {
    let data = data::dataset(100_000);
    let slow = gpu().with_profile(Profile { submission_flops: 1e4, ..gpu().profile().clone() });
    let model = elbo::train(&slow, &data, small(None)).unwrap();
    assert_eq!(model.history().len(), 1);
    assert!((100..100_000 / 32).contains(&steps_done(&model)), "{}", steps_done(&model));
    assert_near(model.recipe().validation, 0.02, 1e-12);
}

/// With one distinct row and no noise, Adam moves the output's bias by the rate a step.
#[test]
fn the_rate_warms_up_holds_and_falls() {
    let scratch = Scratch::new();
    scratch.write("t.csv", format!("a\n{}", "1000\n".repeat(256)));
    let bias_after = |options: &str| {
        let model = "--model ae --hidden none --scaling none --variance 1 --validation 0 --ema 0 --batch-size 8";
        scratch.ok(&format!("train t.csv -o m --force {model} --lr 1e-4 {options}"));
        f64::from(scratch.model("m").weights()["decoder.dense.0.bias"].values[0])
    };
    let first = bias_after("--steps 0");
    let rate = |step: i32, last: f64| {
        let falling = (f64::from(101 - step) / 41.0).min(1.0);
        (last + (1e-4 - last) * falling) * (f64::from(step) / 20.0).min(1.0)
    };
    for (options, last) in [("", 0.0), ("--final-lr 5e-5", 5e-5)] {
        let moved = (bias_after(&format!("--steps 100 --lr-warmup 20 {options}")) - first).abs();
        assert_near(moved / (1..=100).map(|step| rate(step, last)).sum::<f64>(), 1.0, 0.005);
    }
}

#[test]
fn a_timed_run_ends_finished_and_its_steps_repeat_it() {
    let scratch = Scratch::with_table();
    for length in ["", "--epochs 100000000"] {
        let timed = format!("train t.csv -o timed {SMALL} {length} --minutes 0.02");
        let told = scratch.ok(&format!("{timed} --force")).stderr;
        let model = scratch.model("timed");
        assert_eq!(model.recipe().steps, Some(steps_done(&model)));
        assert_has(&told, &[&format!("--steps {}", steps_done(&model))]);
        assert_has(&scratch.ok(&format!("{timed} --resume")).stderr, &["is finished"]);
        scratch.ok(&format!("train t.csv -o repeated --force {SMALL} {length} --steps {}", steps_done(&model)));
        assert_same_run(&model, &scratch.model("repeated"));
    }
}

#[test]
fn a_timed_run_that_is_stopped_keeps_the_time_that_it_spent() {
    let (data, options) = (data::dataset(data::ROWS), TrainOptions { minutes: Some(60.0), ..small(None) });
    let stop = |progress: Progress| {
        if let Progress::Epoch { .. } = progress { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let first = Training::new(gpu(), &data, options.clone()).run(stop).unwrap();
    let spent = |outcome: &elbo::Outcome| outcome.model.metadata()["position"]["seconds"].as_f64().unwrap();
    let second = Training::new(gpu(), &data, options).resume(first.model.clone()).run(stop).unwrap();
    assert!(first.interrupted && second.interrupted && 0.0 < spent(&first) && spent(&first) < spent(&second));
    assert_eq!((second.model.history().len(), second.model.recipe().steps), (2, None));
}
