//! The columns of an output, and what a format of rows does with them.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use crate::data::{DecimalMark, Domain, TextColumn};

/// A column's cells, by their row in the whole output.
pub enum OutputColumn<'a> {
    /// An output with more rows than the column repeats it.
    Carried(&'a TextColumn),
    Text(Box<dyn Fn(usize) -> Cow<'a, str> + Sync + 'a>),
    Values(Values<'a>),
    Scores(&'a [f32]),
    Flags(&'a [bool]),
}

/// Numbers, and what they stand for.
pub struct Values<'a> {
    pub value: Box<dyn Fn(usize) -> f64 + Sync + 'a>,
    pub domain: &'a Domain,
    /// The cell as the input had it, where it is to stay so.
    pub written: Box<dyn Fn(usize) -> Option<&'a str> + Sync + 'a>,
    pub mark: DecimalMark,
}

impl<'a> Values<'a> {
    pub fn new(domain: &'a Domain, value: impl Fn(usize) -> f64 + Sync + 'a) -> Self {
        Self { value: Box::new(value), domain, written: Box::new(|_| None), mark: DecimalMark::Point }
    }

    /// None for a number that has yet to be printed.
    pub fn text(&self, row: usize) -> Option<Cow<'a, str>> {
        (self.written)(row).map(Cow::from).or_else(|| self.domain.text((self.value)(row)))
    }
}

pub trait RowFormat: Send {
    /// Adds these rows. The names and the kinds of columns are the same each time.
    fn write(&mut self, names: &[String], columns: &[OutputColumn], rows: Range<usize>) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}
