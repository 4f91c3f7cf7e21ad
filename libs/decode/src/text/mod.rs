//! Text as people and spreadsheets write it: encodings, names and numbers.

mod names;
pub mod number;
pub mod source;

pub use names::{alphanumeric, excerpt, is_any_of, is_in, loose, to_half_width, without_remark};
pub use number::DecimalMark;
pub use source::TextSource;
