//! Every device and group, in memory, so that accepting a reading needs no PostgreSQL.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use contracts::{Caller, ConfigurationKey, DeviceId, GroupId, GroupRef, TokenHash, WorkspaceId};
use decode::Site;
use domain::DeviceSetup;
use errors::{Outage, Problem, Reply};
use parking_lot::RwLock;
use platform::{ReadyFlag, Runtime};
use sqlx::PgPool;
use thermo::CalculationType;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::rate_limit::RateLimit;
use crate::store::devices::Registered;
use crate::store::groups::ConfiguredGroup;
use crate::store::{self, Change};

const POLL_PAUSE: Duration = Duration::from_millis(200);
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
    pub site: Site,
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
            site: Site::new(&setup)?,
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
    groups: HashMap<GroupId, Arc<Intake>>,
    devices: HashMap<DeviceId, Arc<Sender>>,
    by_token: HashMap<TokenHash, (WorkspaceId, DeviceId)>,
}

#[derive(Default)]
struct Progress {
    change: i64,
    began_at: Option<Instant>,
}

pub struct Registry {
    pool: PgPool,
    loaded: RwLock<Loaded>,
    progress: Mutex<Progress>,
    ready: ReadyFlag,
    has_database: AtomicBool,
}

impl Registry {
    pub fn start(runtime: &Runtime) -> Arc<Self> {
        let registry = Arc::new(Self {
            pool: runtime.database.clone(),
            loaded: RwLock::default(),
            progress: Mutex::default(),
            has_database: AtomicBool::new(false),
            ready: runtime.needs("the list of devices"),
        });
        let polling = registry.clone();
        runtime.every("the poll for devices", POLL_PAUSE, move || {
            let registry = polling.clone();
            async move {
                let outcome = registry.catch_up().await;
                registry.has_database.store(outcome.is_ok(), Relaxed);
                outcome
            }
        });
        registry
    }

    /// As of the last poll.
    pub fn has_database(&self) -> bool {
        self.has_database.load(Relaxed)
    }

    /// Commits, and lets the change take effect in this process at once.
    pub async fn commit(&self, change: Change) -> sqlx::Result<()> {
        change.transaction.commit().await?;
        // If this fails the poll catches up.
        self.refresh().await.ok();
        Ok(())
    }

    pub async fn sender(&self, id: DeviceId) -> Reply<(Arc<Sender>, Arc<Intake>)> {
        let found = self.look_up(|loaded| {
            let sender = loaded.devices.get(&id)?;
            Some((sender.clone(), loaded.groups.get(&sender.device.group_id)?.clone()))
        });
        found.await?.ok_or_else(|| Problem::unauthorized("the device was deleted"))
    }

    pub async fn intake(&self, id: GroupId) -> anyhow::Result<Arc<Intake>> {
        self.refresh().await?;
        self.loaded.read().groups.get(&id).cloned().context("a group that is not loaded")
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
        timeout(REFRESH_DEADLINE, self.catch_up()).await.context(Outage("the database"))?
    }

    /// Loads all that was committed before the call. Calls that wait together share one query.
    async fn catch_up(&self) -> anyhow::Result<()> {
        let asked_at = Instant::now();
        let mut progress = self.progress.lock().await;
        if progress.began_at.is_some_and(|began_at| began_at > asked_at) {
            return Ok(());
        }
        let began_at = Instant::now();
        let change = store::latest_change(&self.pool).await?;
        if change != progress.change {
            // Devices first: the group of each is then sure to be there.
            let devices = store::devices::changed_since(&self.pool, progress.change).await?;
            let changed = store::groups::changed_since(&self.pool, progress.change).await?;
            let mut groups = Vec::with_capacity(changed.len());
            for keys in changed.chunks(GROUPS_AT_ONCE) {
                for group in store::groups::configured(&self.pool, keys).await? {
                    groups.push(Intake::try_from(group)?);
                }
            }
            self.loaded.write().apply(groups, devices);
        }
        *progress = Progress { change, began_at: Some(began_at) };
        self.ready.set(true);
        Ok(())
    }
}

impl Loaded {
    fn caller(&self, token: &TokenHash) -> Option<Caller> {
        let (workspace, device) = *self.by_token.get(token)?;
        Some(Caller::Device { workspace, device })
    }

    fn apply(&mut self, groups: Vec<Intake>, devices: Vec<Registered>) {
        self.groups.extend(groups.into_iter().map(|intake| (intake.group.id, Arc::new(intake))));
        for device in devices {
            if let Some(old) = self.devices.remove(&device.id) {
                self.by_token.remove(&old.device.token_hash);
            }
            if let Some(intake) = self.groups.get(&device.group_id).filter(|_| !device.deleted) {
                self.by_token.insert(device.token_hash, (intake.group.owner_id, device.id));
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
