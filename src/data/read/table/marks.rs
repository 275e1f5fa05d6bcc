//! Chooses each column's decimal mark.

use super::survey::{self, Survey};
use crate::data::conventions::{Conventions, Mark};

/// Each feature's mark, or `None` where neither this file nor the training file shows it.
pub fn choose(features: &[&Survey], delimiter: u8, trained: Option<&Conventions>) -> Vec<Option<Mark>> {
    let own: Vec<Option<Mark>> = features.iter().map(|it| survey::mark(it.lean)).collect();
    let of_table = survey::mark(features.iter().map(|it| it.lean).sum());
    // A file that contradicts a mark, or has taken the comma for its delimiter, was written in another way.
    let written_alike = |trained: &&Conventions| {
        let agree = |pair| !matches!(pair, (&Some(then), &Some(now)) if then != now);
        trained.decimal_marks.iter().zip(&own).all(agree) && (trained.comma_delimited || delimiter != b',')
    };
    let inherited = trained.filter(written_alike).map_or(&[][..], |it| &it.decimal_marks);
    let mark = |(feature, survey): (usize, &&Survey)| {
        let shown = own[feature].or(inherited.get(feature).copied().flatten()).or(of_table);
        shown.or(match survey.ambiguous {
            // Semicolons are what a spreadsheet writes where the comma is taken by decimals.
            Some(_) => (delimiter == b';').then_some(Mark::Comma),
            None => survey.has_fractions().then_some(Mark::Point),
        })
    };
    features.iter().enumerate().map(mark).collect()
}
