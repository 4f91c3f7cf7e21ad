//! Starts the real binary and its servers, and drives it from outside.

mod adapter;
mod api;
mod brokers;
mod browser;
mod cluster;
mod envelope;
mod influxdb;
mod mail;
mod mosquitto;
mod process;
mod proxy;
mod receiver;
mod servers;
mod table_lock;
mod up;

use std::time::{Duration, Instant};

pub use adapter::Adapter;
pub use api::{
    Answer, Api, PASSWORD, Person, Unit, dryer_dataset, dryer_group, dryer_values, text,
};
pub use brokers::Brokers;
pub use browser::Browser;
pub use cluster::{ADMIN_TOKEN, ALL_ROLES, Cluster, Node, SECRET_KEY};
pub use envelope::envelope;
pub use influxdb::InfluxDb;
pub use mail::{MailServer, link_token};
pub use mosquitto::{Mosquitto, mqtt_client, mqtt_connection};
pub use process::{
    Outcome, Process, binary, free_port, port_of, signal, wait_for_port, without_settings,
};
pub use proxy::Proxy;
pub use receiver::{Received, Receiver};
pub use rustix::process::Signal;
pub use servers::Servers;
pub use table_lock::TableLock;
pub use up::Up;

/// Generous, since a test that passes never waits for it.
const DEADLINE: Duration = Duration::from_secs(120);
const POLL_PAUSE: Duration = Duration::from_millis(50);

/// Polls until `probe` gives something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + DEADLINE;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(POLL_PAUSE).await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}
