//! Data that is matched to what a model was trained on.

use elbo::data::{Dataset, DecimalMark, Expected, Form, ReadOptions, Values};
use image::{GrayImage, ImageFormat, Rgb, RgbImage};

use crate::support::*;

fn training() -> Dataset {
    read("t.csv", "time,size\n1700000000.5,2\n1700000100.25,3\n1700000200,5\n").unwrap()
}

#[test]
fn a_rows_bits_depend_on_that_row_alone() {
    let training = training();
    let row = training.select(&[2]);
    for text in ["size,extra,time\n5,9,1700000200\n", "1700000200,5\n", "u7,1700000200,5\n"] {
        let later = read_with("t.csv", text, &expecting(&training)).unwrap();
        assert_eq!((later.form(), later.fingerprint()), (row.form(), row.fingerprint()), "{text:?}");
    }
    let array = npy("<f8", false, &[1, 2], [1700000200f64, 5.0].map(f64::to_le_bytes).as_flattened());
    assert_eq!(read_with("a.npy", array, &expecting(&training)).unwrap().fingerprint(), row.fingerprint());
}

#[test]
fn extra_columns_are_carried_and_empty_ones_are_missing() {
    let later = read_with("t.csv", "size,extra,time\n5,9,\n", &expecting(&training())).unwrap();
    assert_close(&values(&later), &[f64::NAN, 5.0], 0.0);
    assert_eq!(carried(&later), [("extra", vec!["9"])]);
}

#[test]
fn a_mismatch_says_what_differs() {
    let table = expecting(&training());
    assert_fails(read_with("t.csv", "time,width\n1,2\n", &table), &["needs \"size\"", "\"width\""]);
    assert_fails(read_with("t.csv", "time,size\n1,big\n", &table), &["line 2", "\"big\""]);
    assert_fails(read_with("t.csv", "1,2,3\n", &table), &["3 columns", "2 columns"]);
    assert_fails(Dataset::read("shapes", &table), &["pictures", "a table of 2 columns"]);
    let pictures = expecting(&Dataset::pictures(&[0; 6], 1, 2, 3).unwrap());
    assert_fails(read_with("a", idx(&[1, 3, 2], &[0; 6]), &pictures), &["3x2x1", "2x3x1"]);
}

#[test]
fn codes_are_found_among_carried_columns() {
    let expected = Expected { form: Form::numbered("z", 2), origin: vec![0.0; 2], conventions: Default::default() };
    let codes = ReadOptions { expect: Some(expected), ..ReadOptions::default() };
    for text in ["label,z0,z1\n7,1,2\n", "u,v\n1,2\n"] {
        assert_eq!(values(&read_with("z.csv", text, &codes).unwrap()), [1.0, 2.0]);
    }
    assert_fails(read_with("z.csv", "z0,z1,z2\n1,2,3\n", &codes), &["3 columns", "2 columns"]);
}

#[test]
fn files_and_rows_take_the_form_of_a_picture_model() {
    let options = expecting(&Dataset::pictures(&[0; 2], 1, 1, 2).unwrap());
    let file = encode(RgbImage::from_pixel(9, 7, Rgb([0, 255, 0])), ImageFormat::Png);
    assert_eq!(read_with("a.png", file, &options).unwrap().values(), &Values::Bytes(vec![150, 150].into()));
    assert_eq!(read_with("t.csv", "p,q\n3,200\n", &options).unwrap().values(), &Values::Bytes(vec![3, 200].into()));
}

/// The first example of a later file.
fn first(text: impl AsRef<[u8]>, training: &Dataset) -> Vec<f64> {
    read_with("later", text, &expecting(training)).unwrap().example(0)
}

fn folded(text: &str) -> Dataset {
    read_with("t.csv", text, &shaped("1x2")).unwrap()
}

#[test]
fn a_pixels_scale_comes_from_training_and_not_from_its_neighbours() {
    for (training, row, wanted) in [
        ("7,200", "0,1", [0.0, 1.0 / 255.0]),
        ("7,200", "0.5,1", [0.5, 1.0]),
        ("7,1000", "51,200", [51.0, 200.0]),
        ("1,0", "0,1", [0.0, 1.0]),
        ("0.5,1", "0,1", [0.0, 1.0]),
        ("0.5,1", "51,255", [0.2, 1.0]),
    ] {
        let training = folded(&format!("p,q\n{training}\n"));
        for neighbour in ["", "9,200\n", "9,1000\n", "0.25,0.5\n"] {
            assert_close(&first(format!("p,q\n{row}\n{neighbour}"), &training), &wanted, 1e-7);
        }
    }
}

