//! Damaged input gives a sound dataset or an error that names the file, never a panic.

use elbo::data::{DataError, Dataset, ReadOptions};
use image::{ImageFormat, Rgb, RgbImage};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::*;

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let picture = |name| {
        let picture = RgbImage::from_fn(6, 5, |x, y| Rgb([x as u8 * 40, y as u8 * 50, 9]));
        (name, encode(picture, ImageFormat::from_path(name).unwrap()))
    };
    let mut samples = vec![
        ("t.csv", b"Title\nid;a;b\n\"x\";1,5;2\ny;;4\n".to_vec()),
        ("a.npy", npy("<f4", true, &[2, 3], &[1; 24])),
        ("b.npy", npy("|u1", false, &[2, 2, 2, 3], &[7; 24])),
        ("images", idx(&[2, 3, 4], &[7; 24])),
        ("images.gz", gzip(&idx(&[2, 3, 4], &[7; 24]))),
    ];
    samples.extend(["a.png", "a.jpg", "a.gif", "a.bmp", "a.tif", "a.webp", "a.ppm"].map(picture));
    #[cfg(all(feature = "archives", feature = "json", feature = "parquet", feature = "sheets"))]
    samples.extend(crate::formats::samples());
    samples
}

fn assert_sound(name: &str, result: Result<Dataset, DataError>) {
    match result {
        Err(error) => assert!(error.to_string().contains(name), "{error}"),
        Ok(dataset) => {
            assert!(!dataset.is_empty());
            assert!(dataset.carried().iter().all(|column| column.len() == dataset.len()));
            assert_eq!(dataset.origin().len(), dataset.form().features());
            assert!(dataset.statistics().iter().all(|feature| feature.variance.is_finite()));
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn changed_and_cut_files(
        (name, mut bytes) in select(samples()),
        changes in vec((any::<Index>(), any::<u8>()), 0..4),
        cut in proptest::option::weighted(0.3, any::<Index>()),
    ) {
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        bytes.truncate(cut.map_or(bytes.len(), |at| at.index(bytes.len())));
        assert_sound(name, read(name, bytes));
    }

    #[test]
    fn jumbled_text(text in "([01a,,;\t \n\n\r\"#.%-]|NA|1e99|\u{a0}){0,30}", option in 0..4usize) {
        let model = expecting(&read("t.csv", "a\n1\n").unwrap());
        let options = [ReadOptions::default(), labelled("a"), shaped("1x2"), model];
        assert_sound("t.csv", read_with("t.csv", text, &options[option]));
    }
}
