//! Workspaces that are suspended or deleted, as accounts has them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use contracts::{Caller, WorkspaceId};
use parking_lot::RwLock;

use crate::Runtime;
use crate::http::Peer;

pub const CLOSED_PATH: &str = "/internal/closed-workspaces";
/// Below it, by service: a GET lists the workspaces to erase, and a POST of one says that it is done.
pub const ERASURES_PATH: &str = "/internal/erasures";
/// In turn, since the calculator asks ingest for a workspace's groups, and alerts copies from it.
pub const ERASING_SERVICES: [&str; 7] =
    ["calculator", "runs", "ingest", "datasets", "alerts", "sender", "dispatcher"];

const CLOSED_POLL_PAUSE: Duration = Duration::from_millis(400);
const ERASURE_POLL_PAUSE: Duration = Duration::from_secs(2);

/// In memory. While accounts is away the last known list holds.
#[derive(Default)]
pub struct ClosedWorkspaces(RwLock<Option<HashSet<WorkspaceId>>>);

impl ClosedWorkspaces {
    /// The process is not ready until accounts has first answered.
    pub fn start(runtime: &Runtime, accounts: Peer) -> Arc<Self> {
        let closed = Arc::<Self>::default();
        let (polling, ready) = (closed.clone(), runtime.needs("the list of closed workspaces"));
        runtime.every("the poll for closed workspaces", CLOSED_POLL_PAUSE, move || {
            let (closed, accounts, ready) = (polling.clone(), accounts.clone(), ready.clone());
            async move {
                let list = accounts.get(Caller::Service, CLOSED_PATH).await?;
                *closed.0.write() =
                    Some(list.context("accounts has no list of closed workspaces")?);
                ready.set(true);
                Ok(())
            }
        });
        closed
    }

    pub fn contains(&self, workspace: WorkspaceId) -> bool {
        self.0.read().as_ref().is_some_and(|closed| closed.contains(&workspace))
    }

    /// False until accounts has first answered.
    pub fn is_known(&self) -> bool {
        self.0.read().is_some()
    }
}

/// Calls `erase` for each deleted workspace whose grace has ended, when it is this service's turn.
/// It may be stopped at any point, and is then called again.
pub fn erase_in_turn<Erasure>(
    runtime: &Runtime,
    service: &'static str,
    accounts: Peer,
    erase: impl Fn(WorkspaceId) -> Erasure + Send + Sync + 'static,
) where
    Erasure: Future<Output = anyhow::Result<()>> + Send,
{
    let shared = Arc::new((format!("{ERASURES_PATH}/{service}"), accounts, erase));
    runtime.every("the erasure of workspaces", ERASURE_POLL_PAUSE, move || {
        let shared = shared.clone();
        async move {
            let (path, accounts, erase) = &*shared;
            let due: Option<Vec<WorkspaceId>> = accounts.get(Caller::Service, path).await?;
            for workspace in due.context("accounts has no list of erasures")? {
                erase(workspace).await?;
                accounts.tell::<()>(path, &workspace).await?;
            }
            Ok(())
        }
    });
}
