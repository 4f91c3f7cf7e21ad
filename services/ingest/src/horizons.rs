//! Each workspace's retention, in memory. While accounts is away the last known one holds.

use std::sync::Arc;

use contracts::{Timestamp, WorkspaceId};
use decode::Present;
use parking_lot::RwLock;
use platform::Runtime;
use platform::http::Peer;
use platform::retention::{self, Retentions};

#[derive(Default)]
pub struct Horizons(RwLock<Retentions>);

impl Horizons {
    pub fn start(runtime: &Runtime, accounts: Peer) -> Arc<Self> {
        let horizons = Arc::<Self>::default();
        let polling = horizons.clone();
        runtime.every("the poll for retentions", retention::INGEST_POLL_PAUSE, move || {
            let (horizons, accounts) = (polling.clone(), accounts.clone());
            async move {
                let retentions = retention::fetch(&accounts).await?;
                *horizons.0.write() = retentions;
                Ok(())
            }
        });
        horizons
    }

    pub fn present(&self, workspace: WorkspaceId, now: Timestamp) -> Present {
        Present {
            now,
            horizon: self.0.read().get(&workspace).and_then(|retention| retention.horizon(now)),
        }
    }
}
