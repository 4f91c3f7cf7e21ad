//! Renders a report's document as JSON, a PDF or a workbook.

mod declaration;
mod heading;
mod layout;
mod notice;
mod pdf;
mod period;
pub mod sheet;
mod statement;
mod totals;
mod xlsx;

use anyhow::Context;
use declaration::Declaration;
use heading::Heading;
use layout::Layout;
use notice::Notice;
use period::Period;
use serde::Serialize;
use sheet::Sheet;
use statement::Statement;

use crate::Sender;
use crate::report::{Format, Kind, RenderedDocument, Report};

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
    let workspace = sender.peers.accounts.workspace(report.reader(), report.workspace_id).await?;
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
