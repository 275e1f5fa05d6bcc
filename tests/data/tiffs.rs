//! The TIFF files of scanners, cameras and microscopes.

use std::io::Cursor;

use elbo::data::{Dataset, ReadOptions, Values};
use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::{CMYK8, Gray8, Gray32Float, GrayI16};
use tiff::tags::Tag;

use crate::support::*;

/// One row of two pixels, with these tags of 16-bit values.
fn tiff(bytes: &[u8], tags: &[(Tag, &[u16])]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut page = encoder.image_directory().unwrap();
    let start = page.write_data(bytes).unwrap() as u16;
    let layout = [
        (Tag::ImageWidth, 2),
        (Tag::ImageLength, 1),
        (Tag::RowsPerStrip, 1),
        (Tag::StripOffsets, start),
        (Tag::StripByteCounts, bytes.len() as u16),
    ];
    layout.into_iter().for_each(|(tag, value)| page.write_tag(tag, value).unwrap());
    tags.iter().for_each(|&(tag, values)| page.write_tag(tag, values).unwrap());
    page.finish().unwrap();
    file.into_inner()
}

macro_rules! pages {
    ($start:ident, $colour:ty, $($page:expr),*) => {{
        let mut file = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::$start(&mut file).unwrap();
        $(encoder.write_image::<$colour>(2, 1, &$page).unwrap();)*
        file.into_inner()
    }};
}

#[test]
fn every_kind_of_sample_gives_its_shade() {
    let (kind, bits) = (Tag::PhotometricInterpretation, Tag::BitsPerSample);
    let mut palette = [0; 3 * 16];
    for part in palette.chunks_mut(16) {
        (part[5], part[2]) = (51 * 257, u16::MAX);
    }
    let with_alpha: [(Tag, &[u16]); 4] =
        [(kind, &[1]), (bits, &[8, 8]), (Tag::SamplesPerPixel, &[2]), (Tag::ExtraSamples, &[2])];
    for (name, file) in [
        ("big", pages!(new_big, Gray8, [51, 255])),
        ("float", pages!(new, Gray32Float, [0.2, 1.0])),
        ("signed", pages!(new, GrayI16, [6553, i16::MAX])),
        ("inks", pages!(new, CMYK8, [204, 204, 204, 0, 0, 0, 0, 0])),
        ("inverted", tiff(&[204, 0], &[(kind, &[0]), (bits, &[8])])),
        ("4 bits", tiff(&[0x3f], &[(kind, &[1]), (bits, &[4])])),
        ("palette", tiff(&[0x52], &[(kind, &[3]), (bits, &[4]), (Tag::ColorMap, &palette)])),
        ("alpha", tiff(&[51, 255, 9, 0], &with_alpha)),
    ] {
        let picture = read("a.tif", file).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_close(&values(&picture), &[0.2, 1.0], 2e-5);
    }
}

#[test]
fn each_page_of_a_stack_is_a_picture() {
    for stack in [pages!(new, Gray8, [1, 2], [3, 4], [5, 6]), pages!(new_big, Gray8, [1, 2], [3, 4], [5, 6])] {
        let pictures = read("cells.tif", stack).unwrap();
        assert_eq!(pictures.values(), &Values::Bytes(vec![1, 2, 3, 4, 5, 6].into()));
        assert_eq!(carried(&pictures), [("file", vec!["cells.tif#1", "cells.tif#2", "cells.tif#3"])]);
    }
}

#[test]
fn floats_keep_their_values_and_never_mix_with_another_scale() {
    let scratch = Scratch::new();
    scratch.file("a.tif", pages!(new, Gray32Float, [-40.0, 3000.5]));
    assert_eq!(values(&Dataset::read(scratch.root(), &ReadOptions::default()).unwrap()), [-40.0, 3000.5]);
    scratch.file("b.tif", pages!(new, Gray8, [1, 2]));
    assert_fails(Dataset::read(scratch.root(), &ReadOptions::default()), &["one scale"]);
}
