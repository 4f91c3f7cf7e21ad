use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use contracts::{Advice, GroupId, Opportunity};
use platform::http::{Path, Problem, Reply, Viewer};
use thermo::insight::{Measure, Scenario, Yearly, savings};

use super::find_group;
use super::insight::{parameters_of, prices};
use crate::calendar::Calendar;
use crate::operation::LastYear;
use crate::{Runs, history, summary};

const IDLE_ASSUMPTION: &str = "Half of the energy bought while idle, or between batches, is saved by shutting down or banking sooner.";
/// Of the year's energy.
const LEAST_IDLE_SAVING: f64 = 0.001;

/// See what a unit could save
///
/// Each measure is computed by the model on a typical recent run, at the same load.
#[utoipa::path(get, path = "/api/v1/groups/{id}/savings", tag = "Insight",
    responses((status = 200, description = "404 until the unit has an `ok` run", body = Advice)))]
pub async fn get_savings(
    Viewer(member): Viewer,
    State(runs): State<Arc<Runs>>,
    Path(id): Path<GroupId>,
) -> Reply<Json<Advice>> {
    let no_run = || Problem::not_found("run: the group has none yet that is ok");
    let (group, zone) = find_group(&runs, member, id).await?;
    let group = group.ok_or_else(no_run)?;
    let year = LastYear::of(&runs, group.key, &zone).await?.ok_or_else(no_run)?;
    let at = year.typical_run(&runs, group.key).await?.ok_or_else(no_run)?;
    let run = history::last_until(&runs, group, at).await?.ok_or_else(no_run)?;
    let (prices, operation) = (prices(&runs, member).await?, year.operation);
    let tariff = prices.tariff(run.dataset_id);

    // A moment inside a batch has no load to hold, and still tells what the kiln buys.
    let (found, now) = match run.batch {
        None => (savings(&parameters_of(&run)?), Scenario::of(parameters_of(&run)?)),
        Some(_) => {
            let mut parameters = thermo::Parameters::parse(run.calculation_type, &run.inputs)?;
            parameters.enter_batch();
            (Vec::new(), Scenario::of(parameters))
        }
    };
    let books =
        summary::books(&runs, group.key, operation.from..operation.to, Calendar::Whole, &zone)
            .await?;
    let idle_kwh =
        books.pages.values().map(|page| page.totals.idle_kwh()).sum::<f64>() * year.to_a_year();
    let running_kwh =
        now.consumption().map_or(0.0, |consumption| consumption.kwh() * operation.hours_per_year);
    let share = |yearly: &Yearly| yearly.kwh() / (running_kwh + idle_kwh);
    let mut savings = Vec::new();
    for saving in found {
        let yearly = saving.saved.over(operation.hours_per_year, &tariff);
        savings.push(Opportunity {
            measure: saving.measure,
            assumption: saving.assumption.to_owned(),
            changes: saving.changes,
            dew_point: saving.dew_point,
            efficiency_after: saving.after.balance.efficiency(),
            share: share(&yearly),
            yearly,
            doubt: None,
        });
    }
    let while_idle = now
        .consumption()
        .map(|consumption| consumption.over(idle_kwh / 2.0 / consumption.kwh(), &tariff));
    savings.extend(while_idle.filter(|yearly| share(yearly) > LEAST_IDLE_SAVING).map(|yearly| {
        Opportunity {
            measure: Measure::LessIdleFiring,
            assumption: IDLE_ASSUMPTION.to_owned(),
            changes: Vec::new(),
            dew_point: None,
            efficiency_after: None,
            share: share(&yearly),
            yearly,
            doubt: None,
        }
    }));
    let all_priced = savings.iter().all(|saving| saving.yearly.cost.is_some());
    let worth = |saving: &Opportunity| {
        saving.yearly.cost.filter(|_| all_priced).unwrap_or(saving.yearly.kwh())
    };
    savings.sort_by(|one, other| worth(other).total_cmp(&worth(one)));
    Ok(Json(Advice {
        run_id: run.id,
        operation,
        currency: prices.currency,
        savings,
        doubts: Vec::new(),
    }))
}
