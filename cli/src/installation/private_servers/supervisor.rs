//! Keeps one private server running, and restarts it when it ends.

use std::fs::{self, OpenOptions};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Server, orphans};
use crate::installation::data_dir::DataDir;

const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// How long a server may take to stop. Then it is killed, which all three recover from.
const STOP_TIMEOUT: Duration = Duration::from_secs(8);
/// A server that dies this often before it ever listens will not get better.
const MAX_FAILED_STARTS: u32 = 5;
const LOG_LINES_SHOWN: usize = 10;

pub struct Supervisor {
    name: &'static str,
    port: u16,
    log: PathBuf,
    stopping: CancellationToken,
    keeps_dying: CancellationToken,
    task: JoinHandle<()>,
}

struct ServerProcess {
    name: &'static str,
    command: Command,
    pid_file: PathBuf,
    stop_signal: Signal,
}

impl Supervisor {
    pub fn start(dir: &DataDir, server: Server) -> anyhow::Result<Self> {
        let Server { name, command, port, stop_signal } = server;
        let log = dir.path(format!("logs/{name}.log"));
        let output = OpenOptions::new().create(true).append(true).open(&log)?;
        let mut command = Command::from(command);
        // It gets its own process group, so that Ctrl-C reaches us first and work in hand can finish.
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .process_group(0)
            .kill_on_drop(true);
        let mut process = ServerProcess {
            name,
            command,
            pid_file: dir.path(format!("run/{name}.pid")),
            stop_signal,
        };
        let child = process.spawn()?;
        let stopping = CancellationToken::new();
        let keeps_dying = CancellationToken::new();
        let task = tokio::spawn(process.run(child, stopping.clone(), keeps_dying.clone()));
        Ok(Self { name, port, log, stopping, keeps_dying, task })
    }

    pub async fn listening(&self) -> anyhow::Result<()> {
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await.is_err() {
            if self.keeps_dying.is_cancelled() {
                let log = String::from_utf8_lossy(&fs::read(&self.log)?).into_owned();
                let lines: Vec<_> = log.lines().collect();
                let end = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
                bail!("{} does not start. {} ends:\n{end}", self.name, self.log.display());
            }
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    pub fn ask_to_stop(&self) {
        self.stopping.cancel();
    }

    pub async fn stopped(self) {
        self.task.await.ok();
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

impl ServerProcess {
    fn spawn(&mut self) -> anyhow::Result<Child> {
        let child = self.command.spawn().with_context(|| format!("cannot start {}", self.name))?;
        orphans::record(&self.pid_file, pid(&child).context("a new process has an id")?)?;
        Ok(child)
    }

    async fn run(
        mut self,
        mut child: Child,
        stopping: CancellationToken,
        keeps_dying: CancellationToken,
    ) {
        let mut deaths = 0;
        while let Some(status) = stopping.run_until_cancelled(child.wait()).await {
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            tracing::warn!(server = self.name, status, "a private server ended; starting it again");
            deaths += 1;
            if deaths == MAX_FAILED_STARTS {
                keeps_dying.cancel();
            }
            if stopping.run_until_cancelled(sleep(RESTART_PAUSE)).await.is_some() {
                match self.spawn() {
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
        orphans::forget(&self.pid_file);
    }
}
