//! A column of text, kept in one allocation.

use std::collections::BTreeSet;

/// A column that is no feature, such as an id or a file name, carried from the input to outputs of rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextColumn {
    name: String,
    text: String,
    ends: Vec<usize>,
}

impl TextColumn {
    /// The name of the column that names pictures.
    pub(super) const FILE: &str = "file";

    /// A column with these cells.
    pub fn new(name: impl Into<String>, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut column = Self::empty(name);
        cells.into_iter().for_each(|cell| column.push(cell.as_ref()));
        column
    }

    pub(super) fn empty(name: impl Into<String>) -> Self {
        Self { name: name.into(), text: String::new(), ends: Vec::new() }
    }

    pub(super) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// Drops these rows.
    pub(super) fn remove(&mut self, rows: &BTreeSet<usize>) {
        let kept = self.cells().enumerate().filter(|(row, _)| !rows.contains(row));
        *self = Self::new(&self.name, kept.map(|(_, cell)| cell));
    }

    /// The column's name; empty for an unnamed index.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The cell in this row.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[row]]
    }

    /// The cells, in order.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|row| self.get(row))
    }
}
