//! The completion network of a table, which predicts any of a row's cells from any others. This is its description, and
//! the way between a row and the network's variables.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dependency::Dependency;
use super::quantiles::Quantiles;
use super::variable::{Marginal, Subject, Variable};
use super::{Result, gaps};
use crate::data::{DAY, Dataset, Derivation, Domain, Schema, weekday};

/// The rows that the marginals are taken from.
const MOST_ROWS: usize = 250_000;
/// A category's commonest levels, which have a logit each.
const MOST_LEVELS: usize = 1024;
/// A cell that is shown, but is no level. A number with it has no interval either.
const NO_LEVEL: f32 = -1.0;
const IN_ORDER: f32 = 0.4;
/// A table of so many rows can train the larger network.
pub(crate) const LARGE_TABLE: usize = 8192;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Completion {
    /// In the order in which they are drawn.
    pub variables: Vec<Variable>,
    pub dependencies: Vec<Dependency>,
    /// Each column whose gaps have no variable, with their share of its cells.
    pub random_gaps: Vec<(usize, f64)>,
    /// Of its hidden layers.
    pub width: usize,
    pub depth: usize,
    /// The share of training rows that are completed in the order of drawing. That sharpens samples, and blunts fills.
    pub in_order: f32,
}

impl Completion {
    /// For a training table, and a model of so many classes.
    pub(super) fn fit(data: &Dataset, classes: usize) -> Self {
        let rows = data.sample_of_rows(MOST_ROWS);
        let levels = |own| Marginal::Levels { own, others: vec![] };
        let mut variables: Vec<Variable> =
            (0..data.form().features()).into_par_iter().filter_map(|it| variable(data, &rows, it)).collect();
        let mut random_gaps = Vec::new();
        for (column, has_pattern) in gaps::have_pattern(data).into_iter().enumerate() {
            match rows.iter().filter(|&&row| data.stored_row(row)[column].is_nan()).count() {
                0 => {}
                _ if has_pattern => variables.push(Variable { of: Subject::Gap(column), marginal: levels(2) }),
                gaps => random_gaps.push((column, gaps as f64 / rows.len() as f64)),
            }
        }
        variables.extend((classes > 0).then(|| Variable { of: Subject::Class, marginal: levels(classes) }));
        // Fine categories often settle coarse ones, as a town does its country.
        variables.sort_by_key(|it| match (it.of, &it.marginal) {
            (Subject::Class, _) => (0, 0),
            (Subject::Gap(_), _) => (1, 0),
            (_, Marginal::Levels { own, .. }) => (2, usize::MAX - own),
            _ => (3, 0),
        });
        let has_levels = variables.iter().any(|it| matches!(it.marginal, Marginal::Levels { .. }));
        let is_small = data.len() < LARGE_TABLE;
        let (width, depth) = if is_small { (96, 2) } else { (192, 3) };
        let in_order = if is_small && !has_levels { 0.0 } else { IN_ORDER };
        Self { dependencies: Dependency::find(&variables, data, &rows), variables, random_gaps, width, depth, in_order }
    }

    /// The variables with a mixture of logistics.
    pub(super) fn continuous(&self) -> impl Iterator<Item = (usize, &Quantiles)> {
        self.variables.iter().enumerate().filter_map(|(index, it)| match &it.marginal {
            Marginal::Numbers(quantiles) if it.marginal.levels().is_none() => Some((index, quantiles)),
            _ => None,
        })
    }

    /// The gap variables of the columns that a variable is made from.
    pub fn gap_variables(&self, schema: &Schema, subject: Subject) -> Vec<usize> {
        let sources = match subject {
            Subject::Cell(column) | Subject::Day(column) => match schema.derivation(column) {
                None => vec![column],
                Some((_, Derivation::Lag(_))) => vec![],
                Some((end, Derivation::Since(start))) => vec![start, end],
                Some((source, _)) => vec![source],
            },
            Subject::Class | Subject::Gap(_) => vec![],
        };
        let gap_of = |column| self.variables.iter().position(|it| it.of == Subject::Gap(column));
        sources.into_iter().filter_map(gap_of).collect()
    }

    /// What training adds to each row: a cell for each variable, and then the interval of each continuous one.
    pub(super) fn training_features(&self) -> usize {
        self.variables.len() + 2 * self.continuous().count()
    }

    /// The table with those features after its own.
    pub fn training_data(&self, schema: &Schema, data: &Dataset, classes: Option<&[u32]>) -> Result<Dataset> {
        let (features, continuous) = (data.form().features(), Vec::from_iter(self.continuous()));
        let gaps = Vec::from_iter(self.variables.iter().map(|it| self.gap_variables(schema, it.of)));
        Ok(data.mapped(features + self.training_features(), |row, cells| {
            let value = |it: &Variable| it.of.value(schema, |column| data.cell(row, column), classes.map(|it| it[row]));
            let (own, added) = cells.split_at_mut(features);
            let (encoded, intervals) = added.split_at_mut(self.variables.len());
            own.copy_from_slice(data.stored_row(row));
            encoded.iter_mut().zip(&self.variables).for_each(|(cell, it)| *cell = it.marginal.encode(value(it)));
            // If such a gap looked like a hidden cell, rows with nothing shown would have gaps too often.
            for (index, gaps) in gaps.iter().enumerate() {
                if gaps.iter().any(|&gap| encoded[gap] == 1.0) {
                    encoded[index] = NO_LEVEL;
                }
            }
            for (ends, &(index, quantiles)) in intervals.as_chunks_mut().0.iter_mut().zip(&continuous) {
                let value = value(&self.variables[index]);
                *ends = if value.is_nan() { [f32::NAN; 2] } else { quantiles.interval(value) };
            }
        })?)
    }

