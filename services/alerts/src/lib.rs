//! The alerts service: rules, their state, the alerts that they raise, and comments on alerts and datasets.

mod alert;
mod evaluation;
mod lifecycle;
mod routes;
mod rule;
mod store;
mod workers;

use std::sync::Arc;

use axum::Router;
use bus::Bus;
use clients::{AccountsClient, DatasetsClient, IngestClient, workspaces};
use contracts::{OBSERVATIONS, Timestamp, USER_EVENTS};
use platform::outbox::Outbox;
use platform::{JobQueue, Runtime, Worker};
use sqlx::PgPool;
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;

use crate::workers::{follow_up, observations, replicas};

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Alerts {
    runtime: Runtime,
    outbox: Outbox,
    datasets: DatasetsClient,
    ingest: IngestClient,
}

impl Alerts {
    fn pool(&self) -> &PgPool {
        &self.runtime.database
    }

    fn now(&self) -> Timestamp {
        self.runtime.clock.now()
    }
}

/// The extractor that gives a route the service.
type AppState = axum::extract::State<Arc<Alerts>>;

pub fn openapi() -> OpenApi {
    routes::all().into_openapi()
}

pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    accounts: AccountsClient,
    datasets: DatasetsClient,
    ingest: IngestClient,
) -> Router {
    let outbox = Outbox::new("alerts", &runtime.clock);
    bus.relay(outbox.clone());
    let alerts = Arc::new(Alerts { runtime: runtime.clone(), outbox, datasets, ingest });
    bus.consume(OBSERVATIONS, observations::ObservationConsumer(alerts.clone()));
    bus.consume(USER_EVENTS, replicas::UserConsumer(runtime.database.clone()));
    let group_changes = Worker::new("the copy of groups and devices", &["ingest.changes"]);
    group_changes.start(runtime, alerts.clone(), async |alerts| {
        replicas::copy_groups(&alerts).await?;
        Ok(None)
    });
    let jobs = JobQueue::start(runtime, "alerts");
    jobs.work_on(follow_up::FollowUps(alerts.clone()));
    workspaces::erase_deleted(&jobs, accounts, runtime.database.clone(), store::erase);
    routes::all().with_state(alerts).into()
}
