//! The model file means in PyTorch what it means in elbo.

use std::process::Command;

use crate::data;
use crate::support::{Scratch, assert_all_near, finish};

#[test]
#[ignore = "needs ELBO_PYTHON, a Python with torch, numpy and safetensors"]
fn the_example_script_gives_the_same_codes_and_decodings() {
    let python = std::env::var_os("ELBO_PYTHON").expect("ELBO_PYTHON is set");
    let scratch = Scratch::new();
    scratch.write_examples("table.npy", &elbo::data::Form::numbered("x", 6), &data::rows(40, 0).concat());
    scratch.write_blobs("grey.npy", 40, [1, 11, 14]);
    scratch.write_blobs("colour.npy", 40, [3, 13, 9]);
    scratch.write("labels.txt", "a\nb\n".repeat(20));
    for (data, options) in [
        ("table.npy", "--hidden 9,5 --activation tanh"),
        ("table.npy", "--hidden 7 --activation sigmoid --model ae"),
        ("grey.npy", "--hidden 10 --activation leaky-relu --model cvae --labels labels.txt"),
        ("grey.npy", "--conv 3,5 --activation relu"),
        ("colour.npy", "--conv 4,6 --hidden 7 --activation silu"),
    ] {
        println!("{data} {options}");
        scratch.ok(&format!("train {data} -o m --force --latent 3 --epochs 10 --lr 0.01 --validation 0 {options}"));
        scratch.ok(&format!("encode m {data} -o codes.npy"));
        scratch.ok(&format!("reconstruct m {data} -o decodings.npy"));
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/load_in_pytorch.py");
        finish(Command::new(&python).arg(script).args(["m", data, "torch"].map(|name| scratch.path(name))), 0);
        for name in ["codes.npy", "decodings.npy"] {
            assert_all_near(&scratch.rows(name).concat(), &scratch.rows(&format!("torch/{name}")).concat(), 1e-4);
        }
    }
}

#[test]
#[ignore = "needs ELBO_PYTHON, a Python with torch, numpy and safetensors"]
fn steps_match_pytorchs_adam_tensor_by_tensor() {
    let python = std::env::var_os("ELBO_PYTHON").expect("ELBO_PYTHON is set");
    let scratch = Scratch::new();
    scratch.write_blobs("x.npy", 40, [3, 9, 12]);
    // No noise, and one batch of all examples, so that the two need not share their random numbers.
    let train = "train x.npy --force --model ae --conv 4,6 --hidden 7 --latent 3 --activation tanh --validation 0 \
                 --batch-size 40 --ema 0 --lr-warmup 0";
    scratch.ok(&format!("{train} -o first --epochs 0"));
    for options in ["--weight-decay 0 --clip-norm 0", "--weight-decay 0.5 --clip-norm 2"] {
        scratch.ok(&format!("{train} -o last --epochs 20 {options}"));
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/adam.py");
        finish(Command::new(&python).arg(script).args(["first", "last", "x.npy"].map(|name| scratch.path(name))), 0);
    }
}
