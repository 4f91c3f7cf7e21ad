//! The routes for measures, and their verified savings.

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{GroupId, MeasureId, Member, TimeOrDate, Timestamp};
use domain::{InstalledMeasure, VerifiedMeasure};
use errors::{Problem, Reply};
use platform::http::{
    Body, Engineer, Name, OtherFields, Page, PagedQuery, Paging, Path, Query, Viewer, created,
    deleted,
};
use serde::Deserialize;
use thermo::insight::LoadKind;
use utoipa::{IntoParams, ToSchema};

use super::{find_unit, group_in_ingest};
use crate::insight::verification::verify;
use crate::query::zone_of;
use crate::store::measures as store;
use crate::{AppState, Runs};

const MAX_MEASURES_OF_GROUP: usize = 200;
/// What a measure's answer has beside its own fields, so that it can be sent back as it was read.
const READ_ONLY: [&str; 18] = [
    "id",
    "createdAt",
    "doubts",
    "baseline",
    "reportingFrom",
    "reportingTo",
    "boughtKwh",
    "expectedKwh",
    "savedKwh",
    "plusMinusKwh",
    "savedShare",
    "savedCost",
    "plusMinusCost",
    "savedCo2Kg",
    "plusMinusCo2Kg",
    "currency",
    "payback",
    "periods",
];

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MeasureDraft {
    group_id: GroupId,
    name: Name,
    /// A time, or a date for the start of that day in the group's zone.
    #[schema(value_type = String)]
    installed_at: TimeOrDate,
    /// By default a year before, or when the unit's measure before it was installed if that is later.
    #[schema(value_type = Option<String>)]
    baseline_from: Option<TimeOrDate>,
    /// What it cost, in the workspace's currency.
    cost: Option<f64>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

async fn find(runs: &Runs, member: Member, id: MeasureId) -> Reply<InstalledMeasure> {
    store::find(runs.pool(), member.workspace, id)
        .await?
        .ok_or_else(|| Problem::not_found("measure"))
}

async fn save(
    runs: &Arc<Runs>,
    member: Member,
    before: Option<InstalledMeasure>,
    draft: MeasureDraft,
) -> Reply<VerifiedMeasure> {
    draft.other.allow_only(&READ_ONLY)?;
    let unit = group_in_ingest(runs, member, draft.group_id)
        .await
        .map_err(|problem| problem.at("groupId"))?;
    if unit.is_meter() {
        return Err(Problem::invalid(
            "groupId",
            "a meter has no load to compare with; give a unit",
        ));
    }
    let zone = zone_of(Some(&unit))?;
    let installed_at = draft.installed_at.in_zone(&zone);
    let baseline_from = draft.baseline_from.map(|from| from.in_zone(&zone).max(Timestamp::EPOCH));
    if !(Timestamp::YEAR_2000..Timestamp::FAR_FUTURE).contains(&installed_at) {
        return Err(Problem::invalid("installedAt", "give a time from the year 2000 on"));
    }
    if baseline_from.is_some_and(|from| from >= installed_at) {
        return Err(Problem::invalid("baselineFrom", "is not before `installedAt`"));
    }
    if draft.cost.is_some_and(|cost| !(0.0..=1e15).contains(&cost)) {
        return Err(Problem::invalid("cost", "give a number from 0 up"));
    }
    if before.is_none()
        && store::of_group(runs.pool(), unit.id).await?.len() >= MAX_MEASURES_OF_GROUP
    {
        return Err(Problem::conflict(format!("a unit can have {MAX_MEASURES_OF_GROUP} measures")));
    }
    // Who does not see the cost cannot erase it.
    let cost = draft
        .cost
        .or(before.as_ref().filter(|_| !member.sees_costs()).and_then(|before| before.cost));
    let (id, created_at) = before.map_or_else(
        || (runs.runtime.clock.new_id(), runs.now()),
        |before| (before.id, before.created_at),
    );
    let measure = InstalledMeasure {
        id,
        group_id: unit.id,
        name: draft.name.0,
        installed_at,
        baseline_from,
        cost,
        created_at,
    };
    store::save(runs.pool(), member.workspace, &measure).await?;
    verified(runs, member, measure, SavingQuery::default()).await
}

async fn verified(
    runs: &Arc<Runs>,
    member: Member,
    measure: InstalledMeasure,
    query: SavingQuery,
) -> Reply<VerifiedMeasure> {
    let (group, unit) = find_unit(runs, member, measure.group_id).await?;
    let zone = zone_of(Some(&unit))?;
    let until = query.to.map_or(runs.now(), |to| to.in_zone(&zone).min(runs.now()));
    verify(
        runs,
        member,
        shown_to(member, measure),
        (&unit, group.map(|group| group.key)),
        until,
        query.load,
    )
    .await
}

fn shown_to(member: Member, measure: InstalledMeasure) -> InstalledMeasure {
    InstalledMeasure { cost: measure.cost.filter(|_| member.sees_costs()), ..measure }
}

/// Record a measure that was taken to save energy
#[utoipa::path(post, path = "/api/v1/measures", tag = "Sites", request_body = MeasureDraft,
    responses((status = 201, description = "The measure", body = VerifiedMeasure)))]
