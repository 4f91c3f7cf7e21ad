//! Parses the time zones, abbreviations and offsets that files name.

use jiff::tz::{Offset, TimeZone};

use crate::text::{excerpt, is_any_of, is_in};
use crate::time::vocabulary::{letter_runs, looks_like_zone};

/// Short names with one meaning, by their minutes east of Greenwich. CST, IST and BST have several.
const OFFSETS: [(i32, &str); 18] = [
    (-600, "HST"),
    (-540, "AKST"),
    (-480, "AKDT"),
    (-420, "PDT"),
    (-360, "MDT"),
    (-300, "EST"),
    (-240, "EDT"),
    (0, "UTC UT GMT WET WEZ"),
    (60, "CET MEZ WEST WESZ"),
    (120, "CEST MESZ EET OEZ SAST"),
    (180, "EEST OESZ MSK МСК"),
    (480, "AWST HKT SGT"),
    (540, "JST KST"),
    (570, "ACST"),
    (600, "AEST"),
    (660, "AEDT"),
    (720, "NZST"),
    (780, "NZDT"),
];

/// A zone's short name, such as CEST.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Abbreviation([u8; 6]);

impl Abbreviation {
    pub fn of(text: &str) -> Option<Self> {
        let mut bytes = [0; 6];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        let fits = text.len() > 1 && text.chars().all(char::is_uppercase);
        (fits && !matches!(text, "AM" | "PM")).then_some(Self(bytes))
    }

    fn as_str(&self) -> &str {
        std::str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }

    /// Returns what the abbreviation means in the zone `own` in that year, or else everywhere.
    pub fn offset(&self, own: Option<&TimeZone>, year: i16) -> Result<Offset, String> {
        let name = self.as_str();
        let in_own = seasons(own, year).into_iter().find(|(known, _)| known == name);
        in_own.map(|(_, offset)| offset).or_else(|| fixed_offset(name)).ok_or_else(|| {
            format!("{name} is not a name of the group's timeZone; name the zone that it means, as in ?timeZone=America/Chicago")
        })
    }
}

fn fixed_offset(name: &str) -> Option<Offset> {
    let (minutes, _) = OFFSETS.iter().find(|(_, names)| is_in(name, names))?;
    Offset::from_seconds(60 * minutes).ok()
}

/// The zone's short name and offset in January and in July.
fn seasons(zone: Option<&TimeZone>, year: i16) -> Vec<(String, Offset)> {
    let in_month = |month| {
        let day = jiff::civil::Date::new(year, month, 15).ok()?;
        let info = zone?.to_offset_info(Offset::UTC.to_timestamp(day.at(0, 0, 0, 0)).ok()?);
        Some((info.abbreviation().to_owned(), info.offset()))
    };
    [1, 7].into_iter().filter_map(in_month).collect()
}

/// The zone that a column's name gives: `Time (UTC)`, `Time GMT+5:30`, `Time (America/Chicago)`.
/// An abbreviation such as CST stands for several, so it must be one of the group's own zone.
pub fn zone_in(name: &str, own: Option<&TimeZone>) -> Result<Option<TimeZone>, String> {
    let mut with_slash = name.split([' ', '(', ')', '[', ']']).filter(|piece| piece.contains('/'));
    if let Some(zone) = with_slash.find_map(|piece| TimeZone::get(piece).ok()) {
        return Ok(Some(zone));
    }
    let is_utc = |word: &&str| {
        is_any_of(word, &["utc", "gmt"]) || word.ends_with("UTC") || word.ends_with("Utc")
    };
    if let Some((_, rest)) = letter_runs(name).find(is_utc).and_then(|word| name.split_once(word)) {
        let rest = rest.replace(' ', "");
        if !rest.starts_with(['+', '-']) {
            return Ok(Some(TimeZone::UTC));
        }
        let offset = rest.trim_end_matches(|c: char| !c.is_ascii_digit());
        return parse_offset(offset.split(')').next().unwrap_or_default())
            .map(|offset| Some(TimeZone::fixed(offset)))
            .ok_or_else(|| format!("the offset in {} cannot be read", excerpt(name)));
    }
    let bracketed =
        || name.split(['(', '[']).skip(1).filter_map(|rest| rest.split([')', ']']).next());
    let seasons = seasons(own, 2025);
    let is_own = |word: &str| {
        // The zone database has no German names.
        let german = fixed_offset(word).filter(|_| word.ends_with('Z'));
        seasons.iter().any(|(known, offset)| known == word || german == Some(*offset))
    };
    let is_abbreviation = |word: &str| fixed_offset(word).is_some() || looks_like_zone(word);
    match bracketed().find(|word| is_abbreviation(word) && !is_own(word)) {
        // Moscow has no summer time. Elsewhere a header's CET may stand for CEST too.
        Some(moscow @ ("MSK" | "МСК")) => Ok(fixed_offset(moscow).map(TimeZone::fixed)),
        Some(other) => Err(format!(
            "{other} is not a name of the group's timeZone; write the zone as in Time (America/Chicago) or Time (UTC-6), or add ?timeZone=NAME"
        )),
        None => Ok(None),
    }
}

/// Parses `+02:00`, `-0530` or `+2`.
pub fn parse_offset(text: &str) -> Option<Offset> {
    let digits = text.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let minutes =
        i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(minutes * if text.starts_with('-') { -60 } else { 60 }).ok()
}
