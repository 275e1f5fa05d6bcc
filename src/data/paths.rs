//! What a path names.

use std::ffi::OsStr;
use std::io;
use std::path::{self, Path, PathBuf};

/// The parts of a numbered picture's name.
const PREFIX: &str = "elbo-";
const SUFFIX: &str = ".png";
const DIGITS: usize = 6;

/// Whether the path is `-`, which is standard input as data, and CSV on standard output as an output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The file that writing to this path replaces: a link is written through.
pub(super) fn resolved(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| path::absolute(path))
}

/// The path itself, or the last folder on the way to it that exists, with links resolved.
pub(super) fn nearest_existing(path: &Path) -> io::Result<PathBuf> {
    // With its final separator, `name/` would miss an ordinary file called `name`.
    let absolute: PathBuf = path::absolute(path)?.components().collect();
    Ok(absolute.ancestors().find_map(|place| place.canonicalize().ok()).unwrap_or(absolute))
}

/// Whether the path names the built-in data, and so no file.
pub(super) fn is_built_in(path: &Path) -> bool {
    path.as_os_str() == "shapes"
}

/// Whether the path ends in a separator, as `DIR/` does.
pub(super) fn names_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(path::is_separator)
}

/// The extension in lower case, or nothing.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// The name of a picture in an output folder, with at least this many digits.
pub(super) fn output_name(index: usize, digits: usize) -> PathBuf {
    format!("{PREFIX}{index:0digits$}{SUFFIX}", digits = digits.max(DIGITS)).into()
}

/// Whether this is a name such as `elbo-000042.png`.
pub(super) fn is_output_name(name: &OsStr) -> bool {
    let number = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
    number.is_some_and(|number| number.len() >= DIGITS && number.bytes().all(|byte| byte.is_ascii_digit()))
}
