//! Writes the rows of a CSV file. A table has many millions of cells, and nearly none needs quotes.

use std::borrow::Cow;
use std::io::Write;

use notation::Zone;

use crate::{Cell, write_number};

pub fn write_row(row: &[Cell], zone: Option<&Zone>, line: &mut Vec<u8>) -> std::io::Result<()> {
    let mut rest = row;
    while let Some((cell, later)) = rest.split_first() {
        rest = later;
        match (cell, zone) {
            // Most cells of a run are empty.
            (Cell::Empty, _) => {
                let count = rest.iter().take_while(|cell| matches!(cell, Cell::Empty)).count();
                line.resize(line.len() + count, b',');
                rest = &rest[count..];
            }
            (Cell::Number(number), _) => write_number(*number, line)?,
            (Cell::Text(text), _) => write_text(text, line)?,
            (Cell::Time(at), Some(zone)) => {
                write!(line, "{}{}", zone.civil(*at), zone.offset(*at))?
            }
            (Cell::Time(at), None) => write!(line, "{at}")?,
        }
        line.push(b',');
    }
    line.pop_if(|_| !row.is_empty());
    line.write_all(b"\n")
}

fn write_text(text: &str, line: &mut Vec<u8>) -> std::io::Result<()> {
    // Every separator and the quote come before `-` in ASCII, but for the semicolon.
    let is_plain =
        text.bytes().fold(true, |is_plain, byte| is_plain & (byte >= b'-') & (byte != b';'));
    if is_plain && text.starts_with(char::is_alphanumeric) {
        return line.write_all(text.as_bytes());
    }
    let text = escape_formulas(text);
    if text.contains([',', '"', '\r', '\n']) {
        write!(line, "\"{}\"", text.replace('"', "\"\""))
    } else {
        line.write_all(text.as_bytes())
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
