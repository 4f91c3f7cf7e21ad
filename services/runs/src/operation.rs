//! A unit's last year, which turns an hour's figures into a year's.

use contracts::{GroupKey, Operation, Timestamp};
use jiff::tz::TimeZone;
use thermo::Status;

use crate::calendar::{BucketSize, Calendar};
use crate::scan::Scan;
use crate::slot::Slot;
use crate::{Runs, digest, trend};

const HOURS_IN_YEAR: f64 = 8760.0;

pub struct LastYear {
    pub operation: Operation,
    days: Vec<Slot>,
}

impl LastYear {
    /// `None` for a group without runs.
    pub async fn of(runs: &Runs, group: GroupKey, zone: &TimeZone) -> anyhow::Result<Option<Self>> {
        let Some(known) = digest::extent(runs, group).await? else { return Ok(None) };
        let range = known.end.minus_seconds(365 * 86_400)..known.end;
        let days =
            trend::slots(runs, group, &range, &Calendar::Local(BucketSize::Day, zone.clone()))
                .await?;
        let Some((from, to)) =
            days.first().zip(days.last()).map(|(first, last)| (first.span.start, last.span.end))
        else {
            return Ok(None);
        };
        let running_hours: f64 = days.iter().map(Slot::running_hours).sum();
        let hours_per_year = HOURS_IN_YEAR * (running_hours / to.hours_since(from)).min(1.0);
        Ok(Some(Self { operation: Operation { from, to, running_hours, hours_per_year }, days }))
    }

    /// What the measured span's totals are multiplied by.
    pub fn to_a_year(&self) -> f64 {
        HOURS_IN_YEAR / self.operation.to.hours_since(self.operation.from)
    }

    /// The time of the `ok` run nearest to the mean load, within a day of the last one.
    pub async fn typical_run(
        &self,
        runs: &Runs,
        group: GroupKey,
    ) -> anyhow::Result<Option<Timestamp>> {
        let Some(last_day) = self.days.iter().rfind(|day| day.running_hours() > 0.0) else {
            return Ok(None);
        };
        let mean = self.days.iter().map(|day| day.bought_running).sum::<f64>()
            / self.operation.running_hours;
        let from = last_day.span.start.min(last_day.span.end.minus_seconds(86_400));
        let (mut scan, (mut snapshot, _turn), mut nearest) =
            (Scan::new(&runs.catalogue, group, from), runs.snapshot().await?, None);
        while let Some(run) =
            scan.next(&mut snapshot).await?.filter(|run| run.span.start < last_day.span.end)
        {
            let distance = (run.body.balance.bought() - mean).abs();
            if run.span.end > from
                && run.body.balance.status == Status::Ok
                && nearest.is_none_or(|(least, _)| distance <= least)
            {
                nearest = Some((distance, run.at));
            }
        }
        Ok(nearest.map(|(_, at)| at))
    }
}
