//! Finds the rows that sum or average other rows, by their numbers.

mod aggregate;
mod search;

pub use aggregate::Aggregate;
pub use search::{dominates, find};
