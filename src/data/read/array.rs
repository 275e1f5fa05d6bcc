//! The body of a binary array, read in blocks of examples as a table or as pictures.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use super::columns::{ColumnRoles, ColumnType};
use super::element::{Element, Number};
use super::input::{Input, spool, unreadable};
use super::notice::Notice;
use super::pixels::Pixels;
use crate::data::dataset::block_rows;
use crate::data::form::numbered_names;
use crate::data::storage::SizeHint;
use crate::data::{Axes, DataError, Dataset, Form, ReadOptions, Result, TextColumn, limits};

pub struct ArrayReader {
    format: &'static str,
    input: Input,
    shape: Vec<usize>,
    element: Element,
    fortran_order: bool,
}

impl ArrayReader {
    /// Checks what a header says against the limits and the file's size. `input` stands just after that header.
    pub fn new(format: &'static str, input: Input, shape: &[u64], element: Element, fortran: bool) -> Result<Self> {
        if shape.is_empty() || shape.len() > 4 {
            return Err(DataError::ArrayShape(shape.to_vec()));
        }
        let shape: Vec<usize> = shape.iter().map(|&axis| axis.try_into().unwrap_or(usize::MAX)).collect();
        let values = limits::values(shape[0], limits::features(&shape[1..])?)?;
        let array = Self { format, input, element, fortran_order: fortran && shape.len() > 1, shape };
        if (values * element.size()) as u64 > array.input.most_bytes {
            return Err(array.wrong_length("less"));
        }
        Ok(array)
    }

    pub fn into_dataset(self, options: &ReadOptions) -> Result<Dataset> {
        if self.shape.len() <= 2 { self.into_table(options) } else { self.into_pictures(options) }
    }

    pub fn into_labels(self) -> Result<TextColumn> {
        if self.features() != 1 {
            return Err(DataError::NotLabels(format!("an array of shape {:?}", self.shape)));
        }
        let (element, mut names) = (self.element, TextColumn::empty(""));
        self.for_each_block(|bytes| {
            bytes.chunks(element.size()).for_each(|label| names.push(&element.to_text(label)));
            Ok(())
        })?;
        Ok(names)
    }

    fn into_table(self, options: &ReadOptions) -> Result<Dataset> {
        let (width, element, size) = (self.features(), self.element, self.element.size());
        let mut roles =
            ColumnRoles::new(numbered_names("x", width), false, &vec![ColumnType::Numbers; width], options)?;
        let mut rows = roles.start(options, Some(element.number), self.size_hint())?;
        let mut infinities = 0;
        self.for_each_block(|bytes| {
            for (column, cells) in &mut rows.carried {
                bytes.chunks(width * size).for_each(|row| cells.push(&element.to_text(&row[*column * size..][..size])));
            }
            let mut features = Vec::with_capacity(bytes.len() / size);
            for row in element.decode(bytes).chunks(width) {
                features.extend(roles.features.iter().map(|&column| row[column]));
            }
            for value in features.iter_mut().filter(|value| value.is_infinite()) {
                (*value, infinities) = (f64::NAN, infinities + 1);
            }
            rows.push(bytes.len() / (width * size), &features)
        })?;
        roles.notices.extend((infinities > 0).then_some(Notice::Infinities(infinities)));
        roles.finish(rows, options)
    }

    fn into_pictures(self, options: &ReadOptions) -> Result<Dataset> {
        let mut forms = self.picture_forms();
        let Some(first) = forms.first().map(Form::to_string) else {
            return Err(DataError::ArrayShape(self.shape.iter().map(|&axis| axis as u64).collect()));
        };
        if let Some(shape) = options.picture_shape()? {
            forms.retain(|form| {
                matches!(*form, Form::Pictures { channels, height, width, .. }
                    if (height, width) == (shape.height, shape.width) && shape.channels.is_none_or(|c| c == channels))
            });
            if forms.is_empty() {
                return Err(match &options.expect {
                    Some(expected) => DataError::Mismatch { found: first, expected: expected.form.to_string() },
                    None => DataError::CannotResize(first),
                });
            }
        }
        let element = self.element;
        let mut pixels = Pixels::new(forms[0].clone(), Some(element.number), options, self.size_hint());
        self.for_each_block(|bytes| match element.number {
            Number::U8 => pixels.push_bytes(bytes),
            _ => pixels.push(&element.decode(bytes)),
        })?;
        let mut dataset = pixels.finish()?;
        dataset.add_notices((forms.len() > 1).then_some(Notice::Channels(first)));
        Ok(dataset)
    }

