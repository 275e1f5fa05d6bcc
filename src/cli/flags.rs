//! The library names its options as fields, and the command line has them as flags.

const MENTION: &str = "option `";

/// Turns ``option `image_shape` `` into `--image-shape`, and ``option `decimal=point` `` into `--decimal point`.
pub fn with_flags(text: &str) -> String {
    let (mut result, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once(MENTION) {
        result += before;
        let (replacement, tail) = match flag(after) {
            Some(found) if !before.ends_with(char::is_alphanumeric) => found,
            _ => (MENTION.into(), after),
        };
        result += &replacement;
        rest = tail;
    }
    result + rest
}

/// The flag for a mention that starts at its name, and the text after the closing backtick.
fn flag(text: &str) -> Option<(String, &str)> {
    let (name, rest) = text.split_at(text.find(|it| !matches!(it, 'a'..='z' | '0'..='9' | '_')).filter(|&at| at > 0)?);
    let flag = format!("--{}", name.replace('_', "-"));
    let Some(rest) = rest.strip_prefix('=') else { return Some((flag, rest.strip_prefix('`')?)) };
    let (value, rest) = rest.split_at(value_length(rest)?);
    Some((format!("{flag} {value}"), &rest[1..]))
}

/// A value in quotes is the user's own, such as a column's name, and may hold backticks.
fn value_length(text: &str) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.bytes().position(|byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = quoted && byte == b'\\' && !escaped;
        byte == b'`' && !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::with_flags;

    #[test]
    fn only_mentions_of_options_become_flags() {
        assert_eq!(
            with_flags("see option `image_shape` or option `decimal=point`"),
            "see --image-shape or --decimal point"
        );
        assert_eq!(with_flags(r#"pass option `ignore="a_b `\"c"`."#), r#"pass --ignore "a_b `\"c"."#);
        for kept in ["adoption `rate`", "option `A b`", "option ``", "option `open", "run `elbo tune`"] {
            assert_eq!(with_flags(kept), kept);
        }
    }
}
