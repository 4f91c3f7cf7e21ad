//! The HTTP routes, and the look-ups of a group that they share.

mod batches;
mod drift;
mod groups;
mod insight;
mod latest;
mod measures;
mod receipts;
mod retention;
mod runs;
mod savings;
mod sensors;
mod sites;
mod summaries;
mod summary_json;
mod yearly_costs;

use std::collections::HashMap;
use std::sync::Arc;

use axum::routing::{get, post};
use contracts::{GroupId, GroupRef, Member, internal_paths as paths};
use domain::Group;
use errors::{Problem, Reply};
use jiff::tz::TimeZone;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::query::zone_of;
use crate::{Runs, store};

pub fn router() -> OpenApiRouter<Arc<Runs>> {
    OpenApiRouter::default()
        .routes(routes!(runs::create_run, runs::list_runs))
        .routes(routes!(runs::get_run))
        .routes(routes!(groups::get_latest_run))
        .routes(routes!(latest::list_latest_runs))
        .routes(routes!(groups::get_summary))
        .routes(routes!(summaries::list_summaries))
        .routes(routes!(groups::get_trend))
        .routes(routes!(insight::get_uncertainty))
        .routes(routes!(insight::what_if))
        .routes(routes!(savings::get_savings))
        .routes(routes!(yearly_costs::list_yearly_costs))
        .routes(routes!(sensors::list_sensors))
        .routes(routes!(drift::get_drift))
        .routes(routes!(batches::list_batches))
        .routes(routes!(receipts::get_receipt))
        .routes(routes!(retention::preview_retention))
        .routes(routes!(groups::get_meter_summary))
        .routes(routes!(sites::get_site_summary))
        .routes(routes!(sites::get_merit_order))
        .routes(routes!(measures::create_measure, measures::list_measures))
        .routes(routes!(measures::get_measure, measures::replace_measure, measures::delete_measure))
        .route(paths::REPORT_BASIS, post(groups::get_report_basis))
        .route(paths::SITE_REPORT_BASIS, post(sites::get_report_basis))
        .route(paths::CHANGED_HISTORIES, get(groups::list_changed_histories))
        .route(paths::SAVED_UNTIL, get(groups::get_saved_until))
        .route(paths::RECEIPT, get(receipts::get_receipt_state))
}

/// Asks ingest, which alone knows a group that has no runs yet, or whether one was deleted.
async fn group_in_ingest(runs: &Runs, member: Member, id: GroupId) -> Reply<Group> {
    runs.ingest.group(member, id).await?.ok_or_else(|| Problem::not_found("group"))
}

/// The group's reference, unless it has no runs yet, and the group.
async fn find_unit(runs: &Runs, member: Member, id: GroupId) -> Reply<(Option<GroupRef>, Group)> {
    let unit = group_in_ingest(runs, member, id).await?;
    Ok((store::groups::by_id(runs.pool(), member.workspace, id).await?, unit))
}

/// The group, unless it has no runs yet, and its zone.
async fn find_group(
    runs: &Runs,
    member: Member,
    id: GroupId,
) -> Reply<(Option<GroupRef>, TimeZone)> {
    let (group, unit) = find_unit(runs, member, id).await?;
    Ok((group, zone_of(Some(&unit))?))
}

/// The groups whose ids are listed with commas, or else all, in the order of their ids. Each comes
/// with its key, unless it has no runs yet.
async fn find_groups(
    runs: &Runs,
    member: Member,
    ids: Option<&str>,
) -> Reply<Vec<(Option<GroupRef>, Group)>> {
    let mut groups = runs.ingest.groups(member).await?;
    if let Some(reach) = runs.ingest.reach(member).await? {
        groups.retain(|group| reach.has(group.id.0));
    }
    if let Some(ids) = ids {
        let ids: Result<Vec<_>, _> =
            ids.split(',').map(|id| id.trim().parse().map(GroupId)).collect();
        let ids = ids.map_err(|_| {
            Problem::unparsable("give UUIDs, with commas between them").at("groupId")
        })?;
        groups.retain(|group| ids.contains(&group.id));
        if !ids.iter().all(|id| groups.iter().any(|group| group.id == *id)) {
            return Err(Problem::not_found("group").at("groupId"));
        }
    }
    groups.sort_by_key(|group| group.id.0);
    let with_runs = store::groups::list(runs.pool(), member.workspace, None, None).await?;
    let with_runs: HashMap<_, _> = with_runs.into_iter().map(|group| (group.id, group)).collect();
    Ok(groups.into_iter().map(|group| (with_runs.get(&group.id).copied(), group)).collect())
}
