//! The conventions that every route shares.

mod access;
mod etag;
mod extract;
mod fields;
mod header_timer;
mod identity;
mod json_client;
mod origin;
mod paging;
mod peer;
mod public_url;
mod responses;
mod server;
mod signed_body;
mod unread;

pub use access::{
    Admin, AnyCaller, Engineer, InstanceAdmin, Internal, MemberOrUser, Sensor, SignedIn, Viewer,
};
pub use etag::describe_etags;
pub use extract::{Body, MAX_JSON_BYTES, Path, Query, parse_json};
pub use fields::{
    Name, OtherFields, Search, check_misplaced, check_range, check_seconds, check_text, given,
};
pub use identity::{IDENTITY_HEADER, verify_identity};
pub use json_client::JsonClient;
pub use origin::{
    ADDRESS_HEADER, AUDIT_ENTRY_HEADER, RequestActor, WORKSPACE_HEADER, cookie, parse_networks,
};
pub use paging::{Page, Paging};
pub use peer::{Peer, SERVICE_HEADER};
pub use public_url::PublicUrl;
pub use responses::{accepted, created, deleted};
pub use server::{listen, serve};
pub use signed_body::BodyCheck;
