//! Results go to stdout, and all else to stderr. Neither panics on a closed pipe, as `println!` would.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use crate::failure::{Failure, Result};

/// Prints a result.
pub fn print(text: impl Display) -> Result {
    writeln!(io::stdout(), "{text}").map_err(Failure::Stdout)
}

/// Prints a result as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result {
    print(serde_json::to_string(value).map_err(|error| Failure::Stdout(error.into()))?)
}

/// Prints rows of cells in columns, of which those in `right` are aligned as numbers are.
pub fn print_table<const N: usize>(rows: &[[String; N]], right: std::ops::Range<usize>) -> Result {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| match right.contains(&column) {
            true => format!("{cell:>width$}"),
            false => format!("{cell:width$}"),
        });
        print(cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}

/// Tells the user something on stderr. Work goes on whether or not anyone listens.
pub fn tell(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}

/// A number with about five digits, but all those before the point.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e9 => format!("{value:.*}", (4.0 - size.log10().floor()).clamp(0.0, 5.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// "1 epoch", or "2 epochs".
pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// The word for this value on the command line.
pub fn name_of(value: impl clap::ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
