//! Flags hold their rate, and find their faults, with gaps, in any units, and on awkward tables.

use crate::data;
use crate::maths::mean;
use crate::support::{SMALL, Scratch, assert_has, assert_near};

type Rows = Vec<Vec<f64>>;

const MODELS: [&str; 3] = ["vae", "ae", "pca"];

fn trained(model: &str, rows: &Rows) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.write("t.csv", data::csv(rows));
    let sizes = if model == "pca" { "--latent 2 --scaling standard".into() } else { format!("{SMALL} --steps 800") };
    let told = scratch.ok(&format!("train t.csv -o m --model {model} {sizes}")).stderr;
    (scratch, told)
}

/// The share of these rows that is flagged.
fn flagged(scratch: &Scratch, rows: &Rows) -> f64 {
    scratch.write("rows.csv", data::csv(rows));
    scratch.ok("score m rows.csv -o scores.csv");
    mean(scratch.numbers("scores.csv", "anomaly"))
}

fn changed(mut rows: Rows, column: usize, change: impl Fn(usize, f64) -> f64) -> Rows {
    rows.iter_mut().enumerate().for_each(|(row, cells)| cells[column] = change(row, cells[column]));
    rows
}

#[track_caller]
fn assert_about_one_percent(share: f64) {
    assert!((0.001..0.025).contains(&share), "{share} flagged");
}

#[test]
fn p_values_are_even_and_the_rate_is_the_one_asked_for() {
    for model in MODELS {
        let (scratch, _) = trained(model, &data::rows(6000, 0));
        assert_about_one_percent(flagged(&scratch, &data::rows(3000, 1)));
        scratch.ok("score m rows.csv -o scores.csv --false-alarms 0.15");
        let (flags, p_values) = (scratch.numbers("scores.csv", "anomaly"), scratch.numbers("scores.csv", "p_value"));
        assert!(flags.iter().zip(&p_values).all(|(&flag, &p)| (flag == 1.0) == (p < 0.15) || (p - 0.15).abs() < 1e-5));
        assert_near(mean(flags), 0.15, 0.05);
        assert_near(mean(p_values), 0.5, 0.05);
        scratch.fails("score m rows.csv -o scores.csv --false-alarms 5", 2, &["--false-alarms", "0.5"]);
    }
}

#[test]
fn a_gap_raises_no_alarm_and_hides_no_fault_in_any_units() {
    for (model, unit) in MODELS.into_iter().flat_map(|model| [(model, 1e-4), (model, 1e4)]) {
        let (scratch, _) = trained(model, &changed(data::rows(4000, 0), 2, |_, cell| cell * unit));
        let with_gaps = changed(data::rows(2000, 1), 2, |_, _| f64::NAN);
        assert_about_one_percent(flagged(&scratch, &with_gaps));
        assert!(flagged(&scratch, &changed(with_gaps, 3, |_, cell| cell + 6.0)) > 0.95, "{model}");
    }
}

#[test]
fn a_glitch_changes_no_scale_and_a_fault_is_told_what_it_should_have_been() {
    for model in MODELS {
        let (scratch, told) =
            trained(model, &changed(data::rows(1000, 0), 2, |row, it| if row == 7 { 9999.0 } else { it }));
        assert_has(&told, &["far beyond all others in c,", "--keep-glitches"]);
        let fresh = data::rows(500, 1);
        assert_eq!(flagged(&scratch, &changed(fresh.clone(), 2, |_, cell| cell + 10.0)), 1.0);
        let (worst, expected) =
            (scratch.cells("scores.csv", "worst_column"), scratch.numbers("scores.csv", "expected"));
        let errors = (0..fresh.len()).filter(|&row| worst[row] == "c").map(|row| (expected[row] - fresh[row][2]).abs());
        // The noise alone is 0.24 on average.
        assert!(errors.clone().count() > 475 && mean(errors) < 0.45, "{model}");
        scratch.ok("sample m -n 500 -o new.csv");
        assert!(scratch.numbers("new.csv", "c").iter().all(|&cell| cell < 40.0));
    }
}

