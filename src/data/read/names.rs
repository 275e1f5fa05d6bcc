//! What a column's name says, and when two names are the same.

use std::collections::{HashMap, HashSet};

use super::notice::Notice;

/// The place of each wanted name. Failing an exact match, one that differs only in case, spaces and underscores will
/// do, if it could be meant for no other.
pub fn find(wanted: &[String], names: &[String]) -> Vec<Option<usize>> {
    let exact: HashMap<&String, usize> = names.iter().enumerate().map(|(at, name)| (name, at)).rev().collect();
    let mut found: Vec<Option<usize>> = wanted.iter().map(|name| exact.get(name).copied()).collect();
    if found.contains(&None) {
        let taken: HashSet<usize> = found.iter().flatten().copied().collect();
        let mut alike: HashMap<String, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for at in (0..wanted.len()).filter(|&at| found[at].is_none()) {
            alike.entry(loose(&wanted[at])).or_default().0.push(at);
        }
        for at in (0..names.len()).filter(|at| !taken.contains(at)) {
            alike.entry(loose(&names[at])).or_default().1.push(at);
        }
        for (wanted, names) in alike.values() {
            if let (&[wanted], &[name]) = (wanted.as_slice(), names.as_slice()) {
                found[wanted] = Some(name);
            }
        }
    }
    found
}

fn loose(name: &str) -> String {
    name.to_lowercase().replace(|it: char| it.is_whitespace() || it == '_', "")
}

/// Calls the second `a` `a.1` and the third `a.2`, as pandas does.
pub fn number_repeats(names: &mut [String]) -> Option<Notice> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let (mut repeats, mut changed) = (HashMap::new(), Vec::new());
    for name in names.iter_mut().filter(|name| !name.is_empty()) {
        let count = repeats.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
        if *count > 0 {
            while !taken.insert(format!("{name}.{count}")) {
                *count += 1;
            }
            *name = format!("{name}.{count}");
            changed.push(name.clone());
        }
    }
    (!changed.is_empty()).then_some(Notice::RepeatedNames(changed))
}

pub fn is_identifier(name: &str) -> bool {
    ends_in(name, "Id") || name.eq_ignore_ascii_case("index")
}

/// No name, or one that pandas gives to an index that has none.
pub fn is_index(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: 0") || name.starts_with("__index_level_")
}

/// Whether numbers under this name stand for levels, and measure nothing.
pub fn is_code(name: &str) -> bool {
    ["Code", "Zip", "Zipcode", "Postcode"].iter().any(|word| ends_in(name, word))
}

/// Whether the cells may each tell who a row is about.
pub fn is_personal(name: &str) -> bool {
    let words = ["Name", "Surname", "Username", "Email", "Phone", "Address", "Ssn", "Iban", "Uuid", "Guid"];
    words.iter().any(|word| ends_in(name, word))
}

/// `sales_to_date` is an amount.
pub fn is_date(name: &str) -> bool {
    ends_in(name, "Date") && !loose(name).replace('-', "").ends_with("todate")
}

/// Whether the name is one that a counter or a clock might have.
pub fn is_clock(name: &str) -> bool {
    let words = ["Time", "Timestamp", "Ts", "Epoch", "Counter", "Uptime", "Odometer", "Seq", "Sequence"];
    is_identifier(name) || is_date(name) || words.iter().any(|word| ends_in(name, word))
}

/// Whether this is the name's last word, as in `order_id` and `OrderId`.
fn ends_in(name: &str, word: &str) -> bool {
    name.ends_with(word) || name.rsplit(['_', ' ', '-', '.']).next().is_some_and(|last| last.eq_ignore_ascii_case(word))
}

/// Whether a cell is a word that spreadsheets put before a row of totals.
pub fn says_total(cell: &str) -> bool {
    let words = ["total", "totals", "grand total", "subtotal", "sum", "average", "mean"];
    words.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
}
