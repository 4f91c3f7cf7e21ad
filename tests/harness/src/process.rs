//! Starts, watches and stops child processes.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;
use tokio::net::TcpStream;

/// The binary of this build, or the one that `PROGRAM` names, with none of the caller's settings.
pub fn binary() -> Command {
    let own = std::env::current_exe().expect("a path to this program");
    let built = own.ancestors().nth(2).expect("Cargo's output folder").join("heatbalance");
    without_settings(std::env::var_os("PROGRAM").unwrap_or(built.into()))
}

/// Another build of HeatBalance, with none of the caller's settings.
pub fn without_settings(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let is_setting = |name: &str| name.starts_with("HEATBALANCE_") || name.starts_with("OTEL_");
    for (name, _) in std::env::vars().filter(|(name, _)| is_setting(name)) {
        command.env_remove(name);
    }
    command.env("HEATBALANCE_EGRESS_ALLOW", "127.0.0.1/32");
    command
}

/// A free port, from a range that neither outgoing connections nor private servers use.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 12_000 + ((std::process::id() * 500 + TAKEN.fetch_add(1, Relaxed)) % 12_000) as u16;
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .expect("a free port")
}

/// Waits until something listens on this port of loopback.
pub async fn wait_for_port(port: u16) {
    let connects = async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok();
    crate::until(&format!("port {port} is open"), connects).await;
}

pub fn port_of(url: &str) -> u16 {
    reqwest::Url::parse(url).ok().and_then(|url| url.port()).expect("a port")
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).expect("a process id"), signal).ok();
}

/// How a command ended, and all that it said.
pub struct Outcome {
    pub succeeded: bool,
    pub output: String,
}

impl Outcome {
    pub async fn of(command: &mut Command) -> Self {
        let mut process = Process::spawn(command);
        Self { succeeded: process.exited().await.success(), output: process.output() }
    }

    #[track_caller]
    pub fn expect_success(self) -> String {
        assert!(self.succeeded, "{}", self.output);
        self.output
    }

    #[track_caller]
    pub fn expect_failure(&self, words: &str) {
        let Self { succeeded, output } = self;
        assert!(!succeeded && output.contains(words), "no failure with \"{words}\": {output}");
    }
}

/// A child that is stopped when dropped, and whose output is shown if the test fails.
pub struct Process {
    child: Child,
    output: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let output = NamedTempFile::new().expect("a temporary file");
        let file = || output.as_file().try_clone().expect("a second handle");
        let child = command.stdin(Stdio::piped()).stdout(file()).stderr(file()).spawn();
        let program = command.get_program();
        Self {
            child: child.unwrap_or_else(|error| panic!("cannot run {program:?}: {error}")),
            output,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(self.output.path()).unwrap_or_default()
    }

    /// Whether one of its own sockets leads to that port on loopback.
    pub fn is_connected_to(&self, url: &str) -> bool {
        let table = std::fs::read_to_string("/proc/net/tcp").expect("the sockets");
        let far_end = format!("0100007F:{:04X}", port_of(url));
        let files = std::fs::read_dir(format!("/proc/{}/fd", self.id())).expect("its files");
        let own: Vec<_> =
            files.filter_map(|file| std::fs::read_link(file.ok()?.path()).ok()).collect();
        let mut sockets = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        sockets.any(|socket| {
            socket[2] == far_end && own.contains(&format!("socket:[{}]", socket[9]).into())
        })
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the child's status")
    }

    pub fn signal(&mut self, which: Signal) {
        if self.status().is_none() {
            signal(self.id(), which);
        }
    }

    pub async fn exited(&mut self) -> ExitStatus {
        crate::eventually("the process exits", async || self.status()).await
    }

    pub async fn stop(&mut self, which: Signal) -> ExitStatus {
        self.signal(which);
        self.exited().await
    }

    pub async fn wait_for_output(&mut self, words: &str) {
        crate::until(&format!("the process says \"{words}\""), async || {
            let ended = self.status().is_some();
            let said = self.output().contains(words);
            assert!(said || !ended, "the process ended before it said \"{words}\"");
            said
        })
        .await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- process {} said:\n{}", self.id(), self.output());
        }
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        self.child.wait().ok();
    }
}
