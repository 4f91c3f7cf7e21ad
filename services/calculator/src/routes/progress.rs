use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use contracts::{GroupId, Lane, Timestamp};
use platform::http::{Path, Reply, Viewer};

use super::group_record;
use crate::{Calculator, store};

pub async fn is_caught_up(
    Viewer(member): Viewer,
    State(calculator): State<Arc<Calculator>>,
    Path((id, accepted_by)): Path<(GroupId, Timestamp)>,
) -> Reply<Json<bool>> {
    let (runtime, group) =
        (&calculator.runtime, group_record(&calculator, member, id).await?.group.key);
    let until = |lane: Lane| bus::settled_until(runtime, "calculator", lane.telemetry_queue());
    // Read first: whatever these messages have handed on is then on record.
    let (live, bulk) = (until(Lane::Live).await?, until(Lane::Bulk).await?);
    Ok(Json(
        live.min(bulk) > accepted_by
            && !store::is_being_revised(&runtime.database, group, bulk).await?,
    ))
}