#[test]
fn a_long_tail_and_a_rare_flag_are_no_glitches() {
    let skewed = changed(data::rows(2000, 0), 1, |_, cell| (1.5 * (cell - 20.0)).exp());
    let (scratch, _) = trained("pca", &changed(skewed, 0, |row, _| f64::from(row % 500 == 3)));
    assert!(scratch.model("m").glitched_columns().is_empty());
}

#[test]
fn a_small_table_flags_few_rows_and_a_tiny_one_none() {
    for model in MODELS {
        let (scratch, _) = trained(model, &data::rows(50, 0));
        assert!(flagged(&scratch, &data::rows(2000, 1)) < 0.05, "{model}");
        assert_eq!(flagged(&scratch, &changed(data::rows(20, 1), 2, |_, cell| cell + 100.0)), 1.0);
    }
    let (scratch, _) = trained("vae", &data::rows(12, 0));
    assert_eq!(flagged(&scratch, &data::rows(200, 1)), 0.0);
    assert_has(&scratch.ok("score m rows.csv -o scores.csv").stderr, &["too few examples"]);
}

#[test]
fn a_machine_that_is_mostly_idle_may_run() {
    let idle = |rows: Rows| {
        Rows::from_iter(
            rows.into_iter().enumerate().map(|(row, cells)| if row % 13 == 0 { cells } else { vec![5.0; 6] }),
        )
    };
    for model in MODELS {
        let (scratch, _) = trained(model, &idle(data::rows(2000, 0)));
        assert_about_one_percent(flagged(&scratch, &idle(data::rows(4000, 1))));
    }
}

#[test]
fn a_change_in_a_constant_is_flagged_in_any_units() {
    for (model, [before, after]) in MODELS.into_iter().zip([[0.002, 0.1], [0.0, 1e-6], [5e8, 5.01e8]]) {
        let (scratch, _) = trained(model, &changed(data::rows(1000, 0), 4, |_, _| before));
        assert_about_one_percent(flagged(&scratch, &changed(data::rows(2000, 1), 4, |_, _| before)));
        assert_eq!(flagged(&scratch, &changed(data::rows(200, 1), 4, |_, _| after)), 1.0);
        assert!(scratch.cells("scores.csv", "worst_column").iter().filter(|&name| name == "e").count() > 195);
    }
}

#[test]
fn a_clock_makes_later_rows_no_stranger_but_a_sorted_column_is_no_clock() {
    let timed = |first: usize, seed| changed(data::rows(1000, seed), 0, |row, _| 60.0 * (first + row) as f64);
    for model in MODELS {
        let (scratch, _) = trained(model, &timed(0, 0));
        assert_has(&scratch.ok("info m").stdout, &["clocks"]);
        assert!(flagged(&scratch, &timed(5000, 1)) < 0.025, "{model}");
    }
    let mut sorted = data::rows(1000, 0);
    sorted.sort_by(|a, b| a[1].total_cmp(&b[1]));
    assert!(trained("pca", &sorted).0.model("m").clocks().is_empty());
}

#[test]
fn a_common_pattern_of_a_discrete_table_is_ordinary_and_a_glitch_among_flags_is_not() {
    let one_hot = |row: usize| Vec::from_iter((0..3).map(|it| f64::from(it == [0, 0, 0, 1, 1, 2][row % 6])));
    let rows = Rows::from_iter((0..600).map(one_hot));
    let glitched = changed(rows.clone(), 1, |row, cell| if row == 7 { 99.0 } else { cell });
    for training in [&rows, &glitched] {
        let (scratch, _) = trained("vae", training);
        assert_eq!(flagged(&scratch, training), f64::from(training != &rows) / 600.0);
        flagged(&scratch, &rows);
        assert!(scratch.numbers("scores.csv", "p_value").iter().all(|&p| p > 0.05));
    }
}

#[test]
fn machines_that_take_turns_are_no_glitches() {
    let rows = changed(data::rows(20_000, 0), 1, |row, cell| cell + 500.0 * (row % 2) as f64);
    assert!(trained("pca", &rows).0.model("m").glitched_columns().is_empty());
}
