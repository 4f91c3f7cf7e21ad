//! `heatbalance backup`: copies a running installation into a folder.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, ensure};
use platform::files::{sync_folder, write_whole};
use rustix::fs::Mode;
use sender::archive::Archive;

use super::postgres_tools::Tool;
use super::queues::Queues;
use super::{
    ARCHIVE, DATABASE, FORMAT, KEYS, Keys, MANIFEST, Manifest, PARKED, ParkedMessages, hash_of,
    is_empty, run_postgres_tool,
};
use crate::installation;
use crate::server::roles;

pub async fn run(folder: &Path, data_dir: &Path) -> anyhow::Result<String> {
    let shown = folder.display();
    ensure!(is_empty(folder), "{shown} is not empty; each backup needs a folder of its own");
    let settings = installation::settings(data_dir)?;
    let keys = Keys {
        secret_key: settings.secret_key.required()?.to_owned(),
        admin_token: settings.admin_token.value.clone(),
    };
    let archive = Archive(settings.archive_dir.required()?.into());
    let (runtime, bus) = installation::connect(&settings)?;
    let pool = &runtime.database;
    let tool = Tool::for_dump(pool).await?;
    let began_at = runtime.clock.now();
    // The backup holds the keys, so only its owner may read it.
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    fs::create_dir_all(folder)
        .and_then(|()| sync_folder(folder))
        .with_context(|| format!("cannot make {shown}"))?;

    // Parked messages are read before and after, since one may be replayed meanwhile.
    let queues = Queues { runtime: &runtime, bus: &bus };
    let mut parked = ParkedMessages::new();
    queues.add_parked(&mut parked).await?;
    queues.drain_readings().await?;
    let are_alerts_drained = queues.drain_observations().await?;

    // With the relays paused and their queues drained, each event is in an outbox or has had its
    // effect.
    let mut pause = pool.begin().await?;
    platform::pause_relays(&mut pause).await?;
    let are_events_drained = queues.drain_events().await?;
    let mut transaction =
        pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
    // The pool's idle limit would end the transaction while the dump is starting.
    sqlx::query("SET LOCAL idle_in_transaction_session_timeout = 0")
        .execute(&mut *transaction)
        .await?;
    let snapshot: String =
        sqlx::query_scalar("SELECT pg_export_snapshot()").fetch_one(&mut *transaction).await?;
    pause.commit().await?;
    queues.add_parked(&mut parked).await?;
    let end = sender::archive_head(&mut *transaction).await?;

    let schemas = roles::schemas().map(|(schema, _)| format!("--schema={schema}"));
    run_postgres_tool(&tool.program, settings.database_url.required()?, |dump| {
        dump.args(["--format=custom", "--compress=1", "--no-unlogged-table-data"]);
        dump.args(["--snapshot", &snapshot]).args(schemas).arg("--file").arg(folder.join(DATABASE))
    })
    .await?;
    drop(transaction);
    File::open(folder.join(DATABASE))?.sync_all()?;
    archive
        .copy_to(folder.join(ARCHIVE), &end)
        .context("cannot copy the archive; see `heatbalance archive verify`")?;
    write_whole(&folder.join(PARKED), serde_json::to_vec_pretty(&parked)?)?;
    write_whole(&folder.join(KEYS), serde_json::to_vec_pretty(&keys)?)?;

    let sha256 = [DATABASE, PARKED, KEYS]
        .into_iter()
        .map(|name| Ok((name.to_owned(), hash_of(&folder.join(name))?)))
        .collect::<anyhow::Result<_>>()?;
    let release = env!("CARGO_PKG_VERSION").into();
    let manifest = Manifest {
        format: FORMAT,
        release,
        postgresql: Some(tool.version),
        began_at,
        sha256,
        archive: end,
    };
    write_whole(&folder.join(MANIFEST), serde_json::to_vec_pretty(&manifest)?)?;
    let warning = match are_alerts_drained && are_events_drained {
        true => "",
        false => {
            "\nAlerts and events that were still queued are not in it; see `heatbalance doctor`."
        }
    };
    Ok(format!(
        "{shown} has everything that was acknowledged before {began_at}. It holds the keys, so keep it private.{warning}"
    ))
}