#[test]
fn arrays_keep_the_white_of_their_type() {
    let arrays = [
        npy("|u1", false, &[1, 1, 2], &[51, 255]),
        npy("<u2", false, &[1, 1, 2], [13107u16, 65535].map(u16::to_le_bytes).as_flattened()),
        npy("<f4", false, &[1, 1, 2], [0.2f32, 1.0].map(f32::to_le_bytes).as_flattened()),
    ];
    let trainings = arrays.each_ref().map(|array| read("a.npy", array).unwrap());
    for training in &trainings {
        arrays.iter().for_each(|later| assert_close(&first(later, training), &[0.2, 1.0], 1e-7));
    }
    assert_close(&first("p,q\n0,255\n", &trainings[1]), &[0.0, 255.0 / 65535.0], 1e-7);
}

#[test]
fn the_training_files_decimal_marks_settle_an_ambiguous_file() {
    let german = read("t.csv", "a;b;c\n7.725;2,7;5\n8.532;-1,6;7\n1.002;0,5;1\n").unwrap();
    for text in ["a;b;c\n5.123;2;3\n", "a;b;c\n5.123;2;3\n4.100;1,5;3\n"] {
        assert_close(&first(text, &german), &[5123.0, 2.0, 3.0], 1e-3);
    }
    for text in ["a;b;c\n5.123;2;3\n4.100;1.5;3\n", "a,b,c\n5.123,2,3\n"] {
        assert_close(&first(text, &german), &[5.123, 2.0, 3.0], 1e-3);
    }
    let english = read("t.csv", "a;b\n1,234.5;2\n7.5;3\n").unwrap();
    assert_close(&first("a;b\n5,123;2\n", &english), &[5123.0, 2.0], 1e-3);
}

#[test]
fn folded_columns_are_matched_by_name() {
    let (training, scratch) = (folded("p,q\n51,255\n"), Scratch::new());
    write(&scratch.path("own.csv"), training.form(), &[0.2, 1.0]);
    for text in ["q,extra,p\n255,9,51\n", "51,255\n", &std::fs::read_to_string(scratch.path("own.csv")).unwrap()] {
        assert_close(&first(text, &training), &[0.2, 1.0], 1e-7);
    }
    assert_fails(read_with("t.csv", "p,r\n1,2\n", &expecting(&training)), &["needs \"q\""]);
}

#[test]
fn a_later_file_in_another_dialect_is_never_a_thousand_times_off() {
    let english = read("t.csv", "a,b\n21.453,998.030\n19.2,1003.5\n").unwrap();
    for text in
        ["a;b\n21,453;998,030\n", "a;b\n21.453;998.030\n", "a\tb\n21,453\t998,030\n", "a,b\n\"21,453\",\"998,030\"\n"]
    {
        match read_with("later", text, &expecting(&english)) {
            Ok(later) => assert_close(&values(&later), &[21.453, 998.03], 1e-4),
            open => assert_fails(open, &["line 2", "option `decimal=comma`"]),
        }
    }
    assert_close(&first("a;b\n21,453;998,030\n", &english), &[21.453, 998.03], 1e-4);
    let counts = read("t.csv", "a,b\n21453,998030\n19200,100350\n").unwrap();
    assert_fails(
        read_with("later", "a;b\n21.453;998.030\n", &expecting(&counts)),
        &["21.453", "option `decimal=comma`"],
    );
    let told = ReadOptions { decimal: Some(DecimalMark::Comma), ..expecting(&counts) };
    assert_eq!(values(&read_with("later", "a;b\n21.453;998.030\n", &told).unwrap()), [21453.0, 998030.0]);
}

#[test]
fn names_match_in_another_case_unless_two_could_be_meant() {
    assert_eq!(first("SIZE,Time\n5,1700000200\n", &training()), [1700000200.0, 5.0]);
    let later = read_with("t.csv", "Size,SIZE,time\n5,6,7\n", &expecting(&training()));
    assert_fails(later, &["needs \"size\""]);
}

#[test]
fn pictures_are_put_on_the_scale_of_training_or_refused() {
    let trained = |pixels: [f32; 2]| expecting(&Dataset::float_pictures(&pixels, 1, 1, 2).unwrap());
    let array = |pixels: [f32; 2]| npy("<f4", false, &[1, 1, 2], pixels.map(f32::to_le_bytes).as_flattened());
    let png = encode(GrayImage::from_raw(2, 1, vec![51, 255]).unwrap(), ImageFormat::Png);
    assert_eq!(values(&read_with("a.png", &png, &trained([40.0, 250.0])).unwrap()), [51.0, 255.0]);
    assert_close(&values(&read_with("a.npy", array([51.0, 255.0]), &trained([0.1, 0.9])).unwrap()), &[0.2, 1.0], 1e-7);
    assert_fails(read_with("a.png", &png, &trained([-1.0, 1.0])), &["0 to 255", "-1 to 1"]);
    assert_fails(read_with("a.npy", array([0.2, 1.0]), &trained([40.0, 250.0])), &["0.2 to 1", "40 to 250"]);
    assert_fails(read_with("a.npy", array([50.5, 254.5]), &trained([0.1, 0.9])), &["254.5", "0 to 1"]);
}
