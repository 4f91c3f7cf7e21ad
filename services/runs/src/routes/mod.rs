pub mod batches;
pub mod groups;
pub mod receipts;
pub mod runs;

use contracts::{Caller, GroupId, GroupRef, Member};
use jiff::tz::TimeZone;
use platform::http::{Problem, Reply};
use serde::Deserialize;

use crate::{Runs, store};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    time_zone: Option<String>,
}

/// Only ingest knows a group that has no runs yet, or whether one was deleted.
async fn group_in_ingest(runs: &Runs, member: Member, id: GroupId) -> Reply<Group> {
    let group = runs.ingest.get(Caller::Member(member), &format!("/api/v1/groups/{id}")).await?;
    group.ok_or_else(|| Problem::not_found("group"))
}

/// The group, unless it has no runs yet, and its zone.
async fn find_group(
    runs: &Runs,
    member: Member,
    id: GroupId,
) -> Reply<(Option<GroupRef>, TimeZone)> {
    let group = group_in_ingest(runs, member, id).await?;
    let zone = group.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get)?;
    Ok((store::group_by_id(&runs.runtime.database, member.workspace, id).await?, zone))
}
