//! Tables with categories, times and gaps: their kinds, samples, fills and scores.

use std::collections::HashSet;
use std::sync::LazyLock;

use elbo::data::{ColumnKind, ReadOptions};
use elbo::{Dataset, TrainOptions};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::maths::mean;
use crate::support::{Scratch, assert_has, assert_near, gpu};

const HEADER: &str = "trip_id,start,end,town,country,km,fare,tip,tax_code,member,note";
const TOWNS: [(&str, &str); 5] = [("Lyon", "FR"), ("Paris", "FR"), ("Bonn", "DE"), ("Köln", "DE"), ("=Oslo", "NO")];

/// A fare follows its distance, a trip's time too, and a country its town. Most tips are zero, and a tenth are missing.
fn trips(count: usize, seed: u64, month: u32) -> Vec<Vec<String>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let trip = |row: u64| {
        let ((town, country), km) =
            (TOWNS[random.random_range(0..5)], random.sample::<f64, _>(StandardNormal).mul_add(0.5, 1.0).exp());
        let (day, start) = (random.random_range(1..29), random.random_range(6 * 3600..18 * 3600));
        let time = |second: u32| {
            format!("2024-{month:02}-{day:02} {:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60)
        };
        let tip = match random.random::<f64>() {
            ..0.1 => String::new(),
            ..0.8 => "0".into(),
            share => format!("{:.2}", 20.0 * (share - 0.75)),
        };
        vec![
            (900_000_000_000_u64 + 7 * (row + seed * 10_000)).to_string(),
            time(start),
            time(start + (km * random.random_range(100.0..140.0)) as u32),
            town.into(),
            country.into(),
            format!("{km:.1}"),
            format!("{:.2}", 3.0 + 2.0 * km + random.random_range(0.0..0.4)),
            tip,
            ["007", "120", "955"][random.random_range(0..3)].into(),
            ["False", "True"][usize::from(random.random_bool(0.3))].into(),
            format!("remark {seed}-{row}"),
        ]
    };
    (0..count as u64).map(trip).collect()
}

fn csv(rows: &[Vec<String>]) -> String {
    rows.iter().fold(format!("{HEADER}\n"), |text, row| text + &row.join(",") + "\n")
}

fn trained() -> Scratch {
    static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let scratch = Scratch::new();
        scratch.write("t.csv", csv(&trips(2000, 0, 3)));
        scratch.ok("train t.csv -o m");
        scratch.bytes("m")
    });
    let scratch = Scratch::new();
    scratch.write("m", &*MODEL);
    scratch
}

fn share(cells: &[String], is_so: impl Fn(&str) -> bool) -> f64 {
    mean(cells.iter().map(|cell| f64::from(is_so(cell))))
}

#[test]
fn every_column_gets_a_kind_and_ids_are_not_stored() {
    let scratch = trained();
    let kinds = &scratch.json("info m")["kinds"];
    let wanted = "id time time category category number number number category number id";
    assert!(HEADER.split(',').zip(wanted.split(' ')).all(|(name, kind)| kinds[name] == kind), "{kinds}");
    assert_has(&scratch.ok("info m").stdout, &["categories", "town, country, tax_code"]);
    let file = String::from_utf8_lossy(&scratch.bytes("m")).into_owned();
    assert!(!file.contains("remark") && !file.contains("900000000"));

    scratch.write("t.csv", csv(&trips(100, 0, 3)));
    scratch.ok("train t.csv -o other --steps 1 --types tax_code=number,town=id,km=category");
    let kinds = &scratch.json("info other")["kinds"];
    assert_eq!([&kinds["tax_code"], &kinds["town"], &kinds["km"]], ["number", "id", "category"]);
    scratch.fails("train t.csv -o x --types towns=id", 1, &["--types", "\"towns\""]);
    scratch.fails("train t.csv -o x --types town=time", 1, &["\"town\"", "no time"]);
    scratch.fails("train t.csv -o x --types km=number --likelihood gaussian", 2, &["--likelihood", "mixed"]);
}

