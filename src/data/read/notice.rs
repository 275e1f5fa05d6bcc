//! Everything that the readers decide for themselves, and how the user is told of it.

use std::fmt;

use crate::data::DecimalMark;
use crate::data::error::{excerpt, list};

/// Some lines of a file: how many, and the first.
#[derive(Clone, Copy, Default)]
pub struct Lines {
    first: u64,
    count: usize,
}

impl Lines {
    pub fn note(&mut self, applies: bool, line: u64) {
        if applies {
            self.first = if self.count == 0 { line } else { self.first };
            self.count += 1;
        }
    }

    pub fn any(self) -> Option<Self> {
        (self.count > 0).then_some(self)
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.first)?;
        if self.count > 1 { write!(f, " and {} more", self.count - 1) } else { Ok(()) }
    }
}

#[derive(Clone)]
pub enum Notice {
    Encoding(&'static str),
    #[cfg_attr(not(any(feature = "archives", feature = "sheets")), expect(dead_code))]
    Part {
        option: &'static str,
        name: String,
        parts: String,
    },

    Title {
        line: u64,
    },
    NoHeader,
    HeaderOfNumbers {
        line: u64,
    },
    TwoRowHeader {
        line: u64,
    },
    Units {
        line: u64,
    },
    RepeatedNames(Vec<String>),

    EmptyRows(usize),
    RepeatedHeader(Lines),
    ShortRows(Lines),
    Footer {
        line: u64,
    },
    Totals(Lines),
    NoNumbers(Lines),

    DecimalComma,
    AssumedMark {
        line: u64,
        cell: String,
        mark: DecimalMark,
    },
    Errors(Lines),
    Infinities(usize),
    NumericId(String),
    DateOrder {
        name: String,
        month_first: bool,
    },
    NewLevels {
        column: String,
        cell: String,
    },
    NoTimes {
        column: String,
        cell: String,
        count: usize,
    },
    LeftOut {
        why: &'static str,
        names: Vec<String>,
    },
    LabelsHeader {
        file: String,
        name: String,
    },

    Channels(String),
    BlackAndWhite,
    NoPictures(Vec<String>),
    LoosePictures(usize),
    Stacks {
        files: usize,
        pages: usize,
    },
    OverBlack(usize),
    Resized {
        resized: usize,
        all: usize,
        height: usize,
        width: usize,
        chosen: bool,
    },
    StoredValues,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encoding(name) => write!(f, "the text is read as {name}; option `encoding` picks another"),
            Self::Part { option, name, parts } => {
                write!(f, "read {name:?}, of {parts}; option `{option}` picks another")
            }

            Self::Title { line } => write!(f, "skipped the text above line {line}"),
            Self::NoHeader => {
                write!(f, "found no header, so the columns are called x0, x1 and so on (see option `header`)")
            }
            Self::HeaderOfNumbers { line } => {
                write!(f, "line {line} is read as the header, although it holds numbers (see option `header`)")
            }
            Self::TwoRowHeader { line } => write!(f, "the names are joined from lines {line} and {}", line + 1),
            Self::Units { line } => write!(f, "skipped line {line} as a part of the header, such as its units"),
            Self::RepeatedNames(names) => write!(f, "columns whose names were taken are called {}", list(names)),

            Self::EmptyRows(count) => write!(f, "skipped the rows in which every cell is empty: {count}"),
            Self::RepeatedHeader(lines) => write!(f, "skipped repeats of the header: {lines}"),
            Self::ShortRows(lines) => write!(f, "the last cells of short rows are read as missing: {lines}"),
            Self::Footer { line } => write!(f, "skipped the footer, from line {line}"),
            Self::Totals(lines) => write!(f, "skipped rows that are totals or averages of others: {lines}"),
            Self::NoNumbers(lines) => write!(f, "rows with no numbers are examples with all missing: {lines}"),

            Self::DecimalComma => write!(f, "commas in numbers are read as decimal marks"),
            Self::AssumedMark { line, cell, mark } => {
                let (this, other) = if *mark == DecimalMark::Point { ("point", "comma") } else { ("comma", "point") };
                write!(
                    f,
                    "no cell shows the decimal mark, so the {this} in {cell:?} (line {line}) is read as one; \
                     if it parts thousands, pass option `decimal={other}`"
                )
            }
            Self::Errors(lines) => write!(f, "infinities and errors such as #DIV/0! are read as missing: {lines}"),
            Self::Infinities(count) => write!(f, "infinite values are read as missing: {count}"),
            Self::NumericId(name) => {
                write!(
                    f,
                    "{name:?} holds numbers, so it is a feature; if it only names rows, \
                     pass option `ignore={name:?}`"
                )
            }
            Self::DateOrder { name, month_first } => {
                let first = if *month_first { "month" } else { "day" };
                write!(
                    f,
                    "no date in {name:?} shows its order, so the {first} is read first; 2024-12-31 leaves no doubt"
                )
            }
            Self::NewLevels { column, cell } => {
                write!(f, "{column:?} has levels that training never saw, such as {cell:?}")
            }
            Self::NoTimes { column, cell, count } => {
                write!(f, "cells of {column:?} that are no times, such as {cell:?}, are read as missing: {count}")
            }
            Self::LeftOut { why, names } => write!(f, "left out of the features: {why} {}", list(names)),
            Self::LabelsHeader { file, name } => write!(f, "{file}: {:?} is read as a header", excerpt(name)),

            Self::Channels(form) => {
                write!(f, "either end could hold the channels; read as {form} (see option `image_shape`)")
            }
            Self::BlackAndWhite => write!(f, "every pixel is 0 or 1, so 1 is read as white"),
            Self::NoPictures(names) => write!(f, "skipped, as they are no pictures that elbo reads: {}", list(names)),
            Self::LoosePictures(count) => {
                write!(f, "sub-folders are not read as classes: {count} of the pictures lie outside them")
            }
            Self::Stacks { files, pages } => {
                write!(f, "each page of a TIFF is a picture: {pages} pages in {files} of the files")
            }
            Self::OverBlack(count) => write!(f, "white shapes on a clear ground are laid over black: {count}"),
            Self::Resized { resized, all, height, width, chosen } => {
                let advice = if *chosen { "; option `image_shape` picks another size" } else { "" };
                write!(f, "resized {resized} of {all} pictures to {height}x{width}{advice}")
            }
            Self::StoredValues => write!(f, "the pixels are not scaled to 0 to 1, as the training pictures were not"),
        }
    }
}
