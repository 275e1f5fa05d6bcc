//! Every command, for every model.

use serde_json::Value;

use crate::data::{CLASSES, COLUMNS, ROWS, SIDE};
use crate::support::{SMALL, Scratch, assert_all_near, assert_has, assert_near, figure};

fn keys(line: &Value) -> Vec<&str> {
    line.as_object().unwrap().keys().map(String::as_str).collect()
}

fn train(scratch: &Scratch, data: &str, model: &str) {
    let (sizes, epochs) = if model == "pca" { ("--latent 2".into(), 1) } else { (format!("{SMALL} --epochs 3"), 3) };
    let lines = scratch.lines(&format!("train {data} -o m --model {model} {sizes}"));
    assert_eq!(lines.len(), epochs);
    for (line, epoch) in lines.iter().zip(1..) {
        assert_eq!(keys(line), ["epoch", "kl", "loss", "reconstruction", "seconds", "validation_loss"]);
        assert_eq!(line["epoch"], epoch);
        assert_near(figure(line, "loss"), figure(line, "reconstruction") + figure(line, "kl"), 1e-9);
        assert_eq!(line["validation_loss"].is_null(), model == "pca");
    }
    assert_has(&scratch.ok("info m").stdout, &[&format!("{model}, latent 2"), "anomaly threshold"]);
    let info = scratch.json("info m");
    assert_eq!((&info["format"], &info["architecture"]["model"]), (&2.into(), &model.into()));
    assert_eq!(info["history"].as_array().unwrap().len(), epochs);
}

fn evaluate(scratch: &Scratch, data: &str, model: &str) {
    let figures = scratch.json(&format!("eval m {data}"));
    assert_eq!(figures["examples"], ROWS);
    assert_near(figure(&figures, "loss"), figure(&figures, "reconstruction") + figure(&figures, "kl"), 1e-9);
    assert!(figure(&figures, "mse") > 0.0 && figure(&figures, "active_units") <= 2.0);
    match model {
        "ae" => assert!(figures["nll"].is_null() && figures["kl"] == 0.0),
        _ => assert!(figure(&figures, "nll") <= figure(&figures, "loss") + 1e-9),
    }
}

fn draw(scratch: &Scratch, data: &str) {
    for (kind, title) in [("latent", "Latent space"), ("interpolation", "Interpolation"), ("traversal", "Traversal")] {
        scratch.ok(&format!("plot {kind} m {data} -o chart.svg"));
        assert_has(&scratch.text("chart.svg"), &[title]);
    }
    for kind in ["loss", "manifold"] {
        scratch.ok(&format!("plot {kind} m -o chart.png"));
        assert!(image::open(scratch.path("chart.png")).unwrap().width() > 500);
    }
    scratch.ok(&format!("report m {data} -o page.html"));
    assert_has(&scratch.text("page.html"), &["Samples", "Strangest", "Manifold", "Spread of scores", "320 examples"]);
}

fn on_a_table(model: &str) {
    let (scratch, data) = (Scratch::with_table(), "t.csv --labels kind");
    train(&scratch, data, model);
    evaluate(&scratch, data, model);
    let header = |name| scratch.text(name).lines().next().unwrap().to_owned();

    scratch.ok("encode m t.csv -o codes.csv");
    scratch.ok("decode m codes.csv -o decoded.csv");
    scratch.ok("reconstruct m t.csv -o again.csv");
    assert_eq!([header("codes.csv"), header("again.csv")], ["name,kind,z0,z1", "name,kind,a,b,c,d,e,f"]);
    assert_eq!(scratch.cells("decoded.csv", "name"), scratch.cells("t.csv", "name"));
    assert_all_near(&scratch.rows("decoded.csv").concat(), &scratch.rows("again.csv").concat(), 1e-4);

    let sampled = scratch.ok("sample m -n 7 -o new.csv");
    assert_eq!((header("new.csv"), scratch.rows("new.csv").len()), (COLUMNS.join(","), 7));
    assert!(!sampled.stderr.contains("N(0, I)"));

    scratch.write("gap.csv", "f,e,d,c,b,a\n60.00,,40,30,20,10\n");
    scratch.ok("fill m gap.csv -o filled.csv");
    assert!(
        scratch.cells("filled.csv", "f") == ["60.00"] && (45.0..55.0).contains(&scratch.numbers("filled.csv", "e")[0])
    );

    assert_eq!(scratch.json("score m t.csv -o scores.csv")["examples"], ROWS);
    assert_eq!(header("scores.csv"), "name,kind,score,anomaly,worst_column,expected,p_value,nll");
    assert_eq!(scratch.model("m").classes(), if model == "cvae" { &CLASSES[..] } else { &[] });
    draw(&scratch, data);
}

