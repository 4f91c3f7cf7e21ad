//! The routes that search the delivery log and replay deliveries.

use axum::Json;
use axum::http::StatusCode;
use contracts::{DeliveryId, Member};
use errors::{Problem, Reply};
use platform::http::{Body, Engineer, Page, Paging, Path, Query, check_range};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::model::{Delivery, Status};
use crate::store::log::{self as store, DeliveryFilter};
use crate::{AppState, Dispatcher};

const SEARCH_PAGE_ROWS: i64 = 500;

pub async fn find(dispatcher: &Dispatcher, member: Member, id: DeliveryId) -> Reply<Delivery> {
    let filter = DeliveryFilter { id: Some(id), ..DeliveryFilter::default() };
    let found = store::search(dispatcher.pool(), member, &filter, Uuid::max(), 1).await?.pop();
    found.ok_or_else(|| Problem::not_found("delivery"))
}

/// Search the delivery log
///
/// It keeps 90 days. The instance administrator also sees the mail about users' accounts.
#[utoipa::path(get, path = "/api/v1/deliveries", tag = "Notifications", params(DeliveryFilter),
    responses((status = 200, description = "Newest first", body = Page<Delivery>)))]
pub async fn list_deliveries(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Query(filter): Query<DeliveryFilter>,
) -> Reply<Json<Page<Delivery>>> {
    check_range(filter.from, filter.to)?;
    let paging = Paging { limit: filter.limit, cursor: filter.cursor.clone() };
    let before = paging.before_id()?;
    let found = store::search(dispatcher.pool(), member, &filter, before, paging.rows()?).await?;
    paging.page(found, |delivery| delivery.id)
}

/// Read a delivery
#[utoipa::path(get, path = "/api/v1/deliveries/{id}", tag = "Notifications",
    responses((status = 200, description = "With each attempt's outcome", body = Delivery)))]
pub async fn get_delivery(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<DeliveryId>,
) -> Reply<Json<Delivery>> {
    find(&dispatcher, member, id).await.map(Json)
}

/// Replay a delivery
///
/// It keeps its id and its count of attempts. It is exempt from the storm limit, but not from the mail cap.
#[utoipa::path(post, path = "/api/v1/deliveries/{id}/replay", tag = "Notifications",
    responses((status = 202, description = "The delivery, due again", body = Delivery)))]
pub async fn replay_delivery(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<DeliveryId>,
) -> Reply<(StatusCode, Json<Delivery>)> {
    let seen = (id, find(&dispatcher, member, id).await?.status);
    store::replay(dispatcher.pool(), &[seen], dispatcher.now()).await?;
    let delivery = find(&dispatcher, member, id).await?;
    if delivery.channel_id.is_none() {
        return Err(Problem::conflict("there is no channel for it"));
    }
    Ok((StatusCode::ACCEPTED, Json(delivery)))
}

#[derive(Serialize, ToSchema)]
pub struct Replayed {
    /// How many are due again, which leaves out those that have no channel.
    replayed: u64,
}

/// Replay every delivery that matches
///
/// Without `status`, it replays those that are `failed`, `held` or `waiting`.
#[utoipa::path(post, path = "/api/v1/deliveries/replay", tag = "Notifications", request_body = DeliveryFilter,
    responses((status = 202, description = "How many are due again", body = Replayed)))]
pub async fn replay_deliveries(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Body(filter): Body<DeliveryFilter>,
) -> Reply<(StatusCode, Json<Replayed>)> {
    check_range(filter.from, filter.to)?;
    let is_wanted = |delivery: &&Delivery| {
        filter.status.is_some()
            || matches!(delivery.status, Status::Failed | Status::Held | Status::Waiting)
    };
    let mut before = Uuid::max();
    let mut ids = Vec::new();
    loop {
        let found =
            store::search(dispatcher.pool(), member, &filter, before, SEARCH_PAGE_ROWS).await?;
        let Some(last) = found.last() else { break };
        before = last.id.0;
        ids.extend(found.iter().filter(is_wanted).map(|delivery| (delivery.id, delivery.status)));
    }
    // They are replayed all at once, so that they are sent in their order.
    let replayed = store::replay(dispatcher.pool(), &ids, dispatcher.now()).await?;
    Ok((StatusCode::ACCEPTED, Json(Replayed { replayed })))
}
