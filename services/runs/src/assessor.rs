//! Computes a group's yearly figures in the background, so that a list of thousands only reads them.

use std::sync::Arc;

use contracts::{GroupRef, Member, Prices, Timestamp};
use domain::Opportunity;
use errors::{Outage, Reply};
use platform::{DueJobs, Job, Lease};
use thermo::insight::{Consumption, Yearly};
use uuid::Uuid;

use crate::Runs;
use crate::insight::last_year::LastYear;
use crate::model::Assessment;
use crate::routes::{YEARLY_COSTS_TOPIC, advice, zone_of};
use crate::store::assessments;

/// Figures are kept for a tenth of the history that they rest on, within these bounds.
const KEPT_SECONDS: [f64; 2] = [300.0, 3600.0];
/// A unit without figures is looked at again after this.
const UNKNOWN_SECONDS: f64 = 60.0;
/// Losses that are not measured explain about this share. More suggests a wrong or a missing input.
const MAX_UNEXPLAINED: f64 = 0.15;

pub struct Assessor(pub Arc<Runs>);

impl Job for Assessor {
    const NAME: &str = "yearly costs";
    const TOPICS: &[&str] = &[YEARLY_COSTS_TOPIC];

    async fn due(&self, _: Timestamp, _: &[Uuid]) -> anyhow::Result<DueJobs> {
        Ok(DueJobs { ids: assessments::due(self.0.pool()).await?, next_at: None })
    }

    async fn run(&self, lease: &Lease) -> anyhow::Result<()> {
        let runs = &self.0;
        let Some(group) = assessments::begin(runs.pool(), lease.id()).await? else { return Ok(()) };
        let figures = match assess(runs, group).await {
            Err(problem) if problem.status == 503 => anyhow::bail!(Outage("a service")),
            // Any other fault leaves the unit without figures, until they are due again.
            other => other.ok().flatten(),
        };
        let kept = figures.as_ref().map_or(UNKNOWN_SECONDS, |Assessment { operation, .. }| {
            (operation.to.seconds_since(operation.from) / 10.0)
                .clamp(KEPT_SECONDS[0], KEPT_SECONDS[1])
        });
        Ok(assessments::save(runs.pool(), group.id, figures, runs.now().plus_seconds(kept as i32))
            .await?)
    }
}

/// `None` for a group that is deleted or detached, or whose bought energy is not known.
async fn assess(runs: &Runs, group: GroupRef) -> Reply<Option<Assessment>> {
    let member = Member::reader_of(group.owner_id);
    let unit = runs.ingest.group(member, group.id).await?;
    let Some(dataset) = unit.as_ref().and_then(|unit| unit.dataset_id) else { return Ok(None) };
    let year = LastYear::of(runs, group.key, &zone_of(unit.as_ref())?).await?;
    let Some(year) = year.filter(|year| year.bought.kwh().is_normal()) else { return Ok(None) };
    let advice = advice(runs, member, group, &year, Prices::default()).await?;
    let (savings, mut doubts) =
        advice.map(|advice| (advice.savings, advice.doubts)).unwrap_or_default();
    if year.unexplained > MAX_UNEXPLAINED {
        let share = notation::percent(year.unexplained);
        doubts.push(format!("the balance does not show where {share} of the bought energy goes"));
    }
    let saved = |Opportunity { measure, yearly, .. }| {
        let Yearly { fuel_kwh, electric_kwh, heat_kwh, .. } = yearly;
        (measure, Consumption { fuel_kwh, electric_kwh, heat_kwh, ..Consumption::default() })
    };
    Ok(Some(Assessment {
        dataset,
        operation: year.operation,
        bought: year.bought,
        lost_kwh: year.lost_kwh,
        savings: savings.into_iter().map(saved).collect(),
        doubts,
    }))
}
