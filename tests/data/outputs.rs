//! What the writers write, and what they leave alone.

use std::fs;

use elbo::data::{Axes, DataError, Form, Scores, TextColumn, Writer, check_output, grid, write_atomically};

use crate::support::*;

const DOT: Form = Form::Pictures { channels: 1, height: 1, width: 1, axes: Axes::Grey };

#[test]
fn csv_numbers_are_short_and_keep_huge_offsets() {
    let scratch = Scratch::new();
    let rows = [[0.1f32.into(), 1700000000.12501, 48.85837012], [1.0 / 3.0, 1700000060.0, 48.85838012]];
    write(&scratch.path("o.csv"), &Form::numbered("x", 3), rows.as_flattened());
    let text = fs::read_to_string(scratch.path("o.csv")).unwrap();
    assert_eq!(text, "x0,x1,x2\n0.1,1700000000.125,48.85837012\n0.33333334,1700000060,48.85838012\n");
}

#[test]
fn formulas_stay_text_and_names_still_match() {
    let scratch = Scratch::new();
    let training = read("t.csv", "=a\n1\n").unwrap();
    let ids = TextColumn::new("@id", ["=1+2", "-3", "+x,y"]);
    let mut writer = Writer::create(&scratch.path("o.csv"), training.form(), 3).unwrap().carrying(&[ids]);
    writer.push(&[1.0, -2.0, 3.0]).unwrap();
    writer.finish().unwrap();
    let text = fs::read_to_string(scratch.path("o.csv")).unwrap();
    assert_eq!(text, "'@id,'=a\n'=1+2,1\n-3,-2\n\"'+x,y\",3\n");
    assert_eq!(values(&read_with("o.csv", text, &expecting(&training)).unwrap()), [1.0, -2.0, 3.0]);
}

#[test]
fn scores_go_to_csv_or_npy() {
    let scratch = Scratch::new();
    let (carried, names) = ([TextColumn::new("score", ["u", "v"])], ["a".to_owned(), "b".to_owned()]);
    let scores = Scores {
        schema: Default::default(),
        values: vec![0.1, 1e30],
        anomalies: vec![false, true],
        p_values: vec![0.5, f32::NAN],
        nll: vec![-2.5, 7.5],
        worst_columns: Some(vec![1, 0]),
        expected: Some(vec![3.25, 1.7e9 + 1.0]),
    };
    let write = |name| scores.write(&scratch.path(name), &carried, &names);
    write("s.csv").unwrap();
    let text = fs::read_to_string(scratch.path("s.csv")).unwrap();
    let header = "score_input,score,anomaly,worst_column,expected,p_value,nll";
    assert_eq!(text, format!("{header}\nu,0.1,0,b,3.25,0.5,-2.5\nv,1e30,1,a,1700000001,,7.5\n"));
    write("s.npy").unwrap();
    let array = npyz::NpyFile::new(fs::File::open(scratch.path("s.npy")).unwrap()).unwrap();
    assert_eq!((array.shape().to_vec(), array.into_vec::<f32>().unwrap()), (vec![2], vec![0.1, 1e30]));
    assert_fails(write("s.png"), &["s.png", ".csv or .npy"]);
}

#[test]
fn a_grid_has_gaps_and_clamps() {
    let picture = grid(&[-1.0, 0.5, 2.0], 1, 1, 1, 2).into_luma8();
    assert_eq!(picture.dimensions(), (4, 4));
    assert_eq!([(0, 0), (3, 0), (0, 3)].map(|at| picture[at].0[0]), [0, 128, 255]);

    let scratch = Scratch::new();
    let mut writer = Writer::create(&scratch.path("g.png"), &DOT, 3).unwrap().shading(10.0, 20.0);
    writer.push(&[10.0, 15.0, 20.0]).unwrap();
    writer.finish().unwrap();
    assert_eq!(image::open(scratch.path("g.png")).unwrap().into_luma8(), picture);
}

#[test]
fn a_folder_output_replaces_only_its_own_files() {
    let scratch = Scratch::new();
    let mine = scratch.file("out/000000.png", "mine");
    write(&scratch.path("out/"), &DOT, &[0.0, 0.5, 1.0]);
    write(&scratch.path("out/"), &DOT, &[1.0]);
    assert_eq!(scratch.names("out"), ["000000.png", "elbo-000000.png"]);
    assert_eq!(fs::read(mine).unwrap(), b"mine");
}