pub async fn create_measure(
    Engineer(member): Engineer,
    runs: AppState,
    Body(draft): Body<MeasureDraft>,
) -> Reply<Response> {
    save(&runs, member, None, draft).await.map(created)
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MeasureFilter {
    group_id: Option<GroupId>,
}

/// List measures
#[utoipa::path(get, path = "/api/v1/measures", tag = "Sites", params(MeasureFilter, Paging),
    responses((status = 200, description = "Oldest first, without their savings", body = Page<InstalledMeasure>)))]
pub async fn list_measures(
    Viewer(member): Viewer,
    runs: AppState,
    PagedQuery(filter, paging): PagedQuery<MeasureFilter>,
) -> Reply<Json<Page<InstalledMeasure>>> {
    let measures = store::list(
        runs.pool(),
        member.workspace,
        filter.group_id,
        paging.after_id()?,
        paging.rows()?,
    )
    .await?;
    paging
        .page(measures.into_iter().map(|measure| shown_to(member, measure)).collect(), |measure| {
            measure.id
        })
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SavingQuery {
    /// The end of the days that are compared with the baseline: a time or a date. By default now.
    #[param(value_type = Option<String>)]
    to: Option<TimeOrDate>,
    /// `product` or `useful` heat. By default the product, if every day has one.
    #[param(inline)]
    load: Option<LoadKind>,
}

/// Read a measure and its verified saving
///
/// The whole days after it are compared with a baseline of the days before, by load and weather.
#[utoipa::path(get, path = "/api/v1/measures/{id}", tag = "Sites", params(SavingQuery),
    responses((status = 200, description = "The measure", body = VerifiedMeasure)))]
pub async fn get_measure(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<MeasureId>,
    Query(query): Query<SavingQuery>,
) -> Reply<Json<VerifiedMeasure>> {
    verified(&runs, member, find(&runs, member, id).await?, query).await.map(Json)
}

/// Replace a measure
#[utoipa::path(put, path = "/api/v1/measures/{id}", tag = "Sites", request_body = MeasureDraft,
        responses((status = 200, description = "The measure", body = VerifiedMeasure)))]
pub async fn replace_measure(
    Engineer(member): Engineer,
    runs: AppState,
    Path(id): Path<MeasureId>,
    Body(draft): Body<MeasureDraft>,
) -> Reply<Json<VerifiedMeasure>> {
    save(&runs, member, Some(find(&runs, member, id).await?), draft).await.map(Json)
}

/// Delete a measure
#[utoipa::path(delete, path = "/api/v1/measures/{id}", tag = "Sites", responses((status = 204, description = "Deleted")))]
pub async fn delete_measure(
    Engineer(member): Engineer,
    runs: AppState,
    Path(id): Path<MeasureId>,
) -> Reply<StatusCode> {
    deleted(store::delete(runs.pool(), member.workspace, id).await?, "measure")
}
