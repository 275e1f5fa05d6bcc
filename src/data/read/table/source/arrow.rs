//! Arrow's batches of typed columns, from a Feather file, an Arrow stream or Parquet.

use std::io::BufReader;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, PrimitiveArray, RecordBatch, RecordBatchReader, UInt64Array, downcast_integer_array,
    downcast_temporal_array,
};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::{Head, OpenTable, Source};
use crate::data::dataset::block_rows;
use crate::data::read::input::{Input, damaged, guarded};
use crate::data::read::table::block::Block;
use crate::data::read::table::cell::Cell;
use crate::data::{DataError, Result, TextColumn, limits};

pub fn open_file(input: Input) -> Result<OpenTable> {
    let file = input.into_file()?;
    open("Arrow", || FileReader::try_new_buffered(file, None))
}

pub fn open_stream(input: Input) -> Result<OpenTable> {
    open("Arrow", || StreamReader::try_new(BufReader::new(input.stream), None))
}

pub fn open<R: RecordBatchReader + Send + 'static, E: ToString>(
    format: &'static str,
    start: impl FnOnce() -> Result<R, E>,
) -> Result<OpenTable> {
    let batches = Box::new(guarded(format, || start().map_err(damaged(format)))?);
    let mut source =
        ArrowSource { format, batches, rest: None, names: Vec::new(), columns: Vec::new(), rows: 0..0, line: 0 };
    if !guarded(format, || source.advance())? {
        return Err(DataError::Empty);
    }
    Ok(OpenTable { head: Head::Names(source.names.clone()), source: Box::new(source), delimiter: None })
}

struct ArrowSource {
    format: &'static str,
    batches: Box<dyn RecordBatchReader + Send>,
    /// What is left of a batch that was too long to convert at once.
    rest: Option<RecordBatch>,
    names: Vec<String>,
    columns: Vec<ArrowColumn>,
    /// The rows of `columns` that are still to be given.
    rows: std::ops::Range<usize>,
    line: u64,
}

enum ArrowColumn {
    /// The array knows which are null.
    Numbers(Vec<f64>, Option<ArrayRef>),
    Text(TextColumn),
}

impl Source for ArrowSource {
    fn read(&mut self, block: &mut Block, rows: usize) -> Result<bool> {
        while !block.is_full(rows) {
            let Some(row) = self.rows.next() else {
                if guarded(self.format, || self.advance())? { continue } else { return Ok(true) }
            };
            for column in &self.columns {
                block.push(match column {
                    ArrowColumn::Numbers(_, Some(array)) if array.is_null(row) => Cell::EMPTY,
                    ArrowColumn::Numbers(numbers, _) => Cell::Number(numbers[row]),
                    ArrowColumn::Text(cells) => Cell::Text(cells.get(row).as_bytes()),
                });
            }
            self.line += 1;
            block.end_row(self.line);
        }
        Ok(false)
    }
}

impl ArrowSource {
    /// Converts the next rows, if there are any.
    fn advance(&mut self) -> Result<bool> {
        let mut batches = self.rest.take().map(Ok).into_iter().chain(&mut self.batches);
        let batch = batches.find(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        let Some(batch) = batch.transpose().map_err(damaged(self.format))? else { return Ok(false) };
        let count = batch.num_rows().min(block_rows(self.names.len().max(batch.num_columns())));
        self.rest = Some(batch.slice(count, batch.num_rows() - count));

        let mut leaves = Vec::new();
        for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
            flatten(field.name().trim().to_owned(), array.slice(0, count), &self.names, &mut leaves)?;
        }
        let names: Vec<String>;
        (names, self.columns) = leaves.into_iter().map(|(name, array)| (name, convert(array))).unzip();
        if self.line > 0 && names != self.names {
            let changed = self.names.iter().zip(&names).find(|(then, now)| then != now).map(|(then, _)| then);
            return Err(DataError::UnevenLists(changed.or(self.names.last()).cloned().unwrap_or_default()));
        }
        (self.names, self.rows) = (names, 0..count);
        Ok(true)
    }
}

