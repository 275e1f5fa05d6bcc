//! Keeps a table's f64 cells in 4 bytes each, as distances from a typical cell of their column.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Result;
use super::storage::{SizeHint, Storage, StorageBuilder};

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
    stored: StorageBuilder<f32>,
    /// The only block so far, if it chose the origin.
    first: Option<Vec<f64>>,
    block: Vec<f32>,
}

/// The rows of a table in memory.
#[derive(Clone, Copy)]
pub(super) struct StoredTable<'a> {
    origin: &'a [Option<f64>],
    values: &'a [f32],
}

impl Offsets {
    /// With no `origin`, each column's comes from the first block that has a number in it.
    pub fn new(columns: usize, origin: Option<&[f64]>, size_hint: &SizeHint) -> Self {
        let origin = origin.map_or_else(|| vec![None; columns], |given| given.iter().copied().map(Some).collect());
        Self { origin, stored: StorageBuilder::new(size_hint), first: None, block: Vec::new() }
    }

    pub fn push(&mut self, rows: &[f64]) -> Result<()> {
        let columns = self.origin.len();
        self.first = (self.stored.len() == 0 && self.origin.contains(&None)).then(|| rows.to_vec());
        for (column, origin) in self.origin.iter_mut().enumerate().filter(|(_, origin)| origin.is_none()) {
            *origin = choose(rows.iter().skip(column).step_by(columns).copied());
        }
        self.block.resize(rows.len(), 0.0);
        self.block.par_chunks_mut(columns).zip(rows.par_chunks(columns)).for_each(|(stored, row)| {
            for ((stored, cell), origin) in stored.iter_mut().zip(row).zip(&self.origin) {
                *stored = narrow(cell - origin.unwrap_or(0.0));
            }
        });
        self.stored.push(&self.block)
    }

    /// `None` for a mapped array.
    pub fn stored(&self) -> Option<StoredTable<'_>> {
        let StorageBuilder::Memory(values) = &self.stored else { return None };
        Some(StoredTable { origin: &self.origin, values })
    }

    /// Drops these rows. A table of one block is stored afresh, so that its bits are as if they had never been there.
    pub fn remove_rows(&mut self, rows: &BTreeSet<usize>) -> Result<()> {
        let columns = self.origin.len();
        if let Some(mut first) = self.first.take() {
            remove_rows(&mut first, columns, rows);
            *self = Self::new(columns, None, &SizeHint::default());
            return self.push(&first);
        }
        remove_rows(self.in_memory(), columns, rows);
        Ok(())
    }

    /// Drops the other columns, in place.
    pub fn retain_columns(&mut self, kept: &[bool]) {
        let mut keep = kept.iter().cycle();
        self.in_memory().retain(|_| keep.next() == Some(&true));
        self.origin.retain(|_| keep.next() == Some(&true));
    }

    /// The stored values, and the origin of each column.
    pub fn finish(self) -> Result<(Storage<f32>, Vec<f64>)> {
        Ok((self.stored.finish()?, self.origin.into_iter().map(|origin| origin.unwrap_or(0.0)).collect()))
    }

    fn in_memory(&mut self) -> &mut Vec<f32> {
        let StorageBuilder::Memory(values) = &mut self.stored else {
            unreachable!("only arrays are mapped, and none is cut")
        };
        values
    }
}

impl StoredTable<'_> {
    pub fn columns(self) -> usize {
        self.origin.len()
    }

    pub fn rows(self) -> usize {
        self.values.len() / self.columns()
    }

    /// A value that is not missing, and the most that storing it can have changed it.
    #[inline]
    pub fn get(self, row: usize, column: usize) -> Option<(f64, f64)> {
        let offset = f64::from(self.values[row * self.columns() + column]);
        let value = self.origin[column].unwrap_or(0.0) + offset;
        (!offset.is_nan()).then_some((value, offset.abs() * f64::from(f32::EPSILON) + value.abs() * 1e-14))
    }
}

fn remove_rows<T: Copy>(values: &mut Vec<T>, columns: usize, rows: &BTreeSet<usize>) {
    let (mut kept, mut from) = (0, 0);
    for end in rows.iter().map(|row| row * columns).chain([values.len()]) {
        values.copy_within(from..end, kept);
        (kept, from) = (kept + end - from, end + columns);
    }
    values.truncate(kept);
}
