//! JSON records, one a line or all in one array. A nested value is a column such as `size.width` or `code.0`.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, BufReader, Read};

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::loaded::Loaded;
use super::{Head, OpenTable};
use crate::data::error::excerpt;
use crate::data::read::input::{Input, unreadable};
use crate::data::read::table::block::Block;
use crate::data::read::table::cell::Cell;
use crate::data::read::text::Text;
use crate::data::{DataError, ReadOptions, Result};

const MAX_DEPTH: usize = 32;

/// JSON5's parser also takes the `NaN` and `Infinity` that Python writes, comments, and a comma at the end.
pub fn open(input: Input, options: &ReadOptions) -> Result<OpenTable> {
    let mut text = BufReader::new(Text::new(input.stream, options)?);
    let (mut records, mut line) = (JsonRecords::default(), String::new());
    let broken = |line, cause: &dyn fmt::Display| DataError::NotRecords { line, cause: excerpt(&cause.to_string()) };
    let mut first_line = 0;
    for number in 1.. {
        line.clear();
        if text.read_line(&mut line).map_err(|_| DataError::NotText { line: number })? == 0 {
            break;
        }
        let start = line.trim();
        let is_array =
            start.strip_prefix('[').is_some_and(|it| it.is_empty() || it.trim_start().starts_with(['{', '[']));
        if is_array && first_line == 0 {
            text.read_to_string(&mut line).map_err(unreadable)?;
            let at = |error: &json5::Error| number + error.position().map_or(0, |it| it.line as u64);
            records.parse(&line, 0).map_err(|error| broken(at(&error), &error))?;
            first_line = u64::MAX;
        } else {
            // Old Macs end lines with CR alone.
            for record in start.split('\r').filter(|it| !it.is_empty() && !it.starts_with("//")) {
                records.parse(record, 1).map_err(|error| broken(number, &error))?;
                records.end(number);
                first_line = if first_line == 0 { number } else { u64::MAX };
            }
        }
        records.check_size()?;
    }
    let JsonRecords { rows, names, keyed, nested, .. } = records;
    if first_line != u64::MAX && nested && options.expect.is_none() {
        return Err(broken(first_line, &"the whole table is one object"));
    }
    let source = Box::new(Loaded { rows, width: names.len(), next: 0, notice: text.get_ref().notice() });
    Ok(OpenTable { source, head: if keyed { Head::Names(names) } else { Head::Unnamed(names.len()) }, delimiter: None })
}

#[derive(Default)]
struct JsonRecords {
    rows: Block,
    names: Vec<String>,
    columns: HashMap<String, usize>,
    /// Whether any record is an object, and whether any holds an object or an array.
    keyed: bool,
    nested: bool,
    /// The name of the value that is being read.
    path: String,
    /// The open record: each value's column, and its number or else its text.
    values: Vec<(usize, Result<f64, String>)>,
}

impl JsonRecords {
    fn check_size(&self) -> Result<()> {
        Loaded::check_size(self.rows.len() + self.rows.empty_rows, self.names.len())
    }

    fn parse(&mut self, text: &str, depth: usize) -> Result<(), json5::Error> {
        let mut parser = json5::Deserializer::from_str(text);
        Flatten { records: self, depth }.deserialize(&mut parser)?;
        // Only the end of the text may follow.
        match IgnoredAny::deserialize(&mut parser) {
            Err(error) if error.code() == Some(json5::ErrorCode::EofParsingValue) => Ok(()),
            _ => Err(json5::Error::custom("more text follows the value")),
        }
    }

    fn put<E>(&mut self, value: Result<f64, String>) -> Result<(), E> {
        let column = self.columns.get(&self.path).copied().unwrap_or_else(|| {
            self.columns.insert(self.path.clone(), self.names.len());
            self.names.push(self.path.clone());
            self.names.len() - 1
        });
        self.values.push((column, value));
        Ok(())
    }

    fn end(&mut self, line: u64) {
        let mut cells = vec![Cell::EMPTY; self.names.len()];
        for (column, value) in &self.values {
            cells[*column] = value.as_ref().map_or_else(|text| Cell::Text(text.as_bytes()), |&it| Cell::Number(it));
        }
        cells.into_iter().for_each(|cell| self.rows.push(cell));
        self.rows.end_row(line);
        self.values.clear();
    }
}

/// Takes one value: the array of all records at depth 0, a record at depth 1, and its cells below.
struct Flatten<'a> {
    records: &'a mut JsonRecords,
    depth: usize,
}

impl Flatten<'_> {
    /// Reads a part of this value under the name `key`.
    fn part<T, E: Error>(
        &mut self,
        key: &dyn fmt::Display,
        read: impl FnOnce(Flatten) -> Result<T, E>,
    ) -> Result<T, E> {
        use fmt::Write;
        if self.depth > MAX_DEPTH || self.records.check_size().is_err() {
            return Err(E::custom("it is nested too deeply, or too large"));
        }
        let length = self.records.path.len();
        self.records.nested |= self.depth > 1;
        if self.depth > 0 {
            _ = write!(self.records.path, "{}{key}", if self.depth > 1 { "." } else { "" });
        }
        let read = read(Flatten { records: self.records, depth: self.depth + 1 });
        self.records.path.truncate(length);
        read
    }
}

impl<'de> DeserializeSeed<'de> for Flatten<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

/// Integers are kept as text, so that an id keeps all its digits.
macro_rules! visit_as_text {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<(), E> {
            self.records.put(Err(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for Flatten<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a record")
    }

    visit_as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_str: &str);

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.records.put(Ok(value))
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.records.put(Err(String::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0;
        while self.part(&index, |item| items.next_element_seed(item))?.is_some() {
            index += 1;
            if self.depth == 0 {
                self.records.end(index);
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.records.keyed |= self.depth == 1;
        while let Some(key) = entries.next_key::<String>()? {
            self.part(&key.trim(), |value| entries.next_value_seed(value))?;
        }
        Ok(())
    }
}
