//! The routes that list, read and acknowledge alerts.

use axum::Json;
use contracts::{AlertId, Fact, GroupId, Member, WorkspaceId};
use errors::{Problem, Reply};
use platform::http::{Engineer, Page, PagedQuery, Paging, Path, RequestActor, Viewer, check_range};
use sqlx::PgExecutor;

use crate::alert::Alert;
use crate::store::alerts::{self as store, AlertFilter};
use crate::{Alerts, AppState};

pub async fn find(
    database: impl PgExecutor<'_>,
    workspace: WorkspaceId,
    id: AlertId,
) -> Reply<Alert> {
    store::find(database, workspace, id).await?.ok_or_else(|| Problem::not_found("alert"))
}

/// Refuses a group that is not the caller's, which an empty list would not show.
pub async fn check_group(alerts: &Alerts, member: Member, group: Option<GroupId>) -> Reply<()> {
    let Some(id) = group else { return Ok(()) };
    let record = alerts.ingest.group_record(member, id).await?;
    record.map(drop).ok_or_else(|| Problem::not_found("group").at("groupId"))
}

/// Search the history of alerts
#[utoipa::path(get, path = "/api/v1/alerts", tag = "Alerts", params(AlertFilter, Paging),
    responses((status = 200, description = "Newest first", body = Page<Alert>)))]
pub async fn list_alerts(
    Viewer(member): Viewer,
    alerts: AppState,
    PagedQuery(filter, paging): PagedQuery<AlertFilter>,
) -> Reply<Json<Page<Alert>>> {
    check_range(filter.from, filter.to)?;
    let pool = alerts.pool();
    let found =
        store::list(pool, member.workspace, &filter, paging.before_id()?, paging.rows()?).await?;
    if found.is_empty() {
        check_group(&alerts, member, filter.group_id).await?;
    }
    paging.page(found, |alert| alert.id)
}

/// Read an alert
#[utoipa::path(get, path = "/api/v1/alerts/{id}", tag = "Alerts", responses((status = 200, description = "The alert", body = Alert)))]
pub async fn get_alert(
    Viewer(member): Viewer,
    alerts: AppState,
    Path(id): Path<AlertId>,
) -> Reply<Json<Alert>> {
    find(alerts.pool(), member.workspace, id).await.map(Json)
}

/// Acknowledge an alert
///
/// Reminders and escalation stop. It keeps firing until its condition clears. A repeat changes nothing.
#[utoipa::path(post, path = "/api/v1/alerts/{id}/acknowledgement", tag = "Alerts",
    responses((status = 200, description = "The alert", body = Alert)))]
pub async fn acknowledge_alert(
    Engineer(member): Engineer,
    alerts: AppState,
    RequestActor(actor): RequestActor,
    Path(id): Path<AlertId>,
) -> Reply<Json<Alert>> {
    let mut transaction = alerts.pool().begin().await?;
    let is_new = store::acknowledge(&mut transaction, id, member.user, alerts.now()).await?;
    // For another workspace's alert this fails, which rolls the change back.
    let alert = find(&mut *transaction, member.workspace, id).await?;
    if is_new && alert.announced_at.is_some() {
        let fact = Fact::AlertAcknowledged(alert.facts.0.clone());
        alerts.outbox.announce(&mut transaction, Some(member.workspace), &actor, fact).await?;
    }
    transaction.commit().await?;
    Ok(Json(alert))
}
