//! The conventions that every route shares.

mod access;
mod extract;
mod header_timer;
mod identity;
mod paging;
mod peer;
mod problem;
mod server;

pub use access::{Admin, AnyCaller, Engineer, InstanceAdmin, Internal, Sensor, Viewer};
pub use extract::{Body, MAX_JSON_BYTES, Name, OtherFields, Path, Query, check_text, parse_json};
pub use identity::{IDENTITY_HEADER, verify_identity};
pub use paging::{Page, Paging};
pub use peer::{Peer, SERVICE_HEADER};
pub use problem::{Problem, Reply, check_range, created};
pub use server::{listen, serve};
