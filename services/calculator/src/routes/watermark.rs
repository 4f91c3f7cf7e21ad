//! The watermark up to which readings have been computed.

use axum::Json;
use contracts::{GroupId, GroupKey, Lane, Timestamp};
use errors::Reply;
use platform::Runtime;
use platform::http::{Path, Viewer};

use super::group_record;
use crate::{AppState, store};

pub async fn get_computed_until(
    Viewer(member): Viewer,
    calculator: AppState,
    Path(id): Path<GroupId>,
) -> Reply<Json<Timestamp>> {
    let group = group_record(&calculator, member, id).await?.group.key;
    Ok(Json(computed_until(&calculator.runtime, Some(group)).await?))
}

/// Returns the calculators' watermark: the runs of all readings accepted before it have been
/// published. With a `group`, it also waits for that group's recomputations.
pub async fn computed_until(runtime: &Runtime, group: Option<GroupKey>) -> sqlx::Result<Timestamp> {
    // Read first: whatever these messages have requeued is then recorded.
    let live = bus::watermark(runtime, &[Lane::Live.telemetry_queue()]).await?;
    let bulk = bus::watermark(runtime, &[Lane::Bulk.telemetry_queue()]).await?;
    let is_being_revised = store::is_being_revised(&runtime.database, group, bulk).await?;
    Ok(if is_being_revised { Timestamp::EPOCH } else { live.min(bulk) })
}
