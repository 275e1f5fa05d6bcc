//! Outputs with a row an example, which start with the carried columns.

use std::collections::HashSet;
use std::io;
use std::ops::Range;
use std::path::Path;

use super::column::{OutputColumn, RowFormat};
use super::csv::CsvFile;
use crate::data::paths::extension;
use crate::data::{DataError, Result, TextColumn, is_standard_stream};

pub struct RowWriter {
    format: Box<dyn RowFormat>,
    /// Those of the columns that are not carried, until the first rows are written; then all.
    names: Vec<String>,
}

impl RowWriter {
    /// `None` if the path names no format of rows.
    pub fn create(path: &Path, names: impl FnOnce() -> Vec<String>) -> Result<Option<Self>> {
        let format: Box<dyn RowFormat> = match extension(path).as_str() {
            _ if is_standard_stream(path) => Box::new(CsvFile::standard_output()),
            "csv" => Box::new(CsvFile::create(path).map_err(DataError::Write)?),
            "parquet" => {
                with_feature!("parquet", Box::new(super::parquet::ParquetFile::create(path).map_err(DataError::Write)?))
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { format, names: names() }))
    }

    pub fn write<'a>(
        &mut self,
        carried: &'a [TextColumn],
        own: Vec<OutputColumn<'a>>,
        rows: Range<usize>,
    ) -> Result<()> {
        if rows.start == 0 {
            let mut taken: HashSet<String> = self.names.iter().cloned().collect();
            let free_name = |column: &TextColumn| {
                let mut name = column.name().to_owned();
                while !taken.insert(name.clone()) {
                    name.push_str("_input");
                }
                name
            };
            self.names.splice(0..0, carried.iter().map(free_name).collect::<Vec<_>>());
        }
        let carried = carried.iter().map(OutputColumn::Carried);
        self.format.write(&self.names, &carried.chain(own).collect::<Vec<_>>(), rows).map_err(DataError::Write)
    }

    pub fn finish(self) -> io::Result<()> {
        self.format.finish()
    }
}

pub fn check_count(given: usize, promised: usize) -> Result<()> {
    if given == promised { Ok(()) } else { Err(DataError::ExampleCount { given, promised }) }
}
