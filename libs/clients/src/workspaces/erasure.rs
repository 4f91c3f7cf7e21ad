//! Erases a service's part of each deleted workspace, once its grace period has ended.

use contracts::WorkspaceId;
use platform::{JobQueue, Runtime};

use crate::AccountsClient;

/// Calls `erase` when `service` is the next of [`contracts::ERASING_SERVICES`]. It may be cancelled at
/// any point, and is then called again.
pub fn erase_deleted<State, Erasure>(
    runtime: &Runtime,
    service: &'static str,
    accounts: AccountsClient,
    state: State,
    erase: fn(State, WorkspaceId) -> Erasure,
) where
    State: Clone + Send + 'static,
    Erasure: Future<Output = anyhow::Result<()>> + Send + 'static,
{
    let round = move |(accounts, state): (AccountsClient, State)| async move {
        for workspace in accounts.due_erasures(service).await? {
            erase(state.clone(), workspace).await?;
            accounts.record_erasure(service, workspace).await?;
        }
        Ok(None)
    };
    let queue = JobQueue::new("the erasure of workspaces", &[super::TABLE]);
    queue.start(runtime, (accounts, state), round);
}
