//! Renders a report's document as JSON, a PDF or a workbook.

mod declaration;
mod layout;
mod notice;
mod pdf;
mod period;
pub mod sheet;
mod statement;
mod totals;
mod xlsx;

use anyhow::Context;
use contracts::{ReportId, Timestamp};
use declaration::Declaration;
use layout::{Layout, Part};
use notation::Zone;
use notice::Notice;
use period::Period;
use serde::Serialize;
use sheet::Sheet;
use statement::Statement;

use crate::Sender;
use crate::report::{Format, Kind, RenderedDocument, Report};

/// The facts that every document begins with.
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

#[derive(Serialize)]
struct JsonDocument<'a, Body> {
    #[serde(flatten)]
    heading: &'a Heading,
    #[serde(flatten)]
    body: &'a Body,
}

async fn render<Body: Serialize>(
    format: Format,
    heading: &Heading,
    body: &Body,
    layout: fn(&Body, &Heading) -> Layout,
) -> anyhow::Result<Vec<u8>> {
    if format == Format::Json {
        return Ok(serde_json::to_vec_pretty(&JsonDocument { heading, body })?);
    }
    let layout = layout(body, heading);
    tokio::task::spawn_blocking(move || {
        if format == Format::Pdf { pdf::write(&layout) } else { xlsx::write(&layout) }
    })
    .await?
}

pub async fn make(sender: &Sender, report: &Report) -> anyhow::Result<RenderedDocument> {
    let workspace = sender.accounts.workspace(report.reader(), report.workspace_id).await?;
    let heading = Heading {
        kind: report.kind,
        id: report.id,
        issued_at: sender.now(),
        issuer: workspace.context("the workspace was deleted")?.name,
        addressee: report.addressee.clone(),
        replaces_id: report.replaces_id,
        reason: report.reason.clone(),
    };
    let format = report.format;
    let plain = |content| RenderedDocument { content, prices: None, basis: None };
    match report.kind {
        Kind::Status => {
            let body = &Notice::of(sender, report).await?;
            Ok(plain(serde_json::to_vec_pretty(&JsonDocument { heading: &heading, body })?))
        }
        Kind::Sheet => {
            let sheet = Sheet::of(sender, report).await?;
            render(format, &heading, &sheet, Sheet::layout).await.map(plain)
        }
        _ => {
            let period = Period::of(sender, report, heading.issued_at).await?;
            let prices = Some(serde_json::to_value(&period.prices)?);
            let basis = Some(period.basis.clone());
            let content = if report.kind == Kind::Statement {
                let statement = Statement::of(sender, report, period).await?;
                render(format, &heading, &statement, Statement::layout).await?
            } else {
                let declaration = Declaration::of(sender, report, period).await?;
                render(format, &heading, &declaration, Declaration::layout).await?
            };
            Ok(RenderedDocument { content, prices, basis })
        }
    }
}
