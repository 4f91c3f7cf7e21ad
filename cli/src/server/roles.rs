//! Assembles some roles into one process, and runs it from migration to shutdown.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use backon::Retryable;
use bus::Bus;
use clients::Peers;
use contracts::{DEVICE_TOKEN_PREFIX, KnownDevices, SESSION_TOKEN_PREFIX};
use errors::is_outage;
use gateway::{Authenticator, Service};
use metrics_exporter_prometheus::PrometheusHandle;
use platform::http::Peer;
use platform::secrets::{Keys, MIN_SECRET_CHARS};
use platform::{RetryPolicy, Runtime, database};
use sqlx::migrate::Migrator;
use tokio::net::TcpListener;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use utoipa::openapi::OpenApi;

use super::{listeners, observability};
use crate::installation::settings::{Settings, env_var};

/// How long workers get to finish. With the private servers' time, the process exits within 20 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(11);
const STARTUP_POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Role {
    Gateway,
    Accounts,
    Datasets,
    Ingest,
    Calculator,
    Runs,
    Alerts,
    Sender,
    Dispatcher,
}

impl Role {
    pub fn name(self) -> &'static str {
        SERVICES.iter().find(|(role, ..)| *role == self).map_or("gateway", |(_, name, ..)| name)
    }
}

type Document = fn() -> OpenApi;

/// The roles behind the gateway.
const SERVICES: [(Role, &str, &Migrator, Document); 8] = [
    (Role::Accounts, "accounts", &accounts::MIGRATOR, accounts::openapi),
    (Role::Datasets, "datasets", &datasets::MIGRATOR, datasets::openapi),
    (Role::Ingest, "ingest", &ingest::MIGRATOR, ingest::openapi),
    (Role::Alerts, "alerts", &alerts::MIGRATOR, alerts::openapi),
    (Role::Runs, "runs", &runs::MIGRATOR, runs::openapi),
    (Role::Calculator, "calculator", &calculator::MIGRATOR, calculator::openapi),
    (Role::Sender, "sender", &sender::MIGRATOR, sender::openapi),
    (Role::Dispatcher, "dispatcher", &dispatcher::MIGRATOR, dispatcher::openapi),
];

/// Each service's schema, with its migrations.
pub fn schemas() -> [(&'static str, &'static Migrator); SERVICES.len()] {
    SERVICES.map(|(_, name, migrator, _)| (name, migrator))
}

pub async fn migrate() -> anyhow::Result<String> {
    let pool = database::pool(Settings::from_environment()?.database_url.required()?, 1)?;
    database::migrate(&pool, &schemas().map(|(_, migrator)| migrator)).await?;
    Ok("The database is up to date.".into())
}

/// Starts roles, and connects each to the services that it calls, local or remote.
struct RoleStarter<'a> {
    runtime: &'a Runtime,
    settings: &'a Settings,
    local: Vec<Peer>,
    bus: Option<Bus>,
    known_devices: Option<KnownDevices>,
    recorder: PrometheusHandle,
}

impl RoleStarter<'_> {
    fn peer(&self, name: &'static str) -> anyhow::Result<Peer> {
        if let Some(local) = self.local.iter().find(|peer| peer.name() == name) {
            return Ok(local.clone());
        }
        let setting = format!("HEATBALANCE_{}_URL", name.to_uppercase());
        let url = env_var(&setting).with_context(|| {
            format!("{setting} is not set, and this process does not run {name}")
        })?;
        Peer::remote(name, &url, self.runtime).context(setting)
    }

    fn start(&mut self, role: Role) -> anyhow::Result<Router> {
        let Self { runtime, settings, .. } = *self;
        // A gateway alone needs no broker. The other roles share one `Bus`.
        if role != Role::Gateway && self.bus.is_none() {
            self.bus = Some(Bus::new(settings.amqp_url.required()?, runtime)?);
        }
        let bus = || self.bus.as_ref().context("the gateway has no broker");
        let public_url = || settings.public_url.required().cloned();
        let egress = settings.egress_allow.clone();
        let find = |name| self.peer(name);
        let peers = &Peers(&find);
        Ok(match role {
            Role::Accounts => {
                accounts::start(runtime, bus()?, peers, public_url()?, settings.provider.clone())?
            }
            Role::Datasets => {
                datasets::start(runtime, bus()?, peers, settings.redis_url.required()?)?
            }
            Role::Ingest => {
                let (router, known_devices) =
                    ingest::start(runtime, bus()?, peers, egress, listeners::mqtt_port(settings)?)?;
                self.known_devices = Some(known_devices);
                router
            }
            Role::Calculator => calculator::start(runtime, bus()?, peers)?,
            Role::Runs => runs::start(runtime, bus()?, peers)?,
            Role::Alerts => alerts::start(runtime, bus()?, peers)?,
            Role::Sender => {
                let archive = settings.archive_dir.required()?.into();
                sender::start(runtime, bus()?, peers, egress, archive)?
            }
            Role::Dispatcher => dispatcher::start(runtime, bus()?, peers, public_url()?, egress)?,
            Role::Gateway => {
                let service = |(_, name, _, openapi): (_, _, _, Document)| {
                    Ok(Service { peer: self.peer(name)?, openapi: openapi() })
                };
                let services = SERVICES.into_iter().map(service).collect::<anyhow::Result<_>>()?;
                let authenticator = Authenticator::new(
                    peers.client()?,
                    peers.client()?,
                    self.known_devices.clone(),
                );
                gateway::router(authenticator, services, public_url()?, self.recorder.clone())
            }
        })
    }
}

