//! Keeps copies of other services' groups, devices and users, whose names alerts and comments show.

use clients::{AccountsClient, IngestClient};
use contracts::{Changes, GroupChanges, ProfileFacts};
use parking_lot::RwLock;
use platform::Feed;
use sqlx::PgPool;

use crate::alert::Resolution;
use crate::lifecycle::Lifecycle;
use crate::store;

/// Copies ingest's groups and devices, and resolves the alerts of those that are deleted.
pub struct GroupFeed {
    pub pool: PgPool,
    pub lifecycle: Lifecycle,
    pub ingest: IngestClient,
}

impl Feed for GroupFeed {
    type Items = GroupChanges;
    type Copy = ();
    const NAME: &str = "the copy of groups and devices";
    const TOPICS: &[&str] = &["ingest.changes"];

    async fn stored_version(&self) -> anyhow::Result<Option<i64>> {
        Ok(Some(store::groups::version(&self.pool).await?))
    }

    async fn fetch(&self, after: i64) -> anyhow::Result<Changes<GroupChanges>> {
        self.ingest.group_changes(after).await
    }

    async fn apply(
        &self,
        after: i64,
        changes: Changes<GroupChanges>,
        _: &RwLock<()>,
    ) -> anyhow::Result<()> {
        let GroupChanges { groups, devices } = &changes.items;
        let now = self.lifecycle.clock.now();
        let mut transaction = self.pool.begin().await?;
        // Another process may have applied newer changes meanwhile.
        if store::lock_progress(&mut transaction).await?.roster_change != after {
            return Ok(());
        }
        let deleted: Vec<_> =
            groups.iter().filter(|group| group.deleted).map(|group| group.id).collect();
        let rules = store::rules::lock_and_list_ids(&mut transaction, &deleted).await?;
        let of_groups = Resolution::of_rules(rules, "The group was deleted");
        let deleted = devices.iter().filter(|device| device.deleted);
        let of_devices = Resolution {
            devices: Some(deleted.map(|device| device.id).collect()),
            summary: "The device was deleted".to_owned(),
            ..Resolution::default()
        };
        for resolution in [of_groups, of_devices] {
            self.lifecycle.resolve(&mut transaction, resolution).await?;
        }
        store::groups::apply(&mut transaction, &changes).await?;
        let changed_groups: Vec<_> = devices.iter().map(|device| device.group).collect();
        store::silences::start_tracking(&mut transaction, &changed_groups, now).await?;
        Ok(transaction.commit().await?)
    }
}

/// Copies users' names.
pub struct UserFeed {
    pub pool: PgPool,
    pub accounts: AccountsClient,
}

impl Feed for UserFeed {
    type Items = Vec<ProfileFacts>;
    type Copy = ();
    const NAME: &str = "the copy of users' names";

    async fn stored_version(&self) -> anyhow::Result<Option<i64>> {
        Ok(Some(store::users::version(&self.pool).await?))
    }

    async fn fetch(&self, after: i64) -> anyhow::Result<Changes<Self::Items>> {
        self.accounts.user_changes(after).await
    }

    async fn apply(
        &self,
        after: i64,
        changes: Changes<Self::Items>,
        _: &RwLock<()>,
    ) -> anyhow::Result<()> {
        store::users::apply(&self.pool, after, &changes).await
    }
}
