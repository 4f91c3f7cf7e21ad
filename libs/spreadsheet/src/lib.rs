//! Tables of any length as CSV or XLSX, in which users' text stays text.

mod csv;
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

impl Cell<'_> {
    fn owned(&self) -> Cell<'static> {
        match self {
            Self::Empty => Cell::Empty,
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text.to_string().into()),
            Self::Time(at) => Cell::Time(*at),
        }
    }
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
    /// The size of the last rows, which the next will mostly have too.
    last_bytes: usize,
}

enum Writer<Output: Write> {
    Csv(Output),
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
            Format::Xlsx => Ok(Self {
                writer: Writer::Xlsx(xlsx::Workbook::new(header, output)?.into()),
                zone,
                last_bytes: 0,
            }),
            Format::Csv => {
                let mut table = Self { writer: Writer::Csv(output), zone, last_bytes: 0 };
                table.add(&header).map(|()| table)
            }
        }
    }

    pub fn add(&mut self, row: &[Cell]) -> anyhow::Result<()> {
        let mut rows = self.new_rows();
        rows.add(row)?;
        self.append(rows)
    }

    pub fn new_rows(&self) -> Rows {
        Rows(match self.writer {
            Writer::Csv(_) => {
                Content::Lines(Vec::with_capacity(self.last_bytes * 9 / 8), self.zone.clone())
            }
            Writer::Xlsx(_) => Content::Cells(Vec::new()),
        })
    }

    pub fn append(&mut self, rows: Rows) -> anyhow::Result<()> {
        match (&mut self.writer, rows.0) {
            (Writer::Csv(output), Content::Lines(lines, _)) => {
                self.last_bytes = lines.len();
                Ok(output.write_all(&lines)?)
            }
            (Writer::Xlsx(workbook), Content::Cells(rows)) => {
                rows.iter().try_for_each(|row| workbook.add(row, self.zone.as_ref()))
            }
            _ => anyhow::bail!("the rows are of another table"),
        }
    }

    /// Takes the text out of a CSV table's rows, for a caller that sends it on without a copy.
    fn take_lines(&mut self, rows: &mut Rows) -> Option<Vec<u8>> {
        let Content::Lines(lines, _) = &mut rows.0 else { return None };
        self.last_bytes = lines.len();
        Some(std::mem::take(lines))
    }

    pub fn finish(self) -> anyhow::Result<()> {
        match self.writer {
            Writer::Csv(mut output) => Ok(output.flush()?),
            Writer::Xlsx(workbook) => workbook.finish(),
        }
    }
}

/// Rows that are made apart from their table, so that several cores can share the work.
pub struct Rows(Content);

enum Content {
    /// The text of a CSV table, and the zone of its times.
    Lines(Vec<u8>, Option<Zone>),
    /// Each row's cells that are not empty, with their columns, for a workbook.
    Cells(Vec<Vec<(usize, Cell<'static>)>>),
}

impl Rows {
    pub fn add(&mut self, row: &[Cell]) -> anyhow::Result<()> {
        match &mut self.0 {
            Content::Lines(lines, zone) => csv::write_row(row, zone.as_ref(), lines)?,
            Content::Cells(rows) => {
                let filled =
                    row.iter().enumerate().filter(|(_, cell)| !matches!(cell, Cell::Empty));
                rows.push(filled.map(|(column, cell)| (column, cell.owned())).collect());
            }
        }
        Ok(())
    }
}

/// Writes a number with the fewest digits that read back as the same.
#[inline]
fn write_number(number: f64, text: &mut Vec<u8>) -> std::io::Result<()> {
    if (1e-4..1e15).contains(&number.abs()) {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format_finite(number).as_bytes();
        text.write_all(digits.strip_suffix(b".0").unwrap_or(digits))
    } else if number == 0.0 || (1e-6..1e16).contains(&number.abs()) {
        write!(text, "{number}")
    } else {
        write!(text, "{number:e}")
    }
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
        let mut reader = ::csv::Reader::from_reader(&bytes[..]);
        assert_eq!(reader.headers().unwrap(), vec!["timestamp", "'+key", "n"]);
        let rows: Vec<(String, String, f64)> = reader.deserialize().map(Result::unwrap).collect();
        let texts: Vec<_> = rows.iter().map(|row| row.1.as_str()).collect();
        assert_eq!(texts, ["'=1+1", "' @a", "a;'-b", "-5", TEXTS[4], TEXTS[5]]);
        assert_eq!((rows[0].0.as_str(), rows[0].2), ("2000-01-01T12:00:00Z", -1.0 / 3.0));
    }

    #[test]
    fn a_number_has_the_fewest_digits_and_an_exponent_only_far_from_one() {
        let numbers = [80.0, -0.1, 1e-4, 1.5e-5, 1e-7, 0.0, 999_999_999_999_999.0, 2e15, 1e16];
        let mut line = Vec::new();
        csv::write_row(&numbers.map(Cell::Number), None, &mut line).unwrap();
        let expected = "80,-0.1,0.0001,0.000015,1e-7,0,999999999999999,2000000000000000,1e16\n";
        assert_eq!(String::from_utf8(line).unwrap(), expected);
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
