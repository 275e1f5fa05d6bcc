//! Labels from a file of their own.

use std::path::Path;

use super::input::{Format, Input};
use super::{idx, npy, table};
use crate::data::error::excerpt;
use crate::data::{Dataset, Labels, Result};

pub fn apply(path: &Path, mut dataset: Dataset) -> Result<Dataset> {
    let input = Input::open(path)?;
    let (names, may_have_header) = match input.format {
        Format::Idx => (idx::open(input)?.into_labels()?, false),
        Format::Npy => (npy::open(input)?.into_labels()?, false),
        Format::Text => (table::read_one_column(input)?, true),
    };
    // A header is a word that comes first, and only there.
    let header = may_have_header
        && names.len() == dataset.len() + 1
        && names.cells().skip(1).all(|name| name != names.get(0))
        && names.get(0).parse::<f64>().is_err();
    if header {
        dataset.notices.push(format!("{}: {:?} is read as a header", path.display(), excerpt(names.get(0))));
    }
    dataset.labelled(Labels::from_names(names.cells().skip(header.into()))?)
}
