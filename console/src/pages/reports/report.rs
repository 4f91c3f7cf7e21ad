//! The page of one report, where it is downloaded, reissued or withdrawn.

use axum::body::Body;
use axum::http::Method;
use axum::response::Response;
use contracts::Role;
use notation::age;

use super::{EXPORTS, PERIODIC, Report, order};
use crate::api::{Failure, Named, Reply};
use crate::request::{Id, PageContext};
use crate::view::{Block, Button, Cell, Field, Form, Link, Page, Panel, Table, Tone, sentence};

const CHANGED: &str = "Its period's totals have changed, by late data, a correction, a recomputation or an upgrade, so it no longer agrees with the history.";

pub async fn content(Id(id): Id, context: PageContext) -> Reply<Response> {
    context.api.send(Method::GET, &format!("reports/{id}/content"), Body::empty()).await
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let path = format!("reports/{id}");
    let api = &context.api;
    let reason = || Field::text("reason", "Reason").help("Its receiver is told.");
    let reprice = Field::check("currentPrices", "At today's prices and CO₂ factors");
    let reissue = Form::new("reissue", "Reissue it", [reason(), reprice]);
    let withdraw = Form::new("withdraw", "Withdraw it", [reason().required()]);
    let change = async {
        match context.action() {
            Some("reissue") => {
                order(api, &format!("{path}/reissue"), &reissue.read(&context.form)?).await
            }
            Some("withdraw") => {
                let request = withdraw.read(&context.form)?;
                api.post_command(&format!("{path}/withdrawal"), &request).await
            }
            Some("retry") => api.post_command(&format!("{path}/retry"), &()).await,
            Some("delete") => {
                api.delete(&path).await.and(Err(context.redirect_done("/reports", ())))
            }
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;

    let report: Report = api.get(&path).await?;
    let destination = match report.destination_id {
        Some(id) => {
            let found = api.find::<Named>(&format!("destinations/{id}")).await?;
            Some(found.map_or("One that was deleted".into(), |one| one.name))
        }
        None => None,
    };
    let is_among = |kinds: [(&str, &str); 2]| kinds.iter().any(|(kind, _)| *kind == report.kind);
    let has_failed = ["failed", "rejected"].contains(&report.status.as_str());
    let tone = if has_failed { Tone::Bad } else { Tone::Plain };
    let related = [
        ("The report that it is about", report.about_id),
        ("The report that it replaces", report.replaces_id),
        ("Its reissue", report.successor_id),
    ];
    let related = related
        .into_iter()
        .filter_map(|(text, id)| Some(Link::new(text, format!("/reports/{}", id?))));
    let download = report.content().map(|content| {
        Link::new(format!("Download the {}", report.format.to_uppercase()), content)
            .current_if(true)
    });
    let is_undelivered =
        report.status == "ready" && report.is_in_force() && report.accepted_at.is_none();
    let can_retry = report.status == "failed" || (is_undelivered && report.cause.is_some());
    let can_delete = is_among(EXPORTS) || (report.sha256.is_none() && report.about_id.is_none());
    let buttons = [
        can_retry.then(|| Button::new("Try again now", "retry", id)),
        can_delete.then(|| Button::new("Delete", "delete", id).confirming("Delete it?")),
    ];
    let can_change = context.can(Role::Engineer);
    let state =
        Panel::new("", report.cause.as_ref().map(|cause| Block::Note(tone, sentence(cause))))
            .and((report.standing == "changed").then(|| Block::Note(Tone::Warning, CHANGED.into())))
            .and([
                Block::Links(download.into_iter().chain(related).collect()),
                facts(&report, destination, &context),
                Block::Buttons(buttons.into_iter().flatten().filter(|_| can_change).collect()),
            ]);

    let mut panels = vec![state.live()];
    if can_change && is_among(PERIODIC) && report.is_in_force() && report.successor_id.is_none() {
        let about = "A new document is made from today's history, and supersedes this one.";
        panels
            .push(Panel::new("Reissue", [Block::text(about), reissue.into_block(&context)]).half());
        let about = "It no longer holds, and stays in the archive.";
        let blocks = [Block::text(about), withdraw.into_block(&context)];
        panels.push(Panel::new("Withdraw", blocks).half());
    }
    Ok(Page::new(&context, &report.title, panels)
        .with_badges([report.status()].into_iter().chain(report.standing()).collect())
        .with_report_tabs(&context))
}

fn facts(report: &Report, destination: Option<String>, context: &PageContext) -> Block {
    let facts = [
        ("Ordered", Some(age(report.created_at, context.now))),
        ("Issued", report.issued_at.map(|at| age(at, context.now))),
        ("For", report.addressee.clone()),
        ("Reason", report.reason.clone()),
        ("Destination", destination),
        ("Taken by its adapter", report.accepted_at.map(|at| age(at, context.now))),
        ("Transmission", report.transmission_id.map(|id| id.to_string())),
        ("SHA-256", report.sha256.clone()),
    ];
    let rows =
        facts.into_iter().filter_map(|(label, text)| Some([Cell::text(label), Cell::Text(text?)]));
    Block::Table(Table::new(["Report", &report.id.to_string()], rows))
}
