//! Reading and writing data, through the public API. Every test makes its own files.

mod arrays;
mod damage;
mod dataset;
#[cfg(all(feature = "archives", feature = "json", feature = "parquet", feature = "sheets"))]
mod formats;
mod kinds;
mod later_files;
mod layouts;
mod outputs;
mod pictures;
mod round_trips;
mod support;
mod tables;
mod tiffs;
mod totals;
