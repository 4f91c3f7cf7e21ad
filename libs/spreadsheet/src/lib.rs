//! Tables of any length as CSV or XLSX, in which users' text stays text.

mod download;
mod xlsx;

use std::borrow::Cow;
use std::io::Write;

use contracts::Timestamp;
pub use download::{Download, download};
use notation::Zone;
use serde::Deserialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    Csv,
    Xlsx,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        }
    }
}

#[derive(Clone)]
pub enum Cell<'a> {
    Empty,
    Number(f64),
    Text(Cow<'a, str>),
    Time(Timestamp),
}

impl From<Option<f64>> for Cell<'_> {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Empty, Self::Number)
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text.into()) }
    }
}

/// A table that is written row by row. Its first column is `timestamp`.
pub struct Table<Output: Write> {
    writer: Writer<Output>,
    /// The zone of its times, if that is not UTC.
    zone: Option<Zone>,
}

enum Writer<Output: Write> {
    Csv(Box<csv::Writer<Output>>),
    Xlsx(Box<xlsx::Workbook<Output>>),
}

impl<Output: Write> Table<Output> {
    pub fn new(
        format: Format,
        zone: Option<Zone>,
        columns: &[String],
        output: Output,
    ) -> anyhow::Result<Self> {
        let time = match format {
            Format::Csv => "timestamp".to_owned(),
            // A spreadsheet's dates have no zone, so the column's name gives it.
            Format::Xlsx => format!("timestamp ({})", zone.as_ref().map_or("UTC", Zone::name)),
        };
        let names = std::iter::once(time).chain(columns.iter().cloned());
        let header: Vec<_> = names.map(Cell::from).collect();
        match format {
            Format::Xlsx => {
                Ok(Self { writer: Writer::Xlsx(xlsx::Workbook::new(header, output)?.into()), zone })
            }
            Format::Csv => {
                let mut table =
                    Self { writer: Writer::Csv(csv::Writer::from_writer(output).into()), zone };
                table.add(&header).map(|()| table)
            }
        }
    }

    pub fn add(&mut self, row: &[Cell]) -> anyhow::Result<()> {
        let csv = match &mut self.writer {
            Writer::Xlsx(workbook) => return workbook.add(row, self.zone.as_ref()),
            Writer::Csv(csv) => csv,
        };
        for cell in row {
            match cell {
                Cell::Empty => csv.write_field(""),
                Cell::Number(number) => csv.write_field(digits(*number)),
                Cell::Text(text) => csv.write_field(escape_formulas(text).as_bytes()),
                Cell::Time(at) => csv.write_field(match &self.zone {
                    Some(zone) => format!("{}{}", zone.civil(*at), zone.offset(*at)),
                    None => at.to_string(),
                }),
            }?;
        }
        Ok(csv.write_record(None::<&[u8]>)?)
    }

    pub fn finish(self) -> anyhow::Result<()> {
        match self.writer {
            Writer::Csv(mut csv) => Ok(csv.flush()?),
            Writer::Xlsx(workbook) => workbook.finish(),
        }
    }
}

/// Formats a number with the fewest digits that read back as the same.
fn digits(number: f64) -> String {
    if number == 0.0 || (1e-6..1e16).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Where the delimiter is a
/// semicolon or a tab, a cell also starts after each of those.
fn escape_formulas(text: &str) -> Cow<'_, str> {
    const STARTS: [char; 4] = ['=', '+', '-', '@'];
    if !text.contains(STARTS) || text.parse::<f64>().is_ok_and(f64::is_finite) {
        return text.into();
    }
    let guarded = |piece: &str| {
        let is_formula =
            piece.trim_start_matches(|c: char| c == '"' || c.is_whitespace()).starts_with(STARTS);
        [if is_formula { "'" } else { "" }, piece].concat()
    };
    let guard = if text.starts_with(['\t', '\r', '\n']) { "'" } else { "" };
    let pieces = text.split_inclusive([';', '\t', '\r', '\n']).map(guarded);
    std::iter::once(guard.to_owned()).chain(pieces).collect()
}

#[cfg(test)]
mod tests {
    use calamine::{Data, Reader, Xlsx};

    use super::*;

    const TEXTS: [&str; 6] = ["=1+1", " @a", "a;-b", "-5", "<a>&\u{1}_x0041_ ", "газ, \"6\"\n"];

    fn written(format: Format) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut table =
            Table::new(format, None, &["+key".to_owned(), "n".to_owned()], &mut bytes).unwrap();
        for text in TEXTS {
            let noon = Cell::Time(Timestamp::YEAR_2000.plus_seconds(43_200));
            table.add(&[noon, Cell::Text(text.into()), Cell::Number(-1.0 / 3.0)]).unwrap();
        }
        table.finish().unwrap();
        bytes
    }

    #[test]
    fn no_text_of_a_csv_starts_like_a_formula() {
        let bytes = written(Format::Csv);
        let mut reader = csv::Reader::from_reader(&bytes[..]);
        assert_eq!(reader.headers().unwrap(), vec!["timestamp", "'+key", "n"]);
        let rows: Vec<(String, String, f64)> = reader.deserialize().map(Result::unwrap).collect();
        let texts: Vec<_> = rows.iter().map(|row| row.1.as_str()).collect();
        assert_eq!(texts, ["'=1+1", "' @a", "a;'-b", "-5", TEXTS[4], TEXTS[5]]);
        assert_eq!((rows[0].0.as_str(), rows[0].2), ("2000-01-01T12:00:00Z", -1.0 / 3.0));
    }

    #[test]
    fn a_workbook_has_dates_numbers_and_the_text_unchanged() {
        let mut workbook = Xlsx::new(std::io::Cursor::new(written(Format::Xlsx))).unwrap();
        let sheet = workbook.worksheet_range_at(0).unwrap().unwrap();
        assert_eq!(sheet.height(), 1 + TEXTS.len());
        for (row, text) in sheet.rows().skip(1).zip(TEXTS) {
            assert!(
                matches!(&row[0], Data::DateTime(noon) if noon.as_f64() == 36_526.5),
                "{row:?}"
            );
            assert_eq!(row[1..], [Data::String(text.to_owned()), Data::Float(-1.0 / 3.0)]);
        }
    }
}
