//! What the optimiser's options, and its defaults, do to a run.

use elbo::{LrScaling, VarianceUpdate};

use crate::data::SIDE;
use crate::maths::{mean, tensor, transposed};
use crate::support::{SMALL, Scratch, assert_all_near, assert_near, figure};

const PLAIN_ADAM: &str = "--ema 0 --lr-warmup 0 --weight-decay 0 --clip-norm 0";

#[test]
fn with_the_four_options_at_0_the_first_step_moves_every_weight_by_the_rate() {
    let scratch = Scratch::with_table();
    let train = format!(
        "train t.csv --likelihood gaussian --hidden 16 --latent 2 --activation tanh --batch-size 320 {PLAIN_ADAM}"
    );
    scratch.ok(&format!("{train} -o before --epochs 0"));
    scratch.ok(&format!("{train} -o after --epochs 1"));
    let (before, after) = (scratch.model("before"), scratch.model("after"));
    assert_eq!((after.recipe().lr_scaling, after.recipe().variance_update), (LrScaling::None, VarianceUpdate::Adam));
    for ((_, before), (_, after)) in before.parameters().zip(after.parameters()) {
        let moves = Vec::from_iter(before.values.iter().zip(&after.values).map(|(a, b)| f64::from((a - b).abs())));
        assert_all_near(&moves, &vec![1e-3; moves.len()], 1e-5);
    }
}

#[test]
fn the_model_is_the_average_of_the_steps_weights() {
    let scratch = Scratch::with_table();
    let train = "train t.csv -o m --force --hidden 16 --latent 2 --batch-size 320 --lr 0.01";
    let bias_after = |options: String| {
        scratch.ok(&format!("{train} {options}"));
        tensor(&scratch.model("m"), "encoder.mean.bias").remove(0)
    };
    // Its decay is at most 1 - 10 / t, which is 0 until step 10, and here at most 0.2.
    let mut average = bias_after("--ema 0 --epochs 10".into());
    for step in 11..=14 {
        let (weights, share) = (bias_after(format!("--ema 0 --epochs {step}")), (10.0 / f64::from(step)).max(0.8));
        average.iter_mut().zip(weights).for_each(|(average, weight)| *average += share * (weight - *average));
    }
    assert_all_near(&bias_after("--ema 0.2 --epochs 14".into()), &average, 1e-6);
}

#[test]
fn the_decoder_starts_at_the_mean_picture() {
    let scratch = Scratch::new();
    scratch.write_blobs("x.npy", 200, [1, SIDE, SIDE]);
    scratch.ok(&format!("train x.npy -o m {SMALL} --epochs 0"));
    let means = Vec::from_iter(transposed(&scratch.rows("x.npy")).into_iter().map(mean));
    let biases = tensor(&scratch.model("m"), "decoder.dense.1.bias").remove(0);
    assert_all_near(&Vec::from_iter(biases.iter().map(|bias| 1.0 / (1.0 + (-bias).exp()))), &means, 1.1e-3);
}

#[test]
fn a_learned_variance_follows_the_error_from_the_first_steps() {
    let scratch = Scratch::with_table();
    scratch.write_blobs("x.npy", 320, [3, SIDE, SIDE]);
    for data in ["t.csv", "x.npy"] {
        let variance_over_error = |options: &str| {
            // One latent leaves an error well above the variance's floor.
            let model = "--model ae --hidden 16 --latent 1 --batch-size 32";
            scratch.ok(&format!("train {data} -o m --force {model} --validation 0 --epochs 20 {options}"));
            let (model, mse) = (scratch.model("m"), figure(&scratch.json(&format!("eval m {data}")), "mse"));
            let columns = transposed(&scratch.rows(data));
            let scale =
                |column: usize| if data == "t.csv" { crate::maths::deviation(&columns[column]).powi(2) } else { 1.0 };
            let variances = tensor(&model, "decoder.log_variance").remove(0);
            mean(variances.iter().enumerate().map(|(column, it)| it.exp() * scale(column))) / mse
        };
        assert_near(variance_over_error(""), 1.0, 0.15);
        assert!(variance_over_error(PLAIN_ADAM) > 1.25);
    }
}

#[test]
fn the_default_recipe_needs_a_third_of_the_epochs_of_plain_adam() {
    let scratch = Scratch::new();
    scratch.write_blobs("x.npy", 3000, [1, SIDE, SIDE]);
    let loss = |options: &str| {
        figure(&scratch.json(&format!("train x.npy -o m --force {SMALL} {options}")), "validation_loss")
    };
    let (default, plain) = (loss("--epochs 3"), loss(&format!("--epochs 9 {PLAIN_ADAM}")));
    assert!(default < plain, "{default} against {plain}");
}
