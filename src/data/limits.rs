//! The largest data that elbo takes. Headers and options are checked against these before anything is allocated.

use super::{DataError, Result};

/// Examples in a dataset.
pub const MAX_EXAMPLES: u64 = i32::MAX as u64;
/// Features in an example: a table's columns, or a picture's channels x height x width.
pub const MAX_FEATURES: u64 = 1 << 22;
/// Rows in a window.
pub const MAX_WINDOW: usize = 10_000;
/// Examples x features.
pub const MAX_VALUES: u64 = 1 << 36;
/// Pixels in a picture file that is read, or in a grid that is written.
pub const MAX_PIXELS: u64 = 1 << 28;
/// Cells in a sheet or in JSON, which are read whole.
#[cfg(any(feature = "json", feature = "sheets"))]
pub const MAX_LOADED_CELLS: u64 = 1 << 28;
/// Bytes in a row of a text table.
pub const MAX_ROW_BYTES: u64 = 1 << 26;

pub(super) fn check(what: &'static str, asked: u128, limit: u64, remedy: &'static str) -> Result<()> {
    if asked > u128::from(limit) { Err(DataError::TooLarge { what, asked, limit, remedy }) } else { Ok(()) }
}

pub(super) fn long_row(line: u64) -> DataError {
    DataError::LongRow { line, limit_mib: MAX_ROW_BYTES >> 20 }
}

/// The number of features in an example with these axes.
pub(super) fn features(axes: &[usize]) -> Result<usize> {
    let features = axes.iter().fold(1u128, |product, &axis| product.saturating_mul(axis as u128));
    check("features an example", features, MAX_FEATURES, "use fewer columns, or a smaller option `image_shape`")?;
    Ok(features as usize)
}

/// The number of values in a dataset, which must have some.
pub(super) fn values(examples: usize, features: usize) -> Result<usize> {
    let values = examples as u128 * features as u128;
    check("examples", examples as u128, MAX_EXAMPLES, "split the data")?;
    check("values", values, MAX_VALUES.min(usize::MAX as u64 / 16), "split the data")?;
    if values == 0 { Err(DataError::Empty) } else { Ok(values as usize) }
}

/// Makes room for `more` items, with an error in place of an abort where memory is short.
pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    let mib = items.len().saturating_add(more).saturating_mul(size_of::<T>()) >> 20;
    items.try_reserve(more).or_else(|_| items.try_reserve_exact(more)).map_err(|_| DataError::OutOfMemory { mib })
}

/// A vector of zeros, or an error where memory is short.
pub(super) fn zeros<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    let mib = count.saturating_mul(size_of::<T>()) >> 20;
    bytemuck::allocation::try_zeroed_vec(count).map_err(|()| DataError::OutOfMemory { mib })
}
