//! Decodes a request's body, or a file, into readings.
//!
//! The decoders in `formats` and `table` pass rows to the one collector in `collect`. They build on
//! `binding`, `quality`, `time` and `text`.

mod binding;
mod collect;
mod file;
mod formats;
mod options;
mod quality;
mod request;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod time;

pub use binding::group::GroupContext;
pub use collect::keys::as_written;
pub use collect::readings::{MAX_BODY_BYTES, Part, Readings};
pub use collect::verdict::{Rejected, Verdict};
pub use file::ReadingsFile;
pub use formats::line_protocol::Precision;
pub use options::{AcceptedTimes, Hints, Setup};
pub use request::{decode_body, line_protocol, preview, thingsboard};
pub use table::xlsx::is_workbook;
pub use text::number::DecimalMark;
pub use time::stamp::DateOrder;
