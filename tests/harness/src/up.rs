//! Runs `heatbalance up` on a temporary data folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Api, Outcome, Process, Servers, binary, free_port};

/// `heatbalance up` on a folder of its own.
pub struct Up {
    // Dropped first: the servers stop before their folder goes.
    pub process: Process,
    pub api: Api,
    folder: TempDir,
    port: u16,
}

pub(crate) fn command(dir: &Path, port: u16) -> Command {
    command_of(binary(), dir, port)
}

fn command_of(mut command: Command, dir: &Path, port: u16) -> Command {
    command.arg("up").arg("--data-dir").arg(dir).args(["--listen", &format!("127.0.0.1:{port}")]);
    // Nothing in the checkout is within its reach.
    command.current_dir("/");
    command
}

pub(crate) fn admin(dir: &Path, port: u16) -> Api {
    let token = std::fs::read_to_string(dir.join("admin-token"));
    Api::new(port, token.expect("the administrator's token").trim())
}

/// The data folder's name has a space, as those of users often do.
const DIR_NAME: &str = "plant data";

impl Up {
    pub async fn start(arguments: &[&str]) -> Self {
        Self::start_with(binary(), arguments).await
    }

    /// Starts another program, such as an earlier release. All later commands are this build's.
    pub async fn start_with(program: Command, arguments: &[&str]) -> Self {
        Self::start_in(program, TempDir::new().expect("a temporary folder"), arguments).await
    }

    /// Restores a backup, and starts on the restored folder.
    pub async fn restored(backup: &Path) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let dir = folder.path().join(DIR_NAME);
        let mut command = binary();
        command.arg("restore").arg(backup).arg("--data-dir").arg(dir);
        Outcome::of(&mut command).await.expect_success();
        Self::start_in(binary(), folder, &[]).await
    }

    async fn start_in(program: Command, folder: TempDir, arguments: &[&str]) -> Self {
        let dir = folder.path().join(DIR_NAME);
        let port = free_port();
        let mut process = Process::spawn(command_of(program, &dir, port).args(arguments));
        process.wait_for_output("HeatBalance is ready").await;
        Self { process, api: admin(&dir, port), folder, port }
    }

    pub fn dir(&self) -> PathBuf {
        self.folder.path().join(DIR_NAME)
    }

    /// Runs a command that takes `--data-dir`.
    pub async fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(binary().args(arguments).arg("--data-dir").arg(self.dir())).await
    }

    /// Another `up` on the same folder, on a port of its own.
    pub fn another(&self, arguments: &[&str]) -> Process {
        Process::spawn(command(&self.dir(), free_port()).args(arguments))
    }

    /// Call it after the process has ended.
    pub async fn start_again(&mut self, arguments: &[&str]) {
        self.process = Process::spawn(command(&self.dir(), self.port).args(arguments));
        self.process.wait_for_output("HeatBalance is ready").await;
        self.api = admin(&self.dir(), self.port);
    }

    pub fn servers(&self) -> Servers {
        Servers::of(&self.dir())
    }

    pub fn pid_of(&self, server: &str) -> u32 {
        let pid = std::fs::read_to_string(self.dir().join(format!("run/{server}.pid")));
        pid.expect("a pid file").trim().parse().expect("a process id")
    }
}
