//! Scores: each depends on its own row alone, and strange rows stand out.

use crate::data::{self, ROWS, SIDE};
use crate::maths::mean;
use crate::support::{SMALL, Scratch, assert_near, figure};

fn scores(scratch: &Scratch, rows: &[Vec<f64>]) -> Vec<f64> {
    scratch.write("rows.csv", data::csv(rows));
    scratch.ok("score m rows.csv -o scores.csv");
    scratch.numbers("scores.csv", "score")
}

fn for_each_model(check: impl Fn(&Scratch)) {
    check(&Scratch::with_model());
    let network = format!("{SMALL} --epochs 60 --lr 0.01");
    for model in [format!("cvae --labels kind {network}"), format!("ae {network}"), "pca --latent 2".into()] {
        let scratch = Scratch::with_table();
        scratch.ok(&format!("train t.csv -o m --model {model}"));
        check(&scratch);
    }
}

#[test]
fn a_score_does_not_depend_on_order_neighbours_or_the_size_of_the_file() {
    for_each_model(|scratch| {
        // A row's `kind` would follow its place.
        let scores = |scratch: &Scratch, rows: &[Vec<f64>]| {
            scratch.write("rows.csv", data::csv(rows).replace("low", "high").replace("middle", "high"));
            scratch.ok("score m rows.csv -o scores.csv");
            scratch.numbers("scores.csv", "score")
        };
        let mut rows = data::rows(3000, 1);
        rows[5][2] = f64::NAN;
        let all = scores(scratch, &rows);
        assert_eq!(scores(scratch, &rows[5..6]), all[5..6]);
        let mut few: Vec<_> = rows[..37].iter().rev().cloned().collect();
        few.insert(0, vec![1e30; 6]);
        assert!(scores(scratch, &few)[1..].iter().rev().eq(&all[..37]));
    });
}

#[test]
fn wild_shifted_and_inconsistent_rows_are_flagged_and_ordinary_ones_seldom() {
    for_each_model(|scratch| {
        let mut rows = data::rows(1005, 1);
        (rows[0][3], rows[1][3], rows[2][3]) = (1e30, -1e300, 1e6);
        rows[3].iter_mut().for_each(|cell| *cell += 100.0);
        // Each cell is ordinary, but `c` does not go with the others.
        rows[4] = vec![13.0, 20.0, 27.0, 43.0, 47.0, 61.5];
        assert!(scores(scratch, &rows).iter().all(|score| score.is_finite()));
        let (flags, worst) = (scratch.numbers("scores.csv", "anomaly"), scratch.cells("scores.csv", "worst_column"));
        assert_eq!(flags[..5], [1.0; 5]);
        assert_eq!([0, 1, 2, 4].map(|row| worst[row].as_str()), ["d", "d", "d", "c"]);
        assert!(mean(flags[5..].iter().copied()) < 0.04);
    });
}

#[test]
fn the_column_nll_averages_to_evals_whatever_the_seed() {
    let scratch = Scratch::with_model();
    scores(&scratch, &data::rows(ROWS, 0));
    let average = mean(scratch.numbers("scores.csv", "nll"));
    assert_near(average, figure(&scratch.json("eval m t.csv --importance-samples 1000"), "nll"), 0.1);
    scratch.ok("score m rows.csv -o again.csv --seed 9");
    assert_eq!(scratch.text("again.csv"), scratch.text("scores.csv"));
}

#[test]
fn binarising_is_random_in_eval_but_not_in_scores() {
    let scratch = Scratch::new();
    let shape = [1, SIDE, SIDE];
    scratch.write_blobs("x.npy", ROWS, shape);
    scratch.write_examples("same.npy", &data::picture_form(shape), &data::blobs(1, shape, 1).repeat(40));
    scratch.ok(&format!("train x.npy -o m {SMALL} --epochs 5 --lr 0.01 --binarize"));
    let [first, second] = [0, 1].map(|seed| figure(&scratch.json(&format!("eval m same.npy --seed {seed}")), "kl"));
    assert_ne!(first, second);
    scratch.ok("score m same.npy -o scores.csv");
    let scores = scratch.numbers("scores.csv", "score");
    assert_eq!(scores, [scores[0]; 40]);
}

