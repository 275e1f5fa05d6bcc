//! Numbers and users' names as short text.

/// `value` to `digits` significant digits, with an exponent only where plain digits would be long.
pub(super) fn number(value: f64, digits: usize) -> String {
    // Adding zero turns -0 into 0.
    let rounded = format!("{value:.*e}", digits - 1).parse().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// `text` on one line of at most `limit` characters, without those that XML cannot hold.
pub(super) fn shorten(text: &str, limit: usize) -> String {
    let printable = text.chars().map(|c| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { ' ' } else { c });
    if text.chars().count() <= limit {
        printable.collect()
    } else {
        printable.take(limit.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Latents count from 0, like the columns that hold the codes.
pub(super) fn latent_name(index: usize) -> String {
    format!("z{index}")
}
