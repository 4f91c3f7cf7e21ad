//! A copy in memory of every device and group, so that accepting a reading needs no PostgreSQL.

pub mod datasets;

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use contracts::{
    Caller, Changes, ConfigurationKey, DeviceId, GroupId, GroupRef, TokenHash, WorkspaceId,
};
use decode::GroupContext;
use domain::{BoundInput, BoundKeys, DEFAULT_MAX_AGE_SECONDS, DeviceSetup};
use errors::{Outage, Problem, Reply};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::{Mutex, RwLock};
use platform::{Feed, Replica, Runtime};
use sqlx::PgPool;
use thermo::{CalculationType, Input, InputSet};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::store::devices::DeviceRecord;
use crate::store::groups::ConfiguredGroup;
use crate::store::{self, Change};

/// One device's limit. It may send a second's worth at once.
pub const REQUESTS_PER_SECOND: NonZeroU32 = NonZeroU32::new(2000).expect("not zero");
const DEVICE_QUOTA: Quota = Quota::per_second(REQUESTS_PER_SECOND);
/// How many of a device's MQTT messages are being made durable at once, on all its connections.
pub const MESSAGES_AT_ONCE: u32 = 256;
const REFRESH_DEADLINE: Duration = Duration::from_secs(3);
/// Groups are loaded in chunks, since a row takes several times the memory of what is kept of it.
const GROUPS_AT_ONCE: usize = 500;

/// What ingest needs to know of a group.
pub struct LoadedGroup {
    pub reference: GroupRef,
    pub configuration: ConfigurationKey,
    pub calculation_type: Option<CalculationType>,
    /// The inputs that are constants or bound.
    pub inputs: InputSet,
    /// The [`DeviceSetup`], kept as JSON because that is smaller and it is seldom asked for.
    pub setup: Box<str>,
    pub context: GroupContext,
    pub time_zone: Option<Box<str>>,
    shared_devices: Box<[DeviceId]>,
}

impl LoadedGroup {
    fn new(
        ConfiguredGroup { configuration, time_zone, shared_devices }: ConfiguredGroup,
    ) -> anyhow::Result<Self> {
        let setup = DeviceSetup::of(&configuration, time_zone);
        let bound = configuration.bindings.keys().filter_map(|name| Input::named(name).ok());
        let constants = configuration.dataset.as_ref().map(|dataset| dataset.parameters.inputs());
        Ok(Self {
            inputs: constants.unwrap_or_default() | bound.collect(),
            reference: configuration.group,
            configuration: configuration.key,
            calculation_type: configuration.dataset.map(|dataset| dataset.calculation_type),
            context: GroupContext::new(&setup)?,
            time_zone: setup.time_zone.as_deref().map(Box::from),
            setup: serde_json::to_string(&setup)?.as_str().into(),
            shared_devices: shared_devices.into(),
        })
    }

    /// What stands for the group of a shared device.
    fn of_shared_device(device: &DeviceRecord) -> anyhow::Result<Self> {
        let setup = DeviceSetup::shared(device.time_zone.clone());
        Ok(Self {
            reference: GroupRef::of_shared_device(device.key, device.id, device.workspace),
            configuration: 0,
            calculation_type: None,
            inputs: InputSet::default(),
            context: GroupContext::new(&setup)?,
            time_zone: device.time_zone.as_deref().map(Box::from),
            setup: serde_json::to_string(&setup)?.into(),
            shared_devices: Box::default(),
        })
    }
}

/// A device as it is kept in memory, with the state of its requests.
pub struct LoadedDevice {
    pub record: DeviceRecord,
    pub rate_limit: DefaultDirectRateLimiter,
    /// Its connections wait here in turn. That keeps their readings roughly in the order of arrival,
    /// and a late reading costs many times as much to compute.
    pub messages: Semaphore,
    /// Whether its last request took the bulk lane. If so, its next large one is expected there too.
    pub is_backfilling: AtomicBool,
    /// Set for a shared device.
    own_group: Option<Arc<LoadedGroup>>,
}

