//! Collects pictures from arrays and folded rows: scales integers, and keeps 8-bit data in 8 bits.

use super::element::Number;
use crate::data::dataset::check_values;
use crate::data::origin::narrow;
use crate::data::{Axes, Dataset, Form, Result, Values, limits};

pub struct Pixels {
    form: Form,
    /// For each feature, its place in a file's example; `None` where the two orders are the same.
    places: Option<Vec<usize>>,
    /// What floats are divided by.
    white: f64,
    /// Integers start as bytes, and turn into floats at the first value that no byte holds.
    values: Values,
}

impl Pixels {
    /// `number` is the type in the file, which text does not have.
    pub fn new(form: Form, number: Option<Number>) -> Self {
        let places = matches!(form, Form::Pictures { axes: Axes::ChannelsLast, channels: 2.., .. }).then(|| {
            let mut places = vec![0; form.features()];
            form.file_order().into_iter().enumerate().for_each(|(place, feature)| places[feature] = place);
            places
        });
        let (white, values) = match number {
            Some(Number::U16) => (f64::from(u16::MAX), Values::Floats(Vec::new())),
            Some(Number::F16 | Number::F32 | Number::F64) => (1.0, Values::Floats(Vec::new())),
            _ => (1.0, Values::Bytes(Vec::new())),
        };
        Self { form, places, white, values }
    }

    /// Adds whole examples, each in the file's order.
    pub fn push(&mut self, examples: &[f64]) -> Result<()> {
        let features = self.form.features();
        check_values(examples, self.values.len() / features, features, f64::is_finite)?;
        if let Values::Bytes(bytes) = &self.values
            && examples.iter().any(|&value| f64::from(value as u8) != value)
        {
            let mut floats = Vec::new();
            append(&mut floats, bytes, None, f32::from)?;
            self.values = Values::Floats(floats);
        }
        let places = self.places.as_deref();
        match &mut self.values {
            Values::Bytes(bytes) => append(bytes, examples, places, |value| value as u8),
            Values::Floats(floats) => append(floats, examples, places, |value| narrow(value / self.white)),
        }
    }

    /// As `push`, without the way through f64.
    pub fn push_bytes(&mut self, examples: &[u8]) -> Result<()> {
        match &mut self.values {
            Values::Bytes(bytes) => append(bytes, examples, self.places.as_deref(), |byte| byte),
            Values::Floats(floats) => append(floats, examples, self.places.as_deref(), f32::from),
        }
    }

    pub fn finish(mut self) -> Dataset {
        let mut notices = Vec::new();
        match &mut self.values {
            Values::Floats(floats) => floats.shrink_to_fit(),
            Values::Bytes(bytes) => {
                bytes.shrink_to_fit();
                if bytes.iter().all(|&byte| byte <= 1) && bytes.contains(&1) {
                    bytes.iter_mut().for_each(|byte| *byte *= 255);
                    notices.push("every pixel is 0 or 1, so 1 is read as white".to_owned());
                }
            }
        }
        Dataset { notices, ..Dataset::new(self.form, self.values) }
    }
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
