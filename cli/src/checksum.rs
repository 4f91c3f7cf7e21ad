//! The SHA-256 of a file of any size.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};

use ring::digest;

/// Returns the hash in hexadecimal, and rewinds the file.
pub fn sha256(file: &File) -> std::io::Result<String> {
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut reader = BufReader::with_capacity(1 << 20, file);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hash.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    reader.rewind()?;
    Ok(hex::encode(hash.finish()))
}
