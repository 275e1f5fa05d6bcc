//! IDX and `.npy` files, and files of labels.

use elbo::data::{Axes, Dataset, Form, Values};

use crate::support::*;

#[test]
fn every_real_type_reads_in_both_byte_orders() {
    macro_rules! bytes {
        ($($code:literal: $type:ty),*) => {
            [$(($code, [0, 1, 2, 100].map(|x: u8| (x as $type).to_le_bytes().to_vec()))),*]
        };
    }
    let whole = bytes!("u1": u8, "u2": u16, "u4": u32, "u8": u64, "i1": i8, "i2": i16, "i4": i32, "i8": i64);
    let half = ("f2", [0, 0x3c00, 0x4000, 0x5640].map(|bits: u16| bits.to_le_bytes().to_vec()));
    for (code, mut elements) in whole.into_iter().chain(bytes!("f4": f32, "f8": f64)).chain([half]) {
        for order in ['<', '>'] {
            let table = read("a.npy", npy(&format!("{order}{code}"), false, &[2, 2], &elements.concat())).unwrap();
            assert_eq!(values(&table), [0.0, 1.0, 2.0, 100.0], "{order}{code}");
            elements.iter_mut().for_each(|element| element.reverse());
        }
    }
    assert_eq!(values(&read("a.npy", npy("|i1", false, &[1, 1], &[255])).unwrap()), [-1.0]);
    assert_eq!(values(&read("a.npy", npy("|b1", false, &[1, 2], &[1, 0])).unwrap()), [1.0, 0.0]);
}

#[test]
fn fortran_order_gives_what_c_order_gives() {
    for shape in [vec![20_000, 3], vec![2, 3, 5], vec![2, 5, 6, 3], vec![4, 3, 5, 6]] {
        let count: usize = shape.iter().product();
        let (mut c, mut fortran) = (vec![[0; 2]; count], vec![[0; 2]; count]);
        for (at, element) in c.iter_mut().enumerate() {
            let (place, _) =
                shape.iter().rev().fold((0, at), |(place, rest), axis| (place * axis + rest % axis, rest / axis));
            *element = (at as u16).to_le_bytes();
            fortran[place] = *element;
        }
        let from_c = read("a.npy", npy("<u2", false, &shape, c.as_flattened())).unwrap();
        let from_fortran = read("a.npy", npy("<u2", true, &shape, fortran.as_flattened())).unwrap();
        assert_eq!(from_c.fingerprint(), from_fortran.fingerprint(), "{shape:?}");
    }
}

#[test]
fn channels_may_come_first_or_last() {
    let bytes: Vec<u8> = (0..75).collect();
    let last = read("a.npy", npy("|u1", false, &[1, 5, 5, 3], &bytes)).unwrap();
    assert_eq!(last.form(), &Form::Pictures { channels: 3, height: 5, width: 5, axes: Axes::ChannelsLast });
    assert_eq!(last.values(), &Values::Bytes((0..3).flat_map(|channel| (channel..75).step_by(3)).collect()));
    let first = read("a.npy", npy("|u1", false, &[1, 3, 5, 5], &bytes)).unwrap();
    assert_eq!(first.form(), &Form::Pictures { channels: 3, height: 5, width: 5, axes: Axes::ChannelsFirst });
    assert_eq!(first.values(), &Values::Bytes(bytes.into()));
}

#[test]
fn integer_pixels_are_scaled_and_floats_are_not() {
    let pixels = |dtype, body: &[u8]| read("a.npy", npy(dtype, false, &[1, 1, 2], body)).unwrap().values().clone();
    assert_eq!(pixels("<u2", &[0, 0, 255, 255]), Values::Floats(vec![0.0, 1.0].into()));
    assert_eq!(pixels("<i4", &[3, 0, 0, 0, 255, 0, 0, 0]), Values::Bytes(vec![3, 255].into()));
    assert_eq!(pixels("|b1", &[0, 1]), Values::Bytes(vec![0, 255].into()));
    assert_eq!(pixels("<i2", &[255, 255, 0, 1]), Values::Floats(vec![-1.0, 256.0].into()));
    assert_eq!(
        pixels("<f4", [2f32, 255.0].map(f32::to_le_bytes).as_flattened()),
        Values::Floats(vec![2.0, 255.0].into())
    );
}

