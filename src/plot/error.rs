//! What can go wrong in a plot, and the checks of its input.

/// Why a chart or a report could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlotError {
    /// There is nothing to draw.
    #[error("nothing to plot: there are no {what}")]
    Empty {
        /// What is missing.
        what: &'static str,
    },
    /// An array does not divide into whole rows.
    #[error("cannot plot the {what}: {values} values do not make whole rows of {width}")]
    Ragged {
        /// What the array holds.
        what: &'static str,
        /// The array's length.
        values: usize,
        /// The length of a row.
        width: usize,
    },
    /// Two arrays that go together differ in length.
    #[error("cannot plot: expected {expected} {what}, but got {found}")]
    Count {
        /// What was counted.
        what: &'static str,
        /// How many the other array asks for.
        expected: usize,
        /// How many there are.
        found: usize,
    },
    /// An index has no name to go with it.
    #[error("cannot plot {what} {index}: only {names} are named, counting from 0")]
    Unnamed {
        /// What the index picks.
        what: &'static str,
        /// The index.
        index: usize,
        /// How many names there are.
        names: usize,
    },
    /// The pictures have a number of channels that cannot be shown.
    #[error("cannot show pictures of {0} channels, only of 1 to 4")]
    Channels(usize),
    /// The codes have no principal components.
    #[error("cannot project the codes: {0}")]
    Projection(#[source] Cause),
    /// The chart, PNG or template library failed.
    #[error("cannot draw the plot: {0}")]
    Render(#[source] Cause),
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

impl PlotError {
    pub(super) fn render(cause: impl Into<Cause>) -> Self {
        Self::Render(cause.into())
    }
}

/// How many rows of `width` the values make: at least one.
pub(super) fn count_rows<T>(what: &'static str, values: &[T], width: usize) -> Result<usize, PlotError> {
    match values.len() {
        0 => Err(PlotError::Empty { what }),
        values if !values.is_multiple_of(width) => Err(PlotError::Ragged { what, values, width }),
        values => Ok(values / width),
    }
}

pub(super) fn expect_count(what: &'static str, expected: usize, found: usize) -> Result<(), PlotError> {
    if expected == found { Ok(()) } else { Err(PlotError::Count { what, expected, found }) }
}

pub(super) fn name_of<'a>(what: &'static str, index: usize, names: &'a [String]) -> Result<&'a str, PlotError> {
    names.get(index).map(String::as_str).ok_or(PlotError::Unnamed { what, index, names: names.len() })
}