#[derive(Default)]
struct DeviceIndex {
    /// A group is `None` if its set-up cannot be read.
    groups: HashMap<GroupId, Option<Arc<LoadedGroup>>>,
    devices: HashMap<DeviceId, Arc<LoadedDevice>>,
    by_token: HashMap<TokenHash, (WorkspaceId, DeviceId)>,
    subscribers: HashSet<DeviceId>,
    /// The keys that each shared device's groups bind, made when they are first needed.
    bound_keys: Mutex<HashMap<DeviceId, Arc<BoundKeys<DeviceId>>>>,
}

struct DeviceFeed(PgPool);

#[derive(Default)]
struct ChangedDevices {
    /// A group is `None` if its set-up cannot be read.
    groups: Vec<(GroupRef, Option<LoadedGroup>)>,
    devices: Vec<DeviceRecord>,
}

impl Feed for DeviceFeed {
    type Items = ChangedDevices;
    type Copy = DeviceIndex;
    const NAME: &str = "the list of devices";
    const TOPICS: &[&str] = &["ingest.changes"];

    /// All changes make one page, so that no device comes before its group.
    async fn fetch(&self, after: i64) -> anyhow::Result<Changes<ChangedDevices>> {
        let pool = &self.0;
        let read = async |_| {
            // Devices are read first, so that each one's group is among those read next or loaded before.
            let devices = store::devices::changed_since(pool, after).await?;
            let changed = store::groups::changed_since(pool, after).await?;
            let mut groups = Vec::with_capacity(changed.len());
            for keys in changed.chunks(GROUPS_AT_ONCE) {
                for (group, configured) in store::groups::load_configured(pool, keys).await? {
                    let loaded = configured.and_then(LoadedGroup::new).inspect_err(|error| {
                        let error = format!("{error:#}");
                        tracing::error!(group = %group.id, error, "cannot load the group");
                    });
                    groups.push((group, loaded.ok()));
                }
            }
            Ok(ChangedDevices { groups, devices })
        };
        store::CHANGES.page(pool, after, i64::MAX, read).await
    }

    async fn apply(
        &self,
        _: i64,
        changes: Changes<ChangedDevices>,
        copy: &RwLock<DeviceIndex>,
    ) -> anyhow::Result<()> {
        copy.write().apply(changes.items);
        Ok(())
    }
}

pub struct Registry(Arc<Replica<DeviceFeed>>);

impl Registry {
    pub fn start(runtime: &Runtime) -> Self {
        Self(Replica::start(runtime, DeviceFeed(runtime.database.clone())))
    }

    /// Commits, and lets the change take effect in this process at once.
    pub async fn commit(&self, change: Change) -> sqlx::Result<()> {
        change.transaction.commit().await?;
        // If this fails, the change's notification refreshes the copy.
        self.refresh().await.ok();
        Ok(())
    }

    pub async fn device(&self, id: DeviceId) -> Reply<(Arc<LoadedDevice>, Arc<LoadedGroup>)> {
        let found = self.look_up(|loaded| {
            let device = loaded.devices.get(&id)?;
            let group = match device.record.group_id {
                Some(group) => loaded.groups.get(&group)?,
                None => &device.own_group,
            };
            Some((device.clone(), group.clone()))
        });
        let (device, group) =
            found.await?.ok_or_else(|| Problem::unauthorized("the device was deleted"))?;
        // The answer is 503, so that the device keeps its readings and sends them again.
        let cause = "the group's set-up cannot be read; the server's log has the cause";
        Ok((device, group.ok_or_else(|| Problem::unavailable(cause))?))
    }

    /// The keys that a shared device's groups bind, each with the id that the device has in that group.
    pub fn bound_keys(&self, device: DeviceId) -> anyhow::Result<Arc<BoundKeys<DeviceId>>> {
        let index = self.0.read();
        if let Some(known) = index.bound_keys.lock().get(&device) {
            return Ok(known.clone());
        }
        let mut keys = BoundKeys::default();
        let groups = index.groups.values().flatten();
        for group in groups.filter(|group| group.shared_devices.contains(&device)) {
            let DeviceSetup { bindings, in_batches, .. } = serde_json::from_str(&group.setup)?;
            let bound = BoundInput::all(&bindings, DEFAULT_MAX_AGE_SECONDS)?;
            let batch_key = in_batches.then(|| domain::batch_key(&bindings));
            keys.add(
                store::sharings::id_in_group(device, group.reference.id),
                &bound,
                batch_key.as_deref(),
                Some((device, false)),
            );
        }
        let keys = Arc::new(keys);
        index.bound_keys.lock().insert(device, keys.clone());
        Ok(keys)
    }

