//! Finds the rows that sum or average other rows, by their numbers.

mod judge;
mod search;

pub use judge::Kind;
pub use search::{find, towers};
