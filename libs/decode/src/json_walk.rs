//! Walks JSON without building a tree of it, and mends what firmwares write instead of JSON.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_NESTING: usize = 16;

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

/// Puts quotes around a bare NaN, as Python and many firmwares write a dead probe, and around bare
/// keys, which ThingsBoard takes. `None` if there are neither. Single quotes, as Python prints a
/// dict, become double ones.
pub fn quote_bare_words(json: &str) -> Option<String> {
    if json.contains('\'') && !json.contains('"') {
        let doubled = json.replace('\'', "\"");
        return quote_bare_words(&doubled).or(Some(doubled));
    }
    let in_word = |c: char| !c.is_whitespace() && !"{}[]:,\"'".contains(c);
    let (mut quoted, mut copied, mut read, mut before) = (String::new(), 0, 0, b' ');
    for (at, byte) in outside_strings(json) {
        if at >= read && json.is_char_boundary(at) && json[at..].starts_with(in_word) {
            read = json[at..].find(|c| !in_word(c)).map_or(json.len(), |length| at + length);
            let word = &json[at..read];
            let is_key = b"{,".contains(&before) && json[read..].trim_start().starts_with(':');
            if is_key
                || ["NaN", "nan", "-nan", "Infinity", "-Infinity", "inf", "-inf", "ovf"]
                    .contains(&word)
            {
                quoted.extend([&json[copied..at], "\"", word, "\""]);
                copied = read;
            }
        }
        if !byte.is_ascii_whitespace() {
            before = byte;
        }
    }
    (copied > 0).then(|| quoted + &json[copied..])
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A string's text, or any other value's JSON.
pub fn text_of(value: &str) -> Result<Cow<'_, str>, String> {
    match value.as_bytes() {
        [b'"', ..] => serde_json::from_str::<Text>(value)
            .map(|text| text.0)
            .map_err(|error| error.to_string()),
        [b'{' | b'[', ..] if nests_too_deep(value) => {
            Err(format!("a value is nested over {MAX_NESTING} deep"))
        }
        _ => Ok(Cow::Borrowed(value)),
    }
}

/// Calls `visit` with the JSON text of each element of an array, until one fails.
pub fn each_element<'a>(
    array: &'a str,
    mut visit: impl FnMut(&'a str) -> Result<(), String>,
) -> Result<(), String> {
    walk(array, |_, element| visit(element))
}

/// Calls `visit` with each key of an object and its value's JSON text, until one fails.
pub fn each_member<'a>(
    object: &'a str,
    visit: impl FnMut(&str, &'a str) -> Result<(), String>,
) -> Result<(), String> {
    if !object.starts_with('{') {
        return Err("the row is not a JSON object".to_owned());
    }
    walk(object, visit)
}

fn walk<'a>(
    json: &'a str,
    visit: impl FnMut(&str, &'a str) -> Result<(), String>,
) -> Result<(), String> {
    let mut refusal = None;
    let outcome = serde_json::Deserializer::from_str(json)
        .deserialize_any(Members { visit, refusal: &mut refusal });
    refusal.map_or(outcome.map_err(|error| error.to_string()), Err)
}

struct Members<'r, Visit> {
    visit: Visit,
    refusal: &'r mut Option<String>,
}

impl<'de, Visit: FnMut(&str, &'de str) -> Result<(), String>> Visitor<'de> for Members<'_, Visit> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while self.refusal.is_none()
            && let Some(element) = elements.next_element::<&RawValue>()?
        {
            *self.refusal = (self.visit)("", element.get()).err();
        }
        Ok(())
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
