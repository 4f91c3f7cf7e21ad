//! Ids, messages and API types that cross services. No I/O and no physics: what holds a heat
//! balance or its inputs is in `domain`.

mod accounts;
mod events;
mod groups;
pub mod internal_paths;
mod primitives;
mod queues;
mod report;
pub mod wording;

pub use accounts::*;
pub use events::*;
pub use groups::*;
pub use primitives::*;
pub use queues::*;
pub use report::*;
