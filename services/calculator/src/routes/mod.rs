pub mod annotations;
pub mod calculations;
pub mod entries;
pub mod imports;
pub mod progress;
pub mod readings;
pub mod recomputations;

use std::ops::Range;

use contracts::{GroupId, GroupRecord, Member, Timestamp};
use errors::{Problem, Reply};
use platform::http::{Paging, check_range};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{Calculator, retention};

async fn group_record(calculator: &Calculator, member: Member, id: GroupId) -> Reply<GroupRecord> {
    let record = calculator.ingest.group_record(member, id).await?;
    record.ok_or_else(|| Problem::not_found("group"))
}

/// Refuses a correction that could no longer change its time's totals.
async fn check_kept(
    calculator: &Calculator,
    member: Member,
    field: &str,
    at: Timestamp,
) -> Reply<()> {
    match retention::horizon(calculator, member.workspace).await? {
        Some(horizon) if at < horizon => Err(Problem::invalid(
            field,
            format!("is older than the workspace's retention horizon, {horizon:.0}"),
        )),
        _ => Ok(()),
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RangeQuery {
    /// Inclusive.
    from: Option<Timestamp>,
    /// Exclusive.
    to: Option<Timestamp>,
    /// 1 to 1,000; by default 100.
    limit: Option<i64>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

impl RangeQuery {
    fn split(self) -> Reply<(Range<Timestamp>, Paging)> {
        check_range(self.from, self.to)?;
        Ok((
            Timestamp::range(self.from, self.to),
            Paging { limit: self.limit, cursor: self.cursor },
        ))
    }
}
