//! The notice, which tells a receiver that a document it was sent no longer holds.

use anyhow::Context;
use contracts::{ReportId, TransmissionId};
use serde::Serialize;

use crate::Sender;
use crate::report::{Kind, Report, Standing};
use crate::store::reports;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    /// `withdrawn` or `superseded`.
    status: Standing,
    document: Reference,
    superseded_by: Option<Reference>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    id: ReportId,
    kind: Kind,
    title: String,
    transmission_id: Option<TransmissionId>,
    sha256: Option<String>,
}

fn reference(Report { id, kind, title, transmission_id, sha256, .. }: Report) -> Reference {
    Reference { id, kind, title, transmission_id, sha256 }
}

impl Notice {
    pub async fn of(sender: &Sender, notice: &Report) -> anyhow::Result<Self> {
        let pool = sender.pool();
        let about_id = notice.about_id.context("the notice is about nothing")?;
        let about = reports::by_id(pool, about_id).await?.context("its report is gone")?;
        let successor = match (about.standing, about.successor_id) {
            (Standing::Superseded, Some(id)) => reports::by_id(pool, id).await?,
            _ => None,
        };
        let superseded_by = successor.map(reference);
        Ok(Self { status: about.standing, document: reference(about), superseded_by })
    }
}
