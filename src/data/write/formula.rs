//! Keeps text that starts like a formula from being run by a spreadsheet.

use std::borrow::Cow;

const STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Puts an apostrophe before such text. A number such as `-3` is no formula.
pub fn guard(text: &str) -> Cow<'_, str> {
    let starts_like_one = text.trim_start_matches(' ').starts_with(STARTS);
    if starts_like_one && !text.parse().is_ok_and(f64::is_finite) { format!("'{text}").into() } else { text.into() }
}

/// Undoes `guard`, so that the columns of elbo's own output match the model's by name.
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.starts_with(STARTS)).unwrap_or(text)
}
