//! What one cell holds: a number in any of the ways that spreadsheets show them, nothing, or a word.

use crate::data::DecimalMark;

const MISSING: [&str; 13] = ["", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "\\n", "?", "-", "--", "."];
/// Those errors that are not of the form `#NAME!`, `#NAME?` or `Err:502`.
const ERRORS: [&str; 7] = ["#nv", "#n/d", "#n/b", "∞", "-∞", "1.#inf", "-1.#ind"];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// East Asian keyboards type full-width forms, which lie this far above their ASCII.
const WIDE_OFFSET: u32 = 0xfee0;
const WIDE_DIGITS: std::ops::RangeInclusive<char> = '０'..='９';

/// A cell as its file stores it.
#[derive(Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Text(&'a [u8]),
    Number(f64),
}

/// What a cell means.
#[derive(Clone, Copy, PartialEq)]
pub enum CellValue {
    Number(f64),
    Missing,
    /// A calculation that failed: a spreadsheet's error, or infinity.
    Error,
    Word,
}

impl<'a> Cell<'a> {
    pub const EMPTY: Self = Self::Text(&[]);

    #[inline]
    pub fn value(self, mark: DecimalMark) -> CellValue {
        match self {
            Self::Number(number) => CellValue::of(number),
            Self::Text(bytes) => match plain_number(bytes, mark) {
                Some(number) => CellValue::of(number),
                None => str::from_utf8(bytes).map_or(CellValue::Word, |text| CellValue::parse(text.trim(), mark)),
            },
        }
    }

    /// For use before the decimal mark is known.
    pub fn guess(self) -> CellValue {
        match self.value(DecimalMark::Point) {
            CellValue::Word => self.value(DecimalMark::Comma),
            value => value,
        }
    }

    pub fn is_empty(self) -> bool {
        matches!(self, Self::Text([]))
    }

    /// Its text, which a stored number does not have.
    pub fn bytes(self) -> &'a [u8] {
        if let Self::Text(bytes) = self { bytes } else { &[] }
    }
}

impl CellValue {
    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    fn of(number: f64) -> Self {
        match number {
            _ if number.is_finite() => Self::Number(number),
            _ if number.is_nan() => Self::Missing,
            _ => Self::Error,
        }
    }

    fn parse(text: &str, mark: DecimalMark) -> Self {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        if MISSING.into_iter().any(is) {
            Self::Missing
        } else if is("true") || is("false") {
            Self::Number(f64::from(is("true")))
        } else if (text.starts_with('#') && text.ends_with(['!', '?']))
            || text.starts_with("Err:5")
            || ERRORS.into_iter().any(is)
        {
            Self::Error
        } else if text.contains(|it| WIDE_DIGITS.contains(&it)) {
            Cell::Text(narrowed(text).as_bytes()).value(mark)
        } else {
            formatted_number(text, mark).or_else(|| fortran_number(text, mark)).map_or(Self::Word, Self::of)
        }
    }
}

/// With ASCII in place of full-width forms.
pub fn narrowed(text: &str) -> String {
    let narrow =
        |it: char| u32::from(it).checked_sub(WIDE_OFFSET).and_then(|it| u8::try_from(it).ok()).map_or(it, char::from);
    text.chars().map(narrow).collect()
}

/// Such as `1.5D+02`.
fn fortran_number(text: &str, mark: DecimalMark) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('D')?;
    let fits = mantissa.contains('.') && exponent.starts_with(['+', '-']);
    fits.then(|| plain_number(format!("{mantissa}e{exponent}").as_bytes(), mark))?
}

fn plain_number(bytes: &[u8], mark: DecimalMark) -> Option<f64> {
    if mark == DecimalMark::Point {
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
fn formatted_number(text: &str, mark: DecimalMark) -> Option<f64> {
    let padding = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
    let text = text.trim_matches(padding);
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let (sign, text) = match bracketed.or_else(|| text.strip_prefix(['-', '−'])).or_else(|| text.strip_suffix('-')) {
        Some(text) => ("-", text),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (text, exponent) = text.strip_suffix('%').map_or((text, ""), |text| (text, "e-2"));
    let text = text.trim_matches(padding);

    let (decimal, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first = groups.next().filter(|first| digits(first) && digits(fraction))?;
    let grouped = (1..=3).contains(&first.len()) && !first.starts_with('0');
    // India has pairs of digits before the last three.
    let fits = |group: &str, last: bool| group.len() == 3 || (group.len() == 2 && !last && whole.contains(','));
    let last = groups.next_back().map(|group| (group, true));
    if !groups.map(|group| (group, false)).chain(last).all(|(it, last)| grouped && digits(it) && fits(it, last)) {
        return None;
    }
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    fast_float2::parse(format!("{sign}{whole}.{fraction}{exponent}")).ok()
}
