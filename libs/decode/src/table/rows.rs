//! Iterates over the rows below a CSV file's header, with their line numbers, in constant memory.

use csv::StringRecord;
use errors::{Problem, Reply};

use crate::table::header::Header;
use crate::table::record::{is_empty, reader, trimmed};
use crate::text::TextSource;

/// A longer line holds more than any reading may, and would take several times its size in memory.
const MAX_LINE_BYTES: usize = 1 << 20;

pub fn each_row(
    text: &TextSource,
    header: &Header,
    mut visit: impl FnMut(u32, &StringRecord) -> Reply<()>,
) -> Reply<()> {
    let mut chunks = text.chunks()?;
    let mut chunk = String::new();
    let mut record = StringRecord::new();
    let mut row = 0;
    let mut lines_before = 0;
    let mut more = true;
    let mut line_break = None;
    while more {
        more = chunks.append_to(&mut chunk)?;
        // Old Macs and some loggers end their lines with a carriage return alone.
        let line_break =
            *line_break.get_or_insert(if chunk.contains('\n') { b'\n' } else { b'\r' });
        let line_breaks =
            |text: &str| text.bytes().filter(|byte| *byte == line_break).count() as u32;
        let mut reader = reader(&chunk, header.delimiter);
        let mut done = 0;
        while reader.read_record(&mut record).map_err(not_csv)? {
            let end = reader.position().byte() as usize;
            let raw = chunk[done..end].trim_start_matches(['\r', '\n']);
            lines_before += line_breaks(&chunk[done..end - raw.len()]);
            done = end - raw.len();
            let is_cut_off = more && end == chunk.len();
            if is_cut_off && raw.len() <= MAX_LINE_BYTES {
                break;
            }
            check_row(raw, &record, lines_before + 1)?;
            if !is_empty(&record) {
                if row > header.row && Some(row) != header.units_row {
                    if record.iter().any(|cell| cell.trim().len() != cell.len()) {
                        record = record.iter().map(trimmed).collect();
                    }
                    // Many writers leave out the empty cells at a row's end. But a last line without
                    // its line break may have been cut off within a number.
                    let may_be_cut =
                        record.len() < header.needed_cells && !raw.ends_with(['\r', '\n']);
                    if !may_be_cut {
                        (record.len()..header.names.len()).for_each(|_| record.push_field(""));
                    }
                    visit(lines_before + 1, &record)?;
                }
                row += 1;
            }
            lines_before += line_breaks(raw);
            done = end;
        }
        let unread = chunk[done..].trim_start_matches(['\r', '\n']).len();
        lines_before += line_breaks(&chunk[done..chunk.len() - unread]);
        chunk.drain(..chunk.len() - unread);
    }
    Ok(())
}

fn not_csv(cause: impl std::fmt::Display) -> Problem {
    Problem::unparsable(format!("not CSV: {cause}"))
}

fn check_row(raw: &str, record: &StringRecord, line: u32) -> Reply<()> {
    // The reader would take all that follows an unclosed quote for one cell.
    if record.as_slice().contains('\n') && raw.matches('"').count() % 2 == 1 {
        return Err(not_csv(format!("a quote in line {line} is never closed")));
    }
    if raw.len() > MAX_LINE_BYTES {
        let limit = MAX_LINE_BYTES >> 20;
        return Err(Problem::too_large(format!("line {line} is over {limit} MiB")));
    }
    Ok(())
}
