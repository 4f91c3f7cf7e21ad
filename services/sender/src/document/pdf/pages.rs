//! A4 pages that are filled from the top, and then painted. Lengths are in points.

use anyhow::{Context, anyhow};
use krilla::Document;
use krilla::color::rgb;
use krilla::geom::{PathBuilder, Point};
use krilla::metadata::Metadata;
use krilla::num::NormalizedF32;
use krilla::page::PageSettings;
use krilla::paint::Fill;
use krilla::text::{Font, TextDirection};

use super::text_style::{BODY, TextStyle, fonts};
use crate::document::layout::{Colour, MUTED_COLOUR};

const PAPER: (f32, f32) = (595.0, 842.0);
pub const LEFT: f32 = 52.0;
pub const RIGHT: f32 = PAPER.0 - LEFT;
pub const WIDTH: f32 = RIGHT - LEFT;
const TOP: f32 = 52.0;
const BOTTOM: f32 = PAPER.1 - 62.0;
pub const SMALL: TextStyle = BODY.sized(7.0).coloured(MUTED_COLOUR);

enum Element {
    Text(Point, TextStyle, String),
    Shape(PathBuilder, Colour, f32),
}

pub struct Pages {
    finished: Vec<Vec<Element>>,
    elements: Vec<Element>,
    /// How far down the page is filled.
    pub y: f32,
}

impl Pages {
    pub fn new() -> Self {
        Self { finished: Vec::new(), elements: Vec::new(), y: TOP }
    }

    /// Begins a new page if this one lacks the room, and says whether it did.
    pub fn ensure_room(&mut self, height: f32) -> bool {
        let needs_page = self.y + height > BOTTOM && !self.elements.is_empty();
        if needs_page {
            self.finished.push(std::mem::take(&mut self.elements));
            self.y = TOP;
        }
        needs_page
    }

    /// Adds one line of text, whose upper edge is at `top`.
    pub fn text(&mut self, x: f32, top: f32, style: TextStyle, text: &str) {
        if !text.is_empty() {
            let baseline = Point::from_xy(x, top + 1.05 * style.size);
            self.elements.push(Element::Text(baseline, style, text.to_owned()));
        }
    }

    pub fn text_right_aligned(&mut self, x: f32, top: f32, style: TextStyle, text: &str) {
        self.text(x - style.width(text), top, style, text);
    }

    pub fn shape(&mut self, outline: PathBuilder, colour: Colour, opacity: f32) {
        self.elements.push(Element::Shape(outline, colour, opacity));
    }

    pub fn polygon(&mut self, corners: [(f32, f32); 4], colour: Colour) {
        let mut outline = PathBuilder::new();
        outline.move_to(corners[0].0, corners[0].1);
        corners[1..].iter().for_each(|(x, y)| outline.line_to(*x, *y));
        self.shape(outline, colour, 1.0);
    }

    pub fn rectangle(&mut self, x: f32, y: f32, width: f32, height: f32, colour: Colour) {
        self.polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], colour);
    }

    pub fn into_pdf(mut self, title: String, footer: &str) -> anyhow::Result<Vec<u8>> {
        let [regular, bold] =
            fonts().map(|font| Font::new(font.into(), 0).context("cannot read the font"));
        let fonts = [regular?, bold?];
        let mut document = Document::new();
        document.set_metadata(
            Metadata::new().title(title).creator("HeatBalance".into()).language("en".into()),
        );
        self.ensure_room(f32::INFINITY);
        let pages = std::mem::take(&mut self.finished);
        let count = pages.len();
        let paper = PageSettings::from_wh(PAPER.0, PAPER.1).context("a page without a size")?;
        for (number, elements) in (1..).zip(pages) {
            self.elements = elements;
            self.text(LEFT, BOTTOM + 20.0, SMALL, footer);
            let page_number = format!("Page {number} of {count}");
            self.text_right_aligned(RIGHT, BOTTOM + 20.0, SMALL, &page_number);
            let mut page = document.start_page_with(paper.clone());
            let mut surface = page.surface();
            for element in self.elements.drain(..) {
                match element {
                    Element::Text(at, style, text) => {
                        surface.set_fill(Some(fill(style.colour, 1.0)));
                        let font = fonts[usize::from(style.is_bold)].clone();
                        surface.draw_text(at, font, style.size, &text, false, TextDirection::Auto);
                    }
                    Element::Shape(mut outline, colour, opacity) => {
                        outline.close();
                        surface.set_fill(Some(fill(colour, opacity)));
                        outline.finish().iter().for_each(|path| surface.draw_path(path));
                    }
                }
            }
        }
        document.finish().map_err(|error| anyhow!("cannot write the PDF: {error:?}"))
    }
}

fn fill(colour: Colour, opacity: f32) -> Fill {
    let [_, red, green, blue] = colour.to_be_bytes();
    Fill {
        paint: rgb::Color::new(red, green, blue).into(),
        opacity: NormalizedF32::new(opacity).unwrap_or(NormalizedF32::ONE),
        ..Fill::default()
    }
}
