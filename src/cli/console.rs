//! Results go to stdout, and all else to stderr. Neither panics on a closed pipe, as `println!` would.
//!
//! Names come from users' files, so all that is printed has its control characters escaped.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::flags::with_flags;
pub use crate::stderr::{escaped, tell};

/// Prints a result.
pub fn print(text: impl Display) -> Result {
    writeln!(io::stdout(), "{}", escaped(&text.to_string(), &['\n', '\t'])).map_err(Failure::Stdout)
}

/// Prints a result as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result {
    print(serde_json::to_string(value).map_err(|error| Failure::Stdout(error.into()))?)
}

/// Prints rows of cells in columns, of which those in `right` are aligned as numbers are.
pub fn print_table<const N: usize>(rows: &[[String; N]], right: std::ops::Range<usize>) -> Result {
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| escaped(cell, &[]))).collect();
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

/// Where there is no desktop session, as in a container, Mesa's layer for ordering devices prints errors that are
/// none. This turns it off there, unless the user has asked it for an order.
///
/// # Safety
/// No other thread may be running, since this sets an environment variable.
pub unsafe fn silence_device_selection() {
    if ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].iter().all(|name| std::env::var_os(name).is_none()) {
        // SAFETY: the caller's promise.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

/// Parses the command line, or exits. An error quotes arguments, which a wildcard may have taken from files' names.
pub fn parse_arguments<P: clap::Parser>() -> P {
    P::try_parse().unwrap_or_else(|error| {
        let arguments = std::env::args_os().map(|argument| escaped(&argument.to_string_lossy(), &[]));
        let error = P::try_parse_from(arguments).err().unwrap_or(error);
        // The library parses some values, and its errors may name an option.
        let text = error.to_string();
        if error.use_stderr() && with_flags(&text) != text {
            _ = io::stderr().write_all(with_flags(&text).as_bytes());
            std::process::exit(error.exit_code());
        }
        error.exit()
    })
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

/// The sizes of a product or a tile: `128x400x784`.
pub fn sides([rows, columns, depth]: [usize; 3]) -> String {
    format!("{rows}x{columns}x{depth}")
}
