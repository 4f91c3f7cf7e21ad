//! Decides which decimal mark a whole file uses.

use errors::{Problem, Reply};

use crate::table::header::Header;
use crate::table::rows::each_row;
use crate::text::{DecimalMark, TextSource, number};

/// Returns the mark that the whole file uses. `None` if each number must be judged alone.
pub fn detect(text: &TextSource, header: &Header) -> Reply<Option<DecimalMark>> {
    if header.delimiter == b',' && !text.contains('"')? {
        return Ok(Some(DecimalMark::Point));
    }

    let mut bound = MarkEvidence::default();
    let mut all = MarkEvidence::default();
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
    decide(&bound, &all, header.delimiter == b',').map_err(|ambiguous| {
        let remedy = "add ?decimal=comma or ?decimal=point";
        Problem::invalid("decimal", format!("{ambiguous} may have decimals or thousands; {remedy}"))
    })
}

/// What some cells say about their file's decimal mark.
#[derive(Default)]
struct MarkEvidence {
    only_point: bool,
    only_comma: bool,
    /// The first cell that is a number either way but not the same one: `1,250`, and `1.250`.
    ambiguous_comma: Option<String>,
    ambiguous_point: Option<String>,
}

impl MarkEvidence {
    fn add(&mut self, cell: &str, line: u32) {
        if !cell.contains(['.', ',']) {
            return;
        }
        match (number::read(cell, DecimalMark::Point), number::read(cell, DecimalMark::Comma)) {
            (Some(_), None) => self.only_point = true,
            (None, Some(_)) => self.only_comma = true,
            (Some(_), Some(_)) => {
                let ambiguous = if cell.contains(',') {
                    &mut self.ambiguous_comma
                } else {
                    &mut self.ambiguous_point
                };
                ambiguous.get_or_insert_with(|| format!("\"{cell}\" in line {line}"));
            }
            (None, None) => {}
        }
    }

    fn ambiguous(&self) -> Option<&str> {
        self.ambiguous_comma.as_deref().or(self.ambiguous_point.as_deref())
    }

    fn mark(&self, point_is_usual: bool) -> Result<Option<DecimalMark>, &str> {
        match (self.only_point, self.only_comma, self.ambiguous()) {
            (false, true, _) => Ok(Some(DecimalMark::Comma)),
            (true, false, _) => Ok(Some(DecimalMark::Point)),
            (false, false, _) if point_is_usual && self.ambiguous_comma.is_none() => {
                Ok(Some(DecimalMark::Point))
            }
            (.., ambiguous) => ambiguous.map_or(Ok(None), Err),
        }
    }
}

/// Returns the file's mark, or an ambiguous cell. A version such as 2.1 in an unbound column is too
/// little evidence to multiply a bound value by a thousand.
fn decide<'a>(
    bound: &'a MarkEvidence,
    all: &'a MarkEvidence,
    point_is_usual: bool,
) -> Result<Option<DecimalMark>, &'a str> {
    let Some(ambiguous) = bound.ambiguous() else { return all.mark(point_is_usual) };
    if bound.only_point || bound.only_comma {
        return bound.mark(point_is_usual);
    }
    match (all.mark(point_is_usual)?, &bound.ambiguous_comma, &bound.ambiguous_point) {
        (mark @ Some(DecimalMark::Comma), _, None) | (mark @ Some(DecimalMark::Point), None, _) => {
            Ok(mark)
        }
        _ => Err(ambiguous),
    }
}