    /// The ways to read the shape as pictures, the likeliest first.
    fn picture_forms(&self) -> Vec<Form> {
        let mut readings = match self.shape[1..] {
            [height, width] => vec![(1, height, width, Axes::Grey)],
            [a, b, c] => vec![(c, a, b, Axes::ChannelsLast), (a, b, c, Axes::ChannelsFirst)],
            _ => Vec::new(),
        };
        readings.retain(|&(channels, ..)| channels <= 4);
        readings.sort_by_key(|&(channels, ..)| channels % 2 == 0);
        readings
            .into_iter()
            .map(|(channels, height, width, axes)| Form::Pictures { channels, height, width, axes })
            .collect()
    }

    fn features(&self) -> usize {
        self.shape[1..].iter().product()
    }

    /// The values end their file, or it is damaged.
    fn size_hint(&self) -> SizeHint {
        let count = self.shape[0] * self.features();
        let start = (self.input.most_bytes as usize).saturating_sub(count * self.element.size());
        SizeHint {
            count,
            file: self.input.file.as_ref().and_then(|file| Some((Arc::new(file.try_clone().ok()?), start))),
        }
    }

    /// Gives `take` each block's bytes in C order.
    fn for_each_block(mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (examples, step) = (self.shape[0], block_rows(self.features()));
        let example_bytes = self.features() * self.element.size();
        if self.fortran_order {
            // Each feature of a slab costs a seek, so slabs are larger than blocks.
            let slab_rows = step * ((1 << 25) / (step * example_bytes)).max(1);
            let (mut file, body) = self.find_body()?;
            for first in (0..examples).step_by(slab_rows) {
                let slab = self.transposed_slab(&mut file, body, first, slab_rows.min(examples - first))?;
                slab.chunks(step * example_bytes).try_for_each(&mut take)?;
            }
            return Ok(());
        }
        let mut block = Vec::new();
        for first in (0..examples).step_by(step) {
            let wanted = step.min(examples - first) * example_bytes;
            if self.read(wanted, &mut block)? < wanted {
                return Err(self.wrong_length("less"));
            }
            take(&block)?;
        }
        // Reading to the end also makes gzip verify its checksum.
        if self.read(1, &mut block)? > 0 { Err(self.wrong_length("more")) } else { Ok(()) }
    }

    fn read(&mut self, count: usize, block: &mut Vec<u8>) -> Result<usize> {
        block.clear();
        self.input.stream.by_ref().take(count as u64).read_to_end(block).map_err(unreadable)
    }

    /// The file, and where in it the values start.
    fn find_body(&mut self) -> Result<(File, u64)> {
        let (file, length, held) = match self.input.file.take() {
            Some(file) => (file, self.input.most_bytes, std::io::copy(&mut self.input.stream, &mut std::io::sink())),
            None => {
                let body = spool(&mut self.input.stream)?;
                let held = body.metadata().map(|it| it.len());
                (body, 0, held)
            }
        };
        let held = held.map_err(DataError::Read)?;
        match held.cmp(&((self.shape[0] * self.features() * self.element.size()) as u64)) {
            std::cmp::Ordering::Less => Err(self.wrong_length("less")),
            std::cmp::Ordering::Equal => Ok((file, length.saturating_sub(held))),
            std::cmp::Ordering::Greater => Err(self.wrong_length("more")),
        }
    }

    fn transposed_slab(&self, file: &mut File, body: u64, first: usize, rows: usize) -> Result<Vec<u8>> {
        let (size, features) = (self.element.size(), self.features());
        let (mut slab, mut run) = (vec![0; rows * features * size], vec![0; rows * size]);
        for stored in 0..features {
            let start = body + ((stored * self.shape[0] + first) * size) as u64;
            file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut run)).map_err(DataError::Read)?;
            let reverse = |(feature, rest): (usize, usize), axis: &usize| (feature * axis + rest % axis, rest / axis);
            let (feature, _) = self.shape[1..].iter().fold((0, stored), reverse);
            for (example, value) in slab.chunks_mut(features * size).zip(run.chunks(size)) {
                example[feature * size..][..size].copy_from_slice(value);
            }
        }
        Ok(slab)
    }

    fn wrong_length(&self, how: &str) -> DataError {
        let cause = format!("it holds {how} data than the shape {:?} in its header needs", self.shape);
        DataError::Damaged { format: self.format, cause }
    }
}
