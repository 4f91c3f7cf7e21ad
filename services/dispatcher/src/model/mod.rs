//! The types that the dispatcher's parts share.

mod action;
mod delivery;

pub use action::*;
pub use delivery::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Whom a channel reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "camelCase")]
#[sqlx(type_name = "text", rename_all = "camelCase")]
pub enum Medium {
    /// An email address.
    #[default]
    Mail,
    /// A user's confirmed number.
    Phone,
    /// A user's apps or browsers.
    Push,
    /// A user's record in another system, by their id.
    Profile,
    /// A room that people read.
    Chat,
    /// A program.
    Machine,
}

impl Medium {
    pub fn reaches_people(self) -> bool {
        !matches!(self, Self::Chat | Self::Machine)
    }

    /// Whether every workspace may use a shared channel of this medium.
    pub fn is_shareable(self) -> bool {
        matches!(self, Self::Mail | Self::Phone | Self::Push)
    }
}
