//! Everything that can go wrong with data, each as one message: what, where, what to do.

use std::io;
use std::path::{Path, PathBuf};

pub(super) type Result<T, E = DataError> = std::result::Result<T, E>;

/// Why data could not be read, built or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it and its fields")]
pub enum DataError {
    /// Gives the file in which another error arose; [`DataError::kind`] looks inside.
    #[error("{}: {problem}", path.display())]
    InFile { path: PathBuf, problem: Box<DataError> },
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("cannot write it: {0}")]
    Write(io::Error),

    #[error("{0} is not a format that elbo reads; give a table, an array or pictures")]
    UnknownInput(&'static str),
    #[error(
        "it is not text, nor a format that elbo reads (Parquet, Arrow, a workbook, .npy, .npz, IDX or pictures); \
         if it is text with no byte-order mark, pass option `encoding=utf-16le`"
    )]
    NotATable,
    #[error("this elbo was built without the Cargo feature `{0}`, which that format needs")]
    Feature(&'static str),
    #[error("cannot unpack it into a scratch file ({0}); set TMPDIR to a folder with more room")]
    Scratch(io::Error),
    #[error("it is damaged, has a password, or is no workbook; save it again as .xlsx or .csv")]
    UnreadableWorkbook,
    #[error("it holds {0}; pick one with option `key`")]
    SeveralParts(String),
    #[error("option `{option}` finds nothing called {name:?}; there are {parts}")]
    UnknownPart { option: &'static str, name: String, parts: String },
    #[error("it is an archive of pictures; unpack it, and give the folder")]
    ZippedPictures,
    #[error("damaged {format} file ({cause}); export or download it again")]
    Damaged { format: &'static str, cause: String },
    #[error("there are no examples in it")]
    Empty,
    #[error("{asked} {what} is over the limit of {limit}; {remedy}")]
    TooLarge { what: &'static str, asked: u128, limit: u64, remedy: &'static str },
    #[error("there is no memory for {mib} MiB of data; use fewer examples, or a smaller option `image_shape`")]
    OutOfMemory { mib: usize },
    #[error("{values} values do not make whole examples of {features} features")]
    PartialExample { values: usize, features: usize },
    #[error("example {example}, feature {feature} (counting from 0) is {value}; replace it with a finite number")]
    NotFinite { example: usize, feature: usize, value: f64 },

    #[error("line {line} is not UTF-8 as the text before it is; save the file as UTF-8, or pass option `encoding`")]
    NotText { line: u64 },
    #[error("{0:?} is no encoding that elbo knows; give one such as utf-8, utf-16le, windows-1252 or shift_jis")]
    UnknownEncoding(String),
    #[error("line {line} is not a JSON record ({cause}); give one object a line, or an array of objects")]
    NotRecords { line: u64, cause: String },
    #[error("the lists of {0:?} differ in length; make a column of each value, or leave that column out")]
    UnevenLists(String),
    #[error("option `header` finds no row in line {line}, among the first rows; count lines from 1, as an editor does")]
    NoHeader { line: u64 },
    #[error(
        "the table has {expected} columns, but line {line} has {found}; mend it, or see \
         option `delimiter` and option `header`"
    )]
    Ragged { line: u64, found: usize, expected: usize },
    #[error("the header in line {line} has {names} names, but the rows have {cells} cells; name each column once")]
    HeaderWidth { line: u64, names: usize, cells: usize },
    #[error("line {line} starts a row of over {limit_mib} MiB; look there for a quote that is not closed")]
    LongRow { line: u64, limit_mib: u64 },
    #[error("line {line} opens a quote that is not closed; close or remove it")]
    OpenQuote { line: u64 },
    #[error(
        "line {line}, column {column:?}: {cell:?} is not a number; \
         correct it, leave the cell empty, pass option `ignore={column:?}`, or train with the column as a category, by option `types`"
    )]
    NotANumber { line: u64, column: String, cell: String },
    #[error("column {column:?}: {cell:?} is no time, or not one like the others; write it as 2024-12-31 23:59:59")]
    NotATime { column: String, cell: String },
    #[error("option `window` must be from 1 to {limit}, not {window}")]
    BadWindow { window: usize, limit: usize },
    #[error("option `{0}` is only for tables")]
    OnlyForTables(&'static str),
    #[error(
        "line {line}, column {column:?}: the mark in {cell:?} may part thousands or decimals; \
         pass option `decimal=point` or option `decimal=comma`"
    )]
    AmbiguousNumber { line: u64, column: String, cell: String },
    #[error("line {line} looks like a row of totals, but is not the sum of the others; remove it, or rename it")]
    Totals { line: u64 },
    #[error("no column of numbers is left to learn from, among {columns}")]
    NoFeatures { columns: String },
    #[error("two columns are named {0:?}; rename one")]
    DuplicateColumn(String),
    #[error("option `{option}` finds nothing called {name:?}; the columns are {columns}")]
    UnknownColumn { option: &'static str, name: String, columns: String },
    #[error("the model needs {lacking}, but the columns are {columns}; add or rename what is lacking")]
    LackingColumns { lacking: String, columns: String },
    #[error(
        "it has {found} columns of numbers, but the model was made for {expected}; add columns, or \
         option `ignore` some"
    )]
    ColumnCount { found: usize, expected: String },
    #[error("it holds {found}, but the model was made for {expected}; give data like the training data")]
    Mismatch { found: String, expected: String },

    #[error("its elements are of type {0}; save an array of real numbers, as with array.astype(\"float32\")")]
    ElementType(String),
    #[error(
        "its shape is {0:?}; give a table [rows, columns], grey pictures [count, height, width], \
         or pictures with an axis of 1 to 4 channels after the count or at the end"
    )]
    ArrayShape(Vec<u64>),
    #[error("{0:?} is not a picture's shape; write HxW or HxWxC with 1 to 4 channels, such as 28x28 or 64x64x3")]
    BadImageShape(String),
    #[error(
        "rows of {found} numbers cannot be folded into {wanted}; \
         correct option `image_shape`, or option `ignore` columns"
    )]
    CannotFold { found: usize, wanted: String },
    #[error("it is an array of {0}, and only picture files are resized; leave out option `image_shape`")]
    CannotResize(String),
    #[error("cannot decode this picture ({0}); replace or remove it")]
    Picture(String),
    #[error(
        "there are no pictures in this folder; elbo reads PNG, JPEG, GIF, BMP, TIFF, WebP and PNM, and a table from one file"
    )]
    NoPictures,
    #[error(
        "{which} .{extension}, which elbo cannot read; convert to PNG, JPEG or TIFF first, \
         as ImageMagick's `magick mogrify -format png *.{extension}` does"
    )]
    ForeignPictures { which: String, extension: String },
    #[error("its pictures are {found}, but the model's were {trained}; give an array on the model's scale")]
    OtherScale { found: String, trained: String },
    #[error("some of its pictures are floats outside 0 to 1 and others are integers; save all on one scale")]
    MixedScales,

    #[error("there are {labels} labels for {examples} examples; give one label an example")]
    LabelCount { labels: usize, examples: usize },
    #[error("example {example} (counting from 1) has no label; give it one, or remove it")]
    MissingLabel { example: usize },
    #[error("it holds {0}, not labels; give one label an example, in a single column")]
    NotLabels(String),

    #[error("the name does not say which format to write; end it in {0}")]
    UnknownOutput(&'static str),
    #[error("{0} cannot be written as pictures; use .csv, .parquet or .npy")]
    NotPictures(String),
    #[error("{given} examples were given for an output of {promised}")]
    ExampleCount { given: usize, promised: usize },
    #[error("writing here would change the input {}; choose another output", .0.display())]
    OverwritesInput(PathBuf),
}

impl DataError {
    /// The error itself, without the name of its file.
    pub fn kind(&self) -> &DataError {
        match self {
            Self::InFile { problem, .. } => problem,
            other => other,
        }
    }

    /// Names the file, unless a more exact one is named already.
    pub(super) fn in_file(self, path: &Path) -> Self {
        match self {
            Self::InFile { .. } => self,
            problem => Self::InFile { path: path.to_owned(), problem: Box::new(problem) },
        }
    }
}

/// Quotes the first few names, for a message.
pub(super) fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| format!("{:?}", excerpt(name.as_ref()))).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Cuts a long cell short, for a message.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
