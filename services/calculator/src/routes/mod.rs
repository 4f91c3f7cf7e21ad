pub mod calculations;
pub mod progress;
pub mod readings;
pub mod recomputations;

use contracts::{Caller, GroupId, GroupRecord, Member};
use platform::http::{Problem, Reply};

use crate::Calculator;

async fn group_record(calculator: &Calculator, member: Member, id: GroupId) -> Reply<GroupRecord> {
    let record = calculator.ingest.get(Caller::Member(member), &GroupRecord::path(id)).await?;
    record.ok_or_else(|| Problem::not_found("group"))
}
