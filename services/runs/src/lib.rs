//! The runs service: saves runs, and serves history, batches, summaries, exports and receipts.

mod aggregate;
mod assessor;
mod insight;
mod model;
mod permits;
mod query;
mod retention;
mod rollup_maker;
mod routes;
mod save;
mod store;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bus::Bus;
use clients::workspaces::{StatusFeed, Statuses};
use clients::{AccountsClient, CalculatorClient, DatasetsClient, IngestClient, Peers, workspaces};
use contracts::{GroupKey, Lane, Timestamp, WorkspaceId};
pub use model::{RunConfiguration, RunTable};
use parking_lot::Mutex;
use permits::Permits;
use platform::{Cache, JobQueue, Runtime};
use query::configs::ConfigCache;
use query::efficiency_window::WindowCache;
use query::summary_request::SummaryRequest;
use retention::report_frozen_totals;
use rollup_maker::UnsummedRuns;
use save::live::LiveForwarder;
use save::saver::Saver;
use sqlx::migrate::Migrator;
use sqlx::{PgPool, PgTransaction};
use store::{groups, receipts};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use utoipa::openapi::OpenApi;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Runs {
    runtime: Runtime,
    accounts: AccountsClient,
    datasets: DatasetsClient,
    ingest: IngestClient,
    calculator: CalculatorClient,
    configs: ConfigCache,
    forwarder: LiveForwarder,
    windows: WindowCache,
    snapshots: Semaphore,
    snapshots_of_workspace: Permits<Option<WorkspaceId>>,
    long_summaries: Permits<WorkspaceId>,
    owners: Cache<GroupKey, WorkspaceId>,
    making_rollups: Permits<GroupKey>,
    unsummed: Mutex<UnsummedRuns>,
}

/// Each snapshot holds a connection for as long as it reads, and the savers need theirs.
const MAX_SNAPSHOTS: usize = 5;
/// So that one workspace's long reads leave room for the others'.
const MAX_SNAPSHOTS_OF_WORKSPACE: usize = 3;

/// A transaction, and the permits that must live as long.
type Snapshot<'a> = (PgTransaction<'static>, (OwnedSemaphorePermit, SemaphorePermit<'a>));

impl Runs {
    fn now(&self) -> Timestamp {
        self.runtime.clock.now()
    }

    fn pool(&self) -> &PgPool {
        &self.runtime.database
    }

    /// Waits until the workspace's other summaries of thousands of buckets have ended, if this is one.
    /// Each takes a core and tens of megabytes.
    async fn turn_for(
        &self,
        workspace: WorkspaceId,
        request: &SummaryRequest,
    ) -> anyhow::Result<Option<OwnedSemaphorePermit>> {
        if !request.may_have_many_buckets(self.now()) {
            return Ok(None);
        }
        Ok(Some(self.long_summaries.acquire(workspace).await?))
    }

    /// Begins a transaction for a long read, which must not see half of a revision or of a removal.
    async fn snapshot(&self, group: GroupKey) -> anyhow::Result<Snapshot<'_>> {
        match self.owners.get(group, groups::owner(self.pool(), group)).await {
            Err(sqlx::Error::RowNotFound) => self.snapshot_for(None).await,
            owner => self.snapshot_for(Some(owner?)).await,
        }
    }

    async fn snapshot_for(&self, workspace: Option<WorkspaceId>) -> anyhow::Result<Snapshot<'_>> {
        let permit = (
            self.snapshots_of_workspace.acquire(workspace).await?,
            self.snapshots.acquire().await?,
        );
        let begin = self.pool().begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
        Ok((begin.await?, permit))
    }
}

/// The extractor that gives a route the service.
type AppState = axum::extract::State<Arc<Runs>>;

pub fn openapi() -> OpenApi {
    routes::router().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, peers: &Peers) -> anyhow::Result<Router> {
    let runs = Arc::new(Runs {
        runtime: runtime.clone(),
        accounts: peers.client()?,
        making_rollups: Permits::new(1),
        unsummed: Mutex::default(),
        owners: Cache::default(),
        long_summaries: Permits::new(1),
        snapshots_of_workspace: Permits::new(MAX_SNAPSHOTS_OF_WORKSPACE),
        configs: ConfigCache::new(runtime.database.clone(), peers.client()?),
        datasets: peers.client()?,
        ingest: peers.client()?,
        calculator: peers.client()?,
        forwarder: LiveForwarder::new(bus, peers.client()?),
        windows: Default::default(),
        snapshots: Semaphore::new(MAX_SNAPSHOTS),
    });
    let pool = runs.pool().clone();
    store::BLOCKS.start_sealing(runtime);
    rollup_maker::start(&runs);
    let jobs = JobQueue::start(runtime, "runs");
    workspaces::erase_deleted(&jobs, peers.client()?, pool, groups::erase);
    let statuses = Statuses::start_optional(runtime, StatusFeed(peers.client()?));
    workspaces::enforce_retention(&jobs, statuses, runs.clone());
    jobs.work_on(assessor::Assessor(runs.clone()));
    let daily = Duration::from_secs(86_400);
    runtime.every("the report of frozen totals", daily, runs.clone(), report_frozen_totals);
    for lane in Lane::BOTH {
        bus.consume(lane.save_run_queue(), Saver(runs.clone()));
    }
    runtime.expire("the expiry of receipts", |pool, now| {
        receipts::expire(pool, now.minus_seconds(receipts::KEPT_SECONDS))
    });
    Ok(routes::router().with_state(runs).into())
}
