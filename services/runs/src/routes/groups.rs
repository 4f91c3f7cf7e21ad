use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use contracts::{GroupId, GroupRef, Member, Timestamp};
use platform::http::{Path, Problem, Query, Reply, Viewer};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{check_group_exists, check_range};
use crate::run::Run;
use crate::summary::{Summary, summarise};
use crate::{Runs, history, store};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Range {
    /// Inclusive. By default the first run.
    from: Option<Timestamp>,
    /// Exclusive. By default the end of the last run.
    to: Option<Timestamp>,
}

/// `None` for a group that exists and has no runs yet.
async fn find(runs: &Runs, member: Member, id: GroupId) -> Reply<Option<GroupRef>> {
    check_group_exists(runs, member, id).await?;
    Ok(store::group_by_id(&runs.runtime.database, member.workspace, id).await?)
}

/// Read a group's latest run
#[utoipa::path(get, path = "/api/v1/groups/{id}/latest", tag = "Runs",
    responses((status = 200, description = "The run with the greatest timestamp; 404 until there is one", body = Run)))]
pub async fn get_latest_run(
    Viewer(member): Viewer,
    State(runs): State<Arc<Runs>>,
    Path(id): Path<GroupId>,
) -> Reply<Json<Run>> {
    let latest = match find(&runs, member, id).await? {
        Some(group) => history::last_until(&runs, group, Timestamp::FAR_FUTURE).await?,
        None => None,
    };
    latest.map(Json).ok_or_else(|| Problem::not_found("run: the group has none yet"))
}

/// Sum up a group's energy
///
/// A run holds until the next one, for at most `maxAgeSeconds`, cut at the edges of the range.
#[utoipa::path(get, path = "/api/v1/groups/{id}/summary", tag = "Runs", params(Range),
    responses((status = 200, description = "The totals", body = Summary)))]
pub async fn get_summary(
    Viewer(member): Viewer,
    State(runs): State<Arc<Runs>>,
    Path(id): Path<GroupId>,
    Query(Range { from, to }): Query<Range>,
) -> Reply<Json<Summary>> {
    check_range(from, to)?;
    Ok(Json(match find(&runs, member, id).await? {
        Some(group) => summarise(&runs, group, from, to).await?,
        None => Summary::empty(from, to),
    }))
}
