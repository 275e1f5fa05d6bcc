//! Whether samples lie nearer to real rows than those do to each other, as copies would.

use rayon::prelude::*;

use super::chart::Chart;
use super::error::PlotError;
use super::examples::Table;
use super::histogram::{REAL_AND_SAMPLED, overlaid};
use super::statistics::{mean_and_variance, median};
use super::text::number;
use crate::data::{ColumnKind, Schema};

/// The rows of each table whose nearest real row is looked for.
const ROWS_MEASURED: usize = 500;

/// The distances from sampled rows to the nearest real one, beside those from real rows to the nearest other.
pub fn nearest_rows(real: Table, sampled: Table, schema: &Schema) -> Result<Chart, PlotError> {
    real.count_beside(sampled)?;
    let width = real.columns.len();
    // None for a category.
    let scales = Vec::from_iter((0..width).filter(|&it| schema.is_own(it)).map(|column| {
        let present = Vec::from_iter(real.column(column).into_iter().filter(|it| it.is_finite()));
        let deviation = Some(mean_and_variance(&present).1.sqrt()).filter(|&it| it > 0.0);
        deviation.filter(|_| schema.domain(column).kind() != ColumnKind::Category)
    }));
    let distance = |a: &[f64], b: &[f64]| {
        let of_cell = |((a, b), scale): ((&f64, &f64), &Option<f64>)| match scale {
            _ if a.is_nan() || b.is_nan() => f64::from(a.is_nan() != b.is_nan()),
            Some(scale) => (a - b).abs() / scale,
            None => f64::from(a != b),
        };
        a.iter().zip(b).zip(&scales).map(of_cell).sum::<f64>() / scales.len() as f64
    };
    let distances = [(real, true), (sampled, false)].map(|(table, is_real)| -> Vec<f64> {
        let nearest = |(place, row)| {
            let others = real.values.chunks(width).enumerate().filter(|&(other, _)| !is_real || other != place);
            others.map(|(_, other)| distance(row, other)).fold(f64::NAN, f64::min)
        };
        table
            .values
            .par_chunks(width)
            .take(ROWS_MEASURED)
            .enumerate()
            .map(nearest)
            .filter(|it| it.is_finite())
            .collect()
    });

    let [of_real, of_samples] = distances.each_ref().map(|it| number(median(it.clone()), 2));
    let [repeats, copies] = distances.each_ref().map(|it| {
        number(100.0 * it.iter().filter(|&&distance| distance < 1e-6).count() as f64 / it.len().max(1) as f64, 2)
    });
    let note = format!(
        "Samples that copied this data would lie further left than its own rows. The median is {of_samples} for samples \
         and {of_real} for real rows. {copies}% of the samples equal a real row, and {repeats}% of real rows equal another."
    );
    let mut chart = Chart::new("Distance to the nearest real row", note, 0.25);
    chart.legend = REAL_AND_SAMPLED.map(|(name, colour)| (name.into(), colour)).into();
    let (mut panel, outliers) = overlaid(&distances);
    panel.x.label = "deviations a column".into();
    chart.panels.push(panel);
    chart.note_outliers(outliers);
    Ok(chart)
}
