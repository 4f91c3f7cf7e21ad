//! Numbers as a spreadsheet writes them, with either decimal mark and perhaps grouped digits.

use super::DecimalMark;

/// What historians and spreadsheets write for a probe that has no value.
pub fn is_dead_probe(text: &str) -> bool {
    const MARKERS: [&str; 14] = [
        "",
        "null",
        "none",
        "nan",
        "-nan",
        "inf",
        "-inf",
        "infinity",
        "-infinity",
        "n/a",
        "#n/a",
        "bad",
        "bad input",
        "i/o timeout",
    ];
    MARKERS.iter().any(|marker| text.eq_ignore_ascii_case(marker))
}

pub fn plain(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A lot or serial number, whose digits a float would change.
pub fn is_code(text: &str) -> bool {
    text.len() > 1
        && (text.starts_with('0') || text.len() > 15)
        && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The number if `mark` is the decimal mark. The other mark, a space or an apostrophe may
/// separate thousands.
pub fn read(text: &str, mark: DecimalMark) -> Option<f64> {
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
        if !(leads && groups.all(|group| group.len() == 3)) {
            return None;
        }
    }
    let digits = whole.replace(separates, "").replace('−', "-");
    plain(&if fraction.is_empty() { digits } else { format!("{digits}.{fraction}") })
}

/// What one cell says about its file's decimal mark.
pub enum Evidence {
    Nothing,
    Only(DecimalMark),
    /// A number either way, but not the same one.
    Ambiguous,
}

pub fn evidence(text: &str) -> Evidence {
    if !text.contains(['.', ',']) {
        return Evidence::Nothing;
    }
    match (read(text, DecimalMark::Point), read(text, DecimalMark::Comma)) {
        (Some(_), None) => Evidence::Only(DecimalMark::Point),
        (None, Some(_)) => Evidence::Only(DecimalMark::Comma),
        (Some(_), Some(_)) => Evidence::Ambiguous,
        (None, None) => Evidence::Nothing,
    }
}
