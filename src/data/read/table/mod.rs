//! The one logic for tables of every format.
//!
//! A `Source` gives rows of cells. `TableLayout` finds the header among the first, and `Body` passes on
//! the examples. One thread reads a block while the others parse the last. Totals are found once all rows are known.

mod block;
mod body;
pub mod cell;
mod counts;
mod decimal_marks;
mod layout;
mod parser;
mod roles;
pub mod source;
mod totals;

pub use parser::read;
