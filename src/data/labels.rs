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
                distinct.push(without_zero_fraction(name));
                distinct.len() as u32 - 1
            }));
        }

        let number = |name: &str| name.parse::<f64>().ok().filter(|number| number.is_finite());
        let numeric = distinct.iter().all(|name| number(name).is_some());
        let key = |name: &'a str| (number(name).filter(|_| numeric), name);
        let order = |a: &&'a str, b: &&'a str| key(a).partial_cmp(&key(b)).expect("the keys are finite");
        let mut classes = distinct.clone();
        classes.sort_by(order);
        classes.dedup();
        let rank: Vec<usize> =
            distinct.iter().map(|name| classes.partition_point(|c| order(c, name).is_lt())).collect();
        of_example.iter_mut().for_each(|class| *class = rank[*class as usize] as u32);
        Ok(Self { classes: classes.into_iter().map(str::to_owned).collect(), of_example })
    }
}

/// Exporters write the class 3 as `3` or as `3.0`, and both must name the same class.
fn without_zero_fraction(name: &str) -> &str {
    match name.split_once('.') {
        Some((whole, fraction)) if whole.parse::<i64>().is_ok() && fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => name,
    }
}
