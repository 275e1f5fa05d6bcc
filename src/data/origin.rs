//! Keeps a table's f64 cells in 4 bytes each, as distances from a typical cell of their column.

use rayon::prelude::*;

use super::{Result, limits};

/// How many of a column's first numbers choose its origin.
pub(super) const SAMPLE: usize = 1001;

/// The origin for a column that starts with these cells, or `None` if all are missing.
pub(super) fn choose(cells: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sample: Vec<f64> = cells.filter(|cell| cell.is_finite()).take(SAMPLE).collect();
    // By size, so that of two cells the wild one is never the median.
    sample.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    let median = *sample.get(sample.len().checked_sub(1)? / 2)?;
    // A column that reaches towards zero loses nothing as plain f32, and then its 0 stays 0 and its 5.1 prints as 5.1.
    let plain = median.abs() < 65_536.0 && sample[0].abs() <= median.abs() * (63.0 / 64.0);
    Some(if plain { 0.0 } else { median })
}

/// The nearest finite f32; NaN stays NaN, with the same bits on every platform.
pub(super) fn narrow(value: f64) -> f32 {
    // Adding zero turns -0 into 0, so that equal data has equal bits.
    if value.is_nan() { f32::NAN } else { (value as f32).clamp(f32::MIN, f32::MAX) + 0.0 }
}

/// A table that grows by blocks of rows.
pub(super) struct Offsets {
    origin: Vec<Option<f64>>,
    stored: Vec<f32>,
}

impl Offsets {
    /// With no `origin`, each column's comes from the first block that has a number in it.
    pub fn new(columns: usize, origin: Option<&[f64]>) -> Self {
        let origin = origin.map_or_else(|| vec![None; columns], |given| given.iter().copied().map(Some).collect());
        Self { origin, stored: Vec::new() }
    }

    pub fn push(&mut self, rows: &[f64]) -> Result<()> {
        let columns = self.origin.len();
        for (column, origin) in self.origin.iter_mut().enumerate().filter(|(_, origin)| origin.is_none()) {
            *origin = choose(rows.iter().skip(column).step_by(columns).copied());
        }
        let start = self.stored.len();
        limits::reserve(&mut self.stored, rows.len())?;
        self.stored.resize(start + rows.len(), 0.0);
        self.stored[start..].par_chunks_mut(columns).zip(rows.par_chunks(columns)).for_each(|(stored, row)| {
            for ((stored, cell), origin) in stored.iter_mut().zip(row).zip(&self.origin) {
                *stored = narrow(cell - origin.unwrap_or(0.0));
            }
        });
        Ok(())
    }

    /// Drops the other columns, in place.
    pub fn retain_columns(&mut self, kept: &[bool]) {
        let mut keep = kept.iter().cycle();
        self.stored.retain(|_| keep.next() == Some(&true));
        self.origin.retain(|_| keep.next() == Some(&true));
    }

    /// The stored values, and the origin of each column.
    pub fn finish(mut self) -> (Vec<f32>, Vec<f64>) {
        self.stored.shrink_to_fit();
        (self.stored, self.origin.into_iter().map(|origin| origin.unwrap_or(0.0)).collect())
    }
}
