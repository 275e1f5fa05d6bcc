//! Dates and times as text, and as seconds since 1970 on the clock of their column.

use std::fmt::Write;

use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate};
use serde::{Deserialize, Serialize};

pub(crate) const DAY: f64 = 86_400.0;

/// Of two that differ only in their order of day and month, the day comes first here.
const DATES: [&str; 17] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y-%m",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
    "",
];
const TIMES: [&str; 7] = ["", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"];

/// How a column writes its times.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeFormat {
    /// As `strftime` has it.
    pattern: String,
    /// What follows it, such as `Z` or `+02:00`.
    zone: String,
}

/// Reads times in a column's format, or else in any other with the same order of day and month.
pub(super) struct TimeParser {
    patterns: Vec<Vec<Item<'static>>>,
    offset: i32,
}

impl TimeFormat {
    /// The format that fits most cells, if nearly all are times, and whether another would fit as well but mean other days.
    /// Digits alone are a time only where they are allowed to be.
    pub(super) fn guess(cells: &[&str], allow_digits: bool) -> Option<(Self, bool)> {
        let digits = if cells.first()?.len() == 8 { "%Y%m%d" } else { "%s" };
        let all = patterns().chain(allow_digits.then(|| digits.into()));
        let mut fits = Vec::from_iter(all.filter_map(|pattern| {
            let items = items(&pattern)?;
            let zone = cells.iter().take(20).find_map(|cell| parse(cell, &items))?.1.to_owned();
            let times = Vec::from_iter(cells.iter().filter_map(|cell| Some(parse(cell, &items)?.0)));
            let span = times.iter().copied().fold(f64::MIN, f64::max) - times.iter().copied().fold(f64::MAX, f64::min);
            Some((times.len(), span, Self { pattern, zone }))
        }));
        // With day and month the wrong way round, neighbouring days would lie months apart.
        fits.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
        let (count, _, format) = fits.first()?;
        let is_open = fits.iter().any(|(other, _, it)| other == count && it.month_first() != format.month_first());
        let parser = format.parser();
        let read = cells.iter().filter(|cell| parser.seconds(cell).is_some()).count();
        (20 * read >= 19 * cells.len()).then(|| (format.clone(), is_open))
    }

    pub(super) fn parser(&self) -> TimeParser {
        let is_like = |pattern: &String| match (pattern.get(..3), self.pattern.get(..3)) {
            (Some("%m/" | "%m-"), _) => self.month_first(),
            (Some("%d/" | "%d-"), Some(own)) if !pattern.contains("%b") => own.starts_with("%d"),
            _ => has_date(pattern) == self.has_date(),
        };
        let all = [self.pattern.clone()].into_iter().chain(patterns().filter(is_like));
        TimeParser { patterns: all.filter_map(|pattern| items(&pattern)).collect(), offset: self.offset() }
    }

    /// The time as its column would write it, to the millisecond. Empty for NaN.
    pub fn text(&self, seconds: f64) -> String {
        let mut text = String::new();
        let time = DateTime::from_timestamp_millis((seconds * 1e3).round() as i64).filter(|_| seconds.is_finite());
        let written = time.is_some_and(|time| write!(text, "{}{}", time.format(&self.pattern), self.zone).is_ok());
        if written { text } else { String::new() }
    }

    pub(super) fn month_first(&self) -> bool {
        self.pattern.starts_with("%m")
    }

    pub(super) fn has_date(&self) -> bool {
        has_date(&self.pattern)
    }

    pub(super) fn has_time(&self) -> bool {
        self.pattern.contains(['M', 's'])
    }

    /// Seconds east of UTC, if it names a zone.
    pub(super) fn zone_offset(&self) -> Option<i32> {
        offset_of(&self.zone)
    }

    fn offset(&self) -> i32 {
        self.zone_offset().unwrap_or(0)
    }
}

impl TimeParser {
    pub fn seconds(&self, cell: &str) -> Option<f64> {
        let (seconds, zone) = self.patterns.iter().find_map(|items| parse(cell, items))?;
        Some(seconds + offset_of(zone).map_or(0.0, |own| f64::from(self.offset - own)))
    }
}

/// From 0 for Monday.
pub(crate) fn weekday(seconds: f64) -> f64 {
    ((seconds / DAY).floor() + 3.0).rem_euclid(7.0)
}

fn patterns() -> impl Iterator<Item = String> {
    let joined = DATES.into_iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}").trim().to_owned()));
    joined.filter(|pattern| !pattern.is_empty())
}

fn has_date(pattern: &str) -> bool {
    pattern.contains(['Y', 'y', 's'])
}

fn items(pattern: &str) -> Option<Vec<Item<'static>>> {
    StrftimeItems::new(pattern).parse_to_owned().ok()
}

/// The seconds on the cell's own clock, and its zone.
fn parse<'a>(cell: &'a str, items: &[Item]) -> Option<(f64, &'a str)> {
    let mut parsed = Parsed::new();
    let zone = parse_and_remainder(&mut parsed, cell, items.iter()).ok()?;
    if !zone.is_empty() && (parsed.minute().is_none() || offset_of(zone).is_none()) {
        return None;
    }
    let time = if let Some(seconds) = parsed.timestamp() {
        DateTime::from_timestamp(seconds, 0)?.naive_utc()
    } else {
        parsed.set_day(parsed.day().unwrap_or(1).into()).ok()?;
        let date = if parsed.month().is_some() { parsed.to_naive_date().ok()? } else { NaiveDate::default() };
        date.and_time(if parsed.minute().is_some() { parsed.to_naive_time().ok()? } else { Default::default() })
    };
    (1500..2500).contains(&time.year()).then(|| (time.and_utc().timestamp_millis() as f64 / 1e3, zone))
}

fn offset_of(zone: &str) -> Option<i32> {
    match zone.trim_start() {
        "" => None,
        "Z" | "UTC" => Some(0),
        hours if hours.len() == 3 => offset_of(&format!("{hours}:00")),
        offset => offset.parse::<FixedOffset>().ok().map(|it| it.local_minus_utc()),
    }
}
