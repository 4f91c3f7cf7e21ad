//! The text of notifications: templates, and what they render to.

pub mod notice;
pub mod template;

pub use notice::{Notice, Templates};

/// Cuts a text to at most `bytes`, ending with … if it was cut.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))])
}

pub fn on_one_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_control() || character.is_whitespace());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