/// Makes a column of each field of a struct, and of each place in lists of one length, as embeddings are.
fn flatten(name: String, array: ArrayRef, known: &[String], leaves: &mut Vec<(String, ArrayRef)>) -> Result<()> {
    let pick = |values: &dyn Array, places: &dyn Array| take(values, places, None).map_err(damaged("Arrow"));
    let lists = |values: &ArrayRef, span: &dyn Fn(usize) -> (usize, usize)| {
        (values.clone(), (0..array.len()).map(|row| array.is_valid(row).then(|| span(row))).collect::<Vec<_>>())
    };
    let (values, spans) = if let Some(coded) = array.as_any_dictionary_opt() {
        return flatten(name, pick(coded.values(), coded.keys())?, known, leaves);
    } else if let Some(record) = array.as_struct_opt() {
        let rows: UInt64Array = (0..array.len()).map(|row| array.is_valid(row).then_some(row as u64)).collect();
        let mut fields = record.column_names().into_iter().zip(record.columns());
        return fields.try_for_each(|(field, it)| flatten(format!("{name}.{field}"), pick(it, &rows)?, known, leaves));
    } else if let Some(it) = array.as_list_opt::<i32>() {
        lists(it.values(), &|row| (it.value_offsets()[row] as usize, it.value_length(row) as usize))
    } else if let Some(it) = array.as_list_opt::<i64>() {
        lists(it.values(), &|row| (it.value_offsets()[row] as usize, it.value_length(row) as usize))
    } else if let Some(it) = array.as_fixed_size_list_opt() {
        let length = it.value_length() as usize;
        lists(it.values(), &|row| (row * length, length))
    } else {
        leaves.push((name, array));
        return Ok(());
    };
    let mut lengths = spans.iter().flatten().map(|&(_, length)| length);
    let even = lengths.next().filter(|&first| first > 0 && lengths.all(|length| length == first));
    let Some(length) = even.filter(|_| values.data_type().is_numeric() && !known.contains(&name)) else {
        leaves.push((name, array));
        return Ok(());
    };
    limits::features(&[leaves.len() + length])?;
    for place in 0..length {
        let places: UInt64Array = spans.iter().map(|span| span.map(|(start, _)| (start + place) as u64)).collect();
        leaves.push((format!("{name}.{place}"), pick(&values, &places)?));
    }
    Ok(())
}

fn convert(array: ArrayRef) -> ArrowColumn {
    let numbers = |numbers: Vec<f64>| ArrowColumn::Numbers(numbers, (array.null_count() > 0).then(|| array.clone()));
    let text = |cell: &dyn Fn(usize) -> String| {
        let cell = |row| if array.is_null(row) { String::new() } else { cell(row) };
        ArrowColumn::Text(TextColumn::new("", (0..array.len()).map(cell)))
    };
    let strings = |cells: &mut dyn Iterator<Item = Option<&str>>| {
        ArrowColumn::Text(TextColumn::new("", cells.map(Option::unwrap_or_default)))
    };
    let decimals = |cell: &dyn Fn(usize) -> String| {
        numbers((0..array.len()).map(|row| cell(row).parse().unwrap_or(f64::NAN)).collect())
    };
    let array = array.as_ref();
    match array.data_type() {
        DataType::Float64 => numbers(array.as_primitive::<Float64Type>().values().to_vec()),
        DataType::Float32 => {
            numbers(array.as_primitive::<Float32Type>().values().iter().map(|&it| it.into()).collect())
        }
        DataType::Float16 => {
            numbers(array.as_primitive::<Float16Type>().values().iter().map(|&it| it.into()).collect())
        }
        DataType::Decimal32(..) => decimals(&|row| array.as_primitive::<Decimal32Type>().value_as_string(row)),
        DataType::Decimal64(..) => decimals(&|row| array.as_primitive::<Decimal64Type>().value_as_string(row)),
        DataType::Decimal128(..) => decimals(&|row| array.as_primitive::<Decimal128Type>().value_as_string(row)),
        DataType::Decimal256(..) => decimals(&|row| array.as_primitive::<Decimal256Type>().value_as_string(row)),
        DataType::Utf8 => strings(&mut array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => strings(&mut array.as_string::<i64>().iter()),
        DataType::Utf8View => strings(&mut array.as_string_view().iter()),
        DataType::Boolean => text(&|row| array.as_boolean().value(row).to_string()),
        DataType::Null => text(&|_| String::new()),
        DataType::Duration(unit) => text(&|row| format!("{} {unit}", array.to_data().buffer::<i64>(0)[row])),
        _ => downcast_integer_array!(
            array => {
                let values: Vec<f64> = array.values().iter().map(|&it| it as f64).collect();
                // A long id keeps all its digits as text.
                let exact = values.iter().all(|it| it.abs() < 2f64.powi(53));
                if exact { numbers(values) } else { text(&|row| array.value(row).to_string()) }
            }
            _ => downcast_temporal_array!(
                array => text(&|row| time_text(array, row).unwrap_or_default()),
                other => text(&|_| format!("<{other}>")),
            ),
        ),
    }
}

/// As ISO 8601 has it. Arrow stores the times of any zone in UTC.
fn time_text<T: ArrowTemporalType>(array: &PrimitiveArray<T>, row: usize) -> Option<String>
where
    i64: From<T::Native>,
{
    Some(match array.data_type() {
        DataType::Date32 | DataType::Date64 => array.value_as_date(row)?.to_string(),
        DataType::Timestamp(_, None) => array.value_as_datetime(row)?.to_string(),
        DataType::Timestamp(..) => format!("{}Z", array.value_as_datetime(row)?),
        _ => array.value_as_time(row)?.to_string(),
    })
}
