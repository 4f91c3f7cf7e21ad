//! The routes for a group's latest run, summary and trend, and those that reports are made from.

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use contracts::{GroupId, HeatingValueBasis, Lane, TimeOrDate, Timestamp};
use domain::{BucketSize, ReportBasis, ReportQuery, Run, Shift, Summary, Trend};
use errors::{Problem, Reply};
use jiff::tz::TimeZone;
use platform::http::{Body, Internal, Path, Query, Viewer, range_in_zone};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{find_group, find_unit};
use crate::AppState;
use crate::query::pricing::{Pricing, plant_around};
use crate::query::summary_request::SummaryRequest;
use crate::query::{latest, reader, report_basis, summary, trend, zone_of};
use crate::store::history_changes;

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Comparison {
    PreviousYear,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SummaryQuery {
    /// Inclusive: a time, or a date for the start of that local day. By default the first run.
    #[param(value_type = Option<String>)]
    from: Option<TimeOrDate>,
    /// Exclusive, also as a date. By default the end of the last run.
    #[param(value_type = Option<String>)]
    to: Option<TimeOrDate>,
    /// In the group's or the site's zone, or in UTC if it has none. A week starts on Monday.
    #[param(inline)]
    bucket: Option<BucketSize>,
    /// The heating value that fuels count with. By default the higher.
    #[serde(default)]
    #[param(inline)]
    basis: HeatingValueBasis,
    /// Adds the same summary for a year earlier.
    #[param(inline)]
    pub compare: Option<Comparison>,
}

impl SummaryQuery {
    pub fn checked(&self, zone: TimeZone, shifts: &[Shift]) -> Reply<SummaryRequest> {
        SummaryRequest::new(
            range_in_zone(self.from, self.to, &zone)?,
            self.bucket,
            self.basis,
            zone,
            shifts,
        )
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LatestQuery {
    /// The latest at or before this time.
    at: Option<Timestamp>,
}

/// Read a group's latest run
///
/// Only this answer has `windowEfficiency` and `holdsUntil`.
#[utoipa::path(get, path = "/api/v1/groups/{id}/latest", tag = "Runs", params(LatestQuery),
    responses((status = 200, description = "The run with the greatest timestamp; 404 until there is one", body = Run)))]
pub async fn get_latest_run(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<GroupId>,
    Query(LatestQuery { at }): Query<LatestQuery>,
) -> Reply<Json<Run>> {
    let no_run = || Problem::not_found("run: the group has none yet");
    let group = find_group(&runs, member, id).await?.0.ok_or_else(no_run)?;
    latest::of(&runs, group, at).await?.map(Json).ok_or_else(no_run)
}

/// Sum up a group's energy
///
/// A run holds until the next one, for at most `maxAgeSeconds`, cut at the edges of the range or
/// the bucket. A meter gives its own differences, and a kiln its batches.
#[utoipa::path(get, path = "/api/v1/groups/{id}/summary", tag = "History", params(SummaryQuery),
    responses((status = 200, description = "The totals", body = Summary)))]
pub async fn get_summary(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<GroupId>,
    Query(query): Query<SummaryQuery>,
) -> Reply<Response> {
    let (group, unit) = find_unit(&runs, member, id).await?;
    let key = group.map(|group| group.key);
    let pricing = Pricing::of_group(&runs, member, Some(&unit)).await?;
    let request =
        query.checked(zone_of(Some(&unit))?, pricing.plant.shifts(unit.places.current.site_id))?;
    let _turn = runs.turn_for(member.workspace, &request).await?;
    let (mut summary, _) = summary::summarise(&runs, &pricing, &unit, key, &request).await?;
    if let Some(earlier) =
        query.compare.and_then(|_| request.a_year_before(summary.from, summary.to))
    {
        summary.previous_year =
            Some(Box::new(summary::summarise(&runs, &pricing, &unit, key, &earlier).await?.0));
    }
    // Writing the JSON is a part of its turn.
    let json = super::summary_json::body_of(summary).await?;
    Ok(([(CONTENT_TYPE, "application/json")], json).into_response())
}

