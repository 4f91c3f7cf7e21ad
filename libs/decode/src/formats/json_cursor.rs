//! Reads JSON without building a tree, and repairs the near-JSON that some firmware writes.

use std::borrow::Cow;

use crate::text::is_in;

const MAX_NESTING: usize = 16;

/// The bytes that are not part of a string, with their positions.
fn outside_strings(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut in_string = false;
    let mut escaped = false;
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

/// Puts quotes around a bare NaN, as Python and much firmware write for a failed sensor, and around
/// bare keys, which ThingsBoard takes. `None` if there are neither. Single quotes, as Python prints
/// a dict, become double ones.
pub fn quote_bare_words(json: &str) -> Option<String> {
    if json.contains('\'') && !json.contains('"') {
        let doubled = json.replace('\'', "\"");
        return quote_bare_words(&doubled).or(Some(doubled));
    }
    let in_word = |c: char| !c.is_whitespace() && !"{}[]:,\"'".contains(c);
    let mut quoted = String::new();
    let mut copied = 0;
    let mut read = 0;
    let mut before = b' ';
    for (at, byte) in outside_strings(json) {
        if at >= read && json.is_char_boundary(at) && json[at..].starts_with(in_word) {
            read = json[at..].find(|c| !in_word(c)).map_or(json.len(), |length| at + length);
            let word = &json[at..read];
            let is_key = b"{,".contains(&before) && json[read..].trim_start().starts_with(':');
            if is_key || is_in(word, "NaN nan -nan Infinity -Infinity inf -inf ovf") {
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

/// A string's text, or any other value's JSON.
pub fn text_of(value: &str) -> Result<Cow<'_, str>, String> {
    match value.as_bytes() {
        [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => {
            Ok(Cow::Borrowed(&value[1..=inside.len()]))
        }
        [b'"', ..] => {
            serde_json::from_str(value).map(Cow::Owned).map_err(|error| error.to_string())
        }
        [b'{' | b'[', ..] if nests_too_deep(value) => {
            Err(format!("a value is nested over {MAX_NESTING} deep"))
        }
        _ => Ok(Cow::Borrowed(value)),
    }
}

/// A position in JSON that serde_json has found valid. serde_json's visitors would scan each value
/// once more for every level above it.
#[derive(Clone, Copy)]
pub struct JsonCursor<'a>(pub &'a str);

impl<'a> JsonCursor<'a> {
    /// Returns the first byte of the next token. In valid JSON, commas and colons can be skipped.
    pub fn peek(&mut self) -> Option<u8> {
        let between = |byte: &u8| matches!(byte, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n');
        self.take(self.0.bytes().take_while(between).count());
        self.0.bytes().next()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(bytes);
        self.0 = rest;
        taken
    }

    /// Consumes the next value, and returns its JSON.
    pub fn value(&mut self) -> &'a str {
        let first = self.peek();
        let mut depth = 0;
        let mut bytes = self.0.bytes();
        if !matches!(first, Some(b'"' | b'{' | b'[')) {
            let ends = |byte: u8| byte <= b' ' || matches!(byte, b',' | b'}' | b']');
            return self.take(bytes.position(ends).unwrap_or(self.0.len()));
        }
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => {
                    while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(b'\\') {
                        bytes.next();
                    }
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
        self.take(self.0.len() - bytes.len())
    }

    /// Calls `visit` at each element of the next array, until one fails. `visit` must consume it.
    pub fn each_element(
        &mut self,
        mut visit: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.take(1);
        while !matches!(self.peek(), Some(b']' | b'}') | None) {
            visit(self)?;
        }
        self.take(1);
        Ok(())
    }

    /// Calls `visit` at each value of the next object, with its key.
    pub fn each_member(
        &mut self,
        mut visit: impl FnMut(&str, &mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        if self.peek() != Some(b'{') {
            return Err("the row is not a JSON object".to_owned());
        }
        self.each_element(|cursor| visit(text_of(cursor.value())?.trim(), cursor))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Map, Value};

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || r#"[]a"\\{}\[,:é\x01]{0,4}"#;
        let numbers = (-1e30..1e30).prop_map(Value::from);
        let leaf = prop_oneof![Just(Value::Null), numbers, text().prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 4, move |inner| {
            let members = prop::collection::vec((text(), inner.clone()), 0..4);
            let elements = prop::collection::vec(inner, 0..4);
            prop_oneof![members.prop_map(Value::from_iter), elements.prop_map(Value::from)]
        })
    }

    /// Rebuilds a value by entering `levels` levels, and parsing what lies deeper whole.
    fn rebuilt(cursor: &mut JsonCursor, levels: u8) -> Value {
        let mut members = Map::new();
        let mut elements = Vec::new();
        match cursor.peek().filter(|_| levels > 0) {
            Some(b'{') => {
                let add = |key: &str, cursor: &mut JsonCursor| {
                    members.insert(key.to_owned(), rebuilt(cursor, levels - 1));
                    Ok(())
                };
                cursor.each_member(add).map(|()| members.into()).unwrap()
            }
            Some(b'[') => {
                let add = |cursor: &mut JsonCursor| {
                    elements.push(rebuilt(cursor, levels - 1));
                    Ok(())
                };
                cursor.each_element(add).map(|()| elements.into()).unwrap()
            }
            _ => serde_json::from_str(cursor.value()).unwrap(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_cursor_finds_what_serde_json_wrote(value in any_json(), levels in 0..4_u8) {
            for json in [value.to_string(), format!("{value:#}").replace('\n', "\r\n\t")] {
                let mut cursor = JsonCursor(&json);
                prop_assert_eq!((&rebuilt(&mut cursor, levels), cursor.0), (&value, ""));
            }
        }
    }
}
