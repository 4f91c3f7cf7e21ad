//! CSV with a header, a row for each time and a column for each key.

use std::collections::HashSet;

use contracts::KeyIndex;
use csv::StringRecord;
use platform::http::{Problem, Reply};

use super::collector::{Cell, Collector};
use super::csv_header::{self, Header, is_empty, reader};
use super::number::{self, Tally};
use super::stamp::{self, Stamp, excerpt};
use super::{DecimalMark, long_form};

/// A line this long holds more than any reading may, and would cost a multiple of it in memory.
const MAX_LINE_BYTES: usize = 1 << 20;

pub fn decode(text: &str, collector: &mut Collector) -> Reply<()> {
    if text.split(['\n', '\r']).any(|line| line.len() > MAX_LINE_BYTES) {
        return Err(Problem::too_large(format!("a line is over {} MiB", MAX_LINE_BYTES >> 20)));
    }
    if !text.contains(['\n', '\r']) {
        return Err(Problem::unparsable(
            "the body is neither JSON nor CSV: it has one line only (curl -d drops line breaks; use --data-binary)",
        ));
    }
    let site = collector.site;
    let mut header = Header::find(text, site).ok_or_else(|| {
        Problem::unparsable("the body is neither JSON nor CSV with a header that names a time column or a bound key")
    })?;
    header.counts_days = counts_days(text, &header)?;
    collector.zone = header.zone().or(collector.zone.take());
    let long = long_form::Columns::of(&header.names);
    let is_bound = |(column, name): (usize, &String)| {
        site.bound_keys.contains(name) || long.as_ref().is_some_and(|long| long.value == column)
    };
    let bound: Vec<_> = header.names.iter().enumerate().map(is_bound).collect();
    let mark = collector
        .hints
        .decimal
        .map_or_else(|| decimal_mark(text, &header, &bound), |mark| Ok(Some(mark)))?;
    match long {
        Some(columns) => long_form::decode(text, &header, &columns, mark, collector),
        None => decode_columns(text, &header, mark, collector),
    }
}

fn decode_columns(
    text: &str,
    header: &Header,
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Reply<()> {
    let (site, keys) = (collector.site, header.keys(collector)?);
    let mut dates_alone = HashSet::new();
    each_row(text, header, |line, record| {
        let stamp = header.check_width(record).and_then(|()| header.stamp(record));
        // Files that were joined repeat their header. Read on under another, values would change places.
        if stamp.is_err()
            && record.iter().any(|cell| {
                header.names.iter().any(|name| name == cell && site.bound_keys.contains(name))
            })
        {
            let other = || {
                Problem::invalid(
                    "header",
                    format!("line {line} starts other columns; send each part on its own"),
                )
            };
            return (csv_header::names(record, site) == header.names)
                .then_some(())
                .ok_or_else(other);
        }
        if let ([column], Ok(Stamp::Local(_))) = (&header.time_columns[..], &stamp)
            && stamp::is_date_alone(&record[*column])
            && !dates_alone.insert(record[*column].to_owned())
        {
            let cause = format!(
                "line {line} repeats the date {}, and no column has the time of day",
                excerpt(&record[*column])
            );
            return Err(Problem::invalid("header", cause));
        }
        collector.row(line, |collector| {
            let stamp = stamp?;
            add_cells(record, header, &keys, mark, collector).map(|()| stamp)
        });
        Ok(())
    })
}

fn add_cells(
    record: &StringRecord,
    header: &Header,
    keys: &[Option<KeyIndex>],
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Result<(), String> {
    for (column, (key, text)) in keys.iter().zip(record).enumerate() {
        let key = match key {
            Some(key) => *key,
            None if text.is_empty() || header.time_columns.contains(&column) => continue,
            None => collector.key(&format!("column {}", column + 1))?,
        };
        add_cell(key, text, mark, collector)?;
    }
    Ok(())
}

pub fn add_cell(
    key: KeyIndex,
    text: &str,
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Result<(), String> {
    let number =
        read_number(text, mark).filter(|_| collector.is_bound(key) || !number::is_code(text));
    collector.cell(key, number.map_or(Cell::Text(text), Cell::Number))
}

/// Whether the times are a spreadsheet's days, saved without their format. Such numbers could
/// also be a board's seconds since it started, so all must fit, and not all be whole.
fn counts_days(text: &str, header: &Header) -> Reply<bool> {
    let ([column], true) = (&header.time_columns[..], header.counts_days) else { return Ok(false) };
    let (mut all_fit, mut any_fraction) = (true, false);
    each_row(text, header, |_, record| {
        let cell = record.get(*column).unwrap_or_default();
        all_fit &= number::plain(&cell.replace(',', ".")).is_none()
            || stamp::spreadsheet_days(cell).is_some();
        any_fraction |= cell.contains(['.', ',']);
        Ok(())
    })?;
    Ok(all_fit && any_fraction)
}

/// Visits the rows below the header, with their line numbers.
pub fn each_row(
    text: &str,
    header: &Header,
    mut visit: impl FnMut(u32, &StringRecord) -> Reply<()>,
) -> Reply<()> {
    let (mut reader, mut record, mut row) =
        (reader(text, header.delimiter), StringRecord::new(), 0);
    while reader
        .read_record(&mut record)
        .map_err(|error| Problem::unparsable(format!("not CSV: {error}")))?
    {
        let start = record
            .position()
            .map_or((0, 0), |position| (position.byte() as usize, position.line()));
        // The reader counts from before the empty lines that it skipped.
        let skipped = text.as_bytes()[start.0..].iter().take_while(|byte| b"\r\n".contains(byte));
        let line = start.1 as u32 + skipped.filter(|byte| **byte == b'\n').count() as u32;
        let raw = &text.as_bytes()[start.0..reader.position().byte() as usize];
        // The reader would take all that follows an unclosed quote for one cell.
        if record.iter().any(|cell| cell.contains('\n'))
            && raw.iter().filter(|byte| **byte == b'"').count() % 2 == 1
        {
            return Err(Problem::unparsable(format!(
                "not CSV: a quote in line {line} is never closed"
            )));
        }
        if is_empty(&record) {
            continue;
        }
        if row > header.row {
            if record.iter().any(|cell| cell.trim().len() != cell.len()) {
                record.trim();
            }
            visit(line, &record)?;
        }
        row += 1;
    }
    Ok(())
}

/// The mark that the whole file uses. `None` if each number tells its own.
fn decimal_mark(text: &str, header: &Header, is_bound: &[bool]) -> Reply<Option<DecimalMark>> {
    if header.delimiter == b',' && !text.contains('"') {
        return Ok(Some(DecimalMark::Point));
    }

    let (mut bound, mut all) = (Tally::default(), Tally::default());
    each_row(text, header, |line, record| {
        for (column, cell) in
            record.iter().enumerate().filter(|(column, _)| !header.time_columns.contains(column))
        {
            all.add(cell, line);
            if is_bound.get(column) == Some(&true) {
                bound.add(cell, line);
            }
        }
        Ok(())
    })?;
    number::decide(&bound, &all, header.delimiter == b',').map_err(|open| {
        Problem::invalid(
            "decimal",
            format!("{open} may have decimals or thousands; add ?decimal=comma or ?decimal=point"),
        )
    })
}

fn read_number(text: &str, mark: Option<DecimalMark>) -> Option<f64> {
    match mark {
        Some(mark) => number::read(text, mark),
        None => number::read(text, DecimalMark::Point)
            .or_else(|| number::read(text, DecimalMark::Comma)),
    }
}
