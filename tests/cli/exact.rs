//! Linear models, against answers in closed form.

use elbo::data::Form;
use serde_json::Value;

use crate::data::{self, ROWS};
use crate::maths::{self, Gaussian, Matrix, centred, dot, layer, mean, minus, principal_axes, tensor, times};
use crate::support::{Scratch, assert_all_near, assert_has, assert_near, figure};

const LINEAR: &str = "--hidden none --latent 2 --batch-size 32 --validation 0 --lr 0.02 --final-lr 1e-4";

/// Each example's exact figures under one prior N(mean, I), for a linear VAE that sees the data unscaled.
struct Exact {
    nll: f64,
    reconstruction: f64,
    kl: f64,
}

fn exact(model: &elbo::Model, prior_mean: &[f64], x: &[f64]) -> Exact {
    let loadings = tensor(model, "decoder.dense.0.weight");
    let noise: Vec<f64> = tensor(model, "decoder.log_variance")[0].iter().map(|it| it.exp()).collect();
    let code = layer(model, "encoder.mean", x);
    let spread: Vec<f64> = layer(model, "encoder.log_variance", x).iter().map(|it| it.exp()).collect();
    let misfit = minus(x, &layer(model, "decoder.dense.0", &code));
    let cell = |column: usize| {
        let blur = dot(&loadings[column].iter().map(|w| w * w).collect::<Vec<_>>(), &spread);
        0.5 * ((misfit[column].powi(2) + blur) / noise[column] + (std::f64::consts::TAU * noise[column]).ln())
    };
    Exact {
        nll: Gaussian::new(&loadings, &noise).nll(&minus(x, &layer(model, "decoder.dense.0", prior_mean))),
        reconstruction: (0..x.len()).map(cell).sum(),
        kl: minus(&code, prior_mean).iter().zip(&spread).map(|(mu, v)| 0.5 * (mu * mu + v - v.ln() - 1.0)).sum(),
    }
}

/// Trains a linear model on centred rows, which need no scaling.
fn train_linear(options: &str) -> (Scratch, Matrix) {
    let (scratch, rows) = (Scratch::new(), centred(&data::rows(ROWS, 0)));
    scratch.write("t.csv", data::csv(&rows));
    scratch.ok(&format!("train t.csv -o m {LINEAR} --scaling none {options}"));
    (scratch, rows)
}

#[track_caller]
fn assert_figures(figures: &Value, exact: &[Exact]) {
    println!("{figures} against an nll of {}", mean(exact.iter().map(|it| it.nll)));
    assert_near(figure(figures, "kl"), mean(exact.iter().map(|it| it.kl)), 1e-4);
    assert_near(figure(figures, "reconstruction"), mean(exact.iter().map(|it| it.reconstruction)), 0.005);
    assert_near(figure(figures, "nll"), mean(exact.iter().map(|it| it.nll)), 0.005);
}

#[test]
fn the_nll_of_a_linear_vae_converges_to_the_exact_one() {
    // Half trained, so that the bound is loose and the draws have something to do.
    let (scratch, rows) = train_linear("--epochs 30");
    let model = scratch.model("m");
    let exact: Vec<Exact> = rows.iter().map(|x| exact(&model, &[0.0; 2], x)).collect();
    let [one, many] = [1, 5000].map(|draws| scratch.json(&format!("eval m t.csv --importance-samples {draws}")));
    assert_figures(&many, &exact);
    let nll = mean(exact.iter().map(|it| it.nll));
    assert!(figure(&many, "loss") > nll + 0.02);
    assert!((figure(&one, "nll") - nll).abs() > (figure(&many, "nll") - nll).abs());
}

#[test]
fn a_linear_cvae_has_the_exact_figures_with_labels_and_without() {
    let (scratch, rows) = train_linear("--epochs 100 --model cvae --labels kind");
    let (model, shares) = (scratch.model("m"), [0.5, 0.25, 0.25]);
    let means = tensor(&model, "prior.means");
    let of_class: Vec<Exact> = (0..ROWS).map(|row| exact(&model, &means[data::class(row)], &rows[row])).collect();
    assert_figures(&scratch.json("eval m t.csv --importance-samples 5000 --labels kind"), &of_class);

    let mixed = |x: &Vec<f64>| {
        let each = [0, 1, 2].map(|class| exact(&model, &means[class], x));
        let mix = |of: fn(&Exact) -> f64| maths::soft_minimum(&shares, &each.each_ref().map(of));
        Exact { nll: mix(|it| it.nll), reconstruction: each[0].reconstruction, kl: mix(|it| it.kl) }
    };
    assert_figures(
        &scratch.json("eval m t.csv --importance-samples 5000"),
        &rows.iter().map(mixed).collect::<Vec<_>>(),
    );
}

#[test]
fn a_linear_ae_finds_the_principal_subspace() {
    let (scratch, rows) = train_linear("--epochs 150 --model ae --variance 1");
    let axes = principal_axes(&rows, 2).1;
    for direction in maths::transposed(&tensor(&scratch.model("m"), "decoder.dense.0.weight")) {
        let within = times(&axes, &direction);
        assert_near(dot(&within, &within) / dot(&direction, &direction), 1.0, 1e-3);
    }
}