    /// The device as it is loaded, without a refresh.
    pub fn loaded_device(&self, id: DeviceId) -> Option<Arc<LoadedDevice>> {
        self.0.read().devices.get(&id).cloned()
    }

    /// The devices that are fed from a broker.
    pub fn subscribers(&self) -> Vec<DeviceId> {
        self.0.read().subscribers.iter().copied().collect()
    }

    pub async fn group(&self, id: GroupId) -> anyhow::Result<Arc<LoadedGroup>> {
        self.refresh().await?;
        let group = self.0.read().groups.get(&id).cloned().flatten();
        group.context("the group is not loaded")
    }

    pub async fn caller(&self, token: &TokenHash) -> anyhow::Result<Option<Caller>> {
        self.look_up(|loaded| loaded.caller(token)).await
    }

    /// Like [`Self::caller`], but without a refresh if the token is unknown.
    pub fn loaded_caller(&self, token: &TokenHash) -> Option<Caller> {
        self.0.read().caller(token)
    }

    /// Looks in the copy, and on a miss refreshes it and looks again, since the entry may be new.
    async fn look_up<T>(
        &self,
        find: impl Fn(&DeviceIndex) -> Option<T>,
    ) -> anyhow::Result<Option<T>> {
        if let Some(found) = find(&self.0.read()) {
            return Ok(Some(found));
        }
        // It is boxed to keep the future small: every request calls this function, and nearly none gets here.
        Box::pin(self.refresh()).await?;
        Ok(find(&self.0.read()))
    }

    pub async fn refresh(&self) -> anyhow::Result<()> {
        timeout(REFRESH_DEADLINE, self.0.refresh()).await.context(Outage("the database"))?
    }
}

impl DeviceIndex {
    fn caller(&self, token: &TokenHash) -> Option<Caller> {
        let (workspace, device) = *self.by_token.get(token)?;
        Some(Caller::Device { workspace, device })
    }

    fn apply(&mut self, ChangedDevices { groups, devices }: ChangedDevices) {
        for (group, loaded) in groups {
            let loaded = loaded.map(Arc::new);
            let old = self.groups.insert(group.id, loaded.clone());
            for group in old.flatten().into_iter().chain(loaded) {
                self.bound_keys
                    .get_mut()
                    .retain(|device, _| !group.shared_devices.contains(device));
            }
        }
        for device in devices {
            if let Some(old) = self.devices.remove(&device.id) {
                self.by_token.remove(&old.record.token_hash);
            }
            self.subscribers.remove(&device.id);
            if !device.deleted {
                self.by_token.insert(device.token_hash, (device.workspace, device.id));
                self.subscribers.extend(device.mqtt.as_ref().map(|_| device.id));
                let own_group =
                    device.group_id.is_none().then(|| LoadedGroup::of_shared_device(&device));
                let loaded = LoadedDevice {
                    own_group: own_group.and_then(Result::ok).map(Arc::new),
                    record: device,
                    rate_limit: RateLimiter::direct(DEVICE_QUOTA),
                    messages: Semaphore::new(MESSAGES_AT_ONCE as usize),
                    is_backfilling: AtomicBool::new(false),
                };
                self.devices.insert(loaded.record.id, Arc::new(loaded));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use governor::clock::FakeRelativeClock;

    use super::*;

    #[test]
    fn a_device_gets_2000_requests_at_once_and_2000_more_each_second() {
        let clock = FakeRelativeClock::default();
        let limit = RateLimiter::direct_with_clock(DEVICE_QUOTA, clock.clone());
        let admitted_after = |milliseconds| {
            clock.advance(Duration::from_millis(milliseconds));
            (0..5000).filter(|_| limit.check().is_ok()).count()
        };
        assert_eq!([0, 250, 60_000].map(admitted_after), [2000, 500, 2000]);
    }
}
