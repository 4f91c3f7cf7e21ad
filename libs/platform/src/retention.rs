//! How long each workspace keeps its readings and runs, as accounts has it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use contracts::{Caller, Timestamp, WorkspaceId};
use errors::{Problem, Reply};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Runtime;
use crate::http::Peer;

/// Where accounts serves the [`Retentions`]. Below it, by workspace, it takes [`note_removal`].
pub const PATH: &str = "/internal/retentions";
/// How often ingest asks. Accounts answers a change only after twice this, so that it is in force.
pub const INGEST_POLL_PAUSE: Duration = Duration::from_millis(250);
const POLL_PAUSE: Duration = Duration::from_secs(2);
/// Gives a reading that was accepted just above the horizon the time to be saved.
const GRACE_SECONDS: i32 = 3600;

/// The time that admins have to notice a mistake, before a shorter retention removes anything.
const NOTICE_SECONDS: i32 = 7 * 86_400;
const MOST_DAYS: i32 = 36_500;

/// A workspace's retention, as its admins have set it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RetentionSetting)]
pub struct Setting {
    /// Readings and runs older than this are removed for good; summaries stay. Null keeps all.
    #[serde(rename = "retentionDays")]
    pub days: Option<i32>,
    /// When `retentionDays` comes into force. Null once it is.
    #[serde(rename = "retentionStartsAt")]
    pub starts_at: Option<Timestamp>,
    /// What holds now: `retentionDays`, or until `retentionStartsAt` the setting before it.
    #[serde(rename = "retentionDaysInForce")]
    pub days_in_force: Option<i32>,
}

impl Setting {
    /// Keeping less than now waits for the notice period. Keeping more acts at once.
    pub fn changed_to(self, days: Option<i32>, now: Timestamp) -> Reply<Self> {
        if days.is_some_and(|days| !(1..=MOST_DAYS).contains(&days)) {
            let cause = format!("give 1 to {MOST_DAYS} days, or null to keep everything");
            return Err(Problem::invalid("retentionDays", cause));
        }
        let keeps_less = days.is_some_and(|new| self.days_in_force.is_none_or(|old| new < old));
        Ok(if days == self.days {
            self
        } else if keeps_less {
            Self { days, starts_at: Some(now.plus_seconds(NOTICE_SECONDS)), ..self }
        } else {
            Self { days, starts_at: None, days_in_force: days }
        })
    }
}

/// What the services enforce for one workspace.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Retention {
    /// In force now.
    pub days: Option<i32>,
    /// The totals before this are frozen, and their runs are gone.
    pub removed_before: Option<Timestamp>,
}

impl Retention {
    /// Nothing older is accepted or computed again. It stays at what was removed when retention is
    /// raised or turned off, since new runs there would contradict the frozen totals.
    pub fn horizon(&self, now: Timestamp) -> Option<Timestamp> {
        self.days.map(|days| days_before(now, days)).max(self.removed_before)
    }
}

/// Of the workspaces that have a horizon.
pub type Retentions = HashMap<WorkspaceId, Retention>;

pub async fn fetch(accounts: &Peer) -> anyhow::Result<Retentions> {
    accounts.get(Caller::Service, PATH).await?.context("accounts has no list of retentions")
}

/// Call it before totals are frozen. The workspace's horizon never goes back behind `before`.
pub async fn note_removal(
    accounts: &Peer,
    workspace: WorkspaceId,
    before: Timestamp,
) -> anyhow::Result<()> {
    accounts.tell(&format!("{PATH}/{workspace}"), &before).await
}

pub fn days_before(now: Timestamp, days: i32) -> Timestamp {
    now.minus_seconds(i64::from(days) * 86_400)
}

/// Calls `remove` with the time before which a workspace's data is to go, whenever that time moves.
/// It may be stopped at any point, and is then called again.
pub fn enforce<Removal>(
    runtime: &Runtime,
    name: &'static str,
    accounts: Peer,
    remove: impl Fn(WorkspaceId, Timestamp) -> Removal + Send + Sync + 'static,
) where
    Removal: Future<Output = anyhow::Result<()>> + Send,
{
    let shared = Arc::new((runtime.clock.clone(), accounts, remove, Mutex::new(HashMap::new())));
    runtime.every(name, POLL_PAUSE, move || {
        let shared = shared.clone();
        async move {
            let (clock, accounts, remove, done) = &*shared;
            let mut outcome = Ok(());
            for (workspace, retention) in fetch(accounts).await? {
                let Some(days) = retention.days else { continue };
                let cut =
                    days_before(clock.now(), days).minus_seconds(GRACE_SECONDS).quarter_hour();
                if done.lock().get(&workspace) != Some(&cut) {
                    match remove(workspace, cut).await {
                        Ok(()) => drop(done.lock().insert(workspace, cut)),
                        failure => outcome = failure,
                    }
                }
            }
            outcome
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i32) -> Timestamp {
        Timestamp::YEAR_2000.plus_seconds(number * 86_400)
    }

    fn in_force(days: Option<i32>) -> Setting {
        Setting { days, starts_at: None, days_in_force: days }
    }

    #[test]
    fn keeping_less_waits_a_week_and_keeping_more_acts_at_once() {
        for old in [None, Some(400)] {
            let pending = in_force(old).changed_to(Some(4), day(0)).unwrap();
            assert_eq!(
                pending,
                Setting { days: Some(4), starts_at: Some(day(7)), days_in_force: old }
            );
            assert_eq!(pending.changed_to(Some(4), day(3)).unwrap(), pending);
            assert_eq!(
                pending.changed_to(Some(40), day(3)).unwrap(),
                Setting { days: Some(40), starts_at: Some(day(10)), days_in_force: old }
            );
            assert_eq!(pending.changed_to(old, day(3)).unwrap(), in_force(old));
        }
        for new in [None, Some(401)] {
            assert_eq!(in_force(Some(400)).changed_to(new, day(0)).unwrap(), in_force(new));
        }
    }

    #[test]
    fn the_horizon_is_never_behind_what_was_removed() {
        let horizon = |days, removed_before| Retention { days, removed_before }.horizon(day(100));
        assert_eq!(horizon(None, None), None);
        assert_eq!(horizon(Some(10), Some(day(70))), Some(day(90)));
        assert_eq!(horizon(Some(60), Some(day(70))), Some(day(70)));
        assert_eq!(horizon(None, Some(day(70))), Some(day(70)));
    }
}
