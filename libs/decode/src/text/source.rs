//! Decodes text in any encoding, whole or as a source that can be read again in chunks.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};
use errors::{Problem, Reply};

const CHUNK_BYTES: usize = 256 << 10;
/// Room for the titles, the header and the first rows of the widest file.
pub const HEAD_BYTES: usize = 1 << 20;

type Open<'a> = dyn Fn() -> io::Result<Box<dyn Read + 'a>> + 'a;

pub struct TextSource<'a> {
    open: Box<Open<'a>>,
    encoding: &'static Encoding,
}

pub struct Chunks<'a> {
    bytes: Box<dyn Read + 'a>,
    decoder: Decoder,
}

pub fn unreadable(error: io::Error) -> Problem {
    Problem::unparsable(format!("cannot be read: {error}"))
}

pub fn encoding(charset: Option<&str>) -> Reply<&'static Encoding> {
    Encoding::for_label(charset.unwrap_or("utf-8").as_bytes()).ok_or_else(|| {
        Problem::unparsable("unknown; give a name such as windows-1252").at("charset")
    })
}

/// Refuses other kinds of workbook, which would be taken for undecodable text or a broken XLSX.
pub fn check_not_binary(start: &[u8]) -> Reply<()> {
    if start.starts_with(b"\xd0\xcf\x11\xe0")
        || (start.starts_with(b"PK") && start.get(30..38) == Some(b"mimetype"))
    {
        return Err(Problem::unparsable(
            "this is an XLS or ODS workbook, or one with a password; save it as plain XLSX or CSV",
        ));
    }
    Ok(())
}

fn undecodable(encoding: &'static Encoding) -> Problem {
    Problem::unparsable(format!(
        "this is not {} text; name its encoding with ?charset=NAME (a spreadsheet on Windows saves windows-1252, or windows-1251 for Cyrillic), or if it is compressed, unpack it or send Content-Encoding: gzip",
        encoding.name()
    ))
}

impl<'a> TextSource<'a> {
    pub fn of(text: &'a str) -> Self {
        Self::new(encoding_rs::UTF_8, move || Ok(Box::new(text.as_bytes())))
    }

    pub fn new(
        encoding: &'static Encoding,
        open: impl Fn() -> io::Result<Box<dyn Read + 'a>> + 'a,
    ) -> Self {
        Self { open: Box::new(open), encoding }
    }

    pub fn chunks(&self) -> Reply<Chunks<'a>> {
        let bytes = (self.open)().map_err(unreadable)?;
        Ok(Chunks { bytes, decoder: self.encoding.new_decoder() })
    }

    pub fn head(&self) -> Reply<String> {
        let mut chunks = self.chunks()?;
        let mut head = String::new();
        while head.len() < HEAD_BYTES && chunks.append_to(&mut head)? {}
        Ok(head)
    }

    pub fn contains(&self, wanted: char) -> Reply<bool> {
        let mut chunks = self.chunks()?;
        let mut chunk = String::new();
        while chunks.append_to(&mut chunk)? && !chunk.contains(wanted) {
            chunk.clear();
        }
        Ok(chunk.contains(wanted))
    }
}

impl Chunks<'_> {
    /// Appends the next chunk to `text`, and returns whether more follows.
    pub fn append_to(&mut self, text: &mut String) -> Reply<bool> {
        let mut bytes = Vec::new();
        self.bytes.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        let is_last = bytes.len() < CHUNK_BYTES;
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        text.reserve(room.unwrap_or_default());
        match self.decoder.decode_to_string_without_replacement(&bytes, text, is_last).0 {
            DecoderResult::InputEmpty => Ok(!is_last),
            _ => Err(undecodable(self.decoder.encoding())),
        }
    }
}

pub fn decode<'a>(body: &'a [u8], charset: Option<&str>) -> Reply<Cow<'a, str>> {
    match encoding(charset)?.decode(body) {
        (text, _, false) => Ok(text),
        (_, used, true) => Err(undecodable(used)),
    }
}
