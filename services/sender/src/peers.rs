//! What a report needs of the other services. It asks as a viewer of the report's workspace.

use std::time::Duration;

use anyhow::Context;
use contracts::{
    Annotation, Caller, Contact, DatasetId, GroupId, Member, Prices, RunId, SAVED_UNTIL_PATH,
    Timestamp, UserId, WorkspaceId, caught_up_path,
};
use domain::{Account, Dataset, Run};
use notation::Zone;
use platform::http::Peer;
use serde::Deserialize;

/// A kiln's account reads every run of its period.
const ACCOUNT_DEADLINE: Duration = Duration::from_secs(600);
pub const GROUP_IS_GONE: &str = "the unit was deleted";

pub struct Peers {
    pub accounts: Peer,
    pub datasets: Peer,
    pub ingest: Peer,
    pub calculator: Peer,
    pub runs: Peer,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    pub name: String,
    time_zone: Option<String>,
}

impl Unit {
    pub fn zone(&self) -> Zone {
        Zone::named(self.time_zone.as_deref())
    }
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

pub fn reader(workspace: WorkspaceId) -> Caller {
    Caller::Member(Member::reader_of(workspace))
}

impl Peers {
    pub async fn unit(&self, workspace: WorkspaceId, id: GroupId) -> anyhow::Result<Option<Unit>> {
        self.ingest.get(reader(workspace), &format!("/api/v1/groups/{id}")).await
    }

    pub async fn run(&self, workspace: WorkspaceId, id: RunId) -> anyhow::Result<Option<Run>> {
        self.runs.get(reader(workspace), &format!("/api/v1/runs/{id}")).await
    }

    pub async fn workspace_name(&self, id: WorkspaceId) -> anyhow::Result<String> {
        let workspace: Option<Named> =
            self.accounts.get(reader(id), &format!("/api/v1/workspaces/{id}")).await?;
        Ok(workspace.context("the workspace was deleted")?.name)
    }

    pub async fn dataset_name(
        &self,
        workspace: WorkspaceId,
        id: DatasetId,
    ) -> anyhow::Result<Option<String>> {
        Ok(self
            .datasets
            .get::<Named>(reader(workspace), &Dataset::path(id))
            .await?
            .map(|dataset| dataset.name))
    }

    pub async fn prices(&self, workspace: WorkspaceId) -> anyhow::Result<Prices> {
        self.accounts.get(reader(workspace), Prices::PATH).await?.context("accounts has no prices")
    }

    /// `None` once the group is deleted.
    pub async fn account(
        &self,
        workspace: WorkspaceId,
        path: &str,
    ) -> anyhow::Result<Option<Account>> {
        self.runs.get_within(ACCOUNT_DEADLINE, reader(workspace), path).await
    }

    /// Those that reach into the period.
    pub async fn annotations(
        &self,
        workspace: WorkspaceId,
        group: GroupId,
        from: Timestamp,
        to: Timestamp,
    ) -> anyhow::Result<Vec<Annotation>> {
        self.calculator.get_all(reader(workspace), &Annotation::path(group, from, to)).await
    }

    pub async fn has_computed(
        &self,
        workspace: WorkspaceId,
        group: GroupId,
        accepted_by: Timestamp,
    ) -> anyhow::Result<bool> {
        self.calculator
            .get(reader(workspace), &caught_up_path(group, accepted_by))
            .await?
            .context(GROUP_IS_GONE)
    }

    pub async fn saved_until(&self) -> anyhow::Result<Timestamp> {
        self.runs.get(Caller::Service, SAVED_UNTIL_PATH).await?.context("runs tells no progress")
    }

    /// `None` for one whom a mail about this workspace would no longer reach.
    pub async fn if_member(
        &self,
        workspace: WorkspaceId,
        user: Option<UserId>,
    ) -> anyhow::Result<Option<UserId>> {
        let Some(user) = user else { return Ok(None) };
        let contact: Option<Contact> =
            self.accounts.get(Caller::Service, &Contact::path(user)).await?;
        Ok(contact
            .is_some_and(|contact| !contact.blocked && contact.workspaces.contains(&workspace))
            .then_some(user))
    }
}
