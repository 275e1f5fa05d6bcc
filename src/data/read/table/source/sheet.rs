//! A sheet of an Excel or OpenDocument workbook.

use std::collections::BTreeSet;
use std::io::{Cursor, Read, Seek};

use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible, Sheets, open_workbook_auto_from_rs};

use super::loaded::Loaded;
use super::{Head, OpenTable, Source};
use crate::data::error::list;
use crate::data::read::input::{Input, damaged, guarded, unreadable};
use crate::data::read::notice::Notice;
use crate::data::read::table::block::Block;
use crate::data::read::table::cell::Cell;
use crate::data::read::table::counts::CellCounts;
use crate::data::read::table::layout::{SAMPLE_ROWS, sample};
use crate::data::{DataError, ReadOptions, Result};

/// A row and a column, from 0.
type Place = (u32, u32);

pub fn open(mut input: Input, options: &ReadOptions) -> Result<OpenTable> {
    let mut bytes = Vec::new();
    input.stream.read_to_end(&mut bytes).map_err(unreadable)?;
    let mut sheet = guarded("workbook", || choose_sheet(&bytes, options))?;
    let head = Head::Rows(sample(options, |rows, count| sheet.read(rows, count)));
    Ok(OpenTable { source: Box::new(Loaded { next: 0, ..sheet }), head, delimiter: None })
}

fn choose_sheet(bytes: &[u8], options: &ReadOptions) -> Result<Loaded> {
    let mut book = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| DataError::UnreadableWorkbook)?;
    let (all, sheets) = (book.sheet_names(), book.sheets_metadata().to_vec());
    let names: Vec<&String> = match &options.sheet {
        Some(wanted) => {
            let numbered = || all.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
            let unknown = || DataError::UnknownPart { option: "sheet", name: wanted.clone(), parts: list(&all) };
            vec![
                all.iter()
                    .find(|name| name.to_lowercase() == wanted.to_lowercase())
                    .or_else(numbered)
                    .ok_or_else(unknown)?,
            ]
        }
        None => (sheets.iter().filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible))
            .map(|sheet| &sheet.name)
            .collect(),
    };

    // A cover or a page of notes has few numbers beside the sheet that it describes.
    let mut best: Option<(usize, &String, Loaded)> = None;
    for &name in &names {
        let sheet = load(&used_cells(&mut book, name).map_err(damaged("workbook"))?)?;
        let numbers = CellCounts::of(sheet.rows.rows().take(SAMPLE_ROWS).flat_map(|row| row.cells())).numbers;
        if best.as_ref().is_none_or(|(most, ..)| numbers > 10 * most) {
            best = Some((numbers, name, sheet));
        }
    }
    let (_, name, mut sheet) = best.ok_or(DataError::Empty)?;
    sheet.notice = (names.len() > 1).then(|| Notice::Part { option: "sheet", name: name.clone(), parts: list(&names) });
    Ok(sheet)
}

/// The cells that hold anything, row by row. A range is dense, so one stray cell could make that of an .xlsx gigabytes.
fn used_cells<R: Read + Seek>(book: &mut Sheets<R>, name: &str) -> Result<Vec<(Place, Data)>, calamine::Error> {
    let mut cells = Vec::new();
    if let Sheets::Xlsx(book) = book {
        let mut reader = book.worksheet_cells_reader(name)?;
        while let Some(cell) = reader.next_cell()? {
            cells.extend(
                Some((cell.get_position(), cell.get_value().clone().into())).filter(|(_, it)| *it != Data::Empty),
            );
        }
    } else {
        let range = book.worksheet_range(name)?;
        let top = range.start().map_or(0, |(top, _)| top);
        cells.extend(range.used_cells().map(|(row, column, cell)| ((top + row as u32, column as u32), cell.clone())));
    }
    cells.sort_by_key(|(place, _)| *place);
    cells.dedup_by_key(|(place, _)| *place);
    Ok(cells)
}

/// Leaves out the columns that hold nothing.
fn load(cells: &[(Place, Data)]) -> Result<Loaded> {
    let columns = Vec::from_iter(cells.iter().map(|((_, column), _)| *column).collect::<BTreeSet<u32>>());
    let lines = cells.chunk_by(|(a, _), (b, _)| a.0 == b.0);
    Loaded::check_size(lines.clone().count(), columns.len())?;
    let mut rows = Block::default();
    for line in lines {
        let mut columns = columns.iter();
        for ((_, column), cell) in line {
            columns.by_ref().take_while(|&it| it != column).for_each(|_| rows.push(Cell::EMPTY));
            match cell {
                Data::Float(number) => rows.push(Cell::Number(*number)),
                Data::DateTime(time) => rows.push(Cell::Text(time_text(time).as_bytes())),
                other => rows.push(Cell::Text(other.to_string().as_bytes())),
            }
        }
        rows.end_row(u64::from(line[0].0.0) + 1);
    }
    Ok(Loaded { rows, width: columns.len(), next: 0, notice: None })
}

/// As ISO 8601 has it.
fn time_text(time: &ExcelDateTime) -> String {
    let clock = |milliseconds: u64| {
        let (seconds, rest) = (milliseconds / 1000, milliseconds % 1000);
        let fraction = if rest > 0 { format!(".{rest:03}") } else { String::new() };
        format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    };
    let days = time.as_f64();
    if time.is_duration() || days < 1.0 {
        return format!("{}{}", if days < 0.0 { "-" } else { "" }, clock((days.abs() * 86_400_000.0).round() as u64));
    }
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    match ((u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second)) * 1000 + u64::from(millisecond) {
        0 => format!("{year}-{month:02}-{day:02}"),
        milliseconds => format!("{year}-{month:02}-{day:02} {}", clock(milliseconds)),
    }
}
