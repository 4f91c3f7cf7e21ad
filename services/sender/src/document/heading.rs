//! The facts that every document begins with.

use contracts::{ReportId, Timestamp};
use notation::Zone;
use serde::Serialize;

use super::layout::{Layout, Part};
use crate::report::Kind;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Heading {
    pub kind: Kind,
    pub id: ReportId,
    pub issued_at: Timestamp,
    pub issuer: String,
    pub addressee: Option<String>,
    pub replaces_id: Option<ReportId>,
    pub reason: Option<String>,
}

impl Heading {
    /// Lays out a document: first `facts`, then the heading's own facts, then `parts`.
    pub fn layout_with(
        &self,
        title: &str,
        subject: &str,
        zone: &Zone,
        mut facts: Vec<(&'static str, String)>,
        parts: Vec<Part>,
    ) -> Layout {
        facts.extend(self.addressee.clone().map(|addressee| ("For", addressee)));
        facts.push(("Issued", format!("{}, by {}", zone.time(self.issued_at), self.issuer)));
        facts.extend(self.replaces_id.map(|id| ("Supersedes", id.to_string())));
        facts.extend(self.reason.clone().map(|reason| ("Because", reason)));
        let parts = [Part::Facts(facts)].into_iter().chain(parts).collect();
        Layout {
            title: title.to_owned(),
            subject: subject.to_owned(),
            footer: format!("{} {}", self.kind.label(), self.id),
            parts,
        }
    }
}
