//! `heatbalance doctor`: checks an installation, and says how to mend what is wrong.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bus::Bus;
use contracts::{Lane, Timestamp};
use platform::secrets::Keys;
use platform::{Runtime, database};
use sender::archive::Archive;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::backup::postgres_tools::Tool;
use crate::installation;
use crate::installation::data_dir;
use crate::installation::settings::Settings;
use crate::server::{listeners, roles};
use crate::terminal::print_line;

const CHECK_DEADLINE: Duration = Duration::from_secs(20);
const MIN_POSTGRESQL: i32 = 15;
/// Readings are refused below 2 GiB, so this warns in time.
const MIN_FREE_GIB: u64 = 4;
const MAX_SKEW_SECONDS: f64 = 2.0;
const MAX_LAG_SECONDS: i32 = 60;

/// A check's result: the state that it found, or the fault and how to mend it.
type Finding = anyhow::Result<String>;

/// Counts the checks that failed.
struct Checks {
    faults: usize,
}

impl Checks {
    /// Runs one check, prints its result, and says whether it passed.
    async fn check(&mut self, subject: &str, finding: impl Future<Output = Finding>) -> bool {
        let finding = tokio::time::timeout(CHECK_DEADLINE, finding)
            .await
            .context("it does not answer; see whether it hangs, or the network")
            .flatten();
        print_line(&match &finding {
            Ok(state) => format!("ok     {subject}: {state}"),
            Err(fault) => format!("WRONG  {subject}: {fault:#}"),
        });
        self.faults += usize::from(finding.is_err());
        finding.is_ok()
    }
}

pub async fn run(dir: &Path) -> anyhow::Result<String> {
    let mut checks = Checks { faults: 0 };
    if dir.exists() {
        checks.check("Data folder", async { folder(dir) }).await;
    }
    let settings = installation::settings(dir)?;
    let (runtime, bus) = installation::connect(&settings)?;
    checks.check("Settings", async { configuration(&settings) }).await;
    if checks.check("PostgreSQL", postgresql(&runtime)).await
        && checks.check("Schemas", schemas(&runtime)).await
    {
        checks.check("Clock", clock(&runtime)).await;
        checks.check("Progress", progress(&runtime)).await;
        checks.check("Archive", archive(&runtime, &settings)).await;
        checks.check("Backups", backup_tools(&runtime)).await;
    }
    checks.check("RabbitMQ", queues(&bus)).await;
    checks.check("Redis", redis(&settings)).await;
    ensure!(checks.faults == 0, "{} of the checks found something wrong", checks.faults);
    Ok("Nothing is wrong.".into())
}

fn folder(dir: &Path) -> Finding {
    ensure!(
        !dir.join(data_dir::RESTORING).exists(),
        "a restore did not finish; delete the folder, and restore again"
    );
    for secret in [data_dir::SECRET_KEY, data_dir::ADMIN_TOKEN].map(|name| dir.join(name)) {
        let mode = secret.metadata().map_or(0, |about| about.permissions().mode());
        let secret = secret.display();
        ensure!(mode & 0o077 == 0, "others can read {secret}; run chmod -R go= on the folder");
    }
    let disk = rustix::fs::statvfs(dir)?;
    let free = (disk.f_bavail * disk.f_frsize) >> 30;
    ensure!(
        free >= MIN_FREE_GIB,
        "{free} GiB are free, and readings are refused below 2; make room, or set a retention"
    );
    Ok(format!("{free} GiB are free"))
}

fn configuration(settings: &Settings) -> Finding {
    Keys::derive(settings.secret_key.required()?)?;
    if settings.tls_listen.value.is_some() {
        listeners::tls_acceptor(settings)?;
    }
    Ok("they can be read".into())
}

