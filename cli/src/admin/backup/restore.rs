//! `heatbalance restore`: puts a backup into an empty installation.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use contracts::ALL_QUEUES;
use errors::is_outage;
use platform::files::write_whole;
use sender::archive::Archive;
use serde::de::DeserializeOwned;
use sqlx::PgPool;
use tokio::time::{Instant, sleep};

use super::postgres_tools::Tool;
use super::{
    ARCHIVE, DATABASE, FORMAT, KEYS, Keys, MANIFEST, Manifest, PARKED, ParkedMessages, hash_of,
    is_empty, run_postgres_tool,
};
use crate::installation;
use crate::installation::data_dir::{ADMIN_TOKEN, ARCHIVE_FOLDER, DataDir, RESTORING, SECRET_KEY};
use crate::installation::private_servers::PrivateServers;
use crate::installation::settings::Settings;
use crate::server::roles;

const START_TIMEOUT: Duration = Duration::from_secs(30);

fn read<T: DeserializeOwned>(backup: &Path, name: &str) -> anyhow::Result<T> {
    let bytes = fs::read(backup.join(name)).with_context(|| {
        format!("{} is not a whole backup: cannot read its {name}", backup.display())
    })?;
    serde_json::from_slice(&bytes).with_context(|| format!("the backup's {name} is damaged"))
}

/// Restores into private servers under `data_dir`, or into those that the environment names.
pub async fn run(backup: &Path, data_dir: &Path) -> anyhow::Result<String> {
    ensure!(is_empty(data_dir), "{} is not empty; restore into a new folder", data_dir.display());
    let manifest: Manifest = read(backup, MANIFEST)?;
    ensure!(manifest.format <= FORMAT, "the backup is of the later release {}", manifest.release);
    for name in [DATABASE, PARKED, KEYS] {
        let hash = hash_of(&backup.join(name))?;
        ensure!(manifest.sha256.get(name) == Some(&hash), "the backup's {name} is damaged");
    }
    let keys: Keys = read(backup, KEYS)?;
    let mut settings = Settings::from_environment()?;
    ensure!(
        settings.secret_key.value.as_ref().is_none_or(|key| *key == keys.secret_key),
        "HEATBALANCE_SECRET_KEY is not the one in the backup's {KEYS}, which its channels' secrets need"
    );

    let dir = DataDir::open(data_dir)?;
    write_whole(&dir.path(RESTORING), "")?;
    let mut servers = PrivateServers::default();
    let outcome = async {
        servers.start(&dir, &mut settings).await?;
        restore_data(backup, &manifest, &dir, &settings).await
    };
    let outcome = outcome.await;
    servers.stop().await;
    outcome
        .with_context(|| format!("the restore did not finish; before another, delete {} and what it has put into any archive, database or broker that you named", data_dir.display()))?;

    write_whole(&dir.path(SECRET_KEY), keys.secret_key + "\n")?;
    if let Some(token) = keys.admin_token {
        write_whole(&dir.path(ADMIN_TOKEN), token + "\n")?;
    }
    fs::remove_file(dir.path(RESTORING))?;
    Ok(format!(
        "Restored as of {}. The keys are in {}, where `heatbalance up` finds them.",
        manifest.began_at,
        data_dir.display()
    ))
}

async fn restore_data(
    backup: &Path,
    manifest: &Manifest,
    dir: &DataDir,
    settings: &Settings,
) -> anyhow::Result<()> {
    let (runtime, bus) = installation::connect(settings)?;
    let pool = &runtime.database;
    ensure!(
        count_schemas(pool).await? == 0,
        "the database holds HeatBalance's schemas already; name an empty one"
    );
    let tool = Tool::for_restore(pool, manifest.postgresql).await?;
    bus.check_partitions().await?;
    // Old messages would be taken for the restored groups' readings.
    ensure!(
        bus.queue_stats().await?.iter().all(|stats| stats.messages + stats.consumers == 0),
        "the broker's queues are in use; name an empty virtual host"
    );
    datasets::clear_cache(settings.redis_url.required()?).await.context("cannot reach Redis")?;

    let folder = settings.archive_dir.value.as_ref().map_or(dir.path(ARCHIVE_FOLDER), Into::into);
    Archive(backup.join(ARCHIVE)).copy_to(folder, &manifest.archive)?;
    run_postgres_tool(&tool.program, settings.database_url.required()?, |restore| {
        restore.arg("--single-transaction").arg(backup.join(DATABASE))
    })
    .await?;
    platform::database::migrate(pool, &roles::schemas().map(|(_, migrator)| migrator)).await?;
    sender::after_restore(pool).await?;
    sqlx::query("ANALYZE").execute(pool).await?;

    for (name, messages) in read::<ParkedMessages>(backup, PARKED)? {
        let queue = ALL_QUEUES.into_iter().find(|queue| queue.name == name);
        let queue = queue.with_context(|| format!("there is no queue {name}"))?;
        bus.park_all(queue, messages.values()).await?;
    }
    pool.close().await;
    Ok(())
}

/// Counts our schemas. It retries, since a server that has just begun to listen does not answer.
async fn count_schemas(pool: &PgPool) -> anyhow::Result<i64> {
    let deadline = Instant::now() + START_TIMEOUT;
    let schemas = roles::schemas().map(|(schema, _)| schema);
    loop {
        let query = sqlx::query_scalar("SELECT count(*) FROM pg_namespace WHERE nspname = ANY($1)");
        match query.bind(schemas).fetch_one(pool).await.context("cannot reach the database") {
            Err(error) if is_outage(&error) && Instant::now() < deadline => {
                sleep(Duration::from_millis(200)).await
            }
            count => return count,
        }
    }
}
