//! `--from` and `--freeze`.

use crate::data;
use crate::resume::assert_same_run;
use crate::support::{SMALL, Scratch, figure};

/// With the model `m`, and rows unlike its own in `new.csv`, whose columns come in another order.
fn with_other_rows() -> Scratch {
    let scratch = Scratch::with_model();
    let rows = Vec::from_iter(data::rows(200, 1).iter().map(|row| row.iter().map(|cell| 0.5 * cell + 1.0).collect()));
    let swapped = |line: &str| line.split(',').rev().collect::<Vec<_>>().join(",") + "\n";
    scratch.write("new.csv", data::csv(&rows).lines().map(swapped).collect::<String>());
    scratch
}

#[test]
fn it_starts_as_that_model_and_learns_the_new_data() {
    let scratch = with_other_rows();
    scratch.ok("train new.csv -o same --from m --epochs 0");
    scratch.ok("train new.csv -o tuned --from m --epochs 40");
    let [old, same, tuned] =
        ["m", "same", "tuned"].map(|it| figure(&scratch.json(&format!("eval {it} new.csv")), "loss"));
    assert!((same - old).abs() < 1e-4 && tuned < old - 1.0, "{old}, {same}, {tuned}");
    assert_eq!(scratch.model("tuned").history().len(), 40);
}

#[test]
fn a_frozen_half_stays_to_the_bit_and_the_run_resumes() {
    let scratch = with_other_rows();
    for half in ["encoder", "decoder"] {
        let train = format!("train new.csv --from m --freeze {half} --weight-decay 0.1 --clip-norm 5");
        scratch.ok(&format!("{train} -o whole --force --epochs 6"));
        scratch.ok(&format!("{train} -o parts --force --epochs 3"));
        scratch.ok(&format!("{train} -o parts --resume --epochs 6"));
        let (old, new) = (scratch.model("m"), scratch.model("whole"));
        assert_same_run(&scratch.model("parts"), &new);
        for (name, tensor) in old.parameters() {
            assert_eq!(new.weights()[name] == *tensor, name.starts_with(half), "{name} with a frozen {half}");
        }
    }
}

#[test]
fn pictures_of_another_size_are_brought_to_the_models() {
    let scratch = Scratch::new();
    scratch.write_photos("photos", 40, 0);
    scratch.ok(&format!("train photos -o m {SMALL} --model cvae --image-shape 6x4 --epochs 1"));
    scratch.ok("train photos -o tuned --from m --epochs 1");
    let (old, new) = (scratch.model("m"), scratch.model("tuned"));
    assert_eq!((new.form(), new.classes()), (old.form(), old.classes()));
}

#[test]
fn what_does_not_fit_is_refused() {
    let scratch = Scratch::with_model();
    scratch.write("narrow.csv", "1,2,3\n4,5,6\n");
    scratch.ok("train t.csv -o pca --model pca");
    scratch.fails("train narrow.csv -o new --from m", 1, &["3 columns", "6 columns"]);
    scratch.fails("train t.csv -o new --from m --latent 3", 1, &["--latent is 3, but the model has 2"]);
    scratch.fails("train t.csv -o new --from pca", 1, &["pca"]);
    scratch.fails("train t.csv -o new --from absent", 1, &["absent"]);
    assert!(!scratch.path("new").exists());
}
