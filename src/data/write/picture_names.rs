//! Names in an output folder for pictures that had names. They may come from a table, so none is trusted.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::data::TextColumn;

/// Well below the 255 bytes that file systems allow, to leave room for the endings.
const MAX_BYTES: usize = 230;

/// A relative path that ends in `.png` for each name. All differ, even where letter case does not count.
pub fn of(names: &TextColumn) -> Vec<PathBuf> {
    let parts: Vec<Vec<String>> = names.cells().map(safe_parts).collect();
    let key = |parts: &[String]| parts.join("/").to_lowercase();
    let mut taken: HashSet<String> = parts.iter().flat_map(|it| (1..it.len()).map(|depth| key(&it[..depth]))).collect();
    let mut paths = vec![PathBuf::new(); parts.len()];
    // PNG files go first, so that `a.jpg` cannot take the name of `a.png`.
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&at| !key(&parts[at]).ends_with(".png"));
    for at in order {
        let mut parts = parts[at].clone();
        let name = parts.pop().unwrap_or_else(|| "picture".into());
        let stems = [stem(&name), name.clone(), format!("{}-{at}", stem(&name))];
        for stem in stems.into_iter().chain((0..).map(|count| format!("{name}-{at}-{count}"))) {
            let path = [&parts[..], &[stem + ".png"]].concat();
            if taken.insert(key(&path)) {
                paths[at] = path.iter().collect();
                break;
            }
        }
    }
    paths
}

/// The name without its extension. The page `stack.tif#07` is `stack-07`.
fn stem(name: &str) -> String {
    let page = name.rsplit_once('#').filter(|(_, page)| page.parse::<usize>().is_ok());
    let (file, page) = page.map_or((name, String::new()), |(file, page)| (file, format!("-{page}")));
    format!("{}{page}", Path::new(file).file_stem().unwrap_or_default().display())
}

/// The folders and the file, less all that could lead elsewhere, hide a file, or be refused by a system.
fn safe_parts(name: &str) -> Vec<String> {
    let is_unsafe = |it: char| it.is_control() || (cfg!(windows) && r#"<>:"|?*"#.contains(it));
    let safe = |part: &str| {
        let short = part
            .char_indices()
            .take_while(|&(at, _)| at < MAX_BYTES)
            .map(|(_, it)| if is_unsafe(it) { '_' } else { it });
        let part = short.collect::<String>().trim_matches(['.', ' ']).to_owned();
        let device = part.split('.').next().unwrap_or_default().to_lowercase();
        let numbered = device.strip_suffix(|it: char| it.is_ascii_digit());
        let is_device =
            matches!(device.as_str(), "con" | "prn" | "aux" | "nul") || matches!(numbered, Some("com" | "lpt"));
        if cfg!(windows) && is_device { format!("_{part}") } else { part }
    };
    name.split(['/', '\\']).map(safe).filter(|part| !part.is_empty()).collect()
}
