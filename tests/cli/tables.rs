//! Tables: units, missing cells, awkward columns and samples.

use crate::data::{self, COLUMNS, ROWS};
use crate::maths::{deviation, mean};
use crate::support::{SMALL, Scratch, assert_all_near, assert_has, assert_near, figure};

#[test]
fn later_files_are_matched_by_name_and_codes_also_by_position() {
    let scratch = Scratch::with_model();
    let reversed = |line: &str| line.split(',').rev().collect::<Vec<_>>().join(";").replace('.', ",") + "\r\n";
    scratch.write("reversed.csv", scratch.text("t.csv").lines().map(reversed).collect::<String>());
    assert_has(&scratch.ok("encode m t.csv -o codes.npy").stderr, &["note: t.csv", "\"name\""]);
    scratch.ok("encode m reversed.csv -o same.npy");
    assert!(scratch.bytes("codes.npy") == scratch.bytes("same.npy"));

    let decoded = ["z0,z1\n1,2\n0,-1\n", "1,2\n0,-1\n", "u,v\n1,2\n0,-1\n", "id,z1,z0\n7,2,1\n8,-1,0\n"].map(|codes| {
        scratch.write("codes.csv", codes);
        scratch.ok("decode m codes.csv -o decoded.npy");
        scratch.rows("decoded.npy")
    });
    assert!(decoded.iter().all(|rows| rows.len() == 2 && *rows == decoded[0]));
    scratch.write("codes.csv", "z0,z1\n1,2\n3,\n");
    scratch.fails("decode m codes.csv -o decoded.npy", 1, &["missing"]);
}

#[test]
fn figures_and_outputs_are_in_the_units_of_the_data() {
    let scratch = Scratch::with_table();
    let scaled = |row: &Vec<f64>| row.iter().map(|cell| 1e8 + cell / 100.0).collect();
    scratch.write("far.csv", data::csv(&data::rows(ROWS, 0).iter().map(scaled).collect::<Vec<_>>()));
    let [(near, near_loss), (far, far_loss)] = ["t", "far"].map(|name| {
        scratch.ok(&format!("train {name}.csv -o {name} {SMALL} --epochs 3"));
        scratch.ok(&format!("reconstruct {name} {name}.csv -o again.csv"));
        (scratch.rows("again.csv"), figure(&scratch.json(&format!("eval {name} {name}.csv")), "loss"))
    });
    assert_near(far_loss, near_loss - 6.0 * 100f64.ln(), 1e-3);
    assert_all_near(&far.concat(), &near.iter().flat_map(scaled).collect::<Vec<_>>(), 1e-5);
}

#[test]
fn missing_cells_are_left_out_and_filled() {
    let (scratch, whole) = (Scratch::new(), data::rows(ROWS, 0));
    let gaps: Vec<(usize, usize)> = (0..ROWS).step_by(2).map(|row| (row, row / 2 % 6)).collect();
    let mut rows = whole.clone();
    gaps.iter().for_each(|&(row, column)| rows[row][column] = f64::NAN);
    scratch.write("t.csv", data::csv(&rows));
    scratch.ok(&format!("train t.csv -o m --ignore kind {SMALL} --epochs 100 --lr 0.01"));
    scratch.ok("reconstruct m t.csv -o filled.csv");
    let filled = scratch.rows("filled.csv");
    let error = |guess: &dyn Fn(usize, usize) -> f64| {
        mean(gaps.iter().map(|&(row, column)| (guess(row, column) - whole[row][column]).powi(2))).sqrt()
    };
    let (by_model, by_mean) = (error(&|row, at| filled[row][at]), error(&|_, at| mean(whole.iter().map(|it| it[at]))));
    assert!(by_model < 0.4 * by_mean, "{by_model} against {by_mean}");

    scratch.write("empty.csv", data::csv(&[whole[0].clone(), vec![f64::NAN; 6]]));
    let [both, first] = ["empty.csv", "first.csv"].map(|name| {
        scratch.write("first.csv", data::csv(&whole[..1]));
        scratch.json(&format!("eval m {name}"))
    });
    assert_near(figure(&both, "mse"), figure(&first, "mse"), 1e-9);
    assert_near(2.0 * figure(&both, "reconstruction"), figure(&first, "reconstruction"), 1e-4);
}