#[test]
fn an_outlier_among_few_examples_does_not_set_the_threshold() {
    let (scratch, mut rows) = (Scratch::with_table(), data::rows(90, 1));
    let flags = |file: &str| {
        scratch.ok(&format!("score m {file} -o scores.csv"));
        scratch.numbers("scores.csv", "anomaly")
    };
    for (file, cell) in [("wild.csv", 1e30), ("sentinel.csv", 9999.0), ("far.csv", 500.0)] {
        rows[7][2] = cell;
        scratch.write(file, data::csv(&rows));
    }
    for (training, scored) in [("wild.csv", "wild.csv"), ("t.csv --validation sentinel.csv", "far.csv")] {
        scratch.ok(&format!("train {training} -o m --force {SMALL} --epochs 30"));
        let flags = flags(scored);
        assert!(flags[7] == 1.0 && flags.iter().sum::<f64>() <= 3.0, "{training}: {flags:?}");
    }
}

#[test]
fn pca_of_fewer_examples_than_features_flags_few_new_ones() {
    let (scratch, mut normal) = (Scratch::new(), data::normals(0));
    for (name, count) in [("few.npy", 200), ("new.npy", 500)] {
        let pixels: Vec<f64> =
            data::blobs(count, [1, 20, 20], count as u64).iter().map(|x| x + 0.3 * normal()).collect();
        scratch.write_examples(name, &data::picture_form([1, 20, 20]), &pixels);
    }
    scratch.ok("train few.npy -o m --model pca --latent 32");
    let flagged = figure(&scratch.json("score m new.npy -o scores.csv"), "anomalies");
    let threshold = f64::from(scratch.model("m").threshold().unwrap());
    let near = scratch.numbers("scores.csv", "score").iter().filter(|&&score| score > threshold - 30.0).count();
    assert!(flagged <= 15.0 && near >= 5, "{flagged} flagged, {near} near");
}

#[test]
fn pca_of_any_size_blames_the_cell_that_was_changed() {
    let scratch = Scratch::with_table();
    let mut rows = data::rows(60, 1);
    rows.iter_mut().enumerate().for_each(|(row, cells)| cells[row % 6] += 8.0);
    for (options, latent) in [("", 2), ("--latent 5", 5), ("--latent 6", 6)] {
        scratch.ok(&format!("train t.csv -o m --force --model pca {options}"));
        assert_eq!(scratch.model("m").architecture().latent, latent);
        scores(&scratch, &rows);
        assert_eq!(scratch.cells("scores.csv", "worst_column"), data::COLUMNS.repeat(10), "{options}");
    }
}

#[test]
fn a_value_that_would_be_clipped_is_named_or_gets_the_highest_score() {
    let (scratch, mut rows) = (Scratch::with_model(), data::rows(ROWS, 0));
    for (file, cell) in [("large.csv", 1e17), ("past_f32.csv", 1e300)] {
        rows[5][3] = cell;
        scratch.write(file, data::csv(&rows));
    }
    for command in [
        "train large.csv -o new --model pca --keep-glitches",
        "train large.csv -o new --scaling none --keep-glitches",
        "train past_f32.csv -o new --keep-glitches",
        "encode m large.csv -o new.csv",
        "reconstruct m large.csv -o new.csv",
        "eval m large.csv",
        "sample m --like large.csv -o new.csv",
    ] {
        scratch.fails(command, 1, &["column `d` of row 6", "too large"]);
    }
    scratch.write("codes.csv", "0,0\n1e17,0\n");
    scratch.fails("decode m codes.csv -o new.csv", 1, &["above 1e15"]);
    assert!(!scratch.path("new").exists() && !scratch.path("new.csv").exists());
    assert_eq!(scores(&scratch, &rows)[5] as f32, f32::MAX);
    scratch.ok("train large.csv -o new --model pca --scaling standard");

    scratch.write("tiny.csv", "a,b\n1e-25,2e-25\n3e-25,1e-25\n2e-25,5e-25\n");
    scratch.fails("train tiny.csv -o tiny --model pca", 2, &["--scaling must be standard"]);
}
