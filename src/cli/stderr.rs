//! Messages for the user. Printing one cannot fail, so failures can be told this way too.

use std::fmt::Display;
use std::io::{self, Write};

use crate::flags::with_flags;

/// Tells the user something on stderr. Work goes on whether or not anyone listens.
///
/// Every error, notice and advice of the library passes here, so this is where its options become flags.
pub fn tell(text: impl Display) {
    // Later lines are indented, so that a name with a line break cannot pass for a message of its own.
    let lines = escaped(&with_flags(&text.to_string()), &['\n']).replace('\n', "\n  ") + "\n";
    _ = io::stderr().write_all(lines.as_bytes());
}

/// The text with what would steer a terminal, or reorder a line, spelt as JSON spells it. So JSON keeps its meaning.
pub fn escaped(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match (character.is_control() || reorders) && !kept.contains(&character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped
}
