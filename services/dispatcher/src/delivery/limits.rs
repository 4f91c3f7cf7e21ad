//! The monthly mail cap, and the storm limit: the most messages to one recipient in 10 minutes.

use contracts::Timestamp;
use jiff::ToSpan;
use jiff::tz::TimeZone;

use crate::model::Medium;
use crate::store::queue::Claimed;
use crate::store::settings::DispatchSettings;
use crate::{Dispatcher, store};

const STORM_WINDOW_SECONDS: i32 = 600;

fn next_month(now: Timestamp) -> anyhow::Result<Timestamp> {
    let today = jiff::Timestamp::from_microsecond(now.0)?.to_zoned_datetime(TimeZone::UTC).date();
    let first_day = today.first_of_month().checked_add(1.month())?;
    Ok(first_day.to_zoned_datetime(TimeZone::UTC)?.timestamp().into())
}

impl Dispatcher {
    /// Counts a delivery once, or returns the limit that holds it back.
    /// A replay is exempt from the storm limit only.
    pub async fn count_against_limits(
        &self,
        claimed: &Claimed<'_>,
        medium: Medium,
        address: &str,
        settings: &DispatchSettings,
    ) -> anyhow::Result<Option<String>> {
        if claimed.counted || matches!(medium, Medium::Machine | Medium::Profile) {
            return Ok(None);
        }
        let now = self.now();
        let DispatchSettings { storm_limit, monthly_mail_cap, .. } = *settings;
        let workspace = claimed.event.owner_id.map(|id| id.0).unwrap_or_default();
        let quota_key = format!("{workspace} {:?}", claimed.payload.budget);
        let mut transaction = self.pool().begin().await?;
        if !claimed.replayed {
            let key = format!("storm {quota_key} {}", address.to_lowercase());
            let window = now..now.plus_seconds(STORM_WINDOW_SECONDS);
            if self.quotas.take(&mut *transaction, &key, storm_limit, window).await?.is_err() {
                return Ok(Some(format!(
                    "the storm limit: this recipient has had {storm_limit} messages within 10 minutes"
                )));
            }
        }
        if matches!(medium, Medium::Mail | Medium::Phone) {
            let key = format!("{medium:?} {quota_key}");
            let taken =
                self.quotas.take(&mut *transaction, &key, monthly_mail_cap, now..next_month(now)?);
            if let Err(until) = taken.await? {
                return Ok(Some(format!(
                    "the monthly mail cap of {monthly_mail_cap} is used up until {until}"
                )));
            }
        }
        store::queue::mark_counted(&mut transaction, claimed.id).await?;
        transaction.commit().await?;
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cap_starts_anew_with_the_month_in_utc() {
        let next = super::next_month("2026-12-31T23:59:59Z".parse().unwrap()).unwrap();
        assert_eq!(next.to_string(), "2027-01-01T00:00:00Z");
    }
}