/// Three strong directions and some noise, about a mean of `offset`.
fn check_pca(count: usize, features: usize, offset: f64) {
    let (scratch, mut normal) = (Scratch::new(), data::normals(0));
    let loadings: Matrix = (0..features).map(|_| [4.0, 2.0, 1.0].map(|size| size * normal()).into()).collect();
    let mut row = |_| {
        let factors = [normal(), normal(), normal()];
        times(&loadings, &factors).iter().map(|cell| offset + cell + 0.3 * normal()).collect()
    };
    let rows: Matrix = (0..count).map(&mut row).collect();
    let lines = rows.iter().map(|row| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n");
    scratch.write("t.csv", lines.collect::<String>());
    let trained = scratch.json("train t.csv -o m --model pca");

    let (model, rows) = (scratch.model("m"), centred(&rows));
    assert_eq!(model.form(), &Form::numbered("x", features));
    let (variances, mut axes) = principal_axes(&rows, 3);
    let total = rows.iter().map(|row| dot(row, row)).sum::<f64>() / (count - 1) as f64;
    let noise = (total - variances.iter().sum::<f64>()) / (features - 3) as f64;
    assert_near(tensor(&model, "pca.noise_variance")[0][0] / noise, 1.0, 1e-3);
    for (index, component) in tensor(&model, "pca.components").iter().enumerate() {
        let sign = dot(component, &axes[index]).signum();
        axes[index].iter_mut().for_each(|x| *x *= sign);
        assert_all_near(component, &axes[index], 1e-4);
        assert_near(tensor(&model, "pca.variances")[0][index] / variances[index], 1.0, 1e-4);
    }
    scratch.ok("encode m t.csv -o codes.npy");
    let codes: Vec<f64> = rows.iter().flat_map(|row| times(&axes, row)).collect();
    assert_all_near(&scratch.rows("codes.npy").concat(), &codes, 1e-3);

    let scaled = |(axis, variance): (&Vec<f64>, &f64)| axis.iter().map(|x| x * (variance - noise).sqrt()).collect();
    let density =
        Gaussian::new(&maths::transposed(&axes.iter().zip(&variances).map(scaled).collect()), &vec![noise; features]);
    let nlls: Vec<f64> = rows.iter().map(|row| density.nll(row)).collect();
    let nll = mean(nlls.iter().copied());
    scratch.ok("score m t.csv -o scores.csv");
    assert_all_near(&scratch.numbers("scores.csv", "nll"), &nlls, 1e-3 * nll.abs());
    assert_near(figure(&scratch.json("eval m t.csv"), "nll"), nll, 1e-3 * nll.abs());
    assert_near(figure(&trained, "loss"), nll, 1e-3 * nll.abs());
}

#[test]
fn pca_is_exact() {
    check_pca(500, 11, 0.0);
}

#[test]
fn pca_is_exact_for_columns_with_a_large_mean() {
    check_pca(500, 11, 1.7e9);
}

#[test]
fn pca_is_exact_without_the_whole_covariance() {
    check_pca(70, 1030, 1000.0);
}

#[test]
fn a_column_that_dwarfs_the_others_only_adds_its_own_density_to_pca() {
    let (scratch, rows, mut normal) = (Scratch::new(), data::rows(ROWS, 0), data::normals(1));
    scratch.write("t.csv", data::csv(&rows.iter().map(|row| row[..5].to_vec()).collect::<Vec<_>>()));
    let others = figure(&scratch.json("train t.csv -o m --model pca --latent 2"), "loss");
    for (place, centre, deviation) in [(0, 1.7e12, 1e10), (2, 1.7e12, 1e10), (5, 1.7e12, 1e10), (0, 0.0, 1e5)] {
        let mut widened = |row: &Vec<f64>| [&row[..place], &[centre + deviation * normal()], &row[place..5]].concat();
        scratch.write("t.csv", data::csv(&rows.iter().map(&mut widened).collect::<Vec<_>>()));
        let loss = figure(&scratch.json("train t.csv -o m --force --model pca --latent 3"), "loss");
        assert_near(loss, figure(&scratch.json("eval m t.csv"), "loss"), 1e-3);
        // The sample's own deviation and its chance correlations move it a little.
        assert_near(loss, others + deviation.ln() + 0.5 * (std::f64::consts::TAU.ln() + 1.0), 0.15);
    }
}

#[test]
fn pca_tells_of_unbalanced_columns_and_of_options_that_it_ignores() {
    let (scratch, mut rows) = (Scratch::with_table(), data::rows(ROWS, 0));
    let plain = scratch.ok("train t.csv -o m --model pca").stderr;
    assert!(!plain.contains("warning") && !plain.contains("ignores"));
    rows.iter_mut().for_each(|row| row[1] *= 1e10);
    scratch.write("t.csv", data::csv(&rows));
    let told = scratch.ok("train t.csv -o m --force --model pca --epochs 3 --lr 0.1").stderr;
    assert_has(&told, &["ignores --epochs, --lr", "column `b`", "--scaling standard"]);
}