#[test]
fn labels_come_from_a_file_of_any_kind() {
    let scratch = Scratch::new();
    let pictures = scratch.file("images-idx3-ubyte.gz", gzip(&idx(&[3, 1, 2], &[9; 6])));
    let files = [
        scratch.file("labels-idx1-ubyte.gz", gzip(&idx(&[3], &[10, 2, 10]))),
        scratch.file("labels.npy", npy("<f4", false, &[3, 1], [10f32, 2.0, 10.0].map(f32::to_le_bytes).as_flattened())),
        scratch.file("labels.txt", "10\n2\n10"),
        scratch.file("labels.csv", "class\r\n10\r\n2.0\r\n10\r\n"),
        scratch.file("saved.txt", "1.000e+01\n2.000e+00\n1.000e+01\n"),
    ];
    for file in files {
        let dataset = Dataset::read(&pictures, &labelled(&file)).unwrap();
        assert_eq!(dataset.labels().unwrap().classes, ["2", "10"], "{file:?}");
        assert_eq!(dataset.labels().unwrap().of_example, [1, 0, 1]);
    }
    let long = labelled(scratch.file("long.txt", "1\n2\n3\n4\n"));
    assert_fails(Dataset::read(&pictures, &long), &["long.txt", "4 labels for 3"]);
    assert_fails(Dataset::read(&pictures, &labelled(&pictures)), &["not labels"]);
}

#[test]
fn a_column_of_an_array_may_hold_the_labels() {
    let table = read_with("a.npy", npy("|u1", false, &[2, 2], &[5, 1, 6, 0]), &labelled("x1")).unwrap();
    assert_eq!((values(&table), carried(&table)), (vec![5.0, 6.0], vec![("x1", vec!["1", "0"])]));
    assert_eq!(table.labels().unwrap().of_example, [1, 0]);
}

#[test]
fn faults_are_named() {
    let mut bad_checksum = gzip(&idx(&[1, 1, 2], &[1, 2]));
    let checksum = bad_checksum.len() - 8;
    bad_checksum[checksum] ^= 1;
    let cases: [(Vec<u8>, &[&str]); 12] = [
        (idx(&[1_000_000, 28, 28], &[0; 9]), &["less data"]),
        (gzip(&idx(&[2, 2, 2], &[0; 7])), &["less data"]),
        (idx(&[1, 2, 2], &[0; 5]), &["more data"]),
        (idx(&[1, u32::MAX, u32::MAX], &[]), &["over the limit"]),
        (idx(&[0, 2, 2], &[]), &["no examples"]),
        (bad_checksum, &["damaged compressed"]),
        (npy("<f4", false, &[usize::MAX, usize::MAX], &[]), &["over the limit"]),
        (npy("<c8", false, &[1, 1], &[0; 8]), &["<c8", "real numbers"]),
        (npy("|u1", false, &[1, 5, 5, 5], &[0; 125]), &["[1, 5, 5, 5]", "channels"]),
        (npy("<f4", false, &[1, 1, 1], &f32::NAN.to_le_bytes()), &["NaN", "finite"]),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), &["header"]),
        (b"1,2\n".to_vec(), &["damaged .npy"]),
    ];
    for (bytes, parts) in cases {
        assert_fails(read("a.npy", bytes), parts);
    }
}

#[test]
fn one_axis_is_one_column_and_infinity_is_missing() {
    let table =
        read("a.npy", npy("<f4", false, &[2], [3.0, f32::INFINITY].map(f32::to_le_bytes).as_flattened())).unwrap();
    assert_eq!(table.form(), &Form::numbered("x", 1));
    assert_close(&values(&table), &[3.0, f64::NAN], 0.0);
}

#[test]
fn a_large_array_is_mapped() {
    let scratch = Scratch::new();
    let header = npy("|u1", false, &[257, 1024, 1024], &[]);
    let path = scratch.file("a.npy", [&header[..], &[51]].concat());
    let file = std::fs::File::options().append(true).open(&path).unwrap();
    file.set_len(header.len() as u64 + (257 << 20)).unwrap();
    let pictures = Dataset::read(path, &Default::default()).unwrap();
    assert!(matches!(pictures.values(), Values::Bytes(bytes) if bytes.is_mapped()));
    assert_eq!((pictures.len(), &pictures.example(0)[..2]), (257, &[0.2, 0.0][..]));
}
