//! What each column of a table holds. Every cell is stored as a number, and this says what the number stands for.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::times::{DAY, TimeFormat, weekday};

/// What a column is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ColumnKind {
    /// An amount or a count.
    Number,
    /// One of some levels, as text or as codes.
    Category,
    /// A date, a time of day, or both.
    Time,
    /// An identifier or free text, which is carried to outputs and never learned.
    Id,
}

/// The values that a column can hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// Themselves.
    Numbers,
    /// 0 and 1, written as these words.
    Booleans([String; 2]),
    /// A cell is its level's index. One past the last stands for any other level.
    Levels {
        /// The commonest first.
        names: Vec<String>,
        /// How many of them occurred more than once.
        repeated: usize,
    },
    /// A cell is its seconds since 1970.
    Times {
        /// How they are written.
        format: TimeFormat,
        /// What they are stored relative to.
        origin: f64,
    },
}

/// How a column follows from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Derivation {
    /// In seconds.
    TimeOfDay,
    Hour,
    Weekday,
    /// The seconds since the time in this earlier column.
    Since(usize),
    /// The cell so many rows before.
    Lag(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub domain: Domain,
    /// The column that it follows from, which is an earlier one, and how.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived: Option<(usize, Derivation)>,
}

/// The kinds of a table's columns: first the file's own, then the parts of its times, then the lags of a window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// Empty if all are plain numbers.
    pub(crate) columns: Vec<Column>,
    pub(super) ids: Vec<String>,
}

impl Domain {
    /// The kind of column that has it.
    pub fn kind(&self) -> ColumnKind {
        match self {
            Self::Numbers | Self::Booleans(_) => ColumnKind::Number,
            Self::Levels { .. } => ColumnKind::Category,
            Self::Times { .. } => ColumnKind::Time,
        }
    }

    /// A cell as text, which is empty for a gap or an unknown level. None for a plain number.
    pub fn text(&self, value: f64) -> Option<Cow<'_, str>> {
        Some(match self {
            _ if value.is_nan() => "".into(),
            Self::Numbers => return None,
            Self::Booleans(words) => words[usize::from(value >= 0.5)].as_str().into(),
            Self::Levels { names, .. } => names.get(value.round() as usize).map_or("", String::as_str).into(),
            Self::Times { format, .. } => format.text(value).into(),
        })
    }
}

impl Schema {
    /// What the feature of this index holds.
    pub fn domain(&self, column: usize) -> &Domain {
        self.columns.get(column).map_or(&Domain::Numbers, |it| &it.domain)
    }

    /// A cell of that feature as text, which is empty for a gap.
    pub fn text(&self, column: usize, value: f64) -> Cow<'_, str> {
        let shortest = || if value.abs() < 1e7 { (value as f32).to_string() } else { value.to_string() };
        self.domain(column).text(value).unwrap_or_else(|| shortest().into())
    }

    /// Whether the feature is a part of a time, such as its weekday. Outputs leave those out.
    pub fn is_part_of_time(&self, column: usize) -> bool {
        self.derivation(column).is_some_and(|(_, how)| !matches!(how, Derivation::Lag(_)))
    }

    /// Whether the feature is a column of the file, and follows from no other.
    pub fn is_own(&self, column: usize) -> bool {
        self.derivation(column).is_none()
    }

    /// The columns that were taken for identifiers or free text.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// The rows that make an example.
    pub fn window(&self) -> usize {
        let lag = |it: &Column| if let Some((_, Derivation::Lag(rows))) = it.derived { rows } else { 0 };
        1 + self.columns.iter().map(lag).max().unwrap_or(0)
    }

    pub(crate) fn has_only_numbers(&self) -> bool {
        self.columns.iter().all(|it| it.domain.kind() == ColumnKind::Number)
    }

    pub(crate) fn derivation(&self, column: usize) -> Option<(usize, Derivation)> {
        self.columns.get(column)?.derived
    }

    /// The column that follows from this one in this way.
    pub(crate) fn derived(&self, source: usize, how: Derivation) -> Option<usize> {
        self.columns.iter().position(|it| it.derived == Some((source, how)))
    }

    /// Each column that holds the seconds between two times, with the column of its end and that of its start.
    pub(crate) fn durations(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.columns.iter().enumerate().filter_map(|(column, it)| match it.derived {
            Some((end, Derivation::Since(start))) => Some((column, end, start)),
            _ => None,
        })
    }

    /// Whether a cell can make its row strange. A time cannot, or every later row would be. A duration can, and so can
    /// the hour and the weekday of a series.
    pub(crate) fn is_scored(&self, column: usize) -> bool {
        match self.derivation(column) {
            Some((_, Derivation::TimeOfDay)) => false,
            Some((_, Derivation::Weekday)) => self.window() > 1,
            _ => self.domain(column).kind() != ColumnKind::Time,
        }
    }

    /// Gives a row's times the digits that only their parts had room for.
    pub(super) fn restore_times(&self, row: &mut [f64]) {
        for (column, it) in self.columns.iter().enumerate() {
            let (time, exact) = match it.derived {
                Some((time, Derivation::TimeOfDay)) => {
                    (time, ((row[time] - row[column]) / DAY).round() * DAY + row[column])
                }
                Some((end, Derivation::Since(start))) => (end, row[start] + row[column]),
                _ if matches!(&it.domain, Domain::Times { format, .. } if !format.has_time()) => {
                    (column, (row[column] / DAY).round() * DAY)
                }
                _ => continue,
            };
            if !exact.is_nan() {
                row[time] = exact;
            }
        }
    }

    /// The file's own columns that are read as numbers.
    pub(super) fn own_numbers(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&it| self.is_own(it) && self.domain(it).kind() == ColumnKind::Number)
    }

    /// Gives a row the parts of its times.
    pub(crate) fn derive_times(&self, row: &mut [f64]) {
        for (column, Column { derived, .. }) in self.columns.iter().enumerate() {
            let Some((source, how)) = *derived else { continue };
            row[column] = match how {
                Derivation::TimeOfDay => (row[source].rem_euclid(DAY) * 1e3).round() / 1e3,
                Derivation::Hour => (row[source].rem_euclid(DAY) / 3600.0).floor(),
                Derivation::Weekday => weekday(row[source]),
                Derivation::Since(start) => ((row[source] - row[start]) * 1e3).round() / 1e3,
                Derivation::Lag(_) => continue,
            };
        }
    }

    /// Whether it is one that a table of so many features could have.
    pub(crate) fn is_sensible(&self, features: usize) -> bool {
        let is_time = |column: usize| self.domain(column).kind() == ColumnKind::Time;
        let fits = |(column, it): (usize, &Column)| {
            let follows = it.derived.is_none_or(|(source, how)| match how {
                _ if source >= column || !self.is_own(source) => false,
                Derivation::Lag(rows) => (1..features).contains(&rows) && !is_time(source),
                Derivation::Since(start) => start < source && is_time(start) && is_time(source),
                _ => is_time(source),
            });
            let in_order = column == 0 || it.derived.is_some() || self.is_own(column - 1);
            let has_levels = !matches!(&it.domain, Domain::Levels { names, repeated } if *repeated > names.len() || names.is_empty());
            follows && in_order && has_levels
        };
        [0, features].contains(&self.columns.len()) && self.columns.iter().enumerate().all(fits)
    }
}
