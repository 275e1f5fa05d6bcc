//! Finds the columns that count or tell the time. Later rows lie beyond their span, and are none the stranger for it.

use super::read::names;
use super::{ColumnKind, Dataset, Form};

/// The first rows, which show it.
const ROWS: std::ops::RangeInclusive<usize> = 20..=2000;
/// The years 2001 to 2096, in seconds from 1970.
const UNIX_TIME: std::ops::Range<f64> = 1e9..4e9;

impl Dataset {
    /// A table may just be sorted by a column. So a clock also ticks evenly, holds Unix time, or has a telling name.
    pub(crate) fn clocks(&self) -> Vec<usize> {
        let Form::Table { columns, .. } = &self.form else { return vec![] };
        let rows = Vec::from_iter((0..self.len().min(*ROWS.end())).map(|row| self.example(row)));
        let is_clock = |&column: &usize| {
            let source = self.schema().derivation(column).map_or(column, |(source, _)| source);
            let cells = Vec::from_iter(rows.iter().map(|row| row[column]).filter(|cell| !cell.is_nan()));
            let mut steps = Vec::from_iter(cells.array_windows().map(|[before, after]| after - before));
            let [rises, falls] = [1.0, -1.0].map(|sign| steps.iter().filter(|&step| sign * step > 0.0).count());
            // A few rows may be out of order.
            if rises.max(falls) + 1 < *ROWS.start() || 50 * rises.min(falls) > rises.max(falls) {
                return false;
            }
            steps.sort_by(f64::total_cmp);
            let tick = steps[steps.len() / 2];
            let on_time = steps.iter().filter(|&step| (step - tick).abs() < 0.05 * tick.abs()).count();
            let is_unix_time =
                [1.0, 1e3, 1e6, 1e9].iter().any(|unit| cells.iter().all(|it| UNIX_TIME.contains(&(it / unit))));
            10 * on_time >= 9 * steps.len() || is_unix_time || names::is_clock(&columns[source])
        };
        let could_be = |&column: &usize| {
            self.schema().domain(column).kind() == ColumnKind::Number && !self.schema().is_part_of_time(column)
        };
        (0..columns.len()).filter(could_be).filter(is_clock).collect()
    }
}
