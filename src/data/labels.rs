//! Class names, and the class of each example.

use std::collections::HashMap;

use super::{DataError, Result};

/// The class of each example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    /// The distinct names, sorted; numerically where all are numbers.
    pub classes: Vec<String>,
    /// For each example, an index into `classes`.
    pub of_example: Vec<u32>,
}

impl Labels {
    pub(super) fn from_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut seen = HashMap::new();
        let mut distinct = Vec::new();
        let mut of_example = Vec::with_capacity(names.size_hint().0);
        for name in names.map(str::trim) {
            if name.is_empty() {
                return Err(DataError::MissingLabel { example: of_example.len() + 1 });
            }
            of_example.push(*seen.entry(name).or_insert_with(|| {
                distinct.push(plain_name(name));
                distinct.len() as u32 - 1
            }));
        }

        let number = |name: &str| name.parse::<f64>().ok().filter(|number| number.is_finite());
        let numeric = distinct.iter().all(|name| number(name).is_some());
        let value = |name: &str| number(name).filter(|_| numeric).unwrap_or(0.0);
        let order = |a: &String, b: &String| value(a).total_cmp(&value(b)).then_with(|| a.cmp(b));
        let mut classes = distinct.clone();
        classes.sort_by(order);
        classes.dedup();
        let rank: Vec<usize> =
            distinct.iter().map(|name| classes.partition_point(|c| order(c, name).is_lt())).collect();
        of_example.iter_mut().for_each(|class| *class = rank[*class as usize] as u32);
        Ok(Self { classes, of_example })
    }
}

/// Exporters write the class 3 as `3`, `3.0` or `3.000e+00`, and all must name the same class.
fn plain_name(name: &str) -> String {
    match name.parse::<f64>() {
        Ok(number) if name.contains('.') && number.fract() == 0.0 => number.to_string(),
        _ => name.to_owned(),
    }
}
