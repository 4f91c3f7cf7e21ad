//! Every device and group, in memory, so that accepting a reading needs no PostgreSQL.

pub mod dataset_events;
pub mod rate_limit;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use contracts::{Caller, ConfigurationKey, DeviceId, GroupId, GroupRef, TokenHash, WorkspaceId};
use decode::GroupContext;
use domain::DeviceSetup;
use errors::{Outage, Problem, Reply};
use parking_lot::RwLock;
use platform::{Feed, Replica, Runtime};
use sqlx::PgPool;
use thermo::CalculationType;
use tokio::time::timeout;

use crate::registry::rate_limit::RateLimit;
use crate::store::devices::Registered;
use crate::store::groups::ConfiguredGroup;
use crate::store::{self, Change};

const REFRESH_DEADLINE: Duration = Duration::from_secs(3);
/// A group as it is read takes several times the memory of what is kept.
const GROUPS_AT_ONCE: usize = 500;

/// What ingest needs to know of a group.
pub struct Intake {
    pub group: GroupRef,
    pub configuration: ConfigurationKey,
    pub calculation_type: Option<CalculationType>,
    /// A [`DeviceSetup`] in JSON, which is smaller, and seldom asked for.
    pub setup: Box<str>,
    pub site: GroupContext,
    pub time_zone: Option<Box<str>>,
}

impl TryFrom<ConfiguredGroup> for Intake {
    type Error = anyhow::Error;

    fn try_from(
        ConfiguredGroup { configuration, time_zone }: ConfiguredGroup,
    ) -> anyhow::Result<Self> {
        let setup = DeviceSetup::of(&configuration, time_zone);
        Ok(Self {
            group: configuration.group,
            configuration: configuration.key,
            calculation_type: configuration.dataset.map(|dataset| dataset.calculation_type),
            site: GroupContext::new(&setup)?,
            time_zone: setup.time_zone.as_deref().map(Box::from),
            setup: serde_json::to_string(&setup)?.as_str().into(),
        })
    }
}

pub struct Sender {
    pub device: Registered,
    pub rate_limit: RateLimit,
    /// Whether its last request took the bulk lane, as its next large one is then expected to.
    pub is_backfilling: AtomicBool,
}

#[derive(Default)]
struct Loaded {
    /// With its workspace. `None` for one whose set-up cannot be read.
    groups: HashMap<GroupId, (WorkspaceId, Option<Arc<Intake>>)>,
    devices: HashMap<DeviceId, Arc<Sender>>,
    by_token: HashMap<TokenHash, (WorkspaceId, DeviceId)>,
}

struct DeviceFeed(PgPool);

impl Feed for DeviceFeed {
    type Copy = Loaded;
    const NAME: &str = "the list of devices";
    const TABLE: &str = "ingest.changes";

    async fn apply_changes(&self, since: i64, copy: &RwLock<Loaded>) -> anyhow::Result<i64> {
        let pool = &self.0;
        let change = store::latest_change(pool).await?;
        if change != since {
            // Devices first: the group of each is then sure to be there.
            let devices = store::devices::changed_since(pool, since).await?;
            let changed = store::groups::changed_since(pool, since).await?;
            let mut groups = Vec::with_capacity(changed.len());
            for keys in changed.chunks(GROUPS_AT_ONCE) {
                for (group, configured) in store::groups::configured(pool, keys).await? {
                    let intake = configured.and_then(Intake::try_from).inspect_err(|error| {
tracing::error!(group = %group.id, error = format!("{error:#}"), "cannot load the group");
});
                    groups.push((group, intake.ok()));
                }
            }
            copy.write().apply(groups, devices);
        }
        Ok(change)
    }
}

pub struct Registry {
    loaded: Arc<Replica<DeviceFeed>>,
}

impl Registry {
    pub fn start(runtime: &Runtime) -> Arc<Self> {
        Arc::new(Self { loaded: Replica::start(runtime, DeviceFeed(runtime.database.clone())) })
    }

    /// Commits, and lets the change take effect in this process at once.
    pub async fn commit(&self, change: Change) -> sqlx::Result<()> {
        change.transaction.commit().await?;
        // If this fails the change's notification follows.
        self.refresh().await.ok();
        Ok(())
    }

    pub async fn sender(&self, id: DeviceId) -> Reply<(Arc<Sender>, Arc<Intake>)> {
        let found = self.look_up(|loaded| {
            let sender = loaded.devices.get(&id)?;
            Some((sender.clone(), loaded.groups.get(&sender.device.group_id)?.1.clone()))
        });
        let (sender, intake) =
            found.await?.ok_or_else(|| Problem::unauthorized("the device was deleted"))?;
        // A 503, on which the device keeps its readings.
        let unreadable = || {
            Problem::unavailable(
                "the group's set-up cannot be read; the server's log has the cause",
            )
        };
        Ok((sender, intake.ok_or_else(unreadable)?))
    }

    pub async fn intake(&self, id: GroupId) -> anyhow::Result<Arc<Intake>> {
        self.refresh().await?;
        self.loaded
            .read()
            .groups
            .get(&id)
            .and_then(|(_, intake)| intake.clone())
            .context("a group that is not loaded")
    }

    pub async fn caller(&self, token: &TokenHash) -> anyhow::Result<Option<Caller>> {
        self.look_up(|loaded| loaded.caller(token)).await
    }

    pub fn loaded_caller(&self, token: &TokenHash) -> Option<Caller> {
        self.loaded.read().caller(token)
    }

    /// What is not loaded may be new, so only PostgreSQL can say that it does not exist.
    async fn look_up<T>(&self, find: impl Fn(&Loaded) -> Option<T>) -> anyhow::Result<Option<T>> {
        if let Some(found) = find(&self.loaded.read()) {
            return Ok(Some(found));
        }
        // Boxed, since every reading comes this way and nearly none gets here.
        Box::pin(self.refresh()).await?;
        Ok(find(&self.loaded.read()))
    }

    pub async fn refresh(&self) -> anyhow::Result<()> {
        timeout(REFRESH_DEADLINE, self.loaded.refresh()).await.context(Outage("the database"))?
    }
}

impl Loaded {
    fn caller(&self, token: &TokenHash) -> Option<Caller> {
        let (workspace, device) = *self.by_token.get(token)?;
        Some(Caller::Device { workspace, device })
    }

    fn apply(&mut self, groups: Vec<(GroupRef, Option<Intake>)>, devices: Vec<Registered>) {
        self.groups.extend(
            groups
                .into_iter()
                .map(|(group, intake)| (group.id, (group.owner_id, intake.map(Arc::new)))),
        );
        for device in devices {
            if let Some(old) = self.devices.remove(&device.id) {
                self.by_token.remove(&old.device.token_hash);
            }
            if let Some((workspace, _)) =
                self.groups.get(&device.group_id).filter(|_| !device.deleted)
            {
                self.by_token.insert(device.token_hash, (*workspace, device.id));
                self.devices.insert(
                    device.id,
                    Arc::new(Sender {
                        device,
                        rate_limit: RateLimit::default(),
                        is_backfilling: AtomicBool::new(false),
                    }),
                );
            }
        }
    }
}
