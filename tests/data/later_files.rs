//! Data that is matched to what a model was trained on.

use elbo::data::{Dataset, Expected, Form, ReadOptions, Values};
use image::{ImageFormat, Rgb, RgbImage};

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
    assert_fails(read_with("t.csv", "time,Size\n1,2\n", &table), &["needs \"size\"", "\"Size\""]);
    assert_fails(read_with("t.csv", "time,size\n1,big\n", &table), &["line 2", "\"big\""]);
    assert_fails(read_with("t.csv", "1,2,3\n", &table), &["3 columns", "2 columns"]);
    assert_fails(Dataset::read("shapes", &table), &["pictures", "a table of 2 columns"]);
    let pictures = expecting(&Dataset::pictures(&[0; 6], 1, 2, 3).unwrap());
    assert_fails(read_with("a", idx(&[1, 3, 2], &[0; 6]), &pictures), &["3x2x1", "2x3x1"]);
}

#[test]
fn codes_are_found_among_carried_columns() {
    let expected = Expected { form: Form::numbered("z", 2), origin: vec![0.0; 2] };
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
    assert_eq!(read_with("a.png", file, &options).unwrap().values(), &Values::Bytes(vec![150, 150]));
    assert_eq!(read_with("t.csv", "p,q\n3,200\n", &options).unwrap().values(), &Values::Bytes(vec![3, 200]));
}
