//! Parquet files, a block of rows at a time.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int8Array, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::column::{OutputColumn, RowFormat};
use crate::data::files::Draft;

/// A group of rows is held in memory until it is written.
const GROUP_BYTES: usize = 64 << 20;

pub struct ParquetFile {
    /// Until the first rows show the columns' types.
    file: Option<Draft>,
    writer: Option<ArrowWriter<Draft>>,
    /// For each column, whether it is carried and holds integers. An id must stay one to be joined on.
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
            self.whole = columns
                .iter()
                .map(|it| matches!(it, OutputColumn::Carried(cells) if cells.cells().all(is_whole)))
                .collect();
        }
        let array = |column: &OutputColumn, whole: bool| -> ArrayRef {
            match column {
                OutputColumn::Carried(cells) if whole => {
                    Arc::new(rows.clone().map(|row| cells.get(row).parse::<i64>().ok()).collect::<Int64Array>())
                }
                OutputColumn::Carried(cells) => strings(rows.clone().map(|row| cells.get(row))),
                OutputColumn::Text(cell) => strings(rows.clone().map(cell)),
                OutputColumn::Values(value) => Arc::new(rows.clone().map(value).collect::<Float64Array>()),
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

/// `007` is text, as its zeros would be lost.
fn is_whole(cell: &str) -> bool {
    cell.is_empty() || cell.parse::<i64>().is_ok_and(|number| number.to_string() == cell)
}

fn strings<'a>(cells: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(cells.map(|cell| Some(cell).filter(|it| !it.is_empty())).collect::<StringArray>())
}
