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
fn scores_average_to_the_nll_whatever_the_seed() {
    let scratch = Scratch::with_model();
    let average = mean(scores(&scratch, &data::rows(ROWS, 0)));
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