#[test]
fn an_unfinished_output_changes_nothing() {
    let scratch = Scratch::new();
    let old = scratch.file("o.npy", "old");
    for name in ["o.npy", "o.csv", "o.png", "new/deep/"] {
        let mut writer = Writer::create(&scratch.path(name), &DOT, 2).unwrap();
        writer.push(&[0.5]).unwrap();
        assert_fails(writer.finish(), &["1 examples", "of 2"]);
    }
    assert_eq!((scratch.names(""), fs::read(old).unwrap()), (vec!["o.npy".to_owned()], b"old".to_vec()));
}

#[test]
fn impossible_outputs_are_refused_at_once() {
    let scratch = Scratch::new();
    let table = Form::numbered("z", 2);
    assert_fails(Writer::create(&scratch.path("o.png"), &table, 1), &["a table", ".csv"]);
    assert_fails(Writer::create(&scratch.path("o.xlsx"), &table, 1), &["o.xlsx", ".npy"]);
    assert_fails(Writer::create(&scratch.path("o.png"), &DOT, 1 << 30), &["grid", "over the limit"]);
    assert_fails(Writer::create(&scratch.path("o.npy"), &DOT, usize::MAX), &["over the limit"]);
    assert_fails(check_output(&scratch.path("absent/o.csv"), &[]), &["o.csv", "folder does not exist"]);
    assert_fails(check_output(scratch.root(), &[]), &["is a folder"]);
    scratch.file("file", "");
    assert_fails(check_output(&scratch.path("file/"), &[]), &["cannot write"]);
}

#[test]
fn no_output_overwrites_an_input() {
    let scratch = Scratch::new();
    let (table, photos) = (scratch.file("t.csv", "1"), scratch.path("photos"));
    let earlier = scratch.file("samples/elbo-000000.png", "");
    scratch.file("photos/a.png", "");
    fs::hard_link(&table, scratch.path("link.csv")).unwrap();
    let check = |name| check_output(&scratch.path(name), &[&table, &photos, &earlier, "shapes".as_ref()]);
    for name in ["t.csv", "photos/../t.csv", "link.csv", "photos/grid.png", "photos/", "photos/new/deep/", "samples/"] {
        assert_fails(check(name), &["would change the input"]);
    }
    for name in ["o.csv", "new/", "./"] {
        check(name).unwrap();
    }
    assert_eq!(scratch.names(""), ["link.csv", "photos", "samples", "t.csv"]);
}

#[test]
fn an_atomic_write_gives_an_ordinary_file() {
    let scratch = Scratch::new();
    let (ordinary, path) = (scratch.file("ordinary", ""), scratch.path("model"));
    write_atomically(&path, b"first").unwrap();
    write_atomically(&path, b"second").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"second");
    assert_eq!(fs::metadata(path).unwrap().permissions(), fs::metadata(ordinary).unwrap().permissions());
    assert_eq!(scratch.names(""), ["model", "ordinary"]);
}

#[cfg(unix)]
#[test]
fn symbolic_links_are_followed() {
    let scratch = Scratch::new();
    let (target, link) = (scratch.file("target", "old"), scratch.path("link"));
    std::os::unix::fs::symlink(&target, &link).unwrap();
    assert_fails(check_output(&link, &[&target]), &["would change the input"]);
    write_atomically(&link, b"new").unwrap();
    assert_eq!(fs::read(target).unwrap(), b"new");
}

fn write_named(scratch: &Scratch, names: &[&str]) -> Result<(), DataError> {
    let mut writer =
        Writer::create(&scratch.path("out/"), &DOT, names.len())?.carrying(&[TextColumn::new("file", names)]);
    writer.push(&vec![0.2; names.len()])?;
    writer.finish()
}

#[test]
fn pictures_keep_their_names_within_the_output_folder() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        write_named(&scratch, &["a.jpg", "a.png", "cats/Tom.JPG", "stack.tif#07", "../up.png"]).unwrap();
    }
    assert_eq!(scratch.names("out"), ["a.jpg.png", "a.png", "cats", "stack-07.png", "up.png"]);
    assert_eq!((scratch.names("out/cats"), scratch.names("")), (vec!["Tom.png".into()], vec!["out".into()]));
    assert_eq!(image::open(scratch.path("out/a.png")).unwrap().as_bytes(), [51]);
}

#[test]
fn a_named_picture_never_replaces_the_users_own() {
    let scratch = Scratch::new();
    let mine = scratch.file("out/b.png", "mine");
    assert_fails(write_named(&scratch, &["a.jpg", "b.jpg"]), &["b.png", "did not write"]);
    assert_eq!((scratch.names("out"), fs::read(mine).unwrap()), (vec!["b.png".into()], b"mine".to_vec()));
}
