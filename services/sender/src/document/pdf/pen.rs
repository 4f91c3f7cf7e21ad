//! Type: how wide it is, and where it breaks.

use std::sync::LazyLock;

use ttf_parser::Face;

use crate::document::layout::{Colour, INK};

/// DejaVu Sans, regular and bold. It has Latin, Greek and Cyrillic with their accents.
pub fn fonts() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

static FACES: LazyLock<[Face; 2]> =
    LazyLock::new(|| fonts().map(|font| Face::parse(font, 0).expect("a font in the binary")));

#[derive(Clone, Copy)]
pub struct Pen {
    pub size: f32,
    pub is_bold: bool,
    pub colour: Colour,
}

impl Pen {
    pub const BODY: Self = Self { size: 8.5, is_bold: false, colour: INK };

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

    /// Without kerning, which digits do not have.
    pub fn width(self, text: &str) -> f32 {
        let face = &FACES[usize::from(self.is_bold)];
        let advance = |sign| {
            f32::from(
                face.glyph_hor_advance(face.glyph_index(sign).unwrap_or_default()).unwrap_or(0),
            )
        };
        text.chars().map(advance).sum::<f32>() * self.size / f32::from(face.units_per_em())
    }

    /// At spaces, and within a word that is too long for a line.
    pub fn wrap(self, text: &str, width: f32) -> Vec<String> {
        let (mut lines, mut line) = (Vec::new(), String::new());
        for word in text.split_whitespace() {
            if !line.is_empty() && self.width(&format!("{line} {word}")) > width {
                lines.push(std::mem::take(&mut line));
            }
            line.extend((!line.is_empty()).then_some(' '));
            let is_too_long = self.width(word) > width;
            for sign in word.chars() {
                if is_too_long && self.width(&format!("{line}{sign}")) > width {
                    lines.push(std::mem::take(&mut line));
                }
                line.push(sign);
            }
        }
        lines.push(line);
        lines
    }
}
