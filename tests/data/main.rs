//! Reading and writing data, through the public API. Every test makes its own files.

mod arrays;
mod damage;
mod dataset;
mod later_files;
mod outputs;
mod pictures;
mod round_trips;
mod support;
mod tables;
