//! Parquet files, a block of rows at a time.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float32Array, Float64Array, Int8Array, Int64Array, RecordBatch, StringArray,
    TimestampMillisecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::column::{OutputColumn, RowFormat, Values};
use crate::data::files::Draft;
use crate::data::{DAY, Domain};

/// A group of rows is held in memory until it is written.
const GROUP_BYTES: usize = 64 << 20;

pub struct ParquetFile {
    /// Until the first rows show the columns' types.
    file: Option<Draft>,
    writer: Option<ArrowWriter<Draft>>,
    /// For each column, whether it is text that holds integers. An id must stay one to be joined on.
    whole: Vec<bool>,
}

impl ParquetFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: Some(Draft::create(path)?), writer: None, whole: Vec::new() })
    }
}

impl RowFormat for ParquetFile {
    fn write(&mut self, names: &[String], columns: &[OutputColumn], rows: Range<usize>) -> io::Result<()> {
        if rows.start == 0 {
            self.whole = columns.iter().map(|column| holds_integers(column, rows.clone())).collect();
        }
        let array = |column: &OutputColumn, whole: bool| -> ArrayRef {
            match column {
                OutputColumn::Carried(cells) => texts(rows.clone().map(|row| cells.get(row % cells.len())), whole),
                OutputColumn::Text(cell) => texts(rows.clone().map(cell), false),
                OutputColumn::Values(values) => typed(values, rows.clone(), whole),
                OutputColumn::Scores(scores) => Arc::new(Float32Array::from(scores[rows.clone()].to_vec())),
                OutputColumn::Flags(flags) => {
                    Arc::new(flags[rows.clone()].iter().map(|&it| i8::from(it)).collect::<Int8Array>())
                }
            }
        };
        let fields = names
            .iter()
            .zip(columns)
            .zip(&self.whole)
            .map(|((name, column), &whole)| (name, array(column, whole), true));
        let batch = RecordBatch::try_from_iter_with_nullable(fields).map_err(io::Error::other)?;
        if let Some(file) = self.file.take() {
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
            let properties = properties.set_max_row_group_bytes(Some(GROUP_BYTES)).build();
            self.writer = Some(ArrowWriter::try_new(file, batch.schema(), Some(properties))?);
        }
        self.writer.iter_mut().try_for_each(|writer| Ok(writer.write(&batch)?))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.writer.into_iter().try_for_each(|writer| writer.into_inner()?.publish())
    }
}

fn typed(values: &Values, rows: Range<usize>, whole: bool) -> ArrayRef {
    let present = rows.clone().map(|row| Some((values.value)(row)).filter(|value| !value.is_nan()));
    // What was written has more digits than what was stored.
    let exact = |parse: &dyn Fn(&str) -> Option<f64>| {
        Vec::from_iter(rows.clone().zip(present.clone()).map(|(row, it)| (values.written)(row).and_then(parse).or(it)))
    };
    match values.domain {
        Domain::Numbers => Arc::new(Float64Array::from(exact(&|text| text.parse().ok()))),
        Domain::Booleans(_) => Arc::new(present.map(|value| value.map(|it| it >= 0.5)).collect::<BooleanArray>()),
        Domain::Times { format, .. } if format.has_date() => {
            let (parser, offset) = (format.parser(), format.zone_offset());
            let seconds = exact(&|text| parser.seconds(text)).into_iter();
            if !format.has_time() {
                return Arc::new(seconds.map(|it| Some((it? / DAY).round() as i32)).collect::<Date32Array>());
            }
            let in_utc = seconds.map(|it| Some(((it? - f64::from(offset.unwrap_or(0))) * 1e3).round() as i64));
            Arc::new(in_utc.collect::<TimestampMillisecondArray>().with_timezone_opt(offset.map(|_| "UTC")))
        }
        _ => texts(rows.clone().map(|row| values.text(row).unwrap_or_default()), whole),
    }
}

/// A column that was read may have levels that the model lacks, so it stays text.
fn holds_integers(column: &OutputColumn, mut rows: Range<usize>) -> bool {
    match column {
        OutputColumn::Carried(cells) => cells.cells().all(is_whole),
        OutputColumn::Values(Values { domain: Domain::Levels { names, .. }, written, .. }) => {
            names.iter().all(|it| is_whole(it)) && rows.all(|row| written(row).is_none())
        }
        _ => false,
    }
}

/// `007` is text, as its zeros would be lost.
fn is_whole(cell: &str) -> bool {
    cell.is_empty() || cell.parse::<i64>().is_ok_and(|number| number.to_string() == cell)
}

fn texts(cells: impl Iterator<Item = impl AsRef<str>>, whole: bool) -> ArrayRef {
    if whole {
        return Arc::new(cells.map(|cell| cell.as_ref().parse::<i64>().ok()).collect::<Int64Array>());
    }
    Arc::new(cells.map(|cell| Some(cell).filter(|it| !it.as_ref().is_empty())).collect::<StringArray>())
}
