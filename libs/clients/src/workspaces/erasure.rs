//! Erases a service's part of each deleted workspace, once its grace period has ended.

use std::time::Duration;

use contracts::{Timestamp, WorkspaceId};
use platform::{DueJobs, Job, JobQueue, Lease};
use uuid::Uuid;

use crate::AccountsClient;

/// Calls `erase` when the service is the next of [`contracts::ERASING_SERVICES`]. It may be cancelled at
/// any point, and is then called again.
pub fn erase_deleted<State, Erasure>(
    jobs: &JobQueue,
    accounts: AccountsClient,
    state: State,
    erase: fn(State, WorkspaceId) -> Erasure,
) where
    State: Clone + Send + Sync + 'static,
    Erasure: Future<Output = anyhow::Result<()>> + Send + 'static,
{
    let erase = move |workspace| erase(state.clone(), workspace);
    jobs.work_on(Erasures { service: jobs.schema, accounts, erase });
}

struct Erasures<Erase> {
    service: &'static str,
    accounts: AccountsClient,
    erase: Erase,
}

impl<Erase, Erasure> Job for Erasures<Erase>
where
    Erase: Fn(WorkspaceId) -> Erasure + Send + Sync + 'static,
    Erasure: Future<Output = anyhow::Result<()>> + Send,
{
    const NAME: &str = "the erasure of workspaces";
    const TOPICS: &[&str] = &[super::TABLE];
    /// One statement may delete years of a workspace's rows.
    const DEADLINE: Duration = Duration::from_secs(3600);

    async fn due(&self, _: Timestamp, _: &[Uuid]) -> anyhow::Result<DueJobs> {
        Ok(DueJobs { ids: self.accounts.due_erasures(self.service).await?, next_at: None })
    }

    async fn run(&self, lease: &Lease) -> anyhow::Result<()> {
        (self.erase)(lease.id()).await?;
        self.accounts.record_erasure(self.service, lease.id()).await
    }
}
