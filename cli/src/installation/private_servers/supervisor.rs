//! Keeps one private server running, and restarts it when it ends.

use std::fs::{self, OpenOptions};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail};
use rustix::process::{Pid, kill_process};
use tokio::net::TcpStream;
use tokio::process::Child;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Server, orphans};
use crate::installation::data_dir::DataDir;

const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// How long a server may take to stop. Then it is killed, which all three recover from.
const STOP_TIMEOUT: Duration = Duration::from_secs(8);
/// Starting fails if a server exits this often before it listens.
const MAX_FAILED_STARTS: u32 = 5;
const LOG_LINES_SHOWN: usize = 10;
/// The logs share the disk of the data.
const MAX_LOG_BYTES: u64 = 10 << 20;
const LOG_CHECK_PAUSE: Duration = Duration::from_secs(5);

pub struct Supervisor {
    name: &'static str,
    port: u16,
    log: PathBuf,
    pub stopping: CancellationToken,
    keeps_exiting: CancellationToken,
    pub task: JoinHandle<()>,
}

impl Supervisor {
    pub fn start(dir: &DataDir, mut server: Server) -> anyhow::Result<Self> {
        let Server { name, port, .. } = server;
        let log = dir.path(format!("logs/{name}.log"));
        let output = OpenOptions::new().create(true).append(true).open(&log)?;
        // It gets its own process group, so that Ctrl-C reaches us first and running work can finish.
        server.command.process_group(0).kill_on_drop(true);
        server.command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let pid_file = dir.path(format!("run/{name}.pid"));
        let child = server.spawn(&pid_file)?;
        let stopping = CancellationToken::new();
        let keeps_exiting = CancellationToken::new();
        tokio::spawn(stopping.clone().run_until_cancelled_owned(limit_size(log.clone())));
        let task =
            tokio::spawn(server.run(child, pid_file, stopping.clone(), keeps_exiting.clone()));
        Ok(Self { name, port, log, stopping, keeps_exiting, task })
    }

    pub async fn wait_until_listening(&self) -> anyhow::Result<()> {
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await.is_err() {
            if self.keeps_exiting.is_cancelled() {
                let log = String::from_utf8_lossy(&fs::read(&self.log)?).into_owned();
                let lines: Vec<_> = log.lines().collect();
                let end = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
                bail!("{} does not start. {} ends:\n{end}", self.name, self.log.display());
            }
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}

/// Moves a large log's lines to a second file. It is copied and emptied, since the server keeps it open.
async fn limit_size(log: PathBuf) {
    loop {
        if log.metadata().is_ok_and(|about| about.len() > MAX_LOG_BYTES) {
            // On a full disk the copy fails, and emptying matters all the more.
            fs::copy(&log, log.with_extension("log.1")).ok();
            fs::write(&log, "").ok();
        }
        sleep(LOG_CHECK_PAUSE).await;
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

impl Server {
    fn spawn(&mut self, pid_file: &Path) -> anyhow::Result<Child> {
        let child = self.command.spawn().with_context(|| format!("cannot start {}", self.name))?;
        orphans::record(pid_file, pid(&child).context("a new process has an id")?)?;
        Ok(child)
    }

    async fn run(
        mut self,
        mut child: Child,
        pid_file: PathBuf,
        stopping: CancellationToken,
        keeps_exiting: CancellationToken,
    ) {
        let mut exits = 0;
        while let Some(status) = stopping.run_until_cancelled(child.wait()).await {
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            tracing::warn!(server = self.name, status, "a private server ended; starting it again");
            exits += 1;
            if exits == MAX_FAILED_STARTS {
                keeps_exiting.cancel();
            }
            if stopping.run_until_cancelled(sleep(RESTART_PAUSE)).await.is_some() {
                match self.spawn(&pid_file) {
                    Ok(next) => child = next,
                    Err(error) => tracing::error!(error = format!("{error:#}"), "a restart failed"),
                }
            }
        }
        if let Some(pid) = pid(&child) {
            kill_process(pid, self.stop_signal).ok();
            if timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
                child.kill().await.ok();
            }
        }
        orphans::forget(&pid_file);
    }
}
