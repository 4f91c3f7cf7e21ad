//! CSV with a header, a row for each time and a column for each key.

use contracts::KeyIndex;
use csv::{Reader, ReaderBuilder, StringRecord};
use platform::http::{Problem, Reply};

use super::collector::{Cell, Collector};
use super::number::{self, Evidence};
use super::readings::MAX_KEYS_IN_READING;
use super::stamp::{self, Stamp, excerpt};
use super::{DecimalMark, Site, is_time_name};

/// How far down a header is looked for, below titles and notes.
const ROWS_ABOVE_HEADER: usize = 30;
/// A line this long holds more than any reading may, and would cost a multiple of it in memory.
const MAX_LINE_BYTES: usize = 1 << 20;

struct Header {
    delimiter: u8,
    /// Its position among the rows that are not empty.
    row: usize,
    names: Vec<String>,
    /// One column, or a date's and a time's.
    time_columns: Vec<usize>,
}

pub fn decode(text: &str, collector: &mut Collector) -> Reply<()> {
    if text.split(['\n', '\r']).any(|line| line.len() > MAX_LINE_BYTES) {
        return Err(Problem::too_large(format!("a line is over {} MiB", MAX_LINE_BYTES >> 20)));
    }
    let header = find_header(text, collector.site).ok_or_else(|| {
        Problem::unparsable("the body is neither JSON nor CSV with a header that names a time column or a bound key")
    })?;
    let keys = header.keys(collector)?;
    let mark = collector
        .hints
        .decimal
        .map_or_else(|| decimal_mark(text, &header), |mark| Ok(Some(mark)))?;

    each_row(text, &header, |line, record| {
        collector.row(line, |collector| {
            let (found, named) = (record.len(), keys.len());
            if found < named || record.iter().skip(named).any(|cell| !cell.is_empty()) {
                return Err(format!("the row has {found} cells and the header {named}"));
            }
            let stamp = header.stamp(record)?;
            for (column, (key, text)) in
                keys.iter().zip(record).enumerate().filter(|(_, (_, text))| !text.is_empty())
            {
                let key = match key {
                    Some(key) => *key,
                    None if header.time_columns.contains(&column) => continue,
                    None => collector.key(&format!("column {}", column + 1))?,
                };
                let number = read_number(text, mark)
                    .filter(|_| collector.is_bound(key) || !number::is_code(text));
                collector.cell(key, number.map_or(Cell::Text(text), Cell::Number))?;
            }
            Ok(stamp)
        });
    })
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

fn is_empty(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

/// Visits the rows below the header, with their line numbers.
fn each_row(text: &str, header: &Header, mut visit: impl FnMut(u32, &StringRecord)) -> Reply<()> {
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
            visit(line, &record);
        }
        row += 1;
    }
    Ok(())
}

/// The row, and the delimiter, that give the most bound keys and a time column.
fn find_header(text: &str, site: &Site) -> Option<Header> {
    let mut best = None;
    let mut best_score = (0, 0);
    for delimiter in *b",;\t" {
        let mut reader = reader(text, delimiter);
        let rows = reader.records().map_while(Result::ok).filter(|record| !is_empty(record));
        let rows: Vec<_> = rows.take(ROWS_ABOVE_HEADER).collect();
        for (row, record) in
            rows.iter().enumerate().take_while(|(_, record)| !starts_with_time(record))
        {
            let mut names: Vec<_> = record
                .iter()
                .take(2 * MAX_KEYS_IN_READING)
                .map(|name| key_name(name, site))
                .collect();
            names.truncate(
                names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1),
            );
            // A row of units may stand between the header and the data.
            let time_columns =
                time_columns(&names, rows[row + 1..].iter().take(3).any(starts_with_time));
            let named_time = usize::from(names.iter().any(|name| is_time_name(name)));
            let bound = names.iter().filter(|name| site.bound_keys.contains(*name)).count();
            let score = (2 * bound + named_time + time_columns.len().min(1), names.len());
            if score.0 > 0 && score > best_score && (bound > 0 || names.len() > 1) {
                (best, best_score) = (Some(Header { delimiter, row, names, time_columns }), score);
            }
        }
    }
    best
}

