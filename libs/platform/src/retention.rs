//! How long each workspace keeps its readings and runs, as accounts has it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use contracts::{Caller, Timestamp, WorkspaceId};
use parking_lot::Mutex;

use crate::Runtime;
use crate::http::Peer;

/// Where accounts serves the [`Retentions`].
pub const PATH: &str = "/internal/retentions";
/// How often ingest asks. Accounts answers a change only after twice this, so that it is in force.
pub const INGEST_POLL_PAUSE: Duration = Duration::from_millis(250);
const POLL_PAUSE: Duration = Duration::from_secs(2);
/// Gives a reading that was accepted just above the horizon the time to be saved.
const GRACE_SECONDS: i32 = 3600;

/// In days, of the workspaces that have one.
pub type Retentions = HashMap<WorkspaceId, i32>;

pub async fn fetch(accounts: &Peer) -> anyhow::Result<Retentions> {
    accounts.get(Caller::Service, PATH).await?.context("accounts has no list of retentions")
}

/// Nothing older is accepted or computed again.
pub fn horizon(now: Timestamp, days: i32) -> Timestamp {
    now.minus_seconds(i64::from(days) * 86_400)
}

/// Calls `remove` with the time before which a workspace's data is to go, whenever that time moves.
/// It may be stopped at any point, and is then called again.
pub fn enforce<Removal>(
    runtime: &Runtime,
    name: &'static str,
    accounts: Peer,
    remove: impl Fn(WorkspaceId, Timestamp) -> Removal + Send + Sync + 'static,
) where
    Removal: Future<Output = anyhow::Result<()>> + Send,
{
    let shared = Arc::new((runtime.clock.clone(), accounts, remove, Mutex::new(HashMap::new())));
    runtime.every(name, POLL_PAUSE, move || {
        let shared = shared.clone();
        async move {
            let (clock, accounts, remove, done) = &*shared;
            let mut outcome = Ok(());
            for (workspace, days) in fetch(accounts).await? {
                let cut = horizon(clock.now(), days).minus_seconds(GRACE_SECONDS).quarter_hour();
                if done.lock().get(&workspace) != Some(&cut) {
                    match remove(workspace, cut).await {
                        Ok(()) => drop(done.lock().insert(workspace, cut)),
                        failure => outcome = failure,
                    }
                }
            }
            outcome
        }
    });
}