async fn postgresql(runtime: &Runtime) -> Finding {
    // A connection of its own, because the pool hides why it cannot connect.
    let connection = PgConnection::connect_with(&runtime.database.connect_options()).await;
    let mut connection = connection.context("start it, or correct HEATBALANCE_DATABASE_URL")?;
    let (version, unsafe_settings, free): (i32, Vec<String>, i64) = sqlx::query_as(
        "SELECT current_setting('server_version_num')::int / 10000,
                ARRAY(SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit', 'full_page_writes', 'autovacuum') AND setting = 'off'),
                current_setting('max_connections')::int - (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL)",
    )
    .fetch_one(&mut connection)
    .await?;
    ensure!(
        version >= MIN_POSTGRESQL,
        "it is version {version}; upgrade it to {MIN_POSTGRESQL} or later"
    );
    ensure!(
        unsafe_settings.is_empty(),
        "{} is off, which can lose data or fill the disk; turn it on",
        unsafe_settings.join(" and ")
    );
    ensure!(
        free >= 10,
        "only {free} connections are left; raise max_connections to {} for each process",
        database::max_connections(runtime.partitions)
    );
    let warning = if is_unverified(&runtime.database.connect_options()) {
        "\n       Warning: whoever is on the network can read or alter the connection; add ?sslmode=verify-full to its URL"
    } else {
        ""
    };
    Ok(format!("version {version}, with durable settings{warning}"))
}

/// Whether the server is on another machine, and its certificate is not checked.
fn is_unverified(options: &PgConnectOptions) -> bool {
    let host = options.get_host().trim_matches(['[', ']']);
    let is_local = options.get_socket().is_some()
        || host.starts_with('/')
        || host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    !is_local && !matches!(options.get_ssl_mode(), PgSslMode::VerifyCa | PgSslMode::VerifyFull)
}

async fn schemas(runtime: &Runtime) -> Finding {
    for (schema, migrator) in roles::schemas() {
        let query = AssertSqlSafe(format!("SELECT max(version) FROM {schema}.migrations"));
        let applied = sqlx::query_scalar(query).fetch_one(&runtime.database).await;
        let newest = migrator.iter().map(|migration| migration.version).max();
        match applied.unwrap_or(None).cmp(&newest) {
            Ordering::Less => bail!("{schema} is not up to date; run `heatbalance migrate`"),
            Ordering::Greater => bail!("{schema} is of a later release; upgrade this program"),
            Ordering::Equal => {}
        }
    }
    Ok("they are those of this release".into())
}

async fn clock(runtime: &Runtime) -> Finding {
    let theirs: Timestamp =
        sqlx::query_scalar("SELECT clock_timestamp()").fetch_one(&runtime.database).await?;
    let skew = runtime.clock.now().seconds_since(theirs).abs();
    ensure!(
        skew < MAX_SKEW_SECONDS,
        "it is {skew:.0} s off the database's; run NTP on every machine"
    );
    Ok("it agrees with the database's".into())
}

async fn progress(runtime: &Runtime) -> Finding {
    let recently = runtime.clock.now().minus_seconds(MAX_LAG_SECONDS);
    let outbox_query = "SELECT table_schema::text FROM information_schema.tables WHERE table_name = 'outbox' AND table_schema = ANY($1)";
    let with_outbox: Vec<String> = sqlx::query_scalar(outbox_query)
        .bind(roles::schemas().map(|(schema, _)| schema))
        .fetch_all(&runtime.database)
        .await?;
    for schema in with_outbox {
        let query = format!("SELECT count(*) FROM {schema}.outbox WHERE created_at < $1");
        let query = sqlx::query_scalar(AssertSqlSafe(query)).bind(recently);
        let stuck: i64 = query.fetch_one(&runtime.database).await?;
        ensure!(
            stuck == 0,
            "{stuck} events of {schema} have waited over a minute; see that it runs, and can publish"
        );
    }
    ensure!(
        calculator::computed_until(runtime, None).await? > recently,
        "readings wait over a minute to be computed; start a calculator, or more"
    );
    ensure!(
        bus::watermark(runtime, &Lane::BOTH.map(Lane::save_run_queue)).await? > recently,
        "runs wait over a minute to be saved; start `runs`, or more of them"
    );
    Ok("nothing has waited over a minute".into())
}

async fn archive(runtime: &Runtime, settings: &Settings) -> Finding {
    let archive = Archive(settings.archive_dir.required()?.into());
    let end = sender::archive_head(&runtime.database).await?;
    let faults = archive.verify((end.entries > 0).then_some(&end.hash))?.faults;
    ensure!(
        faults.is_empty(),
        "{}. See `heatbalance archive verify`, and take what is lost from a backup",
        faults[0]
    );
    Ok("it is whole".into())
}

async fn backup_tools(runtime: &Runtime) -> Finding {
    let dump = Tool::for_dump(&runtime.database).await?;
    Tool::for_restore(&runtime.database, Some(dump.version)).await?;
    Ok("pg_dump and pg_restore fit the server".into())
}

async fn queues(bus: &Bus) -> Finding {
    let advice = "start it, end its memory or disk alarm, or correct HEATBALANCE_AMQP_URL";
    let queue_stats = bus.queue_stats().await.context(advice)?;
    bus.check_partitions().await?;
    let fault = |stats: &bus::QueueStats| match stats {
        _ if stats.is_main && stats.consumers == 0 => {
            Some(format!("nothing consumes {}; start `{}`", stats.name, stats.main_queue.consumer))
        }
        _ if stats.is_error_queue() && stats.messages > 0 => Some(format!(
            "{} are parked; see `heatbalance queues list {}`",
            stats.messages, stats.name
        )),
        _ => None,
    };
    let faults: Vec<_> = queue_stats.iter().filter_map(fault).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n       "));
    Ok("every queue has a consumer, and nothing is parked".into())
}

async fn redis(settings: &Settings) -> Finding {
    let advice = "datasets are read more slowly; start it, not as a cluster, or correct HEATBALANCE_REDIS_URL";
    datasets::check_cache(settings.redis_url.required()?).await.context(advice)?;
    Ok("it answers".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_database_on_another_machine_needs_a_checked_certificate() {
        let hosts =
            ["127.0.0.1/a", "[::1]/a", "db/a?sslmode=verify-full", "db/a", "db/a?sslmode=require"];
        let found = hosts.map(|host| is_unverified(&format!("postgres://{host}").parse().unwrap()));
        assert_eq!(found, [false, false, false, true, true]);
    }
}
