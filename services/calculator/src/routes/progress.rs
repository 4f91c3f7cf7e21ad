use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use contracts::{GroupId, GroupKey, Lane, Timestamp};
use errors::Reply;
use platform::Runtime;
use platform::http::{Path, Viewer};

use super::group_record;
use crate::{Calculator, store};

pub async fn is_caught_up(
    Viewer(member): Viewer,
    State(calculator): State<Arc<Calculator>>,
    Path((id, accepted_by)): Path<(GroupId, Timestamp)>,
) -> Reply<Json<bool>> {
    let group = group_record(&calculator, member, id).await?.group.key;
    Ok(Json(has_computed(&calculator.runtime, Some(group), accepted_by).await?))
}

/// Whether the runs of all readings accepted by then are on their way to be saved: those of one
/// group, with its recomputations, or else of all.
pub async fn has_computed(
    runtime: &Runtime,
    group: Option<GroupKey>,
    accepted_by: Timestamp,
) -> sqlx::Result<bool> {
    let until = |lane: Lane| bus::settled_until(runtime, lane.telemetry_queue());
    // Read first: whatever these messages have handed on is then on record.
    let (live, bulk) = (until(Lane::Live).await?, until(Lane::Bulk).await?);
    Ok(live.min(bulk) > accepted_by
        && !store::is_being_revised(&runtime.database, group, bulk).await?)
}
