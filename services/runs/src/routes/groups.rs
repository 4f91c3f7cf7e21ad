use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use contracts::{GroupId, Timestamp};
use platform::http::{Path, Problem, Query, Reply, Viewer, check_range};
use serde::Deserialize;
use utoipa::IntoParams;

use super::find_group;
use crate::calendar::{BucketSize, Calendar};
use crate::run::Run;
use crate::summary::{Summary, summarise};
use crate::{Runs, history};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SummaryQuery {
    /// Inclusive. By default the first run.
    from: Option<Timestamp>,
    /// Exclusive. By default the end of the last run.
    to: Option<Timestamp>,
    /// In the group's zone, or in UTC if it has none.
    #[param(inline)]
    bucket: Option<BucketSize>,
}

/// Read a group's latest run
#[utoipa::path(get, path = "/api/v1/groups/{id}/latest", tag = "Runs",
    responses((status = 200, description = "The run with the greatest timestamp; 404 until there is one", body = Run)))]
pub async fn get_latest_run(
    Viewer(member): Viewer,
    State(runs): State<Arc<Runs>>,
    Path(id): Path<GroupId>,
) -> Reply<Json<Run>> {
    let latest = match find_group(&runs, member, id).await?.0 {
        Some(group) => history::last_until(&runs, group, Timestamp::FAR_FUTURE).await?,
        None => None,
    };
    latest.map(Json).ok_or_else(|| Problem::not_found("run: the group has none yet"))
}

/// Sum up a group's energy
///
/// A run holds until the next one, for at most `maxAgeSeconds`, cut at the edges of the range or
/// the bucket. A meter gives its own differences, and a kiln its batches.
#[utoipa::path(get, path = "/api/v1/groups/{id}/summary", tag = "History", params(SummaryQuery),
    responses((status = 200, description = "The totals", body = Summary)))]
pub async fn get_summary(
    Viewer(member): Viewer,
    State(runs): State<Arc<Runs>>,
    Path(id): Path<GroupId>,
    Query(SummaryQuery { from, to, bucket }): Query<SummaryQuery>,
) -> Reply<Json<Summary>> {
    check_range(from, to)?;
    let (group, zone) = find_group(&runs, member, id).await?;
    let calendar = bucket.map_or(Calendar::Whole, |size| Calendar::Local(size, zone));
    summarise(&runs, group.map(|group| group.key), from, to, calendar).await.map(Json)
}