fn on_pictures(model: &str) {
    let scratch = Scratch::new();
    scratch.write_photos("photos", ROWS, 0);
    train(&scratch, "photos", model);
    evaluate(&scratch, "photos", model);

    scratch.ok("encode m photos -o codes.npy");
    scratch.ok("decode m codes.npy -o decoded.npy");
    scratch.ok("reconstruct m photos -o again.npy");
    assert_eq!(scratch.dataset("again.npy").form(), scratch.model("m").form());
    assert_all_near(&scratch.rows("decoded.npy").concat(), &scratch.rows("again.npy").concat(), 1e-5);

    assert_eq!(scratch.ok("sample m -n 4 -o grid.png").stderr.contains("N(0, I)"), model == "ae");
    let grid = image::open(scratch.path("grid.png")).unwrap();
    assert!(grid.width() == grid.height() && (2 * SIDE..3 * SIDE).contains(&(grid.width() as usize)));
    scratch.ok("sample m -n 5 --like photos --class dogs -o new/");
    assert_eq!(scratch.names("new").len(), 5);

    scratch.ok("score m photos -o scores.csv");
    assert!(scratch.text("scores.csv").starts_with("file,score,anomaly,p_value,nll\ncats"));
    draw(&scratch, "photos");
}

macro_rules! for_each_model {
    ($($model:ident),*) => {$(
        mod $model {
            #[test]
            fn every_command_works_on_a_table() {
                super::on_a_table(stringify!($model));
            }

            #[test]
            fn every_command_works_on_pictures() {
                super::on_pictures(stringify!($model));
            }
        }
    )*};
}
for_each_model!(vae, cvae, ae, pca);

#[test]
fn devices_lists_what_device_takes() {
    let scratch = Scratch::with_model();
    let best = &scratch.lines("devices")[0];
    let name = best["name"].as_str().unwrap();
    assert_has(&scratch.ok("devices").stdout, &[name]);
    for device in ["0", name.split(' ').next().unwrap()] {
        assert_has(&scratch.ok(&format!("--device {device} sample m -o new.npy")).stderr, &[name]);
    }
    scratch.fails("sample m -o new.npy --device abacus", 1, &["abacus", name]);
}

#[test]
fn bench_train_reports_a_step() {
    let line =
        Scratch::new().json("bench train --shape=6 --conv=none --hidden=16 --latent=2 --batch-size=32 --breakdown");
    let wanted = "breakdown device dispatches first_loss first_step_s host_us last_loss precision step_us workload";
    assert_eq!(keys(&line).join(" "), wanted);
    // Six Bernoulli cells that start at their mean of 1/4, and two latents that start with a log-variance of -4.
    let (entropy, kl) = (-0.25 * 0.25f64.ln() - 0.75 * 0.75f64.ln(), 0.5 * ((-4f64).exp() + 3.0));
    assert_near(figure(&line, "first_loss"), 6.0 * entropy + 2.0 * kl, 0.3);
    assert_eq!(line["dispatches"], line["breakdown"].as_array().unwrap().len());
}

#[test]
fn plans_are_shown_for_other_devices() {
    let scratch = Scratch::new();
    let plans = scratch.lines("bench train --plan-for apple");
    assert_eq!(plans.iter().map(|plan| &plan["workload"]).collect::<Vec<_>>(), elbo::bench::Workload::NAMES);
    for plan in &plans {
        let tasks = plan["plan"].as_array().unwrap().iter().flat_map(|dispatch| dispatch["tasks"].as_array().unwrap());
        assert_eq!(tasks.map(|task| figure(task, "flops")).sum::<f64>(), figure(plan, "flops"));
    }
    assert_has(&scratch.ok("bench train --workload mlp --plan-for nvidia").stdout, &["encoder.dense.0", "128x400x784"]);
    scratch.fails("bench train --workload mlp --plan-for webgpu --precision f16", 1, &["--precision f32"]);
}

#[test]
fn help_and_completions_cover_the_commands() {
    let scratch = Scratch::new();
    let script = scratch.ok("completions bash").stdout;
    for command in
        ["train", "sample", "encode", "decode", "reconstruct", "fill", "eval", "score", "plot", "report", "info"]
    {
        assert_has(&scratch.ok(&format!("{command} --help")).stdout, &[&format!("\n  elbo {command} "), "[default:"]);
        assert_has(&script, &[command]);
    }
}
