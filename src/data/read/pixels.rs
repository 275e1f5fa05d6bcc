//! Collects pictures from arrays and folded rows: scales integers, and keeps 8-bit data in 8 bits.

use super::element::Number;
use crate::data::conventions::White;
use crate::data::dataset::check_values;
use crate::data::origin::narrow;
use crate::data::{Axes, Dataset, Form, ReadOptions, Result, Values, limits};

const BYTE_WHITE: f64 = u8::MAX as f64;

pub struct Pixels {
    form: Form,
    /// For each feature, its place in a file's example; `None` where the two orders are the same.
    places: Option<Vec<usize>>,
    number: Option<Number>,
    /// The white of the training data, if this is a later file.
    trained: Option<White>,
    /// Integers start as bytes, and turn into floats at the first value that no byte holds.
    values: Values,
}

impl Pixels {
    /// `number` is the type in the file, which text does not have.
    pub fn new(form: Form, number: Option<Number>, options: &ReadOptions) -> Self {
        let places = matches!(form, Form::Pictures { axes: Axes::ChannelsLast, channels: 2.., .. }).then(|| {
            let mut places = vec![0; form.features()];
            form.file_order().into_iter().enumerate().for_each(|(place, feature)| places[feature] = place);
            places
        });
        let trained = options.conventions().and_then(|conventions| conventions.white);
        let values = match (number, trained) {
            (Some(Number::U16 | Number::F16 | Number::F32 | Number::F64), _) | (_, Some(White::Unscaled)) => {
                Values::Floats(Vec::new())
            }
            _ => Values::Bytes(Vec::new()),
        };
        Self { form, places, number, trained, values }
    }

    /// Adds whole examples, each in the file's order.
    pub fn push(&mut self, examples: &[f64]) -> Result<()> {
        let features = self.form.features();
        check_values(examples, self.values.len() / features, features, f64::is_finite)?;
        examples.chunks(features).try_for_each(|example| self.push_example(example))
    }

    /// As `push`, for a file of bytes.
    pub fn push_bytes(&mut self, examples: &[u8]) -> Result<()> {
        match &mut self.values {
            Values::Bytes(bytes) if self.trained != Some(White::One) => {
                append(bytes, examples, self.places.as_deref(), |byte| byte)
            }
            _ => self.push(&examples.iter().map(|&byte| byte.into()).collect::<Vec<_>>()),
        }
    }

    pub fn finish(mut self) -> Dataset {
        let mut black_and_white = false;
        match &mut self.values {
            Values::Floats(floats) => floats.shrink_to_fit(),
            Values::Bytes(bytes) => {
                bytes.shrink_to_fit();
                black_and_white = self.trained.is_none() && bytes.iter().all(|&byte| byte <= 1) && bytes.contains(&1);
                if black_and_white {
                    bytes.iter_mut().for_each(|byte| *byte *= 255);
                }
            }
        }
        let mut dataset = Dataset::new(self.form, self.values);
        if black_and_white {
            dataset.conventions.white = Some(White::One);
            dataset.notices.push("every pixel is 0 or 1, so 1 is read as white".to_owned());
        } else if self.number == Some(Number::U16) {
            dataset.conventions.white = Some(White::SixteenBit);
        }
        dataset
    }

    fn push_example(&mut self, example: &[f64]) -> Result<()> {
        let white = self.white_of(example);
        // Training data stays unscaled until all of it is known to fit in bytes.
        let white_byte = if self.trained.is_some() { BYTE_WHITE } else { 1.0 };
        let gain = white_byte / white;
        if let Values::Bytes(bytes) = &self.values
            && !(are_whole_up_to(example, BYTE_WHITE / gain) && gain >= 1.0)
        {
            let mut floats = Vec::new();
            append(&mut floats, bytes, None, |byte| narrow(f64::from(byte) / white_byte))?;
            self.values = Values::Floats(floats);
        }
        let places = self.places.as_deref();
        match &mut self.values {
            Values::Bytes(bytes) => append(bytes, example, places, |value| (value * gain) as u8),
            Values::Floats(floats) => append(floats, example, places, |value| narrow(value / white)),
        }
    }

    /// What an example is divided by. Its neighbours have no say, or they would change its score.
    fn white_of(&self, example: &[f64]) -> f64 {
        let white = match (self.number, self.trained) {
            (Some(Number::F16 | Number::F32 | Number::F64), _) | (_, Some(White::Unscaled)) => return 1.0,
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

fn append<S: Copy, T>(to: &mut Vec<T>, from: &[S], places: Option<&[usize]>, convert: impl Fn(S) -> T) -> Result<()> {
    limits::reserve(to, from.len())?;
    match places {
        None => to.extend(from.iter().map(|&value| convert(value))),
        Some(places) => {
            from.chunks(places.len()).for_each(|example| to.extend(places.iter().map(|&at| convert(example[at]))));
        }
    }
    Ok(())
}
