//! A float32 `.npy` file.

use std::io::{self, Write};
use std::path::Path;

use npyz::{DType, WriteOptions, WriterBuilder};

use crate::data::files::Draft;
use crate::data::origin::narrow;

pub struct NpyFile {
    file: Draft,
    order: Vec<usize>,
}

impl NpyFile {
    /// `order` gives the feature for each place in one of the file's examples.
    pub fn create(path: &Path, shape: &[usize], order: Vec<usize>) -> io::Result<Self> {
        let shape: Vec<u64> = shape.iter().map(|&axis| axis as u64).collect();
        let header = WriteOptions::new_header_only().dtype(DType::parse("'<f4'")?).shape(&shape);
        Ok(Self { file: header.writer(Draft::create(path)?).write_header_only()?, order })
    }

    pub fn write<T: Copy + Into<f64>>(&mut self, examples: &[T]) -> io::Result<()> {
        let mut floats = Vec::with_capacity(examples.len());
        for example in examples.chunks(self.order.len()) {
            floats.extend(self.order.iter().map(|&feature| narrow(example[feature].into()).to_le_bytes()));
        }
        self.file.write_all(floats.as_flattened())
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.publish()
    }
}
