//! `-`, and the options that settle how a file is read.

use std::fs::File;

use crate::support::{SMALL, Scratch, finish};

#[test]
fn a_dash_is_standard_input_and_standard_output() {
    let scratch = Scratch::with_model();
    for command in ["score", "encode", "reconstruct"] {
        scratch.ok(&format!("{command} m t.csv -o file.csv"));
        let mut piped = scratch.command(&format!("{command} m - -o - --json"));
        piped.stdin(File::open(scratch.path("t.csv")).unwrap());
        assert_eq!(finish(&mut piped, 0).stdout, scratch.text("file.csv"));
    }
    assert_eq!(scratch.ok("sample m -n 3 -o -").stdout.lines().count(), 4);
    assert_eq!(scratch.names(""), ["file.csv", "m", "t.csv"]);
}

#[test]
fn the_reading_options_reach_training_and_later_files() {
    let scratch = Scratch::new();
    scratch.write("t.txt", b"gain~2\n\xe9~b\n1,250~2\n3,500~5\n");
    let options = "--delimiter ~ --header 2 --encoding cp1251";
    scratch.fails(&format!("train t.txt -o m {options}"), 1, &["1,250", "--decimal"]);
    scratch.ok(&format!("train t.txt -o m {SMALL} --epochs 1 {options} --decimal ,"));
    scratch.ok(&format!("reconstruct m t.txt -o again.csv {options}"));
    assert!(scratch.numbers("again.csv", "й").iter().all(|cell| (1.0..4.0).contains(cell)));
    scratch.fails("score m t.txt -o - --header 0", 2, &["--header", "the first is 1"]);
}
