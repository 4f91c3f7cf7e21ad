//! The route that lists the health of a unit's sensors.

use axum::Json;
use contracts::{GroupId, Timestamp};
use domain::SensorList;
use errors::Reply;
use platform::http::{Path, Viewer};
use thermo::{CHARGE, InputSet};
use timeline::Block;

use super::group_in_ingest;
use crate::insight::sensors::{ExcerptRun, Excerpts};
use crate::model::StoredRun;
use crate::store::{BLOCKS, groups};
use crate::{AppState, Runs};

/// How many of the newest blocks are read: enough for a paused burner's last firing.
const LATEST_BLOCKS: usize = 64;
const BLOCKS_IN_EXCERPT: usize = 2;
/// About how many runs an excerpt has on either side of its time.
const RUNS_BESIDE: usize = 16;
/// A fault of a year needs about 35 excerpts. Faults that began together share theirs.
const MAX_EXCERPTS: usize = 150;

/// Adds the runs of consecutive blocks. `end` is the start of the next block, if there is one.
async fn add_blocks(
    runs: &Runs,
    blocks: &[Block],
    end: Option<Timestamp>,
    excerpts: &mut Excerpts,
) -> anyhow::Result<()> {
    let mut read = Vec::new();
    for run in StoredRun::unpack_all(blocks)? {
        let config = runs.configs.get(run.configuration).await?;
        let body = run.open()?;
        // A kiln's charge is given once for each batch, and not with each run.
        let charge = if config.in_batches() { CHARGE } else { InputSet::default() };
        let stale_at = run.at.plus_seconds(body.fresh_seconds(config.max_age_seconds));
        read.push((run.at, ExcerptRun { body, expected: config.measured - charge, stale_at }));
    }
    let start = blocks.first().map_or(Timestamp::EPOCH, |block| block.starts_at);
    excerpts.add(start..end.unwrap_or(Timestamp::FAR_FUTURE), read);
    Ok(())
}

/// See the health of a unit's sensors
///
/// As of its latest run. The start of a long fault is found by bisection, so it may reach back
/// across a short time in which the sensor was sound.
#[utoipa::path(get, path = "/api/v1/groups/{id}/sensors", tag = "Insight",
    responses((status = 200, description = "In the order of the bindings", body = SensorList)))]
pub async fn list_sensors(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<GroupId>,
) -> Reply<Json<SensorList>> {
    let bindings = group_in_ingest(&runs, member, id).await?.bindings;
    let pool = runs.pool();
    let now = runs.now();
    let mut excerpts = Excerpts::default();
    if let Some(group) = groups::by_id(pool, member.workspace, id).await? {
        let mut latest = BLOCKS
            .before(&mut *pool.acquire().await?, group.key, Timestamp::FAR_FUTURE, LATEST_BLOCKS)
            .await?;
        latest.reverse();
        add_blocks(&runs, &latest, None, &mut excerpts).await?;
        for _ in 0..MAX_EXCERPTS {
            let Some(at) = excerpts.assess(&bindings, now).read_next else { break };
            let start = [(group.key, Timestamp(at.0 + 1))];
            let mut windows =
                BLOCKS.windows(&mut *pool.acquire().await?, &start, BLOCKS_IN_EXCERPT).await?;
            let window = &mut windows[0];
            window.narrow::<()>(at, RUNS_BESIDE, RUNS_BESIDE)?;
            add_blocks(&runs, &window.blocks, window.end, &mut excerpts).await?;
        }
    }
    Ok(Json(SensorList { items: excerpts.assess(&bindings, now).items }))
}