    /// Moves a decoded row's numbers to values that their columns could hold, and empties what a decoder knows nothing of.
    pub fn keep_possible(&self, schema: &Schema, row: &mut [f64]) {
        for variable in &self.variables {
            if let (Subject::Cell(column), Marginal::Numbers(quantiles)) = (variable.of, &variable.marginal) {
                row[column] = quantiles.nearest(row[column]);
            }
        }
        row.iter_mut().enumerate().filter(|(column, _)| !schema.is_scored(*column)).for_each(|(_, it)| *it = f64::NAN);
    }

    /// Gives a row's gaps the values of the variables, and then empties these cells, and those whose gap variable says so.
    pub fn write_row(&self, schema: &Schema, values: &[f64], emptied: &[usize], row: &mut [f64]) {
        let each = || self.variables.iter().zip(values);
        for (variable, &value) in each() {
            if let Subject::Cell(column) = variable.of
                && row[column].is_nan()
            {
                row[column] = value;
            }
        }
        for (variable, &day) in each() {
            if let (Subject::Day(column), Marginal::Numbers(days)) = (variable.of, &variable.marginal)
                && row[column].is_nan()
            {
                row[column] = time(schema, column, (day, days), row);
            }
        }
        for (since, end, start) in schema.durations() {
            if row[end].is_nan() {
                row[end] = row[start] + row[since];
            }
        }
        let gaps = each().filter(|&(it, &value)| matches!(it.of, Subject::Gap(_)) && value == 1.0);
        gaps.filter_map(|(it, _)| it.of.column())
            .chain(emptied.iter().copied())
            .for_each(|column| row[column] = f64::NAN);
        schema.derive_times(row);
    }

    pub(super) fn is_sensible(&self, features: usize) -> bool {
        let fits = |it: &Variable| it.of.column().is_none_or(|column| column < features) && it.marginal.is_sensible();
        self.random_gaps.iter().all(|it| it.0 < features)
            && self.dependencies.iter().all(|it| it.determinant < self.variables.len())
            && (0.0..=1.0).contains(&self.in_order)
            && !self.variables.is_empty()
            && self.variables.iter().all(fits)
            && (1..=1 << 12).contains(&self.width)
            && (1..=32).contains(&self.depth)
    }
}

/// None for a column that follows from others, or is empty.
fn variable(data: &Dataset, rows: &[usize], column: usize) -> Option<Variable> {
    let schema = data.schema();
    let of = match schema.domain(column) {
        _ if matches!(schema.derivation(column), Some((_, Derivation::Hour))) => return None,
        _ if schema.durations().any(|(_, end, _)| end == column) => return None,
        Domain::Times { .. } => Subject::Day(column),
        _ => Subject::Cell(column),
    };
    let values = rows.iter().map(|&row| of.value(schema, |column| data.cell(row, column), None));
    let mut values = Vec::from_iter(values.filter(|value| !value.is_nan()));
    values.sort_unstable_by(f64::total_cmp);
    let marginal = match schema.domain(column) {
        _ if values.is_empty() => return None,
        Domain::Levels { names, .. } => {
            let own = names.len().min(MOST_LEVELS);
            let up_to = |level: usize| values.partition_point(|&it| it < level as f64 + 0.5);
            Marginal::Levels { own, others: (own..names.len()).map(|it| (up_to(it) - up_to(own - 1)) as u32).collect() }
        }
        Domain::Times { .. } => Marginal::Numbers(Quantiles::fit(&values, 0.0)),
        _ => Marginal::Numbers(Quantiles::fit(&values, data.origin()[column])),
    };
    Some(Variable { of, marginal })
}

/// A missing time: counted back from a later one that is known, or else put together from its parts.
fn time(schema: &Schema, column: usize, (mut day, days): (f64, &Quantiles), row: &[f64]) -> f64 {
    let mut durations = schema.durations().filter(|&(_, _, start)| start == column);
    if let Some((since, end, _)) = durations.find(|&(_, end, _)| !row[end].is_nan()) {
        return row[end] - row[since];
    }
    // Quantiles are too coarse to leave out weekends.
    if let (Some(wanted), None) = (schema.derived(column, Derivation::Weekday), days.exact_values()) {
        let [first, last] = days.range();
        day += (row[wanted] - weekday(day * DAY) + 3.0).rem_euclid(7.0) - 3.0;
        day += 7.0 * (f64::from(day < first) - f64::from(day > last));
    }
    day * DAY + schema.derived(column, Derivation::TimeOfDay).map_or(0.0, |it| row[it])
}
