//! The adapter's folder of documents. One counts as received once its log line is on disk.

use std::collections::HashMap;
use std::fs::{DirBuilder, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use contracts::{ReportLane, Timestamp, Transmission, TransmissionState, TransmissionStatus};
use platform::Clock;
use platform::files::{sync_folder, write_whole};
use platform::secrets::sha256;
use serde::{Deserialize, Serialize};

const LOG: &str = "exchanges.jsonl";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Filed,
    /// Its content is not what its hash says.
    Rejected,
    /// Its id had been received before, and it was answered with 409.
    Duplicate,
}

/// The record of one POST.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct LogLine {
    at: Timestamp,
    transmission_id: String,
    lane: ReportLane,
    sha256: String,
    outcome: Outcome,
    file: Option<String>,
}

pub struct Inbox {
    dir: PathBuf,
    /// Locked, so that no second adapter accepts the same id.
    log: File,
    /// The length of the log's complete lines, in bytes.
    length: u64,
    received: HashMap<String, Outcome>,
    clock: Clock,
}

fn extension(content_type: &str) -> &'static str {
    let known = [("/pdf", "pdf"), ("/json", "json"), (".spreadsheetml.sheet", "xlsx")];
    let found = known.into_iter().find(|(ending, _)| content_type.ends_with(ending));
    found.map_or("bin", |(_, extension)| extension)
}

impl Inbox {
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        let path = dir.join(LOG);
        let context = || format!("cannot use {}", dir.display());
        DirBuilder::new().recursive(true).mode(0o700).create(dir).with_context(context)?;
        let log = File::options().create(true).read(true).append(true).open(&path);
        let log = log.with_context(context)?;
        log.try_lock()
            .with_context(|| format!("another adapter is running on {}", dir.display()))?;
        sync_folder(&path).and_then(|()| sync_folder(dir))?;
        let mut lines = BufReader::new(&log);
        let mut line = Vec::new();
        let mut length = 0;
        let mut received = HashMap::new();
        // A line without its end was cut off by a crash, before it was answered.
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let log_line: LogLine = serde_json::from_slice(&line)
                .with_context(|| format!("{} is damaged at byte {length}", path.display()))?;
            received.entry(log_line.transmission_id).or_insert(log_line.outcome);
            length += std::mem::take(&mut line).len() as u64;
        }
        Ok(Self { dir: dir.to_owned(), log, length, received, clock: Clock::default() })
    }

    /// Files and logs a document. Returns `None` for an id that was received before.
    pub fn receive(
        &mut self,
        Transmission { transmission_id: id, lane, content_type, sha256: stated, content }: &Transmission,
    ) -> anyhow::Result<Option<TransmissionState>> {
        let found = sha256(content);
        let outcome = match self.received.contains_key(id) {
            true => Outcome::Duplicate,
            false if found.eq_ignore_ascii_case(stated) => Outcome::Filed,
            false => Outcome::Rejected,
        };
        let file = (outcome == Outcome::Filed).then(|| format!("{id}.{}", extension(content_type)));
        file.iter().try_for_each(|file| write_whole(&self.dir.join(file), content))?;
        let log_line = LogLine {
            at: self.clock.now(),
            transmission_id: id.clone(),
            lane: *lane,
            sha256: found,
            outcome,
            file,
        };
        let line = serde_json::to_string(&log_line)? + "\n";
        self.log.set_len(self.length)?;
        let written = self.log.write_all(line.as_bytes()).and_then(|()| self.log.sync_all());
        written.context("cannot write the log")?;
        self.length += line.len() as u64;
        crate::terminal::print_line(line.trim_end());
        self.received.entry(id.clone()).or_insert(outcome);
        Ok(self.state(id).filter(|_| outcome != Outcome::Duplicate))
    }

    pub fn state(&self, id: &str) -> Option<TransmissionState> {
        Some(match self.received.get(id)? {
            Outcome::Rejected => TransmissionState {
                status: TransmissionStatus::Rejected,
                reason: Some("the content does not have the stated sha256".into()),
            },
            _ => TransmissionState { status: TransmissionStatus::Delivered, reason: None },
        })
    }
}
