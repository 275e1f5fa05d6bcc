//! Charts, picture grids and the report. What they draw is left in `target/tmp/plots`, to be looked at.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use elbo::data::Schema;
use elbo::plot::{
    Anomaly, Chart, Epoch, Examples, Labels, Latent, Metric, Pictures, PlotError, Report, Sweep, Table,
    column_distributions, kl_by_latent, latent_codes, loss_curves, score_histogram,
};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const MARKUP: &str = "<b>R&D \"x\"</b>";
const SIDE: usize = 28;

fn keep(name: &str, bytes: impl AsRef<[u8]>) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plots");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(name), bytes).unwrap();
}

/// A chart as its readers get it.
struct Drawn {
    svg: String,
    texts: Vec<String>,
    png: image::RgbImage,
}

impl Drawn {
    fn new(name: &str, chart: &Chart) -> Self {
        let (svg, png) = (chart.svg().unwrap(), chart.png().unwrap());
        keep(&format!("{name}.svg"), &svg);
        keep(&format!("{name}.png"), &png);
        Self { texts: texts(&svg), svg, png: image::load_from_memory(&png).unwrap().into_rgb8() }
    }

    fn has(&self, text: &str) -> bool {
        self.texts.iter().any(|found| found == text)
    }

    fn says(&self, words: &str) -> bool {
        self.texts.join(" ").contains(words)
    }

    fn dots(&self) -> Vec<[i32; 2]> {
        let document = roxmltree::Document::parse(&self.svg).unwrap();
        let circles = document.descendants().filter(|node| node.has_tag_name("circle"));
        circles.map(|dot| ["cx", "cy"].map(|name| dot.attribute(name).unwrap().parse().unwrap())).collect()
    }
}

fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap().trim().to_owned()).collect()
}

/// Roughly standard normal.
fn noise(seed: u64) -> impl Iterator<Item = f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    std::iter::repeat_with(move || (0..3).map(|_| rng.random_range(-1.0..1.0)).sum())
}

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

fn history(epochs: usize) -> Vec<Epoch> {
    let epoch = |(index, jitter): (usize, f64)| {
        let left = 1.0 / (1.0 + index as f64 * 0.3);
        let (reconstruction, kl) = (80.0 + 120.0 * left + 0.3 * jitter, 22.0 - 15.0 * left);
        let loss = reconstruction + kl;
        Epoch { loss, reconstruction, kl: Some(kl), validation_loss: Some(loss + 4.0 - 20.0 * left + jitter) }
    };
    noise(0).take(epochs).enumerate().map(epoch).collect()
}

/// Classes in turn, each a blob on a ring.
fn clusters(examples: usize, latents: usize, classes: usize) -> (Vec<f32>, Vec<u32>) {
    let value = |(index, noise): (usize, f64)| {
        let angle = (index / latents % classes) as f64 / classes as f64 * std::f64::consts::TAU;
        (2.0 * (angle + 1.3 * (index % latents) as f64).cos() + 0.4 * noise) as f32
    };
    let codes = noise(1).take(examples * latents).enumerate().map(value).collect();
    (codes, (0..examples).map(|example| (example % classes) as u32).collect())
}

fn prior(information: &[f64]) -> Vec<Latent> {
    information.iter().map(|&information| Latent { mean: 0.0, std: 1.0, information }).collect()
}

/// A decoder of three latents: a disc's place and size.
fn discs(codes: &[f32]) -> Vec<f32> {
    let pixel = |z: &[f32], index: usize| {
        let (x, y) = ((index % SIDE) as f32 - 13.5 - 3.0 * z[0], (index / SIDE) as f32 - 13.5 + 3.0 * z[1]);
        (6.5 + 1.5 * z[2] - x.hypot(y)).clamp(0.0, 1.0)
    };
    codes.chunks(3).flat_map(|z| (0..SIDE * SIDE).map(move |index| pixel(z, index))).collect()
}

fn grey(values: &[f32]) -> Pictures<'_> {
    Pictures { values, channels: 1, height: SIDE, width: SIDE }
}

fn columns() -> Vec<String> {
    ["age", "income in the last full calendar year", "smoker", MARKUP, "time", "constant"].map(String::from).into()
}