#[test]
fn samples_have_each_column_in_its_own_form_and_keep_its_ties() {
    let scratch = trained();
    scratch.ok("sample m -n 3000 -o s.csv");
    assert!(scratch.text("s.csv").starts_with("start,end,town,country,km,fare,tip,tax_code,member\n"));
    let [start, end, town, country, fare, tip, code, member] =
        ["start", "end", "town", "country", "fare", "tip", "tax_code", "member"].map(|it| scratch.cells("s.csv", it));
    assert!(
        start.iter().zip(&end).all(|(start, end)| start.starts_with("2024-03-") && start.len() == 19 && start < end)
    );
    assert!(start.iter().all(|it| ("06".."18").contains(&&it[11..13])));
    assert_eq!(HashSet::from_iter(code.iter().map(String::as_str)), HashSet::from(["007", "120", "955"]));
    let is_real = |(town, country): (&String, &String)| TOWNS.contains(&(town.trim_start_matches('\''), country));
    assert!(town.iter().zip(&country).all(is_real));
    assert!(town.contains(&"'=Oslo".into()));
    assert!(fare.iter().all(|it| it.split_once('.').is_none_or(|(_, cents)| cents.len() <= 2)));
    assert_near(share(&tip, str::is_empty), 0.1, 0.03);
    assert_near(share(&tip, |it| it == "0"), 0.7, 0.04);
    assert_near(share(&member, |it| it == "True"), 0.3, 0.04);
    let (km, fare) = (scratch.numbers("s.csv", "km"), scratch.numbers("s.csv", "fare"));
    assert!(mean(km.iter().zip(fare).map(|(km, fare)| (fare - 3.2 - 2.0 * km).abs())) < 0.3);

    scratch.ok("sample m -n 5 -o few.csv");
    assert!(scratch.text("s.csv").starts_with(&scratch.text("few.csv")));
    scratch.ok("sample m -n 5 -o few.parquet");
    scratch.ok("fill m few.parquet -o back.csv");
    assert_eq!(scratch.cells("back.csv", "end"), end[..5]);
}

#[test]
fn given_cells_stay_and_the_others_suit_them() {
    let scratch = trained();
    scratch.ok("sample m -n 300 --given country=DE --given fare=13.20 --given end=2024-03-05T12:00:00 -o s.csv");
    assert!(share(&scratch.cells("s.csv", "town"), |it| ["Bonn", "Köln"].contains(&it)) > 0.97);
    assert!(scratch.cells("s.csv", "fare").iter().all(|it| it == "13.2"));
    assert!(scratch.cells("s.csv", "end").iter().all(|it| it == "2024-03-05 12:00:00"));
    assert!(scratch.cells("s.csv", "start").iter().all(|it| it.starts_with("2024-03-05 11:")));
    assert_near(mean(scratch.numbers("s.csv", "km")), 5.0, 0.3);
    scratch.fails("sample m --given town=Rome -o s.csv", 2, &["--given", "\"Rome\"", "\"Lyon\""]);
    scratch.fails("sample m --given km=far -o s.csv", 2, &["a number", "\"far\""]);
    scratch.fails("sample m --given note=x -o s.csv", 2, &["\"note\"", "the columns are"]);
}

#[test]
fn fill_keeps_what_was_written_and_fills_the_rest() {
    let (scratch, whole) = (trained(), trips(200, 1, 3));
    let mut rows = whole.clone();
    rows.iter_mut().enumerate().for_each(|(row, cells)| cells[[1, 2, 4, 6][row % 4]] = ["", "NA"][row % 3 / 2].into());
    rows[0][3] = "Rome".into();
    scratch.write("gaps.csv", csv(&rows));
    scratch.ok("fill m gaps.csv -o f.csv");
    let text = scratch.text("f.csv").replace("'=", "=");
    let filled = Vec::from_iter(text.lines().skip(1).map(|line| Vec::from_iter(line.split(','))));
    assert!(text.starts_with(HEADER) && filled.len() == rows.len());
    for (given, filled) in rows.iter().flatten().zip(filled.iter().flatten()) {
        assert!(if ["", "NA"].contains(&given.as_str()) { !["", "NA"].contains(filled) } else { given == filled });
    }
    assert!(filled.iter().zip(&whole).all(|(filled, whole)| filled[4] == whole[4] && filled[1] < filled[2]));
    let error = |row: usize| (filled[row][6].parse::<f64>().unwrap() - whole[row][6].parse::<f64>().unwrap()).abs();
    assert!(mean((3..200).step_by(4).map(error)) < 0.3);

    scratch.ok("fill m gaps.csv --draws 3 -o d.csv");
    let (draws, fares) = (scratch.cells("d.csv", "draw"), scratch.cells("d.csv", "fare"));
    assert_eq!((draws.len(), &*draws[0], &*draws[599]), (600, "1", "3"));
    assert!((0..200).all(|row| row % 4 == 3 || fares[row] == fares[row + 400]) && fares[..200] != fares[200..400]);
}

