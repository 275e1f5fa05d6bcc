//! Picture files and folders.

use elbo::data::{Axes, Dataset, Form, ImageShape, ReadOptions, Values};
use image::{GrayAlphaImage, GrayImage, ImageBuffer, ImageFormat, Luma, LumaA, Rgb, RgbImage};

use crate::support::*;

fn grey(height: u32, width: u32, shade: u8) -> Vec<u8> {
    encode(GrayImage::from_pixel(width, height, Luma([shade])), ImageFormat::Png)
}

#[test]
fn a_folder_takes_mixed_sizes_formats_and_stray_files() {
    let scratch = Scratch::new();
    scratch.file("dogs/b.PNG", grey(37, 53, 20));
    scratch.file("dogs/a.jpg", grey(10, 10, 10));
    scratch.file("cats/old/z.bmp", encode(RgbImage::from_pixel(53, 37, Rgb([255, 0, 51])), ImageFormat::Bmp));
    scratch.file("cats/._z.bmp", "a resource fork");
    scratch.file("notes.txt", "not a picture");
    let folder = Dataset::read(scratch.root(), &ReadOptions::default()).unwrap();
    assert_eq!(folder.form(), &Form::Pictures { channels: 3, height: 37, width: 53, axes: Axes::ChannelsLast });
    let planes = [255, 0, 51, 10, 10, 10, 20, 20, 20].map(|shade| vec![shade; 37 * 53]);
    assert_eq!(folder.values(), &Values::Bytes(planes.concat().into()));
    assert_eq!(carried(&folder), [("file", vec!["cats/old/z.bmp", "dogs/a.jpg", "dogs/b.PNG"])]);
    assert_eq!(folder.labels().unwrap().classes, ["cats", "dogs"]);
    assert_eq!(folder.labels().unwrap().of_example, [0, 1, 1]);
    assert_notice(&folder, "notes.txt");
    assert_notice(&folder, "resized 1 of 3");

    let small = Dataset::read(scratch.root(), &shaped("1x1x1")).unwrap();
    assert_eq!(small.values(), &Values::Bytes(vec![82, 10, 20].into()));
}

#[test]
fn every_lossless_format_keeps_its_pixels() {
    for name in ["a.png", "a.bmp", "a.gif", "a.tif", "a.webp", "a.ppm"] {
        let picture = RgbImage::from_raw(2, 1, vec![1, 2, 3, 250, 251, 252]).unwrap();
        let dataset = read(name, encode(picture, ImageFormat::from_path(name).unwrap())).unwrap();
        assert_eq!(dataset.values(), &Values::Bytes(vec![1, 250, 2, 251, 3, 252].into()), "{name}");
    }
}

#[test]
fn alpha_is_laid_over_white() {
    let picture = GrayAlphaImage::from_fn(3, 1, |x, _| LumaA([0, [255, 51, 0][x as usize]]));
    let png = encode(picture, ImageFormat::Png);
    assert_eq!(read("a.png", &png).unwrap().values(), &Values::Bytes(vec![0, 204, 255].into()));
    assert_eq!(
        read_with("a.png", &png, &shaped("1x3x2")).unwrap().values(),
        &Values::Bytes(vec![0, 0, 0, 255, 51, 0].into())
    );
}

#[test]
fn sixteen_bits_keep_their_depth() {
    let gradient = ImageBuffer::<Luma<u16>, _>::from_raw(3, 1, vec![1, 30_000, 65_535]).unwrap();
    let dataset = read("a.png", encode(gradient, ImageFormat::Png)).unwrap();
    assert_close(&values(&dataset), &[1.0 / 65_535.0, 30_000.0 / 65_535.0, 1.0], 1e-7);
}

#[test]
fn colourless_rgb_is_grey() {
    let scratch = Scratch::new();
    for shade in [7, 9] {
        scratch.file(&format!("{shade}.png"), encode(RgbImage::from_pixel(2, 1, Rgb([shade; 3])), ImageFormat::Png));
    }
    let folder = Dataset::read(scratch.root(), &ReadOptions::default()).unwrap();
    assert_eq!((folder.values(), folder.labels()), (&Values::Bytes(vec![7, 7, 9, 9].into()), None));
}

#[test]
fn exif_rotation_is_applied() {
    let white_left = GrayImage::from_fn(16, 8, |x, _| Luma([if x < 8 { 255 } else { 0 }]));
    let jpeg = encode(white_left, ImageFormat::Jpeg);
    let orientation_6 = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let dataset = read("a.jpg", [&jpeg[..2], orientation_6, &jpeg[2..]].concat()).unwrap();
    assert_eq!(dataset.form(), &Form::Pictures { channels: 1, height: 16, width: 8, axes: Axes::Grey });
    assert_close(&values(&dataset), &[[1.0; 64], [0.0; 64]].concat(), 0.02);
}

#[test]
fn photographs_are_shrunk() {
    let dataset = read("a.png", grey(600, 800, 77)).unwrap();
    assert_eq!(dataset.values(), &Values::Bytes(vec![77; 48 * 64].into()));
    assert_notice(&dataset, "48x64");
}

#[test]
fn a_corrupt_picture_is_named() {
    let busy = GrayImage::from_fn(64, 64, |x, y| Luma([(x * y * 37) as u8]));
    for (name, format) in [("cut.jpg", ImageFormat::Jpeg), ("cut.png", ImageFormat::Png)] {
        let (scratch, whole) = (Scratch::new(), encode(busy.clone(), format));
        scratch.file("a.png", grey(4, 4, 0));
        scratch.file(name, &whole[..whole.len() * 3 / 4]);
        assert_fails(Dataset::read(scratch.root(), &ReadOptions::default()), &[name, "cannot decode"]);
    }
    assert_fails(read("huge.pgm", "P5 100000 100000 255 "), &["huge.pgm", "limit"]);
    assert_fails(Dataset::read(Scratch::new().root(), &ReadOptions::default()), &["no pictures"]);
}

#[test]
fn image_shapes_parse() {
    assert_eq!("28x32".parse::<ImageShape>().unwrap(), ImageShape { height: 28, width: 32, channels: None });
    for text in ["28", "0x5", "2x2x5", "axb", "1x2x3x4"] {
        assert_fails(text.parse::<ImageShape>(), &["HxW"]);
    }
    assert_fails("99999x99999".parse::<ImageShape>(), &["over the limit"]);
}

#[test]
fn a_white_shape_on_a_clear_ground_stays_visible() {
    let icon = GrayAlphaImage::from_fn(3, 1, |x, _| LumaA([255, [255, 51, 0][x as usize]]));
    assert_eq!(
        read("a.png", encode(icon, ImageFormat::Png)).unwrap().values(),
        &Values::Bytes(vec![255, 51, 0].into())
    );
}

#[test]
fn a_folder_of_mostly_unreadable_pictures_says_how_to_convert_them() {
    let scratch = Scratch::new();
    let read = || Dataset::read(scratch.root(), &ReadOptions::default());
    scratch.file("0.png", grey(2, 2, 9));
    for name in ["1.HEIC", "2.HEIC"] {
        scratch.file(name, "");
    }
    assert_fails(read(), &["2 of its 3", "mogrify", "*.HEIC"]);
    for name in ["1.png", "2.png"] {
        scratch.file(name, grey(2, 2, 9));
    }
    assert_eq!(read().unwrap().len(), 3);
}
