//! Makes a group's rollups in the background, once it has so many new runs that the first request
//! would have to wait for them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::{GroupKey, GroupRef, Member, Timestamp};
use errors::is_outage;
use platform::{NextDue, Worker};

use crate::Runs;
use crate::model::TimeRange;
use crate::query::rollups::Rollups;
use crate::query::zone_of;
use crate::store::batch_index;
use crate::store::rollups::Hours;

const TOPIC: &str = "rollups";
/// A request sums up fewer runs in a few milliseconds.
const MIN_RUNS: usize = 5000;
/// While an import or a recomputation goes on, the days that it has passed are made after so many runs.
const RUNS_IN_STEP: usize = 40_000;
/// It counts as ended once no group has had runs of the past for a short pause, or its own for a long one.
const SHORT_PAUSE: Duration = Duration::from_millis(300);
const LONG_PAUSE: Duration = Duration::from_secs(20);
/// A step starts this far before its first run, to include the days that the last step had to leave.
const OVERLAP_SECONDS: i32 = 2 * 86_400;

#[derive(Clone)]
struct Unsummed {
    group: GroupRef,
    runs: usize,
    /// When it last had runs of the past.
    past_saved_at: Timestamp,
    /// The runs since the last step, and the time from its end to the runs that came last.
    runs_in_step: usize,
    passed: TimeRange,
}

/// The runs that this process has saved since it last made each group's rollups.
#[derive(Default)]
pub struct UnsummedRuns {
    groups: HashMap<GroupKey, Unsummed>,
    /// When any group last had runs of the past.
    past_saved_at: Timestamp,
}

/// The days of a group to make.
#[derive(Debug, PartialEq)]
enum Scope {
    Step(TimeRange),
    All,
}

impl UnsummedRuns {
    /// Counts saved runs, the oldest of which is at `from`. `past_saved_at` is given if more of an
    /// import or a correction may follow. Returns whether the maker has to be woken.
    fn count(
        &mut self,
        group: GroupRef,
        count: usize,
        from: Timestamp,
        past_saved_at: Option<Timestamp>,
    ) -> bool {
        let first = Unsummed {
            group,
            runs: 0,
            past_saved_at: Timestamp::EPOCH,
            runs_in_step: 0,
            passed: from..from,
        };
        let own = self.groups.entry(group.key).or_insert(first);
        own.runs += count;
        if let Some(now) = past_saved_at {
            (own.past_saved_at, self.past_saved_at) = (now, now);
            own.passed = from.min(own.passed.start)..from;
            own.runs_in_step += count;
        }
        (MIN_RUNS..MIN_RUNS + count).contains(&own.runs) || own.runs_in_step >= RUNS_IN_STEP
    }

    /// Takes the work that is due, or else returns when some will be.
    fn take_due(&mut self, now: Timestamp) -> Result<(Unsummed, Scope), NextDue> {
        let all_ended_at = self.past_saved_at.plus(SHORT_PAUSE);
        let ends_at = |one: &Unsummed| all_ended_at.min(one.past_saved_at.plus(LONG_PAUSE));
        let due_at =
            |one: &Unsummed| if one.runs_in_step >= RUNS_IN_STEP { now } else { ends_at(one) };
        let large = self.groups.values_mut().filter(|one| one.runs >= MIN_RUNS);
        let next = large.min_by_key(|one| (due_at(one), Reverse(one.runs_in_step))).ok_or(None)?;
        if due_at(next) > now {
            return Err(Some(due_at(next)));
        }
        next.runs_in_step = 0;
        let start = next.passed.start.minus_seconds(OVERLAP_SECONDS).max(Timestamp::EPOCH);
        let scope =
            if ends_at(next) <= now { Scope::All } else { Scope::Step(start..next.passed.end) };
        next.passed.start = next.passed.end;
        Ok((next.clone(), scope))
    }

    /// Forgets the runs of a group whose rollups are all made, but for those that have come since.
    fn finish(&mut self, taken: &Unsummed) {
        let key = taken.group.key;
        match self.groups.get_mut(&key).filter(|own| own.past_saved_at != taken.past_saved_at) {
            Some(own) => own.runs -= taken.runs,
            None => drop(self.groups.remove(&key)),
        }
    }
}

/// Counts saved runs, the oldest of which is at `from`.
pub fn count_saved(runs: &Runs, group: GroupRef, count: usize, from: Timestamp, is_past: bool) {
    if runs.unsummed.lock().count(group, count, from, is_past.then(|| runs.now())) {
        runs.runtime.notifications.wake(TOPIC);
    }
}

