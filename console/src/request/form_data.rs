//! The fields of a query or a form, as they were typed.

use contracts::Timestamp;
use indexmap::IndexMap;
use notation::Zone;
use uuid::Uuid;

use crate::api::{Failure, Reply};

#[derive(Clone, Default)]
pub struct FormData(pub IndexMap<String, String>);

impl FormData {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// The trimmed value, which is empty if the field is absent.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    /// The trimmed value, unless it is absent or empty.
    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.get(name)).filter(|value| !value.is_empty())
    }

    /// Parses a field as a time in `zone`.
    pub fn time(&self, name: &str, zone: &Zone) -> Reply<Option<Timestamp>> {
        let invalid = || Failure::invalid(name, "write it like 2026-01-31 14:00");
        self.given(name).map(|typed| zone.parse(typed).ok_or_else(invalid)).transpose()
    }

    pub fn required_time(&self, name: &str, zone: &Zone) -> Reply<Timestamp> {
        self.time(name, zone)?.ok_or_else(|| Failure::invalid(name, "is required"))
    }

    /// The id of the row whose button was pressed. It goes into a path, so it must be a UUID.
    pub fn id(&self) -> Reply<Uuid> {
        self.get("id").parse().map_err(|_| Failure::invalid("id", "is not an id"))
    }
}
