//! The private PostgreSQL, RabbitMQ and Redis of `heatbalance up`.

mod orphans;
mod postgres;
mod rabbitmq;
mod redis;
mod supervisor;

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
pub use postgres::{major_version, program as postgres_program};
pub use rabbitmq::FREE_DISK_BYTES;
use rustix::process::Signal;
use supervisor::Supervisor;

use crate::installation::data_dir::DataDir;
use crate::installation::settings::Settings;

/// The ports to choose from. They are above the defaults of all three servers, and below those of
/// outgoing connections, so that a restarted server finds its own still free.
const PORTS: std::ops::Range<u64> = 27_100..32_700;

/// A server that is ready to be started.
struct Server {
    name: &'static str,
    command: tokio::process::Command,
    port: u16,
    /// The signal for a clean shutdown.
    stop_signal: Signal,
}

#[derive(Default)]
pub struct PrivateServers {
    supervisors: Vec<Supervisor>,
}

impl PrivateServers {
    /// Starts each server that has no URL in `settings`, and puts its URL there.
    pub async fn start(&mut self, dir: &DataDir, settings: &mut Settings) -> anyhow::Result<()> {
        orphans::stop(dir).await?;
        let [redis_port, postgres_port, broker_ports @ ..] = free_ports::<5>()?;
        let mut servers = Vec::new();
        if settings.amqp_url.value.is_none() {
            let ([name_server, broker], url) = rabbitmq::prepare(dir, broker_ports)?;
            // The broker gives up at once if it does not find its name server.
            self.launch(dir, vec![name_server]).await?;
            servers.push(broker);
            settings.amqp_url.value = Some(url);
        }
        if settings.redis_url.value.is_none() {
            let (server, url) = redis::prepare(dir, redis_port)?;
            servers.push(server);
            settings.redis_url.value = Some(url);
        }
        if settings.database_url.value.is_none() {
            let (server, url) = postgres::prepare(dir, postgres_port)?;
            servers.push(server);
            settings.database_url.value = Some(url);
        }
        if !servers.is_empty() {
            tracing::info!(logs = %dir.path("logs").display(), "starting private servers");
        }
        self.launch(dir, servers).await
    }

    async fn launch(&mut self, dir: &DataDir, servers: Vec<Server>) -> anyhow::Result<()> {
        let first = self.supervisors.len();
        for server in servers {
            self.supervisors.push(Supervisor::start(dir, server)?);
        }
        for supervisor in &self.supervisors[first..] {
            supervisor.wait_until_listening().await?;
        }
        Ok(())
    }

    pub async fn stop(self) {
        self.supervisors.iter().for_each(|supervisor| supervisor.stopping.cancel());
        for supervisor in self.supervisors {
            supervisor.task.await.ok();
        }
    }
}

fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let absolute = |folder: PathBuf| std::path::absolute(folder.join(name)).ok();
    Vec::from_iter(std::env::split_paths(&path).filter_map(absolute)).into_iter()
}

fn find_program(
    mut candidates: impl Iterator<Item = PathBuf>,
    package: &str,
    setting: &str,
) -> anyhow::Result<PathBuf> {
    candidates.find(|program| program.is_file()).with_context(|| {
        format!("cannot find the server; install the package {package}, or name a running one in {setting}")
    })
}

/// A command that takes none of the caller's settings, which may be meant for another instance.
fn isolated_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let own_folder = program.parent().map(Path::to_owned);
    let usual = ["/usr/bin".into(), "/bin".into()];
    let folders = own_folder.into_iter().chain(std::env::split_paths(&path)).chain(usual);
    let path = std::env::join_paths(folders).unwrap_or_default();
    command.env_clear().env("LANG", "C.UTF-8").env("PATH", path).current_dir("/");
    command
}

fn free_ports<const N: usize>() -> anyhow::Result<[u16; N]> {
    let random = RandomState::new();
    let ports = (0..1000)
        .map(|attempt| (PORTS.start + random.hash_one(attempt) % (PORTS.end - PORTS.start)) as u16);
    // All are held at once, so that they differ.
    let bind = |port| Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?));
    let held: Vec<_> = ports.filter_map(bind).take(N).collect();
    let ports: Vec<_> = held.iter().map(|(port, _)| *port).collect();
    ports.try_into().ok().context("there are no free ports on loopback")
}
