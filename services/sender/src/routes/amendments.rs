//! The routes that reissue, withdraw and retry a report.

use axum::Json;
use axum::http::StatusCode;
use contracts::{Fact, ReportId};
use errors::{Problem, Reply};
use platform::http::{Body, Engineer, Name, Path, RequestActor};
use serde::Deserialize;
use utoipa::ToSchema;

use super::reports::{accepted, lock};
use crate::AppState;
use crate::report::{Order, Report, Standing, Status};
use crate::store::{reports, steps};

fn check_in_force(report: &Report) -> Reply<()> {
    if !report.kind.is_periodic() || report.issued_at.is_none() {
        Err(Problem::conflict("this is only for a statement or a declaration that has been issued"))
    } else if !report.standing.is_in_force() {
        Err(Problem::conflict(format!("it is {} already", notation::api_name(report.standing))))
    } else if let Some(successor) = report.successor_id {
        let cause = format!("it is being reissued as {successor}; wait for that, or delete it");
        Err(Problem::conflict(cause))
    } else {
        Ok(())
    }
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Reissue {
    /// Printed on the new document, and given in the notice to the receiver.
    reason: Option<Name>,
    /// Today's prices and CO2 factors, in place of those that the report was made with.
    current_prices: bool,
}

/// Reissue a report from today's history
///
/// Once the new one is issued, the old one is superseded. Its receiver gets a notice, and the new one.
#[utoipa::path(post, path = "/api/v1/reports/{id}/reissue", tag = "Reports", request_body = Option<Reissue>,
    responses((status = 202, description = "The new report", body = Report)))]
pub async fn reissue_report(
    Engineer(member): Engineer,
    sender: AppState,
    Path(id): Path<ReportId>,
    request: Option<Body<Reissue>>,
) -> Reply<(StatusCode, Json<Report>)> {
    let Reissue { reason, current_prices } = request.map(|body| body.0).unwrap_or_default();
    let (mut transaction, report) = lock(&sender, member, id).await?;
    check_in_force(&report)?;
    let order = Order {
        requester: member.user.or(report.requester_id),
        replaces: Some(id),
        reason: reason.map(|reason| reason.0),
        prices: report.prices.clone().filter(|_| !current_prices),
        ..report.as_order()
    };
    let successor = sender.place_order(&mut transaction, &order, None).await?;
    if let Some(successor) = &successor {
        reports::set_successor(&mut transaction, id, successor.id).await?;
    }
    accepted(transaction, successor).await
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Withdrawal {
    /// The reason that the notice to the receiver gives.
    reason: Option<Name>,
}

/// Withdraw a report
///
/// A receiver that may have it gets a notice. The document stays in the archive.
#[utoipa::path(post, path = "/api/v1/reports/{id}/withdrawal", tag = "Reports", request_body = Option<Withdrawal>,
    responses((status = 202, description = "The report", body = Report)))]
pub async fn withdraw_report(
    Engineer(member): Engineer,
    RequestActor(actor): RequestActor,
    sender: AppState,
    Path(id): Path<ReportId>,
    request: Option<Body<Withdrawal>>,
) -> Reply<(StatusCode, Json<Report>)> {
    let reason = request.and_then(|body| body.0.reason).map(|reason| reason.0);
    let (mut transaction, report) = lock(&sender, member, id).await?;
    check_in_force(&report)?;
    sender.revoke(&mut transaction, &report, Standing::Withdrawn, reason.clone()).await?;
    let fact = Fact::ReportWithdrawn(report.facts(report.requester_id, reason));
    sender.outbox.announce(&mut transaction, Some(member.workspace), &actor, fact).await?;
    accepted(transaction, Some(Report { standing: Standing::Withdrawn, ..report })).await
}

/// Try a failed or waiting report again now
///
/// One that was issued keeps its document and its transmission id.
#[utoipa::path(post, path = "/api/v1/reports/{id}/retry", tag = "Reports", responses((status = 202, description = "The report", body = Report)))]
pub async fn retry_report(
    Engineer(member): Engineer,
    sender: AppState,
    Path(id): Path<ReportId>,
) -> Reply<(StatusCode, Json<Report>)> {
    let (mut transaction, report) = lock(&sender, member, id).await?;
    if report.status != Status::Failed && (report.due_at.is_none() || report.accepted_at.is_some())
    {
        return Err(Problem::conflict("it has not failed, and is not waiting to be made or sent"));
    }
    steps::retry(&mut transaction, id, sender.now()).await?;
    let report = reports::lock(&mut transaction, member.workspace, id).await?;
    accepted(transaction, report).await
}