/// A decoder of three latents into rows of [`columns`].
fn rows(codes: &[f32]) -> Vec<f64> {
    let row = |code: &[f32]| {
        let [a, b, c] = [0, 1, 2].map(|index| f64::from(code[index]));
        [
            (45.0 + 9.0 * a).round(),
            4e4 * (0.4 * b + 0.2 * a).exp(),
            f64::from(c + a > 1.0),
            1e-7 * a * b,
            1.7e9 + 9e3 * c,
            3.0,
        ]
    };
    codes.chunks(3).flat_map(row).collect()
}

fn random_codes(seed: u64, count: usize) -> Vec<f32> {
    noise(seed).take(3 * count).map(|z| z as f32).collect()
}

fn sweeps() -> [(&'static str, Sweep); 3] {
    let latents = prior(&[2.0, 3.0, 1.0]);
    [
        ("manifold", Sweep::manifold(&latents).unwrap()),
        ("interpolation", Sweep::interpolation(&random_codes(2, 10), 3, &names("#", 10)).unwrap()),
        ("traversal", Sweep::traversal(&latents, None).unwrap()),
    ]
}

#[test]
fn loss_shows_reconstruction_and_kl_apart() {
    let drawn = Drawn::new("loss", &loss_curves(&history(40)));
    for text in ["Loss", "Reconstruction", "KL", "training", "validation", "epoch", "nats an example"] {
        assert!(drawn.has(text), "{text} is not among {:?}", drawn.texts);
    }
    let title_ink = drawn.png.enumerate_pixels().filter(|&(_, y, pixel)| y < 70 && pixel[0] < 100).count();
    assert!(title_ink > 500, "the PNG has no title");
}

#[test]
fn loss_leaves_out_what_the_run_lacks() {
    let epochs = [-3.0, -7.0, -8.0].map(|loss| Epoch { loss, reconstruction: loss, ..Epoch::default() });
    let drawn = Drawn::new("loss-negative", &loss_curves(&epochs));
    assert!(drawn.has("-8") && !drawn.has("KL") && !drawn.has("validation") && !drawn.has("1.5"));
    assert_eq!(Drawn::new("loss-one", &loss_curves(&history(1))).dots().len(), 4);
    assert!(Drawn::new("loss-none", &loss_curves(&[])).says("not trained"));
}

#[test]
fn a_long_run_is_thinned_and_a_blow_up_keeps_its_scale() {
    let mut epochs = history(20_000);
    epochs[7_777].loss = 1e30;
    epochs[15_000].loss = f64::NAN;
    let drawn = Drawn::new("loss-long", &loss_curves(&epochs));
    assert!(drawn.says("1 outlier") && drawn.has("200"));
    assert!(drawn.svg.len() < 300_000);
}

#[test]
fn pca_finds_the_long_direction_despite_a_wild_code() {
    let mut codes: Vec<f32> = random_codes(3, 600).chunks(3).flat_map(|z| [0.01 * z[0], z[1], 3.0 * z[2]]).collect();
    codes[0] = 1e30;
    codes[4] = f32::NAN;
    let drawn = Drawn::new("latent-wild", &latent_codes(&codes, 3, None).unwrap());
    assert!(drawn.says("1 outlier") && drawn.says("599 of 600"));
    assert!((88..=92).any(|percent| drawn.has(&format!("component 1 ({percent}% of variance)"))), "{:?}", drawn.texts);
    let across: std::collections::HashSet<i32> = drawn.dots().iter().map(|dot| dot[0]).collect();
    assert!(across.len() > 300, "the dots are squashed");
}

#[test]
fn many_codes_are_sampled_the_same_way_each_time() {
    let ((codes, classes), names) = (clusters(1_000_000, 2, 10), names("digit ", 10));
    let chart = || latent_codes(&codes, 2, Some(Labels { classes: &classes, names: &names })).unwrap();
    let drawn = Drawn::new("latent-million", &chart());
    assert_eq!(drawn.dots().len(), 4000);
    assert!(drawn.has("z0") && drawn.has("z1") && drawn.has("digit 9") && drawn.says("4000 of 1000000"));
    assert!(drawn.svg == chart().svg().unwrap());
}

#[test]
fn one_latent_gets_a_band_for_each_class() {
    let names = [MARKUP, "bell\u{7}\nnext", "Größe"].map(String::from);
    let (codes, classes) = clusters(300, 1, 3);
    let drawn =
        Drawn::new("latent-one", &latent_codes(&codes, 1, Some(Labels { classes: &classes, names: &names })).unwrap());
    assert_eq!(drawn.texts.iter().filter(|text| *text == MARKUP).count(), 2, "in the legend and on the axis");
    assert!(drawn.has("bell  next") && drawn.has("Größe"));
}

#[test]
fn small_classes_share_a_colour_when_there_are_too_many() {
    let ((codes, classes), names) = (clusters(2000, 8, 50), names("a fairly long name ", 50));
    let drawn =
        Drawn::new("latent-many", &latent_codes(&codes, 8, Some(Labels { classes: &classes, names: &names })).unwrap());
    assert!(drawn.has("40 others") && drawn.has("a fairly long name 9"));
}

#[test]
fn collapsed_codes_are_drawn() {
    for (examples, latents) in [(1, 1), (1, 2), (1, 5), (9, 5)] {
        let svg = latent_codes(&vec![0.0; examples * latents], latents, None).unwrap().svg().unwrap();
        assert_eq!(svg.matches("<circle").count(), examples);
        assert!(!svg.contains("NaN"));
    }
}

#[test]
fn kl_is_ranked() {
    let drawn = Drawn::new("kl", &kl_by_latent(&[0.5, 0.0, 2.5, 1.0]).unwrap());
    let order: Vec<_> = drawn.texts.iter().filter(|text| text.starts_with('z')).collect();
    assert_eq!(order, ["z2", "z3", "z0", "z1"]);
    let many: Vec<f64> = noise(4).take(512).map(f64::abs).collect();
    assert!(Drawn::new("kl-many", &kl_by_latent(&many).unwrap()).texts.len() < 50);
}

#[test]
fn scores_split_at_the_threshold() {
    let mut scores: Vec<f64> = (0..1000).map(|index| -f64::from(index).sqrt()).collect();
    scores.push(1e30);
    let drawn = Drawn::new("scores", &score_histogram(&scores, Some(-3.0)).unwrap());
    assert!(
        drawn.has("991 ordinary") && drawn.has("10 above it") && drawn.has("threshold -3") && drawn.says("1 outlier")
    );
}

#[test]
fn histograms_take_any_numbers() {
    let columns = names("c", 1);
    let cases: [&[f64]; 6] =
        [&[0.0], &[f64::MAX, f64::MIN], &[1e-310, 2e-310], &[1e17, 1e17 + 16.0], &[f64::NAN, 1.0], &[f64::MAX]];
    for values in cases {
        let table = Table { values, columns: &columns };
        for chart in [
            column_distributions(table, table, &Schema::default()),
            score_histogram(values, None),
            score_histogram(values, Some(f64::MAX)),
        ] {
            let svg = chart.unwrap().svg().unwrap();
            assert!(svg.contains("#1F77B4") && !svg.contains("NaN") && svg.len() < 50_000, "{values:?}");
        }
    }
}

#[test]
fn wide_tables_show_their_first_columns() {
    let (columns, values) = (names("c", 100), noise(5).take(5000).collect::<Vec<_>>());
    let table = Table { values: &values, columns: &columns };
    let texts = texts(&column_distributions(table, table, &Schema::default()).unwrap().svg().unwrap());
    assert!(texts.contains(&"c23".into()) && !texts.contains(&"c24".into()) && texts.join(" ").contains("24 of 100"));
}

#[test]
fn the_manifold_covers_the_quantiles_of_the_two_best_latents() {
    let mut latents = prior(&[2.0, 0.1, 3.0]);
    latents[1].mean = 7.0;
    let sweep = Sweep::manifold(&latents).unwrap();
    let codes: Vec<_> = sweep.codes().chunks(3).collect();
    assert_eq!((codes.len(), codes[112]), (225, &[0.0, 7.0, 0.0][..]));
    // The top left corner is at the quantiles 1/30 and 29/30.
    assert!((codes[0][0] + 1.833_915).abs() < 1e-5 && (codes[0][2] - 1.833_915).abs() < 1e-5);

    let line = Sweep::manifold(&prior(&[1.0])).unwrap();
    let codes: Vec<f32> = line.codes().iter().flat_map(|&z| [z, 0.0, 0.0]).collect();
    assert!(Drawn::new("manifold-one", &line.pictures(grey(&discs(&codes))).unwrap()).has("-1.8"));
}

#[test]
fn a_traversal_moves_one_latent_and_a_path_joins_its_ends() {
    let traversal = Sweep::traversal(&prior(&[0.1, 2.0]), Some(&[0.3, 0.4])).unwrap();
    let codes: Vec<_> = traversal.codes().chunks(2).collect();
    assert_eq!([codes[0], codes[10], codes[11]], [[0.3, -2.5], [0.3, 2.5], [-2.5, 0.4]]);

    let path = Sweep::interpolation(&[0.0, 4.0, 2.0, -4.0], 2, &names("", 2)).unwrap();
    let codes: Vec<_> = path.codes().chunks(2).collect();
    assert_eq!([codes[0], codes[5], codes[10]], [[0.0, 4.0], [1.0, 0.0], [2.0, -4.0]]);

    let fitted = Latent::fit(&[1.0, 0.0, 5.0, 0.0], 2).unwrap();
    assert_eq!(fitted[0], Latent { mean: 3.0, std: 2.0, information: 4.0 });
}

#[test]
fn sweeps_become_enlarged_grids_or_panels_by_column() {
    for (name, sweep) in sweeps() {
        let grid = Drawn::new(name, &sweep.pictures(grey(&discs(sweep.codes()))).unwrap());
        assert!(grid.texts[0].eq_ignore_ascii_case(name) && grid.svg.contains("data:image/png"));
        let black = grid.png.pixels().filter(|pixel| pixel.0 == [0; 3]).count();
        assert!(black > 400_000, "{name} is not enlarged");

        let table = Table { values: &rows(sweep.codes()), columns: &columns() };
        let panels = Drawn::new(&format!("{name}-table"), &sweep.table(table).unwrap());
        assert!(panels.says("smoker") && panels.says("<b>R&D"));
    }
}

#[test]
fn pictures_of_any_shape_make_a_grid() {
    let sweep = Sweep::traversal(&prior(&[1.0]), None).unwrap();
    for (channels, height, width) in [(3, 1, 1), (3, 3000, 8), (1, 1, 3000), (3, 20, 30)] {
        // Only the first channel is lit.
        let picture = (0..channels * height * width).map(|index| f32::from(index < height * width));
        let values = picture.collect::<Vec<_>>().repeat(11);
        let chart = sweep.pictures(Pictures { values: &values, channels, height, width }).unwrap();
        let drawn = Drawn::new(&format!("shape-{height}x{width}x{channels}"), &chart);
        assert!(drawn.png.height() < 2000);
        assert_eq!(drawn.png.pixels().any(|pixel| pixel[0] > 200 && pixel[1] < 50), channels == 3);
    }
}

#[test]
fn bad_arrays_are_errors_that_say_why() {
    let message = |result: Result<Chart, PlotError>| result.unwrap_err().to_string();
    let names = names("c", 2);
    let labels = |classes| Some(Labels { classes, names: &names });
    let sweep = Sweep::manifold(&prior(&[1.0])).unwrap();
    for (result, words) in [
        (latent_codes(&[], 2, None), "no codes"),
        (latent_codes(&[1.0], 0, None), "rows of 0"),
        (latent_codes(&[1.0; 3], 2, None), "3 values do not make whole rows of 2"),
        (latent_codes(&[f32::NAN; 2], 2, None), "no finite codes"),
        (latent_codes(&[1.0; 4], 2, labels(&[0])), "expected 2 labels, but got 1"),
        (latent_codes(&[1.0; 2], 2, labels(&[2])), "class 2: only 2 are named"),
        (kl_by_latent(&[]), "no latents"),
        (score_histogram(&[f64::NAN], None), "no finite scores"),
        (sweep.pictures(grey(&discs(&[0.0; 3]))), "expected 15 decoded pictures, but got 1"),
        (sweep.pictures(Pictures { values: &[0.0; 75], channels: 5, height: 1, width: 1 }), "5 channels"),
        (sweep.table(Table { values: &[1.0], columns: &[] }), "rows of 0"),
    ] {
        let message = message(result);
        assert!(message.contains(words), "{message}");
    }
    assert!(matches!(Sweep::interpolation(&[0.0; 3], 1, &names), Err(PlotError::Ragged { .. })));
    assert!(matches!(Sweep::traversal(&[], None), Err(PlotError::Empty { .. })));
}

/// Renders a report of 12 anomalies, checks what holds for any report, and returns it with its charts' titles.
fn report(name: &str, examples: Examples, show: impl Fn(&Sweep) -> Chart) -> (String, Vec<String>) {
    let ((codes, classes), class_names) = (clusters(3000, 3, 5), names("class ", 5));
    let labels = Labels { classes: &classes, names: &class_names };
    let mut latent_space =
        vec![latent_codes(&codes, 3, Some(labels)).unwrap(), kl_by_latent(&[2.0, 3.0, 1.0]).unwrap()];
    latent_space.extend(sweeps().iter().map(|(_, sweep)| show(sweep)));
    let scores: Vec<f64> = noise(6).take(3000).map(|z| 90.0 + 6.0 * (0.6 * z).exp()).collect();
    let anomaly = |rank: usize| Anomaly {
        name: if rank == 1 { MARKUP.into() } else { format!("scan_{rank:04}.png") },
        score: 131.25 - rank as f64,
        worst_column: (rank < 11).then_some(rank % 5),
    };
    let metrics = [
        ("loss", 101.234_567, "nats an example; the negative ELBO"),
        ("reconstruction", 80.1, "nats an example"),
        ("KL", 21.134, "nats an example"),
        ("NLL", -96.5, "nats an example, importance-sampled"),
        ("MSE", 0.012_345_6, "mean squared error"),
        ("active units", 3.0, "of 3 latents"),
    ];
    let report = Report {
        title: "model.safetensors",
        facts: &[("model", "vae".into()), ("data", MARKUP.into()), ("examples", "3000".into())],
        metrics: &metrics.map(|(name, value, meaning)| Metric { name, value, meaning }),
        examples,
        training: Some(loss_curves(&history(40))),
        latent_space,
        scores: Some(score_histogram(&scores, Some(112.0)).unwrap()),
        anomalies: &(0..12).map(anomaly).collect::<Vec<_>>(),
    };
    let html = report.html().unwrap();
    keep(name, &html);
    assert!(html.starts_with("<!DOCTYPE html>") && html.contains(">101.23<") && html.contains("scan_0011.png"));
    assert!(html.contains("&lt;b&gt;R&amp;D") && !html.contains("<b>R&") && !html.contains("<script"));
    for attribute in ["src=\"", "srcset=\"", "href=\""] {
        assert!(html.split(attribute).skip(1).all(|url| url.starts_with("data:") || url.starts_with('#')));
    }
    assert!(matches!(Report { anomalies: &[], ..report }.html(), Err(PlotError::Count { .. })));
    let title = |rest: &str| {
        let svg = BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap();
        texts(str::from_utf8(&svg).unwrap()).remove(0)
    };
    let titles = html.split("srcset=\"data:image/svg+xml;base64,").skip(1).map(title).collect();
    (html, titles)
}

#[test]
fn a_report_on_pictures_is_whole_and_self_contained() {
    let values = [discs(&random_codes(7, 36)), discs(&random_codes(8, 12)), discs(&random_codes(9, 12))];
    let faded: Vec<f32> = values[1].iter().map(|value| 0.8 * value).collect();
    let [samples, originals, anomalies] = values.each_ref().map(|values| grey(values));
    let examples = Examples::Pictures { samples, originals, reconstructions: grey(&faded), anomalies };
    let (html, titles) =
        report("pictures.html", examples, |sweep| sweep.pictures(grey(&discs(sweep.codes()))).unwrap());
    assert_eq!(html.matches("src=\"data:image/png").count(), 36 + 3 * 12);
    assert_eq!(
        titles.join(", "),
        "Loss by epoch, Latent space, KL by latent, Manifold, Interpolation, Traversal, Spread of scores"
    );
}

#[test]
fn a_report_on_a_table_shows_columns_and_marks_the_worst_cells() {
    let columns = columns();
    let mut values = [(7, 3000), (8, 1000), (9, 12)].map(|(seed, count)| rows(&random_codes(seed, count)));
    (values[0][1], values[0][7], values[2][3]) = (1e30, f64::NAN, f64::NAN);
    let [real, sampled, anomalies] = values.each_ref().map(|values| Table { values, columns: &columns });
    let show = |sweep: &Sweep| sweep.table(Table { values: &rows(sweep.codes()), columns: &columns }).unwrap();
    let (html, titles) = report(
        "table.html",
        Examples::Table { real, sampled, anomalies, expected: &[1.5; 12], schema: &Schema::default() },
        show,
    );
    assert_eq!(titles[0], "Real and sampled columns");
    assert_eq!(html.matches("class=\"worst\"").count(), 11);
    assert!(html.contains(">NA<") && !html.contains("Reconstructions"));
}
