//! The parts that several pages show.

pub mod balance;
pub mod comments;
mod navigation;

pub use navigation::next_page_link;
