//! Collects pictures from arrays and folded rows: scales integers, and keeps 8-bit data in 8 bits.

use super::element::Number;
use super::notice::Notice;
use crate::data::conventions::White;
use crate::data::dataset::check_values;
use crate::data::origin::narrow;
use crate::data::storage::{SizeHint, StorageBuilder};
use crate::data::{Axes, Dataset, Form, ReadOptions, Result, Values};

const BYTE_WHITE: f64 = u8::MAX as f64;

pub struct Pixels {
    form: Form,
    /// For each feature, its place in a file's example; `None` where the two orders are the same.
    places: Option<Vec<usize>>,
    number: Option<Number>,
    /// The white of the training data, if this is a later file.
    trained: Option<White>,
    /// Integers start as bytes, and turn into floats at the first value that no byte holds.
    values: Collected,
    size_hint: SizeHint,
    /// The greatest of the bytes.
    brightest: u8,
}

enum Collected {
    Bytes(StorageBuilder<u8>),
    Floats(StorageBuilder<f32>),
}

impl Pixels {
    /// `number` is the type in the file, which text does not have.
    pub fn new(form: Form, number: Option<Number>, options: &ReadOptions, size_hint: SizeHint) -> Self {
        let places = matches!(form, Form::Pictures { axes: Axes::ChannelsLast, channels: 2.., .. }).then(|| {
            let mut places = vec![0; form.features()];
            form.file_order().into_iter().enumerate().for_each(|(place, feature)| places[feature] = place);
            places
        });
        let trained = options.conventions().and_then(|conventions| conventions.white);
        let values = match (number, trained) {
            (Some(Number::U16 | Number::F16 | Number::F32 | Number::F64), _) | (_, Some(White::Unscaled)) => {
                Collected::Floats(StorageBuilder::new(&size_hint))
            }
            _ => Collected::Bytes(StorageBuilder::new(&size_hint)),
        };
        Self { form, places, number, trained, values, size_hint, brightest: 0 }
    }

    /// Adds whole examples, each in the file's order.
    pub fn push(&mut self, examples: &[f64]) -> Result<()> {
        let features = self.form.features();
        let count = match &self.values {
            Collected::Bytes(bytes) => bytes.len(),
            Collected::Floats(floats) => floats.len(),
        };
        check_values(examples, count / features, features, f64::is_finite)?;
        let whites: Vec<f64> = examples.chunks(features).map(|example| self.white_of(example)).collect();
        let examples = || examples.chunks(features).zip(&whites);

        // Training data stays unscaled until all of it is known to fit in bytes.
        let white_byte = if self.trained.is_some() { BYTE_WHITE } else { 1.0 };
        let fits = |(example, white): (&[f64], &f64)| {
            white_byte >= *white && are_whole_up_to(example, BYTE_WHITE * white / white_byte)
        };
        if let Collected::Bytes(bytes) = &mut self.values
            && !examples().all(fits)
        {
            let bytes = std::mem::replace(bytes, StorageBuilder::Memory(Vec::new()));
            self.values =
                Collected::Floats(bytes.convert(&self.size_hint, |byte| narrow(f64::from(byte) / white_byte))?);
        }
        let places = self.places.as_deref();
        match &mut self.values {
            Collected::Bytes(bytes) => {
                let mut block = Vec::new();
                examples()
                    .for_each(|(it, white)| append(&mut block, it, places, |value| (value * white_byte / white) as u8));
                self.brightest = block.iter().copied().fold(self.brightest, u8::max);
                bytes.push(&block)
            }
            Collected::Floats(floats) => {
                let mut block = Vec::new();
                examples().for_each(|(it, white)| append(&mut block, it, places, |value| narrow(value / white)));
                floats.push(&block)
            }
        }
    }

    /// As `push`, for a file of bytes.
    pub fn push_bytes(&mut self, examples: &[u8]) -> Result<()> {
        match &mut self.values {
            Collected::Bytes(bytes) if self.trained != Some(White::One) => {
                let mut block = Vec::new();
                append(&mut block, examples, self.places.as_deref(), |byte| byte);
                self.brightest = block.iter().copied().fold(self.brightest, u8::max);
                bytes.push(&block)
            }
            _ => self.push(&examples.iter().map(|&byte| byte.into()).collect::<Vec<_>>()),
        }
    }

    pub fn finish(self) -> Result<Dataset> {
        let black_and_white =
            matches!(self.values, Collected::Bytes(_)) && self.trained.is_none() && self.brightest == 1;
        let values = match self.values {
            Collected::Floats(floats) => Values::Floats(floats.finish()?),
            Collected::Bytes(bytes) if black_and_white => {
                Values::Bytes(bytes.convert(&self.size_hint, |it| it * 255)?.finish()?)
            }
            Collected::Bytes(bytes) => Values::Bytes(bytes.finish()?),
        };
        let mut dataset = Dataset::new(self.form, values);
        if black_and_white {
            dataset.conventions.white = Some(White::One);
            dataset.add_notices([Notice::BlackAndWhite]);
        } else if self.number == Some(Number::U16) && self.trained != Some(White::Unscaled) {
            dataset.conventions.white = Some(White::SixteenBit);
        }
        Ok(dataset)
    }

    /// What an example is divided by. Its neighbours have no say, or they would change its score.
    fn white_of(&self, example: &[f64]) -> f64 {
        let white = match (self.number, self.trained) {
            (_, Some(White::Unscaled)) => return 1.0,
            (Some(Number::F16 | Number::F32 | Number::F64), _) if are_whole_up_to(example, 1.0) => return 1.0,
            (Some(Number::U16), _) | (_, Some(White::SixteenBit)) if self.number != Some(Number::U8) => u16::MAX.into(),
            (_, None) => return 1.0,
            (_, Some(White::One)) if are_whole_up_to(example, 1.0) => return 1.0,
            _ => BYTE_WHITE,
        };
        if are_whole_up_to(example, white) { white } else { 1.0 }
    }
}

fn are_whole_up_to(values: &[f64], most: f64) -> bool {
    values.iter().all(|&value| f64::from(value as u16) == value && value <= most)
}

fn append<S: Copy, T>(to: &mut Vec<T>, from: &[S], places: Option<&[usize]>, convert: impl Fn(S) -> T) {
    match places {
        None => to.extend(from.iter().map(|&value| convert(value))),
        Some(places) => {
            from.chunks(places.len()).for_each(|example| to.extend(places.iter().map(|&at| convert(example[at]))));
        }
    }
}