/// Sum up what a meter counted
#[utoipa::path(get, path = "/api/v1/meters/{id}/summary", tag = "Sites", params(SummaryQuery),
    responses((status = 200, description = "As for a group", body = Summary)))]
pub async fn get_meter_summary(
    viewer: Viewer,
    runs: AppState,
    id: Path<GroupId>,
    query: Query<SummaryQuery>,
) -> Reply<Response> {
    get_summary(viewer, runs, id, query).await
}

pub async fn get_report_basis(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<GroupId>,
    Body(query): Body<ReportQuery>,
) -> Reply<Json<ReportBasis>> {
    let (group, unit) = find_unit(&runs, member, id).await?;
    let key = group.map(|group| group.key);
    let pricing = Pricing::new(query.prices, plant_around(&runs, member, Some(&unit)).await?);
    let request = SummaryRequest::new(
        (Some(query.from), Some(query.to)),
        query.bucket,
        query.basis,
        zone_of(Some(&unit))?,
        &[],
    )?;
    let (summary, totals) = summary::summarise(&runs, &pricing, &unit, key, &request).await?;
    let last = Timestamp(query.to.0 - 1);
    let rates = pricing.history(Some(id), last, &request.zone).at(last);
    let factors = [rates.electricity(1.0).co2_kg, rates.heat(1.0).co2_kg];
    Ok(Json(report_basis::of(&runs, key, summary, totals, factors).await?))
}

pub async fn list_changed_histories(
    _: Internal,
    runs: AppState,
    Path(since): Path<Timestamp>,
) -> Reply<Json<Vec<GroupId>>> {
    Ok(Json(history_changes::since(runs.pool(), since).await?))
}

/// Returns the savers' watermark: all runs that were queued before it are saved.
pub async fn get_saved_until(_: Internal, runs: AppState) -> Reply<Json<Timestamp>> {
    let queues = Lane::BOTH.map(Lane::save_run_queue);
    Ok(Json(bus::watermark(&runs.runtime, &queues).await?))
}

const MAX_POINTS: u32 = 2000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TrendQuery {
    /// A time or a date. By default the first run.
    #[param(value_type = Option<String>)]
    from: Option<TimeOrDate>,
    /// A time or a date. By default the end of the last run.
    #[param(value_type = Option<String>)]
    to: Option<TimeOrDate>,
    /// The step is the shortest that gives at most this many points, and never over a day. By default 800, up to 2,000.
    points: Option<u32>,
}

/// Read a group's figures over time
///
/// The mean, the minimum and the maximum of each figure, by steps of a second up to a day.
#[utoipa::path(get, path = "/api/v1/groups/{id}/trend", tag = "History", params(TrendQuery),
    responses((status = 200, description = "The steps that have a run", body = Trend)))]
pub async fn get_trend(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<GroupId>,
    Query(TrendQuery { from, to, points }): Query<TrendQuery>,
) -> Reply<Json<Trend>> {
    let points = Some(points.unwrap_or(800)).filter(|points| (1..=MAX_POINTS).contains(points));
    let points =
        points.ok_or_else(|| Problem::invalid("points", format!("give 1 to {MAX_POINTS}")))?;
    let (group, zone) = find_group(&runs, member, id).await?;
    let (from, to) = range_in_zone(from, to, &zone)?;
    let now = runs.now();
    let known = match group.filter(|_| from.is_none() || to.is_none()) {
        Some(group) => reader::extent(&runs, group.key).await?.unwrap_or(now..now),
        None => now..now,
    };
    let range = Timestamp::range(from.or(Some(known.start)), to.or(Some(known.end.min(now))));
    let calendar = trend::calendar_for(&range, points, &zone);
    let range = range.start..range.end.max(range.start);
    let series = match group {
        Some(group) => trend::points(&runs, group.key, &range, &calendar).await?,
        None => Vec::new(),
    };
    Ok(Json(trend::of(range, &calendar, &series)))
}
