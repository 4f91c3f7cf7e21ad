//! Decides which decimal mark a whole file uses.

use errors::{Problem, Reply};

use crate::table::header::Header;
use crate::table::rows::each_row;
use crate::text::number::{self, DecimalMark};
use crate::text::source::Text;

/// Returns the mark that the whole file uses. `None` if each number must be judged alone.
pub fn detect(text: &Text, header: &Header) -> Reply<Option<DecimalMark>> {
    if header.delimiter == b',' && !text.contains('"')? {
        return Ok(Some(DecimalMark::Point));
    }

    let mut bound = Tally::default();
    let mut all = Tally::default();
    each_row(text, header, |line, record| {
        for (column, cell) in record.iter().enumerate() {
            if header.time_columns.contains(&column) || !cell.contains(['.', ',']) {
                continue;
            }
            let (cell, _) = number::split_unit(cell);
            all.add(cell, line);
            let is_long_value = header.long.is_some_and(|long| long.value == column);
            if is_long_value || header.bound.get(column) == Some(&true) {
                bound.add(cell, line);
            }
        }
        Ok(())
    })?;
    decide(&bound, &all, header.delimiter == b',').map_err(|open| {
        Problem::invalid(
            "decimal",
            format!("{open} may have decimals or thousands; add ?decimal=comma or ?decimal=point"),
        )
    })
}

/// What some cells say about their file's decimal mark.
#[derive(Default)]
struct Tally {
    only_point: bool,
    only_comma: bool,
    /// The first cell that is a number either way but not the same one: `1,250`, and `1.250`.
    open_comma: Option<String>,
    open_point: Option<String>,
}

impl Tally {
    fn add(&mut self, cell: &str, line: u32) {
        if !cell.contains(['.', ',']) {
            return;
        }
        match (number::read(cell, DecimalMark::Point), number::read(cell, DecimalMark::Comma)) {
            (Some(_), None) => self.only_point = true,
            (None, Some(_)) => self.only_comma = true,
            (Some(_), Some(_)) => {
                let open =
                    if cell.contains(',') { &mut self.open_comma } else { &mut self.open_point };
                open.get_or_insert_with(|| format!("\"{cell}\" in line {line}"));
            }
            (None, None) => {}
        }
    }

    fn open(&self) -> Option<&str> {
        self.open_comma.as_deref().or(self.open_point.as_deref())
    }

    fn mark(&self, point_is_usual: bool) -> Result<Option<DecimalMark>, &str> {
        match (self.only_point, self.only_comma, self.open()) {
            (false, true, _) => Ok(Some(DecimalMark::Comma)),
            (true, false, _) => Ok(Some(DecimalMark::Point)),
            (false, false, _) if point_is_usual && self.open_comma.is_none() => {
                Ok(Some(DecimalMark::Point))
            }
            (.., open) => open.map_or(Ok(None), Err),
        }
    }
}

/// Returns the file's mark, or an ambiguous cell. A version such as 2.1 in an unbound column is too
/// little evidence to multiply a bound value by a thousand.
fn decide<'a>(
    bound: &'a Tally,
    all: &'a Tally,
    point_is_usual: bool,
) -> Result<Option<DecimalMark>, &'a str> {
    let Some(open) = bound.open() else { return all.mark(point_is_usual) };
    if bound.only_point || bound.only_comma {
        return bound.mark(point_is_usual);
    }
    match (all.mark(point_is_usual)?, &bound.open_comma, &bound.open_point) {
        (mark @ Some(DecimalMark::Comma), _, None) | (mark @ Some(DecimalMark::Point), None, _) => {
            Ok(mark)
        }
        _ => Err(open),
    }
}
