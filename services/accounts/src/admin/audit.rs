//! The routes that write and read the audit log.

use anyhow::Context;
use axum::Json;
use axum::http::HeaderMap;
use contracts::{AuditedChange, AuditedOutcome};
use errors::Reply;
use platform::http::{AUDIT_ENTRY_HEADER, Admin, Body, Internal, Page, PagedQuery, Paging, Path};
use serde::Deserialize;
use serde_json::json;
use sqlx::PgConnection;
use utoipa::IntoParams;
use uuid::Uuid;

use crate::AppState;
use crate::store::audit::{self as store, AuditEntry};

pub const RETENTION_SECONDS: i32 = 400 * 86_400;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// The id of a user, a token, or what was changed.
    about: Option<Uuid>,
}

/// See who changed what, over the last 400 days
#[utoipa::path(get, path = "/api/v1/audit", tag = "Accounts", params(AuditQuery, Paging),
    responses((status = 200, description = "Newest first", body = Page<AuditEntry>)))]
pub async fn list_audit(
    Admin(member): Admin,
    accounts: AppState,
    PagedQuery(query, paging): PagedQuery<AuditQuery>,
) -> Reply<Json<Page<AuditEntry>>> {
    let entries =
        store::list(accounts.pool(), member, query.about, paging.before_id()?, paging.rows()?)
            .await?;
    paging.page(entries, |entry| entry.id)
}

/// Adds an entry for a request that the gateway is about to pass on, and returns its id.
pub async fn record_change(
    _: Internal,
    accounts: AppState,
    Body(change): Body<AuditedChange>,
) -> Reply<Json<Uuid>> {
    let id = accounts.runtime.clock.new_id();
    store::insert(accounts.pool(), id, accounts.now(), &change).await?;
    Ok(Json(id))
}

/// Adds the old and new retention to the request's entry, in the transaction that changes it.
pub async fn record_retention(
    transaction: &mut PgConnection,
    request: &HeaderMap,
    from: Option<i32>,
    to: Option<i32>,
) -> anyhow::Result<()> {
    let entry = request.get(AUDIT_ENTRY_HEADER).context("the request has no audit entry header")?;
    let changes = json!({"retentionDays": {"from": from, "to": to}});
    Ok(store::record_values(transaction, entry.to_str()?.parse()?, changes).await?)
}

/// Records how a request ended. A refused one is removed: it changed nothing, and could flood the log.
pub async fn record_outcome(
    _: Internal,
    accounts: AppState,
    Path(id): Path<Uuid>,
    Body(outcome): Body<AuditedOutcome>,
) -> Reply<Json<()>> {
    let pool = accounts.pool();
    match outcome.status {
        400..500 => store::delete(pool, id).await?,
        _ => store::record_outcome(pool, id, &outcome).await?,
    }
    Ok(Json(()))
}
