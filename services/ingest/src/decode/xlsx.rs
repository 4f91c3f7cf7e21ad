//! A workbook's sheet, written out as CSV, so that both are read by the same rules.

use std::io::{Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use platform::http::{Problem, Reply};

use super::Site;
use super::csv_header::Header;
use super::readings::MAX_KEYS_IN_READING;
use crate::body::MAX_BODY_BYTES;

/// Past the widest reading and its time, so that a wider header is still seen and refused.
const MAX_COLUMNS: usize = MAX_KEYS_IN_READING + 10;
const MAX_ROWS: u32 = 1 << 20;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn is_workbook(body: &[u8]) -> bool {
    body.starts_with(b"PK\x03\x04")
}

fn unreadable(error: impl std::fmt::Display) -> Problem {
    Problem::unparsable(format!("not an XLSX workbook: {error}"))
}

fn too_large() -> Problem {
    Problem::too_large(format!(
        "the workbook is over {} MiB unpacked; send it in parts, or as CSV",
        MAX_BODY_BYTES >> 20
    ))
}

/// The named sheet, or else the only one that has readings.
pub fn to_csv(body: &[u8], site: &Site, wanted: Option<&str>) -> Reply<String> {
    check_unpacked_size(body)?;
    let mut workbook = Xlsx::new(Cursor::new(body)).map_err(unreadable)?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<_> = sheets
        .filter(|sheet| wanted.is_some() || sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();
    let choose = |cause: &str| {
        Problem::invalid("sheet", format!("{cause}; add ?sheet= with one of: {}", names.join(", ")))
    };

    let (mut chosen, mut room) = (None, MAX_BODY_BYTES);
    for name in names.iter().filter(|name| wanted.is_none_or(|wanted| wanted == *name)) {
        let text = write_sheet(&mut workbook, name, room)?;
        room -= text.len();
        if Header::find(&text, site).is_some() && chosen.replace(text).is_some() {
            return Err(choose("more than one sheet has readings"));
        }
    }
    chosen.ok_or_else(|| {
        choose("no sheet that was read has a header with a time column or a bound key")
    })
}

/// By unpacking it, since the sizes that an archive declares need not be true.
fn check_unpacked_size(body: &[u8]) -> Reply<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(body)).map_err(unreadable)?;
    let mut room = MAX_BODY_BYTES as u64;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(unreadable)?.take(room + 1);
        let size = std::io::copy(&mut part, &mut std::io::sink()).map_err(unreadable)?;
        room = room.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}

/// Each row is one line, so that messages give the sheet's own row numbers.
fn write_sheet(workbook: &mut Workbook, name: &str, room: usize) -> Reply<String> {
    let mut width = 0;
    each_cell(workbook, name, |_, column, _| {
        width = width.max(column + 1);
        Ok(())
    })?;
    let (mut text, mut row, mut column) = (String::new(), 0, 0);
    let commas = |count: usize| std::iter::repeat_n(',', count);
    each_cell(workbook, name, |cell_row, cell_column, cell| {
        if (cell_row, cell_column) < (row, column) || cell_row >= MAX_ROWS {
            return Err(unreadable("its cells are out of order"));
        }
        if cell_row > row {
            text.extend(
                commas(width - 1 - column)
                    .chain(std::iter::repeat_n('\n', (cell_row - row) as usize)),
            );
            (row, column) = (cell_row, 0);
        }
        text.extend(commas(cell_column - column));
        text += &written(cell);
        column = cell_column;
        // A shared string can stand in any number of cells.
        if text.len() + width > room { Err(too_large()) } else { Ok(()) }
    })?;
    text.extend(commas(width.saturating_sub(1 + column)).chain((width > 0).then_some('\n')));
    Ok(text)
}

fn each_cell(
    workbook: &mut Workbook,
    name: &str,
    mut visit: impl FnMut(u32, usize, &DataRef) -> Reply<()>,
) -> Reply<()> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let (row, column) = cell.get_position();
        if *cell.get_value() != DataRef::Empty {
            if column as usize >= MAX_COLUMNS {
                return Err(Problem::invalid(
                    "sheet",
                    format!("{name} has over {MAX_KEYS_IN_READING} columns"),
                ));
            }
            visit(row, column as usize, cell.get_value())?;
        }
    }
    Ok(())
}

fn written(cell: &DataRef) -> String {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " "));
    match cell {
        DataRef::Int(number) => number.to_string(),
        // Beside text cells with a decimal comma, a plain 1.234 could be taken for 1234.
        DataRef::Float(number) if number.abs() < 1000.0 => format!("{number:e}"),
        DataRef::Float(number) => number.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::SharedString(text) => quoted(text),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::DateTime(time) => written_time(time),
        DataRef::Error(_) => "#N/A".to_owned(),
        DataRef::Empty => String::new(),
    }
}

fn written_time(time: &ExcelDateTime) -> String {
    // Up to the year 9999, where a spreadsheet's calendar ends.
    if !(0.0..2_958_466.0).contains(&time.as_f64()) {
        return "#N/A".to_owned();
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let (date, clock) = (
        format!("{year}-{month:02}-{day:02}"),
        format!("{hour:02}:{minute:02}:{second:02}.{milli:03}"),
    );
    match time.as_f64() {
        days if days < 1.0 => clock,
        days if days.fract() == 0.0 => date,
        _ => format!("{date} {clock}"),
    }
}
