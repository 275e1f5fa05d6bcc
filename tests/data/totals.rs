//! Rows that sum or average the others are found by their numbers, and ordinary rows are kept.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

type Row = (&'static str, Vec<f64>);

fn readings(count: usize, seed: u64) -> Vec<Row> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| ("row", [20.0, 1000.0, 50.0].map(|mean| mean + random.random_range(-9.0..9.0)).into())).collect()
}

fn sum(name: &'static str, rows: &[Row], divisor: usize) -> Vec<Row> {
    vec![(name, (0..3).map(|at| rows.iter().map(|(_, row)| row[at]).sum::<f64>() / divisor as f64).collect())]
}

/// Rounded, as a spreadsheet saves what it shows.
fn csv(rows: &[Row]) -> String {
    let line = |(name, row): &Row| row.iter().fold(name.to_string(), |line, cell| format!("{line},{cell:.3}")) + "\n";
    "name,a,b,c\n".to_owned() + &rows.iter().map(line).collect::<String>()
}

#[test]
fn totals_and_averages_are_skipped_wherever_they_stand_and_whatever_their_name() {
    let rows = readings(60, 0);
    let (top, bottom) = rows.split_at(25);
    let (total, mean) = (sum("Summe", &rows, 1), sum("平均", &rows, 60));
    let clean = read("t.csv", csv(&rows)).unwrap();
    let grouped = |size: usize, divisor: fn(usize) -> usize| -> Vec<Row> {
        let groups = [&rows[..1]].into_iter().chain(rows[1..].chunks(size));
        groups.flat_map(|group| [group, &sum("part", group, divisor(group.len()))].concat()).collect()
    };
    let cases: [(&[&[Row]], &str); 12] = [
        (&[&total, &rows, &total], "line 2 and 1 more"),
        (&[&total, &rows, &mean], "line 2 and 1 more"),
        (&[top, &total, &mean, bottom], "line 27 and 1 more"),
        (&[&grouped(3, |_| 1), &total], "line 3 and 21 more"),
        (&[&grouped(10, |count| count)], "line 3 and 6 more"),
        (&[&rows, &total], "line 62"),
        (&[&total, &rows], "line 2"),
        (&[top, &total, bottom], "line 27"),
        (&[&rows, &mean], "line 62"),
        (&[&mean, &rows], "line 2"),
        (&[&rows, &total, &mean], "line 62 and 1 more"),
        (&[top, &sum("north", top, 1), bottom, &sum("south", bottom, 1), &total], "line 27 and 2 more"),
    ];
    for (parts, lines) in cases {
        for options in [Default::default(), expecting(&clean)] {
            let table = read_with("t.csv", csv(&parts.concat()), &options).unwrap();
            assert_eq!((table.fingerprint(), table.carried()), (clean.fingerprint(), clean.carried()), "{lines}");
            assert_notice(&table, lines);
        }
    }
}

#[test]
fn a_total_may_have_its_name_among_numbers_or_be_of_few_rows() {
    assert_eq!(values(&read("t.csv", "year,a\n2020,1.5\n2021,4\n2022,2\nGesamt,7.5\n").unwrap()).len(), 6);
    assert_eq!(values(&read("t.csv", "id,a\nx,1\ny,2\nTotal,3\n").unwrap()), [1.0, 2.0]);
}

#[test]
fn a_total_is_found_below_figures_that_it_does_not_count() {
    let rows = readings(41, 2);
    let table = read("t.csv", csv(&[rows.clone(), sum("Summe", &rows[..40], 1)].concat())).unwrap();
    assert_eq!(table.fingerprint(), read("t.csv", csv(&rows)).unwrap().fingerprint());
}

#[test]
fn a_name_alone_makes_no_total() {
    let mut rows = readings(30, 1);
    rows[29].0 = "Total";
    assert_eq!(read("t.csv", csv(&rows)).unwrap().len(), 30);
    let filtered = [&rows[..20], &sum("Total", &rows, 1)].concat();
    assert_fails(read("t.csv", csv(&filtered)), &["line 22", "totals"]);
}

#[test]
fn rows_that_agree_by_chance_or_by_design_are_kept() {
    let table = |rows: Vec<[u64; 3]>| rows.into_iter().map(|row| ("row", row.map(|it| it as f64).into())).collect();
    let mut tables: Vec<Vec<Row>> = vec![
        table((0..101).map(|at| [at, 7 * at + 3, 900 - 2 * at]).collect()),
        table((0..125).map(|at| [at % 5 + 1, at / 5 % 5 + 1, at / 25 + 1]).collect()),
        table((0..20).map(|at| [1 << at, 3 << at, 5 << at]).collect()),
        table(vec![[4, 5, 6]; 9]),
        table((0..40).map(|at| [at / 2 * 977 % 131, at / 2 * 353 % 701, 8]).collect()),
        table((0..30).map(|at| [[100, 300, 200][at % 3], [10, 20, 30][at % 3], 0]).collect()),
        table((0..900).map(|at| [123_457 * at, 86_400 * at, 5]).collect()),
        table([3, 1, 4, 2, 10, 7, 25, 2].map(|at| [at * 100_000, at * 1_000_000, 0]).into()),
    ];
    for seed in 0..200 {
        let (mut random, count) = (ChaCha8Rng::seed_from_u64(seed), 3 + seed as usize);
        let most = [2, 10, 1000][count % 3];
        tables.push(table((0..count).map(|_| [0; 3].map(|_| random.random_range(0..most))).collect()));
        tables.push(readings(count, seed));
    }
    for rows in tables {
        assert_eq!(read("t.csv", csv(&rows)).unwrap().len(), rows.len(), "{}", csv(&rows));
    }
}

#[test]
fn totals_are_found_in_a_long_table() {
    let rows = readings(3000, 3);
    let ((top, bottom), total) = (rows.split_at(1700), sum("Summe", &rows, 1));
    let clean = read("t.csv", csv(&rows)).unwrap();
    let cases: [&[&[Row]]; 5] = [
        &[&total, &rows],
        &[top, &total, bottom],
        &[top, &sum("north", top, 1), bottom, &sum("south", bottom, 1)],
        &[&sum("north", top, 1), top, &sum("south", bottom, 1), bottom],
        &[top, &total, bottom, &total],
    ];
    for (case, parts) in cases.into_iter().enumerate() {
        assert_eq!(read("t.csv", csv(&parts.concat())).unwrap().fingerprint(), clean.fingerprint(), "case {case}");
    }
}

#[test]
fn counts_agree_by_chance_in_any_units_but_their_average_is_found() {
    let standardised =
        [1, 9, 2, 14, 7, 11, 3, 1, 6].map(|it| format!("{:.8}\n", 0.0729407 * f64::from(it) - 0.6651171));
    assert_eq!(read("t.csv", "x\n".to_owned() + &standardised.concat()).unwrap().len(), 9);

    let round = |(name, row): Row| (name, row.into_iter().map(f64::round).collect());
    let counts: Vec<Row> = readings(61, 4).into_iter().map(round).collect();
    assert_eq!(read("t.csv", csv(&[counts.clone(), sum("Mittel", &counts, 61)].concat())).unwrap().len(), 61);
}
