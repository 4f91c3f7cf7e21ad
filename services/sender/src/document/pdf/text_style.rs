//! The style of text in a PDF, and how wide it is and where it wraps in that style.

use std::sync::LazyLock;

use ttf_parser::Face;

use crate::document::layout::{Colour, TEXT_COLOUR};

/// DejaVu Sans, regular and bold. It has Latin, Greek and Cyrillic with their accents.
pub fn fonts() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

static FACES: LazyLock<[Face; 2]> =
    LazyLock::new(|| fonts().map(|font| Face::parse(font, 0).expect("a font in the binary")));

#[derive(Clone, Copy)]
pub struct TextStyle {
    pub size: f32,
    pub is_bold: bool,
    pub colour: Colour,
}

pub const BODY: TextStyle = TextStyle { size: 8.5, is_bold: false, colour: TEXT_COLOUR };

impl TextStyle {
    pub const fn sized(self, size: f32) -> Self {
        Self { size, ..self }
    }

    pub const fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    pub const fn coloured(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    pub fn line_height(self) -> f32 {
        1.4 * self.size
    }

    /// Measures text without kerning, which digits do not have.
    pub fn width(self, text: &str) -> f32 {
        let face = &FACES[usize::from(self.is_bold)];
        let advance = |character| {
            let glyph = face.glyph_index(character).unwrap_or_default();
            f32::from(face.glyph_hor_advance(glyph).unwrap_or(0))
        };
        text.chars().map(advance).sum::<f32>() * self.size / f32::from(face.units_per_em())
    }

    /// Breaks text into lines at spaces, and within a word that is too long for a line.
    pub fn wrap(self, text: &str, width: f32) -> Vec<String> {
        let mut lines = Vec::new();
        let mut line = String::new();
        for word in text.split_whitespace() {
            if !line.is_empty() && self.width(&format!("{line} {word}")) > width {
                lines.push(std::mem::take(&mut line));
            }
            line.extend((!line.is_empty()).then_some(' '));
            let is_too_long = self.width(word) > width;
            for character in word.chars() {
                if is_too_long && self.width(&format!("{line}{character}")) > width {
                    lines.push(std::mem::take(&mut line));
                }
                line.push(character);
            }
        }
        lines.push(line);
        lines
    }
}
