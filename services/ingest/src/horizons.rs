//! Each workspace's retention, in memory. While accounts is away the last known one holds.

use std::sync::Arc;

use contracts::{Timestamp, WorkspaceId};
use decode::Present;
use parking_lot::RwLock;
use platform::Runtime;
use platform::http::Peer;
use platform::retention::{self, Retentions};

#[derive(Default)]
pub struct Horizons(RwLock<Option<Retentions>>);

impl Horizons {
    /// The process is not ready until accounts has first answered.
    pub fn start(runtime: &Runtime, accounts: Peer) -> Arc<Self> {
        let horizons = Arc::<Self>::default();
        let polling = horizons.clone();
        let ready = runtime.needs("the list of retentions");
        runtime.every("the poll for retentions", retention::INGEST_POLL_PAUSE, move || {
            let (horizons, accounts, ready) = (polling.clone(), accounts.clone(), ready.clone());
            async move {
                let retentions = retention::fetch(&accounts).await?;
                *horizons.0.write() = Some(retentions);
                ready.set(true);
                Ok(())
            }
        });
        horizons
    }

    pub fn is_known(&self) -> bool {
        self.0.read().is_some()
    }

    pub fn present(&self, workspace: WorkspaceId, now: Timestamp) -> Present {
        let retention = self.0.read().as_ref().and_then(|all| all.get(&workspace).copied());
        Present { now, horizon: retention.and_then(|retention| retention.horizon(now)) }
    }
}
