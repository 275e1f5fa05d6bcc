//! Finds the few cells of a column that lie far beyond all its others, such as a sensor's 9999.

use rayon::prelude::*;

use super::{ColumnKind, Dataset, Form, Result, Values};

/// At either end of a column, at most this share of its cells can be glitches, or else one.
const MOST_GLITCHES: f64 = 0.02;
/// They lie beyond an empty stretch this many times as wide as the span of the cells before it.
const GAP: f64 = 10.0;
/// In a shorter column, such a stretch may be chance.
const FEWEST_CELLS: usize = 20;

impl Dataset {
    /// A copy in which the glitched cells are missing, and each column that had any. None if there are none.
    pub(crate) fn without_glitches(&self) -> Result<Option<(Dataset, Vec<String>)>> {
        let (Form::Table { columns, .. }, Values::Floats(stored)) = (&self.form, &self.values) else { return Ok(None) };
        let width = columns.len();
        let bulk_of = |column: usize| match self.schema().domain(column).kind() {
            ColumnKind::Number => bulk(&self.sorted_sample(column)),
            _ => bulk(&[]),
        };
        let bulks: Vec<[f32; 2]> = (0..width).into_par_iter().map(bulk_of).collect();
        let mut beyond = vec![[Vec::new(), Vec::new()]; width];
        for row in stored.chunks(width) {
            for ((&cell, &[low, high]), beyond) in row.iter().zip(&bulks).zip(&mut beyond) {
                if cell < low || cell > high {
                    beyond[usize::from(cell > high)].push(cell);
                }
            }
        }
        let fences: Vec<[f32; 2]> = bulks.into_par_iter().zip(beyond).map(|(bulk, it)| fences(bulk, it)).collect();
        let glitched = columns.iter().zip(&fences).filter(|(_, fences)| fences.iter().any(|it| it.is_finite()));
        let glitched = Vec::from_iter(glitched.map(|(name, _)| name.clone()));
        if glitched.is_empty() {
            return Ok(None);
        }
        let copy = self.mapped(width, |row, cells| {
            for ((sound, &cell), &[low, high]) in cells.iter_mut().zip(self.stored_row(row)).zip(&fences) {
                *sound = if cell < low || cell > high { f32::NAN } else { cell };
            }
        })?;
        Ok(Some((Dataset { values: copy.values, labels: copy.labels, ..self.with_cells(vec![]) }, glitched)))
    }
}

/// The span of the cells that are too many to be glitches.
fn bulk(sorted: &[f32]) -> [f32; 2] {
    if sorted.len() < FEWEST_CELLS {
        return [f32::NEG_INFINITY, f32::INFINITY];
    }
    let ends = ((MOST_GLITCHES * sorted.len() as f64) as usize).max(1);
    [sorted[ends], sorted[sorted.len() - 1 - ends]]
}

/// The lowest and the highest sound cell, or infinity at an end with no glitches. The span grows from the bulk outwards,
/// nearest cell first, until a gap stops it at each end.
fn fences(mut span: [f32; 2], [mut below, mut above]: [Vec<f32>; 2]) -> [f32; 2] {
    below.sort_unstable_by(f32::total_cmp);
    above.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut beyond = [below, above];
    loop {
        let gap = |end: usize| Some((end, (f64::from(*beyond[end].last()?) - f64::from(span[end])).abs()));
        let nearest = [0, 1].into_iter().filter_map(gap).min_by(|a, b| a.1.total_cmp(&b.1));
        // A column of mostly one value has no span yet.
        let width = f64::from(span[1]) - f64::from(span[0]);
        let Some((end, _)) = nearest.filter(|&(_, gap)| width == 0.0 || gap <= GAP * width) else { break };
        span[end] = beyond[end].pop().expect("it has a gap");
    }
    [0, 1].map(|end| if beyond[end].is_empty() { [f32::NEG_INFINITY, f32::INFINITY][end] } else { span[end] })
}
