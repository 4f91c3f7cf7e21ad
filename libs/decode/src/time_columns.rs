//! Which columns of a file hold the time, and in which zone.

use contracts::Timestamp;
use csv::StringRecord;
use jiff::civil::Time;
use jiff::tz::{Offset, TimeZone};

use crate::Site;
use crate::stamp::{self, Stamp, excerpt};

const TIME_WORDS: [&str; 16] = [
    "time",
    "date",
    "datetime",
    "timestamp",
    "epoch",
    "unix",
    "utc",
    "zeit",
    "datum",
    "uhrzeit",
    "zeitstempel",
    "fecha",
    "hora",
    "heure",
    "время",
    "дата",
];
const WORDS_BESIDE: [&str; 8] = ["stamp", "local", "gmt", "s", "sec", "ms", "us", "ns"];

/// Such a column is the time even where its cells cannot be read. Its rows are then rejected,
/// instead of being taken for the present.
pub fn is_time_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut own = words(&name).filter(|word| !WORDS_BESIDE.contains(word)).peekable();
    own.peek().is_some() && own.all(|word| TIME_WORDS.contains(&word))
}

/// Any column may hold large numbers, so only the first is taken for Unix time without a name.
pub fn holds_time(record: &StringRecord, column: usize) -> bool {
    record.get(column).map(str::trim).is_some_and(|cell| match stamp::parse(cell) {
        Ok(Stamp::Instant(instant)) => {
            instant >= Timestamp::YEAR_2000 && (column == 0 || cell.contains(':'))
        }
        Ok(_) => column == 0 || cell.contains([':', '/', '-']) || cell.len() == "31.01.2026".len(),
        Err(_) => false,
    })
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// None, one, or a date's and a clock time's.
pub fn find(names: &[String], site: &Site, sample: &[StringRecord]) -> Vec<usize> {
    let free =
        || (0..names.len()).filter(|column| !site.bound.contains_key(names[*column].as_str()));
    let cells = |column: usize| sample.iter().filter_map(move |row| row.get(column)).map(str::trim);
    let has_clock_time =
        |column: &usize| cells(*column).any(|cell| stamp::clock_time(cell).is_some());
    let rank = |column: usize| {
        let is = |wanted: &[&str]| {
            wanted.iter().any(|wanted| names[column].eq_ignore_ascii_case(wanted))
        };
        let is_named = is_time_name(&names[column]) || is(&["ts"]);
        let has_dates = sample.iter().any(|row| holds_time(row, column));
        let has_time_of_day = has_dates && cells(column).any(|cell| cell.contains(':'));
        let has_unix_time = cells(column).any(|cell| matches!(stamp::parse(cell), Ok(Stamp::Instant(at)) if at >= Timestamp::YEAR_2000));
        // Beside a column of dates, one named `Time` may count seconds since a start.
        let counts_from_start =
            cells(column).all(|cell| cell.parse::<f64>().is_ok_and(|count| count < 30_000.0));
        let best_first = [
            is(&["timestamp", "time", "datetime"])
                && !has_clock_time(&column)
                && !counts_from_start,
            is_named && (has_time_of_day || has_unix_time),
            is_named && has_dates,
            has_time_of_day,
            has_dates,
            is_named,
            column == 0 && names[column].is_empty(),
        ];
        // Of equals, the best name: `timestamp` before `time`.
        Some((best_first.iter().position(|holds| *holds)?, !is(&["timestamp"]), column))
    };
    let Some((.., dated)) = free().filter_map(rank).min() else { return Vec::new() };

    let is_whole_day = |cell: &str| matches!(stamp::parse(cell), Ok(Stamp::Local(wall)) if wall.time == Time::midnight());
    let has_only_days = cells(dated).any(is_whole_day)
        && cells(dated).all(|cell| is_whole_day(cell) || !cell.contains(':'));
    let clocks = || free().filter(|column| has_only_days && has_clock_time(column));
    // A database writes a date with a time of midnight. But so does a file that starts then.
    let any_clock = || clocks().next().filter(|_| cells(dated).all(|cell| !cell.contains(':')));
    std::iter::once(dated)
        .chain(clocks().find(|column| is_time_name(&names[*column])).or_else(any_clock))
        .collect()
}

/// Further columns of times that each stand before a bound one, as where every tag has its own.
pub fn of_single_tags(
    names: &[String],
    site: &Site,
    sample: &[StringRecord],
    shared: &[usize],
) -> Vec<usize> {
    let is_own = |column: &usize| {
        !shared.contains(column)
            && names.get(column + 1).is_some_and(|next| site.binds(next))
            && names[..*column].iter().any(|earlier| site.binds(earlier))
            && words(&names[*column].to_lowercase()).any(|word| TIME_WORDS.contains(&word))
            && sample.iter().any(|row| holds_time(row, *column))
    };
    (0..names.len()).filter(is_own).collect()
}

/// The zone that a column's name gives: `Time (UTC)`, `Time GMT+5:30`, `Time (America/Chicago)`.
/// An abbreviation such as CST stands for several, so it must be one of the group's own zone.
pub fn zone_in(name: &str, own: Option<&TimeZone>) -> Result<Option<TimeZone>, String> {
    let pieces = || name.split([' ', '(', ')', '[', ']']);
    if let Some(zone) =
        pieces().filter(|piece| piece.contains('/')).find_map(|piece| TimeZone::get(piece).ok())
    {
        return Ok(Some(zone));
    }
    let is_utc = |word: &&str| {
        ["utc", "gmt"].iter().any(|utc| word.eq_ignore_ascii_case(utc))
            || word.ends_with("UTC")
            || word.ends_with("Utc")
    };
    if let Some((_, rest)) = words(name).find(is_utc).and_then(|word| name.split_once(word)) {
        let rest = rest.replace(' ', "");
        let Some(offset) = rest
            .strip_prefix(['+', '-'])
            .map(|_| rest.trim_end_matches(|c: char| !c.is_ascii_digit()))
        else {
            return Ok(Some(TimeZone::UTC));
        };
        let offset: Option<Offset> = stamp::offset(offset.split(')').next().unwrap_or_default());
        return offset
            .map(|offset| Some(TimeZone::fixed(offset)))
            .ok_or_else(|| format!("the offset in {} cannot be read", excerpt(name)));
    }
    let is_abbreviation = |word: &&str| {
        (3..=4).contains(&word.len())
            && word.ends_with('T')
            && word.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    let bracketed = name
        .split(['(', '['])
        .skip(1)
        .filter_map(|rest| rest.split([')', ']']).next())
        .find(is_abbreviation);
    let is_own = |abbreviation: &str| {
        // A January and a July.
        let seasons = [1_736_899_200, 1_752_537_600].map(jiff::Timestamp::from_second);
        own.is_some_and(|zone| {
            seasons
                .into_iter()
                .flatten()
                .any(|at| zone.to_offset_info(at).abbreviation() == abbreviation)
        })
    };
    match bracketed.filter(|abbreviation| !is_own(abbreviation)) {
        Some(other) => Err(format!(
            "{other} is not a name of the group's timeZone; write the zone as in Time (America/Chicago) or Time (UTC-6)"
        )),
        None => Ok(None),
    }
}
