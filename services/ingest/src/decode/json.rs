//! JSON and JSON Lines: `{"timestamp": …, "values": {…}}`, the same flat, or arrays of either.

use std::borrow::Cow;
use std::fmt;

use platform::http::{Problem, Reply};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::collector::{Cell, Collector};
use super::number;
use super::stamp::{self, Stamp};

const MAX_NESTING: usize = 16;

pub fn decode(text: &str, collector: &mut Collector) -> Reply<()> {
    let error = match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => return document(text.trim(), 0, collector).map_err(not_json),
        Err(error) => error,
    };
    if let Some(quoted) = quote_non_numbers(text) {
        return decode(&quoted, collector);
    }
    // One broken document is no JSON Lines just because a line inside it happens to be whole.
    let lines = || (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    let whole = |line: &str| {
        line.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(line).is_ok()
    };
    let sample: Vec<bool> = lines().take(100).map(|(_, line)| whole(line)).collect();
    if !sample[0] && 2 * sample.iter().filter(|whole| **whole).count() <= sample.len() {
        return Err(not_json(error));
    }
    for (number, line) in lines() {
        match serde_json::from_str::<IgnoredAny>(line) {
            Ok(_) => document(line, number, collector).map_err(not_json)?,
            Err(error) => {
                collector.row(number, |_| Err(format!("not JSON, from column {}", error.column())))
            }
        }
    }
    Ok(())
}

fn not_json(error: serde_json::Error) -> Problem {
    Problem::unparsable(format!("not JSON: {error}"))
}

/// `text` is valid JSON: one row, or an array of them.
fn document(text: &str, line: u32, collector: &mut Collector) -> serde_json::Result<()> {
    if text.starts_with('[') {
        return serde_json::Deserializer::from_str(text).deserialize_seq(Rows { line, collector });
    }
    collector.row(line, |collector| row(text, collector));
    Ok(())
}

fn row(text: &str, collector: &mut Collector) -> Result<Stamp, String> {
    let (mut time, mut values, mut other_time) = (None, None, None);
    each_member(text, |key, value| {
        if value.contains(':')
            && ["datetime", "date", "@timestamp"].iter().any(|name| key.eq_ignore_ascii_case(name))
        {
            other_time = Some(value.trim_matches('"'));
        }
        if key != "values" || !value.starts_with('{') {
            member(key, value, Some(&mut time), collector)
        } else if values.replace(value).is_some() {
            Err("the key \"values\" is given twice".to_owned())
        } else {
            Ok(())
        }
    })?;
    // Beside a time of the row's own, a value named `Ts` is a temperature.
    let mut sought = time.is_none().then_some(&mut time);
    each_member(values.unwrap_or("{}"), |key, value| {
        member(key, value, sought.as_deref_mut(), collector)
    })?;
    // Taking such a row for the present would put old data on top of the live one.
    time.map_or_else(|| other_time.map_or(Ok(Stamp::Absent), stamp::parse), Ok)
}

fn member(
    key: &str,
    value: &str,
    time: Option<&mut Option<Stamp>>,
    collector: &mut Collector,
) -> Result<(), String> {
    let text = || match value.as_bytes() {
        [b'"', ..] => serde_json::from_str::<Text>(value)
            .map(|text| text.0)
            .map_err(|error| error.to_string()),
        [b'{' | b'[', ..] if nests_too_deep(value) => {
            Err(format!("a value is nested over {MAX_NESTING} deep"))
        }
        _ => Ok(Cow::Borrowed(value)),
    };
    if let Some(time) = time.filter(|_| collector.site.is_time_name(key)) {
        if time.is_some() {
            return Err("the row has more than one of timestamp, ts and time".to_owned());
        }
        *time = Some(match number::plain(value) {
            _ if value == "null" => Stamp::Absent,
            Some(epoch) if value.contains(['e', 'E']) => stamp::parse(&epoch.to_string())?,
            _ => stamp::parse(&text()?)?,
        });
        return Ok(());
    }
    let key = collector.key(key)?;
    match number::plain(value).filter(|_| collector.is_bound(key) || !number::is_code(value)) {
        Some(number) => collector.cell(key, Cell::Number(number)),
        None => collector.cell(key, Cell::Text(&text()?)),
    }
}

/// The bytes that are not part of a string, with their positions.
fn outside_strings(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut escaped) = (false, false);
    json.bytes().enumerate().filter(move |(_, byte)| {
        match byte {
            // No string spans lines, so a line that was cut off does not confuse the next.
            b'\n' => (in_string, escaped) = (false, false),
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            _ => {}
        }
        !in_string
    })
}

fn nests_too_deep(json: &str) -> bool {
    let mut depth = 0;
    outside_strings(json).any(|(_, byte)| {
        depth = depth + usize::from(b"{[".contains(&byte)) - usize::from(b"}]".contains(&byte));
        depth > MAX_NESTING
    })
}

/// Python and many firmwares write a dead probe as a bare NaN, which JSON does not have.
fn quote_non_numbers(json: &str) -> Option<String> {
    let (mut quoted, mut copied) = (String::new(), 0);
    for (at, _) in outside_strings(json) {
        let bare = ["NaN", "nan", "-nan", "Infinity", "-Infinity", "inf", "-inf"];
        if let Some(word) = bare
            .iter()
            .find(|word| at >= copied && json.as_bytes()[at..].starts_with(word.as_bytes()))
        {
            quoted.extend([&json[copied..at], "\"", word, "\""]);
            copied = at + word.len();
        }
    }
    (copied > 0).then(|| quoted + &json[copied..])
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Hands an array's rows over one by one, so that no tree of the whole body is built.
struct Rows<'c, 'a> {
    line: u32,
    collector: &'c mut Collector<'a>,
}

impl<'de> Visitor<'de> for Rows<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of readings")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(text) = rows.next_element::<&RawValue>()? {
            self.collector.row(self.line, |collector| row(text.get(), collector));
        }
        Ok(())
    }
}

/// Calls `visit` with each key of an object and its value's JSON text, until one fails.
fn each_member<'a>(
    object: &'a str,
    visit: impl FnMut(&str, &'a str) -> Result<(), String>,
) -> Result<(), String> {
    if !object.starts_with('{') {
        return Err("the row is not a JSON object".to_owned());
    }
    let mut refusal = None;
    let members = Members { visit, refusal: &mut refusal };
    let outcome = serde_json::Deserializer::from_str(object).deserialize_map(members);
    refusal.map_or(outcome.map_err(|error| error.to_string()), Err)
}

struct Members<'r, Visit> {
    visit: Visit,
    refusal: &'r mut Option<String>,
}

impl<'de, Visit: FnMut(&str, &'de str) -> Result<(), String>> Visitor<'de> for Members<'_, Visit> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while self.refusal.is_none()
            && let Some((key, value)) = members.next_entry::<Text, &RawValue>()?
        {
            *self.refusal = (self.visit)(key.0.trim(), value.get()).err();
        }
        Ok(())
    }
}
