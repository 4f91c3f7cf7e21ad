//! Normalises, compares and quotes the names that people give columns.

use std::borrow::Cow;

/// Replaces full-width characters, and spaces that do not break, with ASCII.
pub fn to_half_width(text: &str) -> Cow<'_, str> {
    let to_ascii = |c: char| match c {
        '！'..='～' => char::from((c as u32 - 0xfee0) as u8),
        '\u{a0}' | '\u{202f}' | '\u{3000}' => ' ',
        _ => c,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(to_ascii).collect() }
}

/// Returns a name's letters and digits, in lower case.
pub fn alphanumeric(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `word` is one of `list`, whose words have spaces between them.
pub fn is_in(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// Whether `text` is one of `list`, ignoring ASCII case.
pub fn is_any_of(text: &str, list: &[&str]) -> bool {
    list.iter().any(|entry| text.eq_ignore_ascii_case(entry))
}

/// Returns the part of a name before a remark in brackets.
pub fn without_remark(name: &str) -> &str {
    name.split(['(', '[']).next().unwrap_or(name)
}

/// Lowers a name's case and joins its words. Between digits a separator still tells tags apart.
pub fn loose(name: &str) -> String {
    let mut loose = String::new();
    for word in name.to_lowercase().split([' ', '_', '-']) {
        let joins = loose.ends_with(char::is_alphabetic) && word.starts_with(char::is_alphabetic);
        loose.extend([if joins { "" } else { " " }, word]);
    }
    loose
}

/// Quotes the start of a user's text, for an error message.
pub fn excerpt(text: &str) -> String {
    let start: String = text.chars().take(40).collect();
    format!("\"{start}{}\"", if start.len() < text.len() { "…" } else { "" })
}