#[test]
fn constant_data_and_a_single_row_train_and_sample_themselves() {
    let scratch = Scratch::new();
    let row = vec![0.0, 1.0, -3.0, 255.0, 1e8, 0.25];
    for (count, options) in
        [(ROWS, format!("{SMALL} --epochs 30")), (1, format!("{SMALL} --epochs 3")), (2, "--model pca".into())]
    {
        scratch.write("t.csv", data::csv(&vec![row.clone(); count]));
        assert!(figure(&scratch.json(&format!("train t.csv -o m --force {options}")), "loss").is_finite());
        scratch.ok("sample m -n 3 -o new.csv");
        assert_eq!(scratch.rows("new.csv"), vec![row.clone(); 3]);
        scratch.ok("report m t.csv -o page.html");
    }
}

#[test]
fn bernoulli_refuses_what_gaussian_reconstructs() {
    let scratch = Scratch::new();
    let rows: Vec<Vec<f64>> = (0..ROWS).map(|row| vec![[0.0, 1.0][row % 2], [-3.0, 255.0][row % 2]]).collect();
    scratch.write("t.csv", data::csv(&rows));
    scratch.fails("train t.csv -o m --likelihood bernoulli", 1, &["`b`", "-3", "--likelihood gaussian"]);
    scratch.ok(&format!("train t.csv -o m {SMALL} --epochs 100 --lr 0.01 --final-lr 0"));
    scratch.ok("reconstruct m t.csv -o again.csv");
    assert_all_near(&scratch.numbers("again.csv", "b")[..2], &[-3.0, 255.0], 2.9);

    scratch.ok(&format!("train t.csv -o binary --ignore b --likelihood bernoulli {SMALL} --epochs 1"));
    scratch.write("later.csv", "a\n1\n2\n");
    scratch.fails("score binary later.csv -o scores.csv", 1, &["`a`", "row 2"]);
}

#[test]
fn samples_have_the_spread_the_range_and_the_whole_numbers_of_their_columns() {
    let (scratch, mut rows) = (Scratch::new(), data::rows(ROWS, 0));
    rows.iter_mut().for_each(|row| row[0] = row[0].round());
    scratch.write("t.csv", data::csv(&rows));
    for options in [format!("{SMALL} --epochs 100 --lr 0.01 --final-lr 0"), "--model pca --latent 2".into()] {
        scratch.ok(&format!("train t.csv -o m --force {options}"));
        scratch.ok("sample m -n 2000 -o new.csv");
        scratch.ok("sample m -n 2000 -o cold.csv --temperature 0.2");
        for column in COLUMNS {
            let [real, new, cold] = ["t.csv", "new.csv", "cold.csv"].map(|name| scratch.numbers(name, column));
            assert_near(deviation(&new) / deviation(&real), 1.0, 0.15);
            assert!(deviation(&cold) < 0.6 * deviation(&new));
            assert!(
                new.iter()
                    .all(|new| real.iter().any(|it| *it <= new + 1e-5) && real.iter().any(|it| *it >= new - 1e-5))
            );
            assert_eq!(new.iter().all(|cell| cell.fract() == 0.0), column == "a");
        }
    }
}

#[test]
fn samples_of_a_class_are_like_its_rows() {
    let scratch = Scratch::with_model();
    scratch.ok("train t.csv -o cvae --model cvae --labels kind");
    let mean_of_a = |arguments: &str| {
        scratch.ok(&format!("sample {arguments} -n 1000 -o new.csv"));
        mean(scratch.numbers("new.csv", "a"))
    };
    for model in ["cvae", "m --like t.csv --labels kind"] {
        assert_near(mean_of_a(&format!("{model} --class high")), 13.0, 0.5);
        assert_near(mean_of_a(&format!("{model} --class low")), 7.0, 0.5);
        // Half of the rows are high, and a quarter low.
        assert_near(mean_of_a(model), 10.75, 0.4);
        scratch.fails(&format!("sample {model} --class hihg -o new.csv"), 1, &["hihg", "high, low, middle"]);
    }
}
