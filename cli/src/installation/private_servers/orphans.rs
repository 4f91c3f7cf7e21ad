//! Records which processes are ours, to stop those that outlive a `kill -9` of `up`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use platform::files::write_whole;
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{Instant, sleep};

use crate::installation::data_dir::DataDir;

const STOP_TIMEOUT: Duration = Duration::from_secs(15);
const START_TIME_EXTENSION: &str = "birth";

/// The boot and the tick at which a live process started. Unlike its id, these are never reused.
fn start_time(pid: Pid) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<_> = status.rsplit_once(')')?.1.split_whitespace().collect();
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    (fields.first() != Some(&"Z")).then_some(format!("{} {}", boot.trim(), fields.get(19)?))
}

pub fn record(pid_file: &Path, pid: Pid) -> anyhow::Result<()> {
    let started = start_time(pid).unwrap_or_default();
    write_whole(&pid_file.with_extension(START_TIME_EXTENSION), started)?;
    write_whole(pid_file, format!("{pid}\n"))
}

pub fn forget(pid_file: &Path) {
    fs::remove_file(pid_file).ok();
    fs::remove_file(pid_file.with_extension(START_TIME_EXTENSION)).ok();
}

fn still_running(pid_file: &Path) -> Option<Pid> {
    let number: i32 = fs::read_to_string(pid_file).ok()?.trim().parse().ok()?;
    let pid = Pid::from_raw(Some(number).filter(|number| *number > 0)?)?;
    let recorded = fs::read_to_string(pid_file.with_extension(START_TIME_EXTENSION)).ok()?;
    (start_time(pid)? == recorded).then_some(pid)
}

pub async fn stop(dir: &DataDir) -> anyhow::Result<()> {
    for (name, stop_signal) in [
        ("rabbitmq", Signal::TERM),
        ("epmd", Signal::TERM),
        ("postgres", Signal::INT),
        ("redis", Signal::TERM),
    ] {
        let pid_file = dir.path(format!("run/{name}.pid"));
        for signal in [stop_signal, Signal::KILL] {
            let Some(pid) = still_running(&pid_file) else { break };
            tracing::info!(server = name, "stopping a server that an earlier run left behind");
            kill_process(pid, signal).and(kill_process(pid, Signal::CONT)).ok();
            let deadline = Instant::now() + STOP_TIMEOUT;
            while still_running(&pid_file).is_some() && Instant::now() < deadline {
                sleep(Duration::from_millis(50)).await;
            }
        }
        ensure!(still_running(&pid_file).is_none(), "the {name} of an earlier run does not stop");
        forget(&pid_file);
    }
    Ok(())
}