fn starts_with_time(record: &StringRecord) -> bool {
    record.get(0).is_some_and(|first| match stamp::parse(first) {
        Ok(Stamp::Instant(instant)) => instant >= contracts::Timestamp::YEAR_2000,
        stamp => stamp.is_ok(),
    })
}

/// A header in another letter case still names its bound key.
fn key_name(typed: &str, site: &Site) -> String {
    let typed = typed.trim();
    let lower = typed.to_lowercase();
    let mut alike = site.bound_keys.iter().filter(|key| key.to_lowercase() == lower);
    alike.next().filter(|_| alike.next().is_none()).map_or(typed, String::as_str).to_owned()
}

fn time_columns(names: &[String], first_holds_times: bool) -> Vec<usize> {
    let named = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    match (named("timestamp").or(named("ts")), named("date"), named("time")) {
        (Some(column), ..) | (None, None, Some(column)) | (None, Some(column), None) => {
            vec![column]
        }
        (None, Some(date), Some(time)) => vec![date, time],
        _ if first_holds_times || names.first().is_some_and(String::is_empty) => vec![0],
        _ => named("datetime").into_iter().collect(),
    }
}

impl Header {
    /// `None` for the time and for a column without a name.
    fn keys(&self, collector: &mut Collector) -> Reply<Vec<Option<KeyIndex>>> {
        let refuse = |cause: String| Problem::invalid("header", cause);
        if self.names.len() > MAX_KEYS_IN_READING + self.time_columns.len() {
            return Err(refuse(format!("it has over {MAX_KEYS_IN_READING} keys")));
        }
        let has = |wanted: &str| self.names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
        if has("tag") && has("value") {
            return Err(refuse(
                "this is a row for each tag; give a column for each tag".to_owned(),
            ));
        }
        let mut keys = Vec::new();
        for (column, name) in self.names.iter().enumerate() {
            let is_key = !name.is_empty() && !self.time_columns.contains(&column);
            let key = is_key.then(|| collector.key(name)).transpose().map_err(refuse)?;
            if key.is_some() && keys.contains(&key) {
                return Err(refuse(format!("two columns are named {}", excerpt(name))));
            }
            keys.push(key);
        }
        Ok(keys)
    }

    fn stamp(&self, record: &StringRecord) -> Result<Stamp, String> {
        match self.time_columns[..] {
            [column] => stamp::parse(&record[column]),
            [date, time] if !record[time].is_empty() => {
                stamp::parse(&format!("{} {}", &record[date], &record[time]))
            }
            [_, time] => stamp::parse(&record[time]),
            _ => Ok(Stamp::Absent),
        }
    }
}

/// The mark that the whole file uses. `None` if each number tells its own.
fn decimal_mark(text: &str, header: &Header) -> Reply<Option<DecimalMark>> {
    if header.delimiter == b',' && !text.contains('"') {
        return Ok(Some(DecimalMark::Point));
    }
    let (mut point, mut comma) = (false, false);
    // The first number that could be either, with a comma and with a point.
    let (mut open_comma, mut open_point) = (None, None);
    each_row(text, header, |line, record| {
        for (_, cell) in
            record.iter().enumerate().filter(|(column, _)| !header.time_columns.contains(column))
        {
            match number::evidence(cell) {
                Evidence::Only(DecimalMark::Point) => point = true,
                Evidence::Only(DecimalMark::Comma) => comma = true,
                Evidence::Ambiguous => {
                    let open = if cell.contains(',') { &mut open_comma } else { &mut open_point };
                    open.get_or_insert_with(|| format!("{} in line {line}", excerpt(cell)));
                }
                Evidence::Nothing => {}
            }
        }
    })?;
    match (point, comma, open_comma, open_point) {
        (false, true, ..) => Ok(Some(DecimalMark::Comma)),
        (true, false, ..) | (false, false, None, _) => Ok(Some(DecimalMark::Point)),
        (_, _, Some(open), _) | (_, _, _, Some(open)) => Err(Problem::invalid(
            "decimal",
            format!("{open} may have decimals or thousands; add ?decimal=comma or ?decimal=point"),
        )),
        (true, true, None, None) => Ok(None),
    }
}

fn read_number(text: &str, mark: Option<DecimalMark>) -> Option<f64> {
    match mark {
        Some(mark) => number::read(text, mark),
        None => number::read(text, DecimalMark::Point)
            .or_else(|| number::read(text, DecimalMark::Comma)),
    }
}
