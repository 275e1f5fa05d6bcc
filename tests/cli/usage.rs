//! Wrong usage and unsafe outputs: one message, the right status, and no work done first.

use crate::support::{SMALL, Scratch, assert_has};

#[test]
fn wrong_options_exit_2_before_any_file_is_read() {
    let scratch = Scratch::new();
    for (options, named) in [
        ("--latent 0", "--latent"),
        ("--hidden 4,,4", "--hidden"),
        ("--hidden 99999999999", "--hidden"),
        ("--batch-size 0", "--batch-size"),
        ("--lr -1", "--lr"),
        ("--lr nan", "--lr"),
        ("--variance 0", "--variance"),
        ("--variance big", "--variance"),
        ("--validation 1", "--validation"),
        ("--validation 0.2 --validation-labels y.npy", "--validation-labels"),
        ("--image-shape 28", "--image-shape"),
        ("--model gan", "--model"),
        ("--resume --force", "--force"),
        ("--importance-samples 5 --beta 2", "--importance-samples"),
        ("--model ae --free-bits 1", "--free-bits"),
        ("--ema 1", "--ema"),
        ("--lr-warmup 0.5", "--lr-warmup"),
        ("--weight-decay -1", "--weight-decay"),
        ("--clip-norm inf", "--clip-norm"),
        ("--minutes 0", "--minutes"),
        ("--freeze encoder", "--freeze"),
        ("--freeze all --from absent", "--freeze"),
    ] {
        scratch.fails(&format!("train absent.csv -o m {options}"), 2, &[named]);
    }
    scratch.fails("sample absent -o x.npy -n 0", 2, &["--count"]);
    scratch.fails("sample absent -o x.npy --temperature -1", 2, &["--temperature"]);
    scratch.fails("sample absent -o x.npy --labels kind", 2, &["--like"]);
    scratch.fails("plot latent absent -o x.png", 2, &["DATA"]);
    scratch.fails("bench train --workload mlp --latent 3", 2, &["--latent"]);
    scratch.fails("bench train --shape 3x4 --plan-for apple", 2, &["--shape"]);
    assert!(scratch.names("").is_empty());
}

#[test]
fn options_that_do_not_suit_the_data_or_the_model_exit_2() {
    let scratch = Scratch::with_model();
    scratch.fails("train t.csv -o new --conv 8", 2, &["--conv", "--image-shape"]);
    scratch.fails("train t.csv -o new --model cvae", 2, &["--labels"]);
    scratch.fails("train t.csv -o new --model pca --latent 7", 2, &["--latent", "6 features"]);
    scratch.fails("sample m -o new.csv --class high", 2, &["--class", "cvae"]);
    scratch.fails("eval m t.csv --importance-samples 0", 2, &["--importance-samples"]);
    assert_eq!(scratch.names(""), ["m", "t.csv"]);
}

#[test]
fn bad_outputs_fail_before_the_data_is_read() {
    let scratch = Scratch::with_model();
    scratch.fails("train absent.csv -o nowhere/m", 1, &["nowhere", "folder does not exist"]);
    scratch.fails("train absent.csv -o m", 1, &["--resume", "--force"]);
    scratch.fails("encode m absent.csv -o codes.xlsx", 1, &["codes.xlsx", ".npy"]);
    scratch.fails("reconstruct m absent.csv -o rows.png", 1, &["rows.png", "table"]);
    scratch.fails("score m absent.csv -o scores.png", 1, &["scores.png", ".csv"]);
    scratch.fails("plot latent m absent.csv -o chart.jpg", 1, &["chart.jpg", ".svg"]);
    scratch.fails("report m absent.csv -o page.pdf", 1, &["page.pdf", ".html"]);
    scratch.fails("eval m absent.csv", 1, &["absent.csv"]);
    assert_eq!(scratch.names(""), ["m", "t.csv"]);
}

#[test]
fn no_output_replaces_an_input() {
    let scratch = Scratch::with_model();
    let (table, model) = (scratch.bytes("t.csv"), scratch.bytes("m"));
    scratch.write("other.csv", &table);
    scratch.write("m.npy", &model);
    for command in [
        "train t.csv -o ./t.csv --force",
        "train other.csv --validation t.csv -o t.csv --force",
        "train other.csv --labels t.csv -o t.csv --force",
        "train other.csv --validation other.csv --validation-labels t.csv -o t.csv --force",
        "train t.csv --from m -o m --force",
        "reconstruct m t.csv -o t.csv",
        "score m other.csv --labels t.csv -o t.csv",
        "sample m --like t.csv -o t.csv",
        "sample m.npy -o m.npy",
        "encode m.npy t.csv -o m.npy",
    ] {
        scratch.fails(command, 1, &["would change the input"]);
    }
    assert!(scratch.bytes("t.csv") == table && scratch.bytes("m.npy") == model);
}

#[test]
fn the_built_in_data_is_no_folder_of_that_name() {
    let scratch = Scratch::new();
    scratch.write("shapes/notes", "");
    scratch.ok("train shapes -o shapes/m --model pca --latent 2");
    assert_eq!(scratch.model("shapes/m").form().features(), 400);
}

#[test]
fn an_existing_model_is_resumed_or_replaced_only_on_request() {
    let scratch = Scratch::with_table();
    let train = |options: &str| scratch.ok(&format!("train t.csv -o m {SMALL} {options}"));
    assert_has(&train("--epochs 1 --resume").stderr, &["starting afresh"]);
    assert_eq!(train("--epochs 3 --resume").stdout.lines().count(), 2);
    assert_eq!(train("--epochs 3 --resume").stdout, "");
    train("--epochs 0 --force");
    assert!(scratch.model("m").history().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_adapter_it_says_what_to_install() {
    let scratch = Scratch::with_model();
    let run = |arguments, status| {
        let no_driver = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, scratch.path("absent.json")));
        crate::support::finish(scratch.command(arguments).envs(no_driver), status)
    };
    for command in ["devices", "train t.csv -o new", "sample m -o new.csv"] {
        assert_has(&run(command, 1).stderr, &["install", "mesa-vulkan-drivers"]);
    }
    assert_has(&run("info m", 0).stdout, &["vae"]);
    run("plot loss m -o loss.png", 0);
    run("bench train --workload table --plan-for webgpu", 0);
}
