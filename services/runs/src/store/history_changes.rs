//! Records when each group's old history last changed, which triggers a recheck of its reports.

use contracts::{GroupId, GroupKey, Timestamp};
use sqlx::{PgConnection, PgPool, Result, query, query_scalar};

use crate::store::groups::LockedGroup;

/// History counts as old after this. A report is compared by its age until its period is 60 days
/// old, and no run holds for over 47 days, so no change falls between the two.
const OLD_SECONDS: i32 = 7 * 86_400;
/// A group's time is renewed no more often, so that a long backfill costs next to nothing.
const RENEW_SECONDS: i32 = 600;

/// Records changes to old history, each from its time on. Call it after the runs are stored. If
/// `reaches_back`, a meter's step or a note on a batch may affect times long before that.
pub async fn record(
    transaction: &mut PgConnection,
    changed: &[(&LockedGroup, Timestamp)],
    reaches_back: bool,
    now: Timestamp,
) -> Result<()> {
    let old = now.minus_seconds(OLD_SECONDS);
    let renew_before = now.minus_seconds(RENEW_SECONDS);
    let due = changed.iter().filter(|(group, _)| group.history_changed_at < renew_before);
    let due = due.filter(|(_, from)| reaches_back || *from < old);
    let (groups, times): (Vec<GroupKey>, Vec<_>) =
        due.map(|(group, from)| (group.key, *from)).unzip();
    if groups.is_empty() {
        return Ok(());
    }
    query!(
        "UPDATE runs.groups SET history_changed_at = $3 FROM unnest($1::int4[], $2::timestamptz[]) AS changes (changed, run_at)
         WHERE key = changed AND (run_at < $4
             OR EXISTS (SELECT FROM runs.meter_gaps WHERE group_key = changed AND at >= run_at AND since < $4)
             OR EXISTS (SELECT FROM runs.batch_notes JOIN runs.batch_hours USING (group_key, batch)
                        WHERE group_key = changed AND at >= run_at AND first_at < $4))",
        &groups,
        &times as &[Timestamp],
        now,
        old
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn since(pool: &PgPool, since: Timestamp) -> Result<Vec<GroupId>> {
    // The further minutes are for a transaction that commits late, and for clocks that differ.
    let since = since.minus_seconds(RENEW_SECONDS + 300);
    query_scalar!(
        r#"SELECT id AS "id: GroupId" FROM runs.groups WHERE history_changed_at > $1"#,
        since
    )
    .fetch_all(pool)
    .await
}
