//! A typed client for each service, and the work that every service does for the workspaces.
//!
//! A method that takes a `Member` sees only that member's workspace, and gives `None` for a 404.
//! Errors are those of [`JsonClient`].

mod accounts;
mod alerts;
mod calculator;
mod datasets;
mod ingest;
mod runs;
mod sender;
pub mod workspaces;

use platform::http::{JsonClient, Peer};

pub trait Client: From<Peer> {
    /// The service's name, as `heatbalance serve` takes it.
    const SERVICE: &str;
}

/// Finds a service by its name, in this process or in another.
pub struct Peers<'a>(pub &'a dyn Fn(&'static str) -> anyhow::Result<Peer>);

impl Peers<'_> {
    pub fn client<C: Client>(&self) -> anyhow::Result<C> {
        (self.0)(C::SERVICE).map(C::from)
    }
}

macro_rules! clients {
    ($($client:ident: $service:literal),*) => {$(
        #[derive(Clone)]
        pub struct $client(JsonClient);

        impl Client for $client {
            const SERVICE: &str = $service;
        }

        impl From<Peer> for $client {
            fn from(peer: Peer) -> Self {
                Self(JsonClient::new(peer))
            }
        }
    )*};
}

clients!(
    AccountsClient: "accounts",
    AlertsClient: "alerts",
    CalculatorClient: "calculator",
    DatasetsClient: "datasets",
    IngestClient: "ingest",
    RunsClient: "runs",
    SenderClient: "sender"
);

/// The deadline of calls that the gateway waits for, so that a sensor has its 503 within 5 s.
const GATEWAY_DEADLINE: std::time::Duration = std::time::Duration::from_secs(3);
