//! The columns of an output, and what a format of rows does with them.

use std::io;
use std::ops::Range;

use crate::data::TextColumn;

/// A column's cells, by their row in the whole output.
pub enum OutputColumn<'a> {
    Carried(&'a TextColumn),
    Text(Box<dyn Fn(usize) -> &'a str + Sync + 'a>),
    Values(Box<dyn Fn(usize) -> f64 + Sync + 'a>),
    Scores(&'a [f32]),
    Flags(&'a [bool]),
}

pub trait RowFormat: Send {
    /// Adds these rows. The names and the kinds of columns are the same each time.
    fn write(&mut self, names: &[String], columns: &[OutputColumn], rows: Range<usize>) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}
