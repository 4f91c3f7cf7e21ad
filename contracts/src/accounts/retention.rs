//! How long a workspace keeps its readings and runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{GroupId, Timestamp};

/// The time that admins have to notice a mistake, before a shorter retention removes anything.
const NOTICE_SECONDS: i32 = 7 * 86_400;
const MAX_DAYS: i32 = 36_500;

/// A workspace's retention, as its admins have set it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RetentionSetting {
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

impl RetentionSetting {
    /// The setting after a change to `days`, or why that is refused. A shorter retention waits for
    /// the notice period, and a longer one acts at once.
    pub fn changed_to(self, days: Option<i32>, now: Timestamp) -> Result<Self, String> {
        if days.is_some_and(|days| !(1..=MAX_DAYS).contains(&days)) {
            return Err(format!("give 1 to {MAX_DAYS} days, or null to keep everything"));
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
    /// The retention that is in force now.
    pub days: Option<i32>,
    /// Retention has removed the runs before this time. Their totals are kept, and never change again.
    pub removed_before: Option<Timestamp>,
}

impl Retention {
    /// The time before which nothing is accepted or computed again. It stays at what was removed
    /// when retention is raised or turned off, since new runs there would contradict the frozen
    /// totals.
    pub fn horizon(&self, now: Timestamp) -> Option<Timestamp> {
        self.days.map(|days| days_before(now, days)).max(self.removed_before)
    }
}

pub fn days_before(now: Timestamp, days: i32) -> Timestamp {
    now.minus_seconds(i64::from(days) * 86_400)
}

/// What a retention removes when it starts, of the runs that are stored now. Their readings go with them.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetentionPreview {
    /// Null where retention is off, and removes nothing.
    pub retention_days: Option<i32>,
    /// When removal begins.
    pub starts_at: Option<Timestamp>,
    /// What is older than this time is removed at `startsAt`.
    pub before: Option<Timestamp>,
    /// Runs that were asked for through the API, and belong to no group.
    pub manual_runs: i64,
    /// The groups that would lose runs.
    pub groups: Vec<ExpiringRuns>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExpiringRuns {
    pub group_id: GroupId,
    /// Null for a deleted group.
    pub name: Option<String>,
    pub time_zone: Option<String>,
    pub runs: u64,
    /// Whether `runs` is estimated from a sample, as it is for a long history.
    pub is_estimate: bool,
    /// The times of the oldest and the newest of these runs.
    pub first_at: Timestamp,
    pub last_at: Timestamp,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i32) -> Timestamp {
        Timestamp::YEAR_2000.plus_seconds(number * 86_400)
    }

    fn in_force(days: Option<i32>) -> RetentionSetting {
        RetentionSetting { days, starts_at: None, days_in_force: days }
    }

    #[test]
    fn keeping_less_waits_a_week_and_keeping_more_acts_at_once() {
        for old in [None, Some(400)] {
            let pending = in_force(old).changed_to(Some(4), day(0)).unwrap();
            assert_eq!(
                pending,
                RetentionSetting { days: Some(4), starts_at: Some(day(7)), days_in_force: old }
            );
            assert_eq!(pending.changed_to(Some(4), day(3)).unwrap(), pending);
            assert_eq!(
                pending.changed_to(Some(40), day(3)).unwrap(),
                RetentionSetting { days: Some(40), starts_at: Some(day(10)), days_in_force: old }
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