pub fn start(runs: &Arc<Runs>) {
    Worker::new(TOPIC, &[TOPIC], Worker::FALLBACK_POLL).start(
        &runs.runtime,
        runs.clone(),
        make_next,
    );
}

async fn make_next(runs: Arc<Runs>) -> anyhow::Result<NextDue> {
    let due = runs.unsummed.lock().take_due(runs.now());
    let (taken, scope) = match due {
        Ok(due) => due,
        Err(next_due) => return Ok(next_due),
    };
    match make(&runs, taken.group, &scope).await {
        Err(error) if is_outage(&error) => return Err(error),
        Err(error) => {
            let error = format!("{error:#}");
            tracing::warn!(group = %taken.group.id, error, "the rollups could not be made");
        }
        Ok(()) => {}
    }
    if scope == Scope::All {
        runs.unsummed.lock().finish(&taken);
    }
    Ok(Some(Timestamp::EPOCH))
}

/// Makes the rollups that are missing.
async fn make(runs: &Runs, group: GroupRef, scope: &Scope) -> anyhow::Result<()> {
    let Some(unit) = runs.ingest.group(Member::reader_of(group.owner_id), group.id).await? else {
        return Ok(());
    };
    let zone = zone_of(Some(&unit))?;
    let rollups = Rollups::new(runs, group.key, &zone);
    let all = Timestamp::range(None, None);
    match scope {
        Scope::Step(range) => {
            let first_batch = batch_index::next_batch_seen(
                &mut *runs.pool().acquire().await?,
                group.key,
                Timestamp::EPOCH,
            )
            .await?;
            // Each step would read back to the start of its batch, which is far if a name never changes.
            if first_batch.is_none() {
                rollups.days(range, Hours::None).await?;
            }
            Ok(())
        }
        Scope::All => {
            rollups.days(&all, Hours::None).await?;
            rollups.months(&all).await.map(drop)
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    const NOW: Timestamp = Timestamp::YEAR_2000;

    fn group(key: GroupKey) -> GroupRef {
        GroupRef { key, id: Uuid::nil().into(), owner_id: Uuid::nil().into() }
    }

    fn day(day: i32) -> Timestamp {
        Timestamp::EPOCH.plus_seconds(86_400 * day)
    }

    fn due(unsummed: &mut UnsummedRuns, after_seconds: i32) -> Option<(GroupKey, Scope)> {
        let (taken, scope) = unsummed.take_due(NOW.plus_seconds(after_seconds)).ok()?;
        if scope == Scope::All {
            unsummed.finish(&taken);
        }
        Some((taken.group.key, scope))
    }

    #[test]
    fn an_import_is_summed_up_in_steps_behind_its_runs_and_whole_at_its_end() {
        let mut unsummed = UnsummedRuns::default();
        for first_day in [10, 20, 30] {
            assert_eq!(due(&mut unsummed, 0), None);
            unsummed.count(group(1), 15_000, day(first_day), Some(NOW));
        }
        assert_eq!(due(&mut unsummed, 0), Some((1, Scope::Step(day(8)..day(30)))));
        unsummed.count(group(1), RUNS_IN_STEP, day(40), Some(NOW));
        assert_eq!(due(&mut unsummed, 0), Some((1, Scope::Step(day(28)..day(40)))));
        let later = [0, 1, 1].map(|seconds| due(&mut unsummed, seconds));
        assert_eq!(later, [None, Some((1, Scope::All)), None]);
    }

    #[test]
    fn an_import_that_goes_back_in_time_has_passed_nothing() {
        let mut unsummed = UnsummedRuns::default();
        for first_day in [30, 20, 10] {
            unsummed.count(group(1), 15_000, day(first_day), Some(NOW));
        }
        assert_eq!(due(&mut unsummed, 0), Some((1, Scope::Step(day(8)..day(10)))));
    }

    #[test]
    fn a_group_waits_longer_while_others_import() {
        let mut unsummed = UnsummedRuns::default();
        unsummed.count(group(1), MIN_RUNS, day(10), Some(NOW));
        for (seconds, expected) in [(5, None), (21, Some((1, Scope::All)))] {
            unsummed.count(group(2), 1, day(10), Some(NOW.plus_seconds(seconds)));
            assert_eq!(due(&mut unsummed, seconds), expected);
        }
    }
}