#[test]
fn later_times_are_ordinary_but_new_levels_and_wrong_pairs_are_not() {
    let scratch = trained();
    let flagged = |change: &dyn Fn(&mut Vec<String>)| {
        let mut rows = trips(1000, 2, 11);
        rows.iter_mut().for_each(change);
        scratch.write("rows.csv", csv(&rows));
        scratch.ok("score m rows.csv -o scores.csv");
        mean(scratch.numbers("scores.csv", "anomaly"))
    };
    assert!((0.001..0.025).contains(&flagged(&|_| ())));
    assert_eq!(scratch.cells("scores.csv", "trip_id")[1], "900000140007");
    assert!(flagged(&|row| row[4].clear()) < 0.025);
    assert!(flagged(&|row| row.swap(1, 2)) > 0.9);
    assert!(flagged(&|row| (row[3], row[4]) = ("Lyon".into(), "ES".into())) > 0.9);
    assert!(share(&scratch.cells("scores.csv", "expected"), |it| it == "FR") > 0.9);
    scratch.ok("report m rows.csv -o r.html");
    assert_has(&scratch.text("r.html"), &["Pairs of columns", "Distance to the nearest real row", "(a new level)"]);
}

#[test]
fn gaps_that_come_together_do_so_in_samples_of_a_table_with_no_numbers() {
    let scratch = Scratch::new();
    let row = |row: usize| {
        format!("{},{}\n", ["red", "blue", "None"][row % 3], if row.is_multiple_of(4) { "," } else { "big,round" })
    };
    scratch.write("t.csv", format!("colour,size,shape\n{}", String::from_iter((0..600).map(row))));
    scratch.ok("train t.csv -o m --steps 500");
    scratch.ok("sample m -n 1000 -o s.csv");
    let [colour, size, shape] = ["colour", "size", "shape"].map(|it| scratch.cells("s.csv", it));
    assert_near(share(&size, str::is_empty), 0.25, 0.05);
    assert_near(share(&colour, |it| it == "None"), 0.33, 0.05);
    assert!(mean(size.iter().zip(shape).map(|(a, b)| f64::from(a.is_empty() == b.is_empty()))) > 0.97);
}

#[test]
fn a_window_finds_an_ordinary_value_at_the_wrong_hour() {
    let series = |days: std::ops::Range<u32>, shift: u32| {
        let mut normal = crate::data::normals(days.start.into());
        let hours = days.flat_map(|day| (0..24).map(move |hour| (day, hour)));
        let line = |(day, hour): (u32, u32)| {
            let load = (f64::from(hour + shift) / 24.0 * std::f64::consts::TAU).sin() + 0.05 * normal();
            format!("{:02}/{:02}/2024 {hour:02}:00,{load:.3}\n", day % 28 + 1, day / 28 + 1)
        };
        format!("time,load\n{}", String::from_iter(hours.map(line)))
    };
    let scratch = Scratch::new();
    scratch.write("t.csv", series(0..84, 0));
    scratch.ok("train t.csv -o m --window 4 --steps 1200");
    for (shift, shares) in [(0, 0.0..0.04), (9, 0.8..1.1)] {
        scratch.write("later.csv", series(112..140, shift));
        scratch.ok("score m later.csv -o s.csv");
        let flags = scratch.numbers("s.csv", "anomaly");
        assert!(flags.len() == 28 * 24 && shares.contains(&mean(flags.clone())), "{shift}: {}", mean(flags));
    }
}

#[test]
fn thousands_of_levels_are_all_drawn_and_a_run_resumes_exactly() {
    let scratch = Scratch::new();
    let rows = String::from_iter((0..6000).map(|row| format!("w{},{}\n", row % 2000, row % 7)));
    scratch.write("t.csv", format!("word,count\n{rows}"));
    let options = ReadOptions { types: Some(vec![]), ..Default::default() };
    let data = Dataset::read(scratch.path("t.csv"), &options).unwrap();
    assert_eq!(data.schema().domain(0).kind(), ColumnKind::Category);
    let for_epochs = |epochs| TrainOptions { epochs: Some(epochs), ..Default::default() };
    let (first, whole) =
        (elbo::train(gpu(), &data, for_epochs(1)).unwrap(), elbo::train(gpu(), &data, for_epochs(3)).unwrap());
    let resumed = elbo::Training::new(gpu(), &data, for_epochs(3)).resume(first);
    assert!(resumed.run(|_| std::ops::ControlFlow::Continue(())).unwrap().model == whole);
    let samples = whole.on(gpu()).sample(&elbo::SampleOptions { count: 10_000, ..Default::default() }).unwrap();
    let words: HashSet<u32> = samples.iter().step_by(2).map(|&level| level as u32).collect();
    assert!(words.len() > 1800 && words.iter().all(|&level| level < 2000), "{}", words.len());
}
