//! Exports: large tables in files that can be fetched for a week. They are not archived.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use axum::body::Body;
use axum::http::StatusCode;
use errors::Outage;
use futures_util::StreamExt;
use platform::files::sync_folder;
use ring::digest;
use tempfile::NamedTempFile;
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use super::outcome::Outcome;
use crate::Sender;
use crate::report::{GROUP_IS_GONE, Kind, Report};
use crate::store::{reports, steps};

pub const EXPIRY_INTERVAL: Duration = Duration::from_secs(600);
const KEPT_SECONDS: u32 = 7 * 86_400;
/// An export stops at this much free disk, above the 2 GiB at which readings are refused.
const MIN_FREE_BYTES: u64 = 3 << 30;
/// The time that writing may take. It is within the lane's own deadline.
const DEADLINE: Duration = Duration::from_secs(20 * 60);

pub struct Exports(pub PathBuf);

impl Exports {
    /// Returns an export's path. It holds the hash, so that two workers' files of one export stay apart.
    pub fn path(&self, report: &Report, sha256: &str) -> PathBuf {
        self.0.join(format!("{}/{sha256}-{}", report.workspace_id, report.file_name()))
    }
}

pub fn ignore_not_found(removal: std::io::Result<()>) -> std::io::Result<()> {
    removal.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Sender {
    pub async fn export(&self, report: &Report) -> anyhow::Result<Outcome> {
        let (group, from, to) = report.period()?;
        let mut query = format!("from={from}&to={to}&format={}", notation::api_name(report.format));
        if let Some(units) = &report.units {
            let unit = self.ingest.group(report.reader(), group).await?;
            let zone = unit.and_then(|unit| unit.time_zone).unwrap_or("UTC".into());
            query += &format!("&timeZone={}", zone.replace('+', "%2B"));
            if report.kind == Kind::Runs {
                query += &format!("&units={units}");
            }
        }
        let Sender { runs, calculator, .. } = self;
        let (source, answer) = match report.kind {
            Kind::Runs => ("runs", runs.export_runs(report.reader(), group, &query).await?),
            _ => ("calculator", calculator.export_readings(report.reader(), group, &query).await?),
        };
        match answer.status() {
            StatusCode::OK => {}
            StatusCode::SERVICE_UNAVAILABLE => bail!(Outage(source)),
            StatusCode::NOT_FOUND => bail!(GROUP_IS_GONE),
            _ => {
                let body = axum::body::to_bytes(answer.into_body(), 1 << 16).await?;
                let problem: serde_json::Value = serde_json::from_slice(&body)?;
                bail!("{}", problem["detail"].as_str().unwrap_or("it was refused"));
            }
        }
        let folder = self.exports.0.join(report.workspace_id.to_string());
        let writing =
            tokio::time::timeout(DEADLINE, write(&folder, answer.into_body(), source)).await;
        let (draft, sha256, bytes) =
            writing.context("it took over 20 minutes; take a shorter period")??;
        let path = self.exports.path(report, &sha256);
        draft.persist(&path)?;
        sync_folder(&path)?;

        let mut transaction = self.pool().begin().await?;
        steps::mark_exported(&mut transaction, report.id, &sha256, bytes).await?;
        steps::mark_issued(&mut transaction, report.id, None, self.now()).await?;
        transaction.commit().await?;
        Ok(Outcome::Recorded)
    }
}

async fn write(
    folder: &Path,
    table: Body,
    source: &'static str,
) -> anyhow::Result<(NamedTempFile, String, i64)> {
    fs::create_dir_all(folder).await.context("cannot write the export")?;
    let draft = NamedTempFile::new_in(folder)?;
    let mut file = File::from_std(draft.reopen()?);
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut bytes = 0;
    let mut chunks = table.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.context(Outage(source))?;
        let disk = rustix::fs::statvfs(folder)?;
        let free = disk.f_bavail * disk.f_frsize;
        ensure!(free > MIN_FREE_BYTES, "the disk has under {} GiB free", MIN_FREE_BYTES >> 30);
        file.write_all(&chunk).await.context("cannot write the export")?;
        hash.update(&chunk);
        bytes += chunk.len() as i64;
    }
    file.flush().await.and(file.sync_all().await).context("cannot write the export")?;
    Ok((draft, hex::encode(hash.finish()), bytes))
}

/// Deletes old exports. Files are removed by their age, which includes those that a crash has left.
pub async fn expire(sender: Arc<Sender>) -> anyhow::Result<()> {
    let before = sender.now().minus_seconds(KEPT_SECONDS);
    reports::expire_exports(sender.pool(), before).await?;
    let remove_old_files = move || {
        for workspace in std::fs::read_dir(&sender.exports.0)? {
            for file in std::fs::read_dir(workspace?.path())? {
                let file = file?;
                if file.metadata()?.mtime() < before.minus_seconds(60).0 / 1_000_000 {
                    std::fs::remove_file(file.path())?;
                }
            }
        }
        Ok(())
    };
    Ok(ignore_not_found(tokio::task::spawn_blocking(remove_old_files).await?)?)
}
