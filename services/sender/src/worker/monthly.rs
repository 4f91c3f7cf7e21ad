//! Orders a schedule's report once its month has ended on the unit's clock.

use std::sync::Arc;

use anyhow::Context;
use contracts::Member;
use jiff::ToSpan;
use jiff::civil::Date;
use notation::Zone;

use crate::Sender;
use crate::report::Order;
use crate::store::schedules as store;

/// For the last readings to come in.
const GRACE_SECONDS: i32 = 3600;

pub fn first_day(month: &str) -> Option<Date> {
    format!("{month}-01").parse().ok()
}

pub fn month_of(day: Date) -> String {
    day.strftime("%Y-%m").to_string()
}

pub async fn order_due(sender: Arc<Sender>) -> anyhow::Result<platform::NextDue> {
    loop {
        let (mut transaction, now) =
            (sender.runtime.database.begin().await?, sender.runtime.clock.now());
        let Some(mut schedule) = store::claim(&mut transaction, now).await? else {
            return Ok(store::next_due(&mut transaction, now).await?);
        };
        let Some(unit) = sender
            .peers
            .ingest
            .group(Member::reader_of(schedule.workspace_id), schedule.group_id)
            .await?
        else {
            store::delete(&mut *transaction, schedule.workspace_id, schedule.id).await?;
            transaction.commit().await?;
            continue;
        };
        let first = first_day(&schedule.next_month).context("a schedule has no month")?;
        let [from, to] = [first, first + 1.month()]
            .map(|day| Zone::named(unit.time_zone.as_deref()).start_of(day));
        let (from, to) = from.zip(to).context("a schedule's month is out of range")?;
        if to.plus_seconds(GRACE_SECONDS) <= now {
            // After a change of zone, no hour may be in two months or in none.
            let from = store::end_of(&mut transaction, &schedule, &month_of(first - 1.month()))
                .await?
                .unwrap_or(from);
            let order = Order {
                addressee: schedule.addressee.clone(),
                destination: schedule.destination_id,
                schedule: Some((schedule.id, schedule.next_month.clone())),
                ..Order::new(
                    schedule.workspace_id,
                    schedule.requester_id,
                    schedule.kind,
                    schedule.format,
                )
            };
            sender
                .place_order(
                    &mut transaction,
                    &order.of_period(schedule.group_id, &unit, from, to),
                    None,
                )
                .await?;
            schedule.next_month = month_of(first + 1.month());
        } else {
            // Daily, since the unit may get another zone.
            schedule.due_at = to.plus_seconds(GRACE_SECONDS).min(now.plus_seconds(86_400));
        }
        store::save(&mut *transaction, &schedule).await?;
        transaction.commit().await?;
    }
}
