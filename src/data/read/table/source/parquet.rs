//! Parquet files, a batch of rows at a time.

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{OpenTable, arrow};
use crate::data::Result;
use crate::data::dataset::block_rows;
use crate::data::read::input::Input;

/// Few enough that rows of long lists stay small.
const MAX_BATCH_ROWS: usize = 4096;

pub fn open(input: Input) -> Result<OpenTable> {
    let file = input.into_file()?;
    arrow::open("Parquet", || {
        let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let rows = block_rows(reader.parquet_schema().num_columns()).min(MAX_BATCH_ROWS);
        reader.with_batch_size(rows).build()
    })
}
