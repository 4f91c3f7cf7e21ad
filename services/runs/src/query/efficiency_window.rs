//! Reads the efficiency window that ends with a stored run.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use contracts::{GroupKey, Timestamp};
use domain::EfficiencyWindow;

use crate::Runs;
use crate::model::StoredRun;
use crate::store::BLOCKS;

/// A window of fewer runs is cheap enough to be read anew each time.
const MANY_RUNS: usize = 1500;
/// A late or corrected run shows in a cached window after at most this long.
const KEPT_SECONDS: i32 = 300;

/// The latest windows of groups with frequent readings, each with when it expires.
#[derive(Default)]
pub struct WindowCache(Mutex<HashMap<GroupKey, (Timestamp, EfficiencyWindow)>>);

impl WindowCache {
    fn lock(&self) -> MutexGuard<'_, HashMap<GroupKey, (Timestamp, EfficiencyWindow)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The window that ends with the run at `at`.
pub async fn at(runs: &Runs, group: GroupKey, at: Timestamp) -> anyhow::Result<EfficiencyWindow> {
    let mut window = EfficiencyWindow::default();
    extend(runs, group, &mut window, at).await?;
    Ok(window)
}

/// The window of the latest run. It is cached, since pages ask for it again and again.
pub async fn latest(
    runs: &Runs,
    group: GroupKey,
    at: Timestamp,
) -> anyhow::Result<EfficiencyWindow> {
    let now = runs.now();
    let kept = runs.windows.lock().get(&group).cloned();
    let kept = kept.filter(|(expiry, window)| now < *expiry && window.last_at() <= Some(at));
    let was_kept = kept.is_some();
    let (expiry, mut window) = kept.unwrap_or((now.plus_seconds(KEPT_SECONDS), Default::default()));
    if extend(runs, group, &mut window, at).await? >= MANY_RUNS || was_kept {
        let mut windows = runs.windows.lock();
        windows.retain(|_, (expiry, _)| now < *expiry);
        windows.insert(group, (expiry, window.clone()));
    }
    Ok(window)
}

/// Adds the runs up to `until` to the window, and returns how many there were.
async fn extend(
    runs: &Runs,
    group: GroupKey,
    window: &mut EfficiencyWindow,
    until: Timestamp,
) -> anyhow::Result<usize> {
    let reach = until.minus_seconds(EfficiencyWindow::REACH_SECONDS);
    let from = window.last_at().map_or(reach, |last| last.max(reach));
    let mut cursor = BLOCKS.cursor(group, from..Timestamp(until.0 + 1));
    let mut count = 0;
    loop {
        // The connection goes back to the pool before the cache of configurations may need one.
        let blocks = cursor.next(&mut *runs.pool().acquire().await?).await?;
        let Some(mut blocks) = blocks else { return Ok(count) };
        blocks.iter_mut().try_for_each(|block| block.narrow(from, 0, usize::MAX).map(drop))?;
        let stored = StoredRun::unpack_all(&blocks)?;
        for run in stored.iter().filter(|run| (from..=until).contains(&run.at)) {
            let config = runs.configs.get(run.configuration).await?;
            window.add(run.at, &run.open()?, config.max_age_seconds);
            count += 1;
        }
    }
}
