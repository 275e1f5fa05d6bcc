//! Scratch files and checks that the tests share.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use elbo::data::{DataError, Dataset, Form, ReadOptions, Writer};
use flate2::Compression;
use flate2::write::GzEncoder;
use image::{DynamicImage, ImageFormat};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// The names in one of its folders, sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn read_with(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset, DataError> {
    Dataset::read(Scratch::new().file(name, bytes), options)
}

pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Dataset, DataError> {
    read_with(name, bytes, &ReadOptions::default())
}

pub fn write(path: &Path, form: &Form, values: &[f64]) {
    let mut writer = Writer::create(path, form, values.len() / form.features()).unwrap();
    writer.push(values).unwrap();
    writer.finish().unwrap();
}

pub fn expecting(training: &Dataset) -> ReadOptions {
    ReadOptions { expect: Some(training.expected()), ..ReadOptions::default() }
}

pub fn shaped(shape: &str) -> ReadOptions {
    ReadOptions { image_shape: Some(shape.parse().unwrap()), ..ReadOptions::default() }
}

pub fn labelled(labels: impl AsRef<Path>) -> ReadOptions {
    ReadOptions { labels: Some(labels.as_ref().to_str().unwrap().to_owned()), ..ReadOptions::default() }
}

pub fn values(dataset: &Dataset) -> Vec<f64> {
    (0..dataset.len()).flat_map(|index| dataset.example(index)).collect()
}

pub fn columns(dataset: &Dataset) -> Vec<&str> {
    let Form::Table { columns, .. } = dataset.form() else { panic!("not a table") };
    columns.iter().map(String::as_str).collect()
}

pub fn carried(dataset: &Dataset) -> Vec<(&str, Vec<&str>)> {
    dataset.carried().iter().map(|column| (column.name(), column.cells().collect())).collect()
}

#[track_caller]
pub fn assert_notice(dataset: &Dataset, part: &str) {
    assert!(dataset.notices().iter().any(|notice| notice.contains(part)), "no {part:?} in {:?}", dataset.notices());
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, DataError>, parts: &[&str]) {
    let Err(error) = result else { panic!("no error with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}

#[track_caller]
pub fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance || (a.is_nan() && b.is_nan());
    assert!(found.len() == wanted.len() && found.iter().zip(wanted).all(close), "{found:?} is not {wanted:?}");
}

pub fn npy(dtype: &str, fortran_order: bool, shape: &[usize], body: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let shape: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), body].concat()
}

pub fn idx(shape: &[u32], body: &[u8]) -> Vec<u8> {
    let axes = shape.iter().flat_map(|axis| axis.to_be_bytes());
    [0, 0, 8, shape.len() as u8].into_iter().chain(axes).chain(body.iter().copied()).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

pub fn encode(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// The same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
