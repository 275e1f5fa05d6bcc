//! Categories that follow from another, as a country does from a town.
//!
//! A network would get them wrong for rare levels, of which it has seen too few rows.

use serde::{Deserialize, Serialize};

use super::variable::{Marginal, Subject, Variable};
use crate::data::Dataset;

/// With fewer rows for each level on average, a dependency may be chance.
const FEWEST_ROWS_A_LEVEL: usize = 5;

/// A functional dependency between two variables, by their indices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub determinant: usize,
    pub dependent: usize,
    /// The dependent's level for each of the determinant's, if a row had both.
    levels: Vec<Option<u32>>,
}

impl Dependency {
    /// Those that hold in all these rows, each from an earlier variable to a later one.
    pub(super) fn find(variables: &[Variable], data: &Dataset, rows: &[usize]) -> Vec<Self> {
        let categories =
            Vec::from_iter(variables.iter().enumerate().filter_map(|(index, it)| match (it.of, &it.marginal) {
                (Subject::Cell(column), Marginal::Levels { own, others }) if data.schema().is_own(column) => {
                    Some((index, column, own + others.len()))
                }
                _ => None,
            }));
        let between = |&(determinant, from, count): &(usize, usize, usize),
                       &(dependent, to, _): &(usize, usize, usize)| {
            let (mut levels, mut repeats) = (vec![None; count], 0);
            for cells in rows.iter().map(|&row| data.stored_row(row)).filter(|it| !(it[from] + it[to]).is_nan()) {
                let known = levels.get_mut(cells[from] as usize)?.get_or_insert(cells[to] as u32);
                repeats += (*known == cells[to] as u32).then_some(1)?;
            }
            (repeats >= FEWEST_ROWS_A_LEVEL * count).then_some(Self { determinant, dependent, levels })
        };
        let of_later = |(place, later)| categories[..place].iter().find_map(|earlier| between(earlier, later));
        categories.iter().enumerate().filter_map(of_later).collect()
    }

    /// The dependent's level, if a row's values of the variables settle it.
    pub fn level(&self, values: &[f64]) -> Option<f64> {
        let determinant = Some(values[self.determinant]).filter(|it| !it.is_nan())?;
        self.levels.get(determinant as usize)?.map(f64::from)
    }
}
