//! Alert rules and their state, and comments on alerts and datasets.

mod comment;
mod evaluation;
mod follow_up;
mod lifecycle;
mod observer;
mod replicas;
mod routes;
mod rule;
mod sensors;
mod silence;
mod store;
mod vigil;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bus::Bus;
use contracts::{OBSERVATIONS, USER_EVENTS};
use platform::http::Peer;
use platform::outbox::Outbox;
use platform::{JobQueue, Runtime, closure};
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;

pub static MIGRATOR: Migrator = sqlx::migrate!();

const POLL_PAUSE: Duration = Duration::from_millis(500);

struct Alerts {
    runtime: Runtime,
    outbox: Outbox,
    datasets: Peer,
    ingest: Peer,
}

pub fn openapi() -> OpenApi {
    routes::all().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, accounts: Peer, datasets: Peer, ingest: Peer) -> Router {
    let outbox = Outbox::new("alerts", &runtime.clock);
    bus.relay(outbox.clone());
    let alerts = Arc::new(Alerts { runtime: runtime.clone(), outbox, datasets, ingest });
    bus.consume(OBSERVATIONS, observer::Observer(alerts.clone()));
    bus.consume(USER_EVENTS, replicas::Names(runtime.database.clone()));
    let copying = alerts.clone();
    runtime
        .every("the poll for groups", POLL_PAUSE, move || replicas::copy_roster(copying.clone()));
    JobQueue::new("the follow-up of alerts", &["alerts.alerts", "alerts.rules"]).start(
        runtime,
        alerts.clone(),
        follow_up::work,
    );
    let pool = runtime.database.clone();
    closure::erase_in_turn(runtime, "alerts", accounts, move |workspace| {
        store::erase(pool.clone(), workspace)
    });
    routes::all().with_state(alerts).into()
}
