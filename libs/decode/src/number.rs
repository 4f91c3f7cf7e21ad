//! Numbers as a spreadsheet writes them, with either decimal mark and perhaps grouped digits.

use crate::DecimalMark;
use crate::names::narrow;

/// What historians and spreadsheets write for a probe that has no value.
pub fn is_dead_probe(text: &str) -> bool {
    const MARKERS: [&str; 16] = [
        "",
        "null",
        "none",
        "nan",
        "-nan",
        "inf",
        "-inf",
        "infinity",
        "-infinity",
        // An Arduino prints this for a float that overflowed.
        "ovf",
        "#value!",
        "n/a",
        "#n/a",
        "bad",
        "bad input",
        "i/o timeout",
    ];
    MARKERS.iter().any(|marker| text.eq_ignore_ascii_case(marker))
}

/// What stands where a source has nothing to say of a value, rather than that it is lost.
pub fn is_absent(text: &str) -> bool {
    ["", "-", "null", "none", "undefined"].iter().any(|marker| text.eq_ignore_ascii_case(marker))
}

/// `1.08 MW` as its digits and its unit.
pub fn split_unit(text: &str) -> (&str, &str) {
    let starts_unit = |(at, c): &(usize, char)| {
        let is_exponent = matches!(c, 'e' | 'E')
            && text[at + 1..]
                .starts_with(|next: char| next.is_ascii_digit() || "+-".contains(next));
        (c.is_alphabetic() || "%°℃℉{".contains(*c)) && !is_exponent
    };
    let (digits, unit) =
        text.split_at(text.char_indices().find(starts_unit).map_or(text.len(), |(at, _)| at));
    (digits.trim_end(), unit)
}

/// Twelve digits hide what a product of floats adds.
pub fn without_noise(number: f64) -> f64 {
    format!("{number:.11e}").parse().unwrap_or(number)
}

pub fn plain(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A lot or serial number, whose digits a float would change.
pub fn is_code(text: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    (text.len() > 1 && (text.starts_with('0') || text.len() > 15) && is_digits(text))
        || text.split_once('E').is_some_and(|(before, after)| is_digits(before) && is_digits(after))
}

/// The number if `mark` is the decimal mark. The other mark, a space or an apostrophe may
/// separate thousands.
pub fn read(text: &str, mark: DecimalMark) -> Option<f64> {
    // As an East Asian keyboard types them.
    const FULL_WIDTH: std::ops::RangeInclusive<char> = '＋'..='９';
    if !text.is_ascii() && text.contains(|c| FULL_WIDTH.contains(&c)) {
        return read(&narrow(text), mark);
    }
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let separates = |c: char| c == grouping || c.is_whitespace() || c == '\'' || c == '’';
    if mark == DecimalMark::Point && !text.contains(|c| separates(c) || c == '−') {
        return plain(text);
    }
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    if whole.contains(separates) {
        let mut groups = whole.trim_start_matches(['-', '+', '−']).split(separates);
        let leads = groups
            .next()
            .is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
        if !(leads
            && groups
                .all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())))
        {
            return None;
        }
    }
    let digits = whole.replace(separates, "").replace('−', "-");
    plain(&if fraction.is_empty() { digits } else { format!("{digits}.{fraction}") })
}

/// What some cells say about their file's decimal mark.
#[derive(Default)]
pub struct Tally {
    only_point: bool,
    only_comma: bool,
    /// The first cell that is a number either way but not the same one: `1,250`, and `1.250`.
    open_comma: Option<String>,
    open_point: Option<String>,
}

impl Tally {
    pub fn add(&mut self, cell: &str, line: u32) {
        if !cell.contains(['.', ',']) {
            return;
        }
        match (read(cell, DecimalMark::Point), read(cell, DecimalMark::Comma)) {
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

/// The file's mark, or the cell that leaves it open. A version such as 2.1 in an unbound column is
/// too little evidence to multiply a bound value by a thousand.
pub fn decide<'a>(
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
