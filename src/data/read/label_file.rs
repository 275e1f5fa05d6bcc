//! Labels from a file of their own.

use super::input::{Format, Input};
use super::notice::Notice;
use super::table::source::delimited;
use super::{idx, npy};
use crate::data::{DataError, Dataset, Labels, ReadOptions, Result};

pub fn apply(input: Input, file: &str, options: &ReadOptions, mut dataset: Dataset) -> Result<Dataset> {
    let (names, may_have_header) = match input.format {
        Format::Idx => (idx::open(input)?.into_labels()?, false),
        Format::Npy => (npy::open(input)?.into_labels()?, false),
        Format::Text => (delimited::read_one_column(input, options)?, true),
        _ => return Err(DataError::NotLabels("a table or an archive".into())),
    };
    // A header is a word that comes first, and only there.
    let header = may_have_header
        && names.len() == dataset.len() + 1
        && names.cells().skip(1).all(|name| name != names.get(0))
        && names.get(0).parse::<f64>().is_err();
    dataset.add_notices(header.then(|| Notice::LabelsHeader { file: file.into(), name: names.get(0).into() }));
    dataset.labelled(Labels::from_names(names.cells().skip(header.into()))?)
}
