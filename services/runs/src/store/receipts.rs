//! The receipts that say what became of each request. A row holds those of one second that were
//! saved together, and is found by the time in the request's log id.

use std::collections::BTreeMap;

use anyhow::ensure;
use contracts::{GroupKey, LogId, Outcome, ReceiptPart, ReceiptStatus, SaveRunCommand, Timestamp};
use sqlx::{PgConnection, PgPool, Result, query, query_scalar};

pub const KEPT_SECONDS: i32 = 7 * 86_400;
const FORMAT: u8 = 1;

fn second_of(log_id: LogId) -> Timestamp {
    Timestamp(log_id.issued_at().0 / 1_000_000 * 1_000_000)
}

pub fn pack(commands: &[SaveRunCommand]) -> anyhow::Result<Vec<(Timestamp, Vec<u8>)>> {
    let mut rows = BTreeMap::new();
    for command in commands {
        for part in &command.receipts {
            let row = rows.entry(second_of(part.log_id)).or_insert_with(|| vec![FORMAT]);
            postcard::to_io(&(command.group.key, part), row)?;
        }
    }
    Ok(rows.into_iter().collect())
}

/// The parts of a request that have been handled, and the group of each.
pub async fn find(
    pool: &PgPool,
    log_id: LogId,
) -> anyhow::Result<(Vec<GroupKey>, Vec<ReceiptPart>)> {
    let rows =
        query_scalar!("SELECT parts FROM runs.receipts WHERE accepted_in = $1", second_of(log_id));
    let mut found = Vec::new();
    for row in rows.fetch_all(pool).await? {
        ensure!(row.first() == Some(&FORMAT), "a receipt is of a later release");
        let mut rest = &row[1..];
        while !rest.is_empty() {
            let ((group, part), after) =
                postcard::take_from_bytes::<(GroupKey, ReceiptPart)>(rest)?;
            found.extend((part.log_id == log_id).then_some((group, part)));
            rest = after;
        }
    }
    Ok(found.into_iter().unzip())
}

/// A request's status, and why it failed. Parts may repeat and overlap, and one that was saved
/// after all outweighs its earlier failure.
pub fn status(parts: &[ReceiptPart]) -> (ReceiptStatus, Option<&str>) {
    let covers = |from: u32, to: u32, counts: fn(&Outcome) -> bool| {
        let counted = parts.iter().filter(|part| counts(&part.outcome));
        let mut spans: Vec<_> = counted.map(|part| (part.first, part.first + part.count)).collect();
        spans.sort_unstable();
        let extend =
            |reached: u32, (first, end)| if first <= reached { reached.max(end) } else { reached };
        spans.into_iter().fold(from, extend) >= to
    };
    let stored = |outcome: &Outcome| !matches!(outcome, Outcome::Failed { .. });
    let Some(total) = parts.first().map(|part| part.total) else {
        return (ReceiptStatus::Queued, None);
    };
    if covers(0, total, |outcome| *outcome == Outcome::Saved) {
        return (ReceiptStatus::Saved, None);
    }
    if covers(0, total, stored) {
        return (ReceiptStatus::Held, None);
    }
    let cause = parts.iter().find_map(|part| match &part.outcome {
        Outcome::Failed { cause } if !covers(part.first, part.first + part.count, stored) => {
            Some(cause.as_str())
        }
        _ => None,
    });
    (if cause.is_some() { ReceiptStatus::Failed } else { ReceiptStatus::Queued }, cause)
}

pub async fn insert(transaction: &mut PgConnection, rows: Vec<(Timestamp, Vec<u8>)>) -> Result<()> {
    let (seconds, parts): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    query!(
        "INSERT INTO runs.receipts SELECT * FROM unnest($1::timestamptz[], $2::bytea[])",
        &seconds as &[Timestamp],
        &parts
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn expire(pool: PgPool, before: Timestamp) -> anyhow::Result<()> {
    query!("DELETE FROM runs.receipts WHERE accepted_in < $1", before).execute(&pool).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(first: u32, count: u32, outcome: Outcome) -> ReceiptPart {
        let log_id = LogId(uuid::Uuid::nil());
        let at = Timestamp::YEAR_2000;
        ReceiptPart { log_id, total: 10, first, count, earliest: at, latest: at, outcome }
    }

    #[test]
    fn a_request_is_saved_only_when_every_part_is() {
        let mut parts = vec![
            part(5, 5, Outcome::Saved),
            part(5, 5, Outcome::Saved),
            part(0, 4, Outcome::Saved),
        ];
        assert_eq!(status(&parts), (ReceiptStatus::Queued, None));
        parts.push(part(4, 1, Outcome::Failed { cause: "why".into() }));
        assert_eq!(status(&parts), (ReceiptStatus::Failed, Some("why")));
        parts.push(part(3, 2, Outcome::Saved));
        assert_eq!(status(&parts), (ReceiptStatus::Saved, None));
    }
}
