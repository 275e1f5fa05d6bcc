//! What one cell holds: a number in any of the ways that spreadsheets show them, nothing, or a word.

use crate::data::conventions::Mark;

const MISSING: [&str; 13] = ["", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "\\n", "?", "-", "--", "."];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    /// It may be infinite.
    Number(f64),
    Missing,
    Word,
}

impl Cell {
    pub fn parse(bytes: &[u8], mark: Mark) -> Self {
        match plain_number(bytes, mark) {
            Some(number) if number.is_nan() => Self::Missing,
            Some(number) => Self::Number(number),
            None => str::from_utf8(bytes).map_or(Self::Word, |text| Self::parse_text(text.trim(), mark)),
        }
    }

    /// For use before the decimal mark is known.
    pub fn guess(bytes: &[u8]) -> Self {
        match Self::parse(bytes, Mark::Point) {
            Self::Word => Self::parse(bytes, Mark::Comma),
            cell => cell,
        }
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    fn parse_text(text: &str, mark: Mark) -> Self {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        if MISSING.into_iter().any(is) {
            Self::Missing
        } else if is("true") || is("false") {
            Self::Number(f64::from(is("true")))
        } else {
            formatted_number(text, mark).map_or(Self::Word, Self::Number)
        }
    }
}

fn plain_number(bytes: &[u8], mark: Mark) -> Option<f64> {
    if mark == Mark::Point {
        return fast_float2::parse(bytes).ok();
    }
    let mut buffer = [0; 40];
    let swapped = buffer.get_mut(..bytes.len())?;
    for (to, &byte) in swapped.iter_mut().zip(bytes) {
        *to = match byte {
            b',' => b'.',
            b'.' => return None,
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// Such as `1,234.5`, `-$3`, `(3.50)`, `3.50-`, `12 %` or `1 234,5 €`.
fn formatted_number(text: &str, mark: Mark) -> Option<f64> {
    let padding = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
    let text = text.trim_matches(padding);
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let (sign, text) = match bracketed.or_else(|| text.strip_prefix(['-', '−'])).or_else(|| text.strip_suffix('-')) {
        Some(text) => ("-", text),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (text, exponent) = text.strip_suffix('%').map_or((text, ""), |text| (text, "e-2"));
    let text = text.trim_matches(padding);

    let (decimal, thousands) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first = groups.next().filter(|first| digits(first) && digits(fraction))?;
    let grouped = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if !groups.all(|group| grouped && group.len() == 3 && digits(group)) {
        return None;
    }
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    fast_float2::parse(format!("{sign}{whole}.{fraction}{exponent}")).ok()
}
