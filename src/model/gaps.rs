//! Tells the columns whose gaps come at random from those whose gaps go with other cells.
//!
//! Only the latter are worth a network's while. The former would just let it tell the training rows apart.

use rayon::prelude::*;

use crate::data::Dataset;

const MOST_ROWS: usize = 2000;
/// The first columns, which a column's gaps are compared with.
const MOST_OTHERS: usize = 256;
/// Quantiles of a column. One more bin holds its gaps.
const BINS: usize = 6;
/// Of a chi-squared with so many bins. Chance exceeds it less than once in 100,000.
const SIGNIFICANT: f64 = 36.0;

/// For each column, whether the rest of a row says anything of its gaps.
pub(super) fn have_pattern(data: &Dataset) -> Vec<bool> {
    let (rows, own) =
        (data.sample_of_rows(MOST_ROWS), (0..data.form().features()).filter(|&it| data.schema().is_own(it)));
    let binned = Vec::from_iter(own.map(|column| {
        let sorted = data.sorted_sample(column);
        let edges = Vec::from_iter((1..BINS).filter_map(|bin| sorted.get(bin * sorted.len() / BINS)));
        let bin = |cell: f32| if cell.is_nan() { BINS } else { edges.partition_point(|&&edge| edge < cell) };
        Vec::from_iter(rows.iter().map(|&row| bin(data.stored_row(row)[column]) as u8))
    }));
    let has_pattern = |(column, own): (usize, &Vec<u8>)| {
        let mut others = binned.iter().take(MOST_OTHERS).enumerate().filter(|(other, _)| *other != column);
        own.contains(&(BINS as u8)) && others.any(|(_, other)| chi_squared(own, other) > SIGNIFICANT)
    };
    binned.par_iter().enumerate().map(has_pattern).collect()
}

/// Of one column's gaps against another's bins.
fn chi_squared(own: &[u8], other: &[u8]) -> f64 {
    let mut counts = [[0.0_f64; 2]; BINS + 1];
    own.iter().zip(other).for_each(|(&own, &other)| counts[usize::from(other)][usize::from(own == BINS as u8)] += 1.0);
    let share = counts.iter().map(|it| it[1]).sum::<f64>() / own.len() as f64;
    let of_bin = |&[present, gaps]: &[f64; 2]| (gaps - share * (present + gaps)).powi(2) / (present + gaps).max(1.0);
    counts.iter().map(of_bin).sum::<f64>() / (share * (1.0 - share))
}
