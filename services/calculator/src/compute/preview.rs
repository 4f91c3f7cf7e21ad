//! Counts what a recomputation would do to a range's runs, and stores nothing.

use std::ops::Range;

use contracts::{ConfigurationKey, GroupKey, RecomputationPreview, Timestamp};
use thermo::Status;

use super::restore::LookBack;
use crate::Calculator;
use crate::join::{Join, Memory};
use crate::store::blocks::Stored;
use crate::store::{self, READINGS};

const BLOCKS_IN_PART: usize = 32;
/// Some 100,000 readings. Of a longer range only so many parts are computed.
const MOST_PARTS: usize = 64;

pub async fn of(
    calculator: &Calculator,
    group: GroupKey,
    range: Range<Timestamp>,
    configuration: ConfigurationKey,
) -> anyhow::Result<RecomputationPreview> {
    let plan = calculator.plans.get(configuration).await?;
    let pool = &calculator.runtime.database;
    let mut memory = Memory::unpack(&store::memory(pool, group).await?)?;
    memory.note_bindings(&plan);
    let mut join = Join::default();
    join.add_plan(configuration, plan.clone());
    let mut connection = pool.acquire().await?;
    let mut starts = vec![range.start];
    starts.extend(store::part_starts(&mut connection, group, &range, BLOCKS_IN_PART).await?);
    let stride = starts.len().div_ceil(MOST_PARTS);

    let mut counts = RecomputationPreview { is_estimate: stride > 1, ..Default::default() };
    for (index, from) in starts.iter().copied().enumerate().step_by(stride) {
        let part = from..starts.get(index + 1).copied().unwrap_or(range.end);
        let weight = stride.min(starts.len() - index) as u64;
        let windows =
            READINGS.windows(&mut connection, &[(group, from)], BLOCKS_IN_PART + 1).await?;
        for (position, block) in windows.iter().flat_map(|window| &window.blocks).enumerate() {
            let stored = Stored::open(block, &mut join.keys)?;
            if position == 0 {
                let transaction = &mut *connection;
                LookBack { transaction, group, join: &mut join, memory: &mut memory }
                    .recall(from, &stored)
                    .await?;
                let reach = join.oldest_in_use(from)..part.end;
                join.exclusions =
                    store::annotations::exclusions(&mut connection, group, reach).await?;
            }
            for moment in stored.moments()?.iter().filter(|moment| part.contains(&moment.at)) {
                calculator.plans.load(&mut join, moment.configuration).await?;
                join.wire(&memory);
                join.take(moment);
                let afterwards = plan.earlier_key(moment.at).unwrap_or(configuration);
                let [was_good, is_good] = [moment.configuration, afterwards].map(|key| {
                    let status = join.run(moment, key).map(|run| run.body.balance.status);
                    matches!(status, Some(Status::Ok | Status::Idle))
                });
                counts.runs += weight;
                counts.good += weight * u64::from(was_good);
                counts.spoiled += weight * u64::from(was_good && !is_good);
                counts.mended += weight * u64::from(!was_good && is_good);
            }
            tokio::task::consume_budget().await;
        }
    }
    Ok(counts)
}
