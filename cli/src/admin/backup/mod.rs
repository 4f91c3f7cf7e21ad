//! The format of a backup: a folder, which is complete once it has its `backup.json`.

pub mod postgres_tools;
mod queues;
pub mod restore;
pub mod take;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, ensure};
use bus::Parked;
use contracts::Timestamp;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use sender::archive::Link;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::checksum::sha256;

const FORMAT: u32 = 1;
const MANIFEST: &str = "backup.json";
/// In `pg_dump`'s custom format.
const DATABASE: &str = "database.dump";
const PARKED: &str = "parked.json";
const KEYS: &str = "keys.json";
const ARCHIVE: &str = "archive";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    format: u32,
    release: String,
    /// The major version of the `pg_dump` that wrote it. The first release did not record it.
    postgresql: Option<u32>,
    /// Every reading that was acknowledged before this is in it.
    began_at: Timestamp,
    sha256: BTreeMap<String, String>,
    archive: Link,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Keys {
    secret_key: String,
    admin_token: Option<String>,
}

/// Parked messages by their queue, and then by their id.
type ParkedMessages = BTreeMap<String, indexmap::IndexMap<String, Parked>>;

fn hash_of(path: &Path) -> anyhow::Result<String> {
    let hash = File::open(path).and_then(|file| sha256(&file));
    hash.with_context(|| format!("cannot read {}", path.display()))
}

/// Runs `pg_dump` or `pg_restore`.
async fn run_postgres_tool(
    program: &Path,
    url: &str,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> anyhow::Result<()> {
    let mut command = Command::new(program);
    let mut url = Url::parse(url)?;
    // Anyone can read a command line, so the password goes into the environment.
    // One in the URL's query overrides one before the host.
    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    let (passwords, others): (Vec<_>, Vec<_>) =
        pairs.partition(|pair| pair.starts_with("password="));
    let password = passwords.last().map(|pair| &pair["password=".len()..]).or(url.password());
    command.envs(password.map(|password| {
        ("PGPASSWORD", percent_decode_str(password).decode_utf8_lossy().into_owned())
    }));
    let query = others.join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    url.set_password(None).ok();
    command.args(["--no-password", "--no-owner", "--no-acl", "--dbname", url.as_str()]);
    let output = arguments(&mut command).kill_on_drop(true).output().await?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed: {}", program.display(), errors.trim());
    Ok(())
}

fn is_empty(folder: &Path) -> bool {
    folder.read_dir().map_or(!folder.exists(), |mut entries| {
        entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == "lost+found"))
    })
}
