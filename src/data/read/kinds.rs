//! Guesses what the columns of a training table hold.

use std::collections::HashMap;

use super::cells::{is_gap, level_name};
use super::names;
use super::notice::Notice;
use crate::data::error::excerpt;
use crate::data::schema::{Column, Derivation};
use crate::data::times::{DAY, TimeFormat};
use crate::data::{ColumnKind, DataError, Domain, Result, Schema, TextColumn};

/// The cells that show a column's format, or the spread of its times.
const SAMPLE: usize = 2000;
/// Levels are shorter than this on average. Longer ones are free text.
const LONGEST_LEVELS: usize = 80;
const MOST_LEVELS: usize = 100_000;
/// A column with a name such as `store_id` is a category only if it has at most so many levels, each in ten rows.
const MOST_LEVELS_OF_IDS: usize = 1000;
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// What a column of text holds, or None if it is not to be learned.
pub fn domain(cells: &TextColumn, forced: Option<ColumnKind>, notices: &mut Vec<Notice>) -> Result<Option<Domain>> {
    let (name, present) = (cells.name(), Vec::from_iter(cells.cells().filter(|cell| !is_gap(cell))));
    if present.is_empty() || forced == Some(ColumnKind::Id) {
        return Ok(None);
    }
    let sample = Vec::from_iter(present.iter().copied().step_by(present.len().div_ceil(SAMPLE)));
    let is_time = forced == Some(ColumnKind::Time);
    let format = TimeFormat::guess(&sample, is_time || (names::is_date(name) && sample[0].len() == 8));
    match format.filter(|_| forced.is_none() || is_time) {
        Some((format, is_open)) => {
            notices.extend(is_open.then(|| Notice::DateOrder { name: name.into(), month_first: format.month_first() }));
            let parser = format.parser();
            let first = sample.iter().find_map(|cell| parser.seconds(cell)).unwrap_or(0.0);
            Ok(Some(Domain::Times { format, origin: (first / DAY).floor() * DAY }))
        }
        None if is_time => Err(DataError::NotATime { column: excerpt(name), cell: excerpt(sample[0]) }),
        None if forced.is_none() && (names::is_date(name) || names::is_index(name)) => Ok(None),
        None => Ok(levels(name, &present, forced.is_some())),
    }
}

fn levels(name: &str, present: &[&str], forced: bool) -> Option<Domain> {
    let is_personal = names::is_identifier(name) || names::is_personal(name);
    let most = match () {
        () if forced => usize::MAX,
        () if is_personal => MOST_LEVELS_OF_IDS.min(present.len() / 10),
        () => MOST_LEVELS.min(present.len() / 2),
    };
    let mut counts = HashMap::new();
    for cell in present {
        *counts.entry(level_name(cell)).or_insert(0_usize) += 1;
        if counts.len() > most {
            return None;
        }
    }
    let is_address = |level: &str| level.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    let is_long = counts.keys().map(|level| level.len()).sum::<usize>() > LONGEST_LEVELS * counts.len();
    if !forced && (is_long || counts.keys().any(|level| is_address(level))) {
        return None;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let repeated = counts.partition_point(|(_, count)| *count > 1);
    Some(Domain::Levels { names: counts.into_iter().map(|(level, _)| level.into_owned()).collect(), repeated })
}

/// Adds the parts of times, and then a window's lags. `times` gives the cells of each column of times.
pub fn add_derived(schema: &mut Schema, names: &mut Vec<String>, times: &[(usize, &[f64])], window: usize) {
    let own = Vec::from_iter(schema.columns.iter().map(|it| it.domain.clone()));
    let mut add = |source: usize, how: Derivation, domain: Domain| {
        let part = match how {
            Derivation::TimeOfDay => "time of day".into(),
            Derivation::Hour => "hour".into(),
            Derivation::Weekday => "weekday".into(),
            Derivation::Since(start) => format!("seconds since {}", names[start]),
            Derivation::Lag(rows) => format!("-{rows}"),
        };
        names.push(format!("{}[{part}]", names[source]));
        schema.columns.push(Column { domain, derived: Some((source, how)) });
    };
    let levels = |names: Vec<String>| Domain::Levels { repeated: names.len(), names };
    for (index, &(column, cells)) in times.iter().enumerate() {
        if let Some(start) = start_of(cells, &times[..index]) {
            add(column, Derivation::Since(start), Domain::Numbers);
            continue;
        }
        let sorted = sorted_sample(cells.len(), |row| cells[row]);
        let days = sorted.last().map_or(0.0, |last| (last - sorted[0]) / DAY);
        if matches!(&own[column], Domain::Times { format, .. } if format.has_time()) {
            add(column, Derivation::TimeOfDay, Domain::Numbers);
            // With less than two turns of a cycle, later rows would be strange for their place in it.
            if window > 1 && days >= 2.0 {
                add(column, Derivation::Hour, levels((0..24).map(|hour| format!("{hour:02}:00")).collect()));
            }
        }
        if days >= 14.0 {
            add(column, Derivation::Weekday, levels(WEEKDAYS.map(String::from).into()));
        }
    }
    for rows in 1..window {
        let lagged = own.iter().enumerate().filter(|(_, domain)| domain.kind() != ColumnKind::Time);
        lagged.for_each(|(column, domain)| add(column, Derivation::Lag(rows), domain.clone()));
    }
}

/// The earlier column from which these times are best counted: one that they follow closely, or nearly always.
fn start_of(cells: &[f64], earlier: &[(usize, &[f64])]) -> Option<usize> {
    let spread = |sorted: &[f64]| sorted[sorted.len() * 9 / 10] - sorted[sorted.len() / 10];
    let own = sorted_sample(cells.len(), |row| cells[row]);
    let candidates = earlier.iter().filter_map(|&(column, starts)| {
        let since = Some(sorted_sample(cells.len(), |row| cells[row] - starts[row]))
            .filter(|since| !since.is_empty() && 2 * since.len() > own.len())?;
        let keeps_order = since[since.len() / 100] * since[since.len() * 99 / 100] >= 0.0;
        (spread(&since) <= spread(&own) * if keeps_order { 1.0 } else { 0.25 }).then(|| (column, spread(&since)))
    });
    candidates.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(column, _)| column)
}

fn sorted_sample(rows: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sample = Vec::from_iter((0..rows).step_by(rows.div_ceil(SAMPLE)).map(value).filter(|it| !it.is_nan()));
    sample.sort_by(f64::total_cmp);
    sample
}
