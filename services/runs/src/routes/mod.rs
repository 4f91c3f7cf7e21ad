pub mod advice;
pub mod batches;
pub mod drift;
pub mod groups;
pub mod insight;
pub mod receipts;
pub mod retention;
pub mod runs;
pub mod sensors;

use contracts::{Caller, GroupId, GroupRef, Member};
use domain::Bindings;
use errors::{Problem, Reply};
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::{Runs, store};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    time_zone: Option<String>,
    bindings: Bindings,
}

impl Group {
    fn zone(&self) -> Result<TimeZone, jiff::Error> {
        self.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get)
    }
}

/// Only ingest knows a group that has no runs yet, or whether one was deleted.
async fn look_up_group(runs: &Runs, member: Member, id: GroupId) -> anyhow::Result<Option<Group>> {
    runs.ingest.get(Caller::Member(member), &format!("/api/v1/groups/{id}")).await
}

async fn group_in_ingest(runs: &Runs, member: Member, id: GroupId) -> Reply<Group> {
    look_up_group(runs, member, id).await?.ok_or_else(|| Problem::not_found("group"))
}

/// The group, unless it has no runs yet, and its zone.
async fn find_group(
    runs: &Runs,
    member: Member,
    id: GroupId,
) -> Reply<(Option<GroupRef>, TimeZone)> {
    let zone = group_in_ingest(runs, member, id).await?.zone()?;
    Ok((store::group_by_id(&runs.runtime.database, member.workspace, id).await?, zone))
}
