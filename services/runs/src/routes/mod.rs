pub mod advice;
pub mod batches;
pub mod drift;
pub mod groups;
pub mod insight;
pub mod receipts;
pub mod retention;
pub mod runs;
pub mod sensors;

use contracts::{GroupId, GroupRef, Member};
use domain::Group;
use errors::{Problem, Reply};
use jiff::tz::TimeZone;

use crate::{Runs, store};

fn zone_of(group: Option<&Group>) -> Result<TimeZone, jiff::Error> {
    group.and_then(|group| group.time_zone.as_deref()).map_or(Ok(TimeZone::UTC), TimeZone::get)
}

/// Only ingest knows a group that has no runs yet, or whether one was deleted.
async fn group_in_ingest(runs: &Runs, member: Member, id: GroupId) -> Reply<Group> {
    runs.ingest.group(member, id).await?.ok_or_else(|| Problem::not_found("group"))
}

/// The group, unless it has no runs yet, and its zone.
async fn find_group(
    runs: &Runs,
    member: Member,
    id: GroupId,
) -> Reply<(Option<GroupRef>, TimeZone)> {
    let zone = zone_of(Some(&group_in_ingest(runs, member, id).await?))?;
    Ok((store::group_by_id(&runs.runtime.database, member.workspace, id).await?, zone))
}