/// Runs until `stopping`, or until `when_ready` fails.
pub async fn run(
    roles: &[Role],
    settings: Settings,
    listener: TcpListener,
    stopping: CancellationToken,
    when_ready: impl AsyncFnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let keys = Keys::derive(settings.secret_key.required()?)?;
    if roles.contains(&Role::Gateway) && settings.tls_listen.value.is_some() {
        listeners::tls_acceptor(&settings)?;
    }
    let services: Vec<_> = SERVICES.into_iter().filter(|(role, ..)| roles.contains(role)).collect();
    // A gateway alone never connects, so it needs no credentials.
    let database_url =
        if services.is_empty() { "postgres:" } else { settings.database_url.required()? };
    let admin_token =
        settings.admin_token.value.as_deref().filter(|_| roles.contains(&Role::Accounts));
    let is_of_another_kind = |token: &str| {
        token.starts_with(DEVICE_TOKEN_PREFIX) || token.starts_with(SESSION_TOKEN_PREFIX)
    };
    ensure!(
        admin_token
            .is_none_or(|token| token.len() >= MIN_SECRET_CHARS && !is_of_another_kind(token)),
        "the administrator's token needs at least {MIN_SECRET_CHARS} characters, and cannot be a device's or a session's"
    );
    let partitions = settings.partitions()?;
    let runtime =
        Runtime::new(database::pool(database_url, partitions)?, keys, partitions, stopping.clone());

    let mut starter = RoleStarter {
        runtime: &runtime,
        settings: &settings,
        local: services.iter().map(|(_, name, ..)| Peer::local(name)).collect(),
        bus: None,
        known_devices: None,
        recorder: observability::recorder()?,
    };
    for role in roles {
        metrics::gauge!("heatbalance_role", "role" => role.name()).set(1);
    }
    for (role, name, _, openapi) in &services {
        let router = starter.start(*role)?;
        starter.peer(name)?.attach(&runtime, router, &openapi())?;
    }
    let gateway =
        roles.contains(&Role::Gateway).then(|| starter.start(Role::Gateway)).transpose()?;
    listeners::open(listener, &runtime, gateway, starter.local, starter.recorder, &settings)?;

    let startup = async {
        if !services.is_empty() {
            let migrators: Vec<_> = services.iter().map(|(_, _, migrator, _)| *migrator).collect();
            prepare_database(&runtime, &migrators, admin_token).await?;
        }
        runtime.start();
        while runtime.waiting_for().is_some() {
            sleep(STARTUP_POLL).await;
        }
        if roles.contains(&Role::Calculator) || roles.contains(&Role::Runs) {
            // Too few partitions would leave readings unread.
            let bus = Bus::new(settings.amqp_url.required()?, &runtime)?;
            platform::retry_through_outage(|| bus.check_partitions()).await?;
        }
        when_ready().await?;
        std::future::pending().await
    };
    let outcome = stopping.run_until_cancelled(startup).await.unwrap_or(Ok(()));
    runtime.drain(DRAIN_TIMEOUT).await.and(outcome)
}

async fn prepare_database(
    runtime: &Runtime,
    migrators: &[&Migrator],
    admin_token: Option<&str>,
) -> anyhow::Result<()> {
    let prepare = || async {
        database::migrate(&runtime.database, migrators).await?;
        match admin_token {
            Some(token) => accounts::register_administrator(runtime, token).await,
            None => Ok(()),
        }
    };
    let mut failures = 0;
    let warn_now_and_then = |error: &anyhow::Error, _| {
        failures += 1;
        if failures % 50 == 3 {
            tracing::warn!(%error, "waiting for the database");
        }
    };
    let retrying = prepare.retry(RetryPolicy::OUTAGE.waits()).when(is_outage);
    retrying.notify(warn_now_and_then).await.context("cannot prepare the database")
}
