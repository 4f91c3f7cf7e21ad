//! From events to notifications: timers, templates, channels and the delivery log.

mod action;
mod attempt;
mod audience;
mod budget;
mod channel;
mod consumer;
mod courier;
mod delivery;
mod duty;
mod notice;
mod registry;
mod routes;
mod schedule;
mod store;
mod template;
mod timers;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bus::Bus;
use contracts::{ChannelId, DeliveryId, EVENTS};
use outbound::{Egress, Outbound};
use parking_lot::Mutex;
use platform::closure::{self, ClosedWorkspaces};
use platform::http::{Peer, PublicUrl};
use platform::outbox::Outbox;
use platform::{Allowances, Runtime};
use sqlx::migrate::Migrator;
use tokio::sync::watch;
use utoipa::openapi::OpenApi;

pub static MIGRATOR: Migrator = sqlx::migrate!();

const LOG_KEPT_SECONDS: i32 = 90 * 86_400;

pub struct Peers {
    pub accounts: Peer,
    pub datasets: Peer,
    pub ingest: Peer,
    pub alerts: Peer,
    pub sender: Peer,
}

struct Dispatcher {
    runtime: Runtime,
    bus: Bus,
    peers: Peers,
    outbox: Outbox,
    allowances: Allowances,
    closed: Arc<ClosedWorkspaces>,
    public_url: PublicUrl,
    outbound: Outbound,
    /// False while this process is older than the operator allows.
    on_duty: watch::Receiver<bool>,
    running_attempts: Mutex<BTreeSet<(ChannelId, DeliveryId)>>,
}

pub fn openapi() -> OpenApi {
    routes::document::open_channel_settings(routes::all().into_openapi())
}

pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    peers: Peers,
    public_url: PublicUrl,
    egress: Egress,
) -> Router {
    let dispatcher = Arc::new(Dispatcher {
        runtime: runtime.clone(),
        bus: bus.clone(),
        outbox: Outbox::new("dispatcher", &runtime.clock),
        allowances: Allowances::start(runtime, "dispatcher"),
        closed: ClosedWorkspaces::start(runtime, peers.accounts.clone()),
        peers,
        public_url,
        outbound: Outbound::new(egress, runtime.clock.clone()),
        on_duty: duty::start(runtime),
        running_attempts: Mutex::default(),
    });
    bus.relay(dispatcher.outbox.clone());
    bus.gauge_queues();
    // At zero, so that the first of each is seen as a rise.
    for status in ["delivered", "waiting", "failed", "held"] {
        metrics::counter!("heatbalance_delivery_outcomes_total", "status" => status).increment(0);
    }
    bus.consume_while(dispatcher.on_duty.clone(), EVENTS, consumer::Consumer(dispatcher.clone()));
    courier::start(&dispatcher);
    timers::start(&dispatcher);
    let (pool, clock) = (runtime.database.clone(), runtime.clock.clone());
    runtime.every("the expiry of the delivery log", Duration::from_secs(600), move || {
        store::events::expire(pool.clone(), clock.now().minus_seconds(LOG_KEPT_SECONDS))
    });
    let (pool, accounts) = (runtime.database.clone(), dispatcher.peers.accounts.clone());
    closure::erase_in_turn(runtime, "dispatcher", accounts, move |workspace| {
        store::erase(pool.clone(), workspace)
    });
    routes::all().with_state(dispatcher).into()
}
