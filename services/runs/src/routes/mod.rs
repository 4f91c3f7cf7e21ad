pub mod groups;
pub mod receipts;
pub mod runs;

use contracts::{Caller, GroupId, Member, Timestamp};
use platform::http::{Problem, Reply};
use serde::de::IgnoredAny;

use crate::Runs;

/// Only ingest knows a group that has no runs yet, or whether one was deleted.
async fn check_group_exists(runs: &Runs, member: Member, id: GroupId) -> Reply<()> {
    let group = runs
        .ingest
        .get::<IgnoredAny>(Caller::Member(member), &format!("/api/v1/groups/{id}"))
        .await?;
    group.map(drop).ok_or_else(|| Problem::not_found("group"))
}

fn check_range(from: Option<Timestamp>, to: Option<Timestamp>) -> Reply<()> {
    if from.zip(to).is_some_and(|(from, to)| to < from) {
        return Err(Problem::invalid("to", "is before `from`"));
    }
    Ok(())
}
