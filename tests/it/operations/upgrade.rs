//! The upgrade from the first release's own program, which `make upgrade` builds and names in
//! `FIRST_RELEASE`. `RUNS` is the size of its history.

use std::fmt::Write;
use std::time::{Duration, Instant};

use harness::{
    Api, Outcome, Servers, Signal, TableLock, Unit, Up, dryer_values, until, without_settings,
};
use platform::secrets;
use serde_json::{Value, json};

use crate::{JUNE, assert_includes, assert_near, between, number, reading, time};

const UNITS: i64 = 10;
const STEP_SECONDS: i64 = 10;
const IN_REQUEST: i64 = 10_000;
const SEALING_KILLS: usize = 3;
const TABLES: [&str; 2] = ["calculator.readings", "runs.blocks"];

/// Simulated readings that jitter.
fn lines(rows: std::ops::Range<i64>) -> String {
    let values = dryer_values(80.0);
    let mut random = fastrand::Rng::with_seed(rows.start as u64);
    let mut lines = String::new();
    for row in rows {
        let field =
            |(key, value)| format!("{key}={:.2}", number(value) * (0.995 + 0.01 * random.f64()));
        let fields =
            Vec::from_iter(values.as_object().expect("values").iter().map(field)).join(",");
        writeln!(lines, "dryer {fields} {}", JUNE + STEP_SECONDS * row).expect("room");
    }
    lines
}

async fn fill(units: &[Unit], rows: i64) {
    for start in (0..rows).step_by(IN_REQUEST as usize) {
        let body = lines(start..rows.min(start + IN_REQUEST));
        for unit in units {
            let is_accepted =
                async || unit.sensor.post_bytes("/write", body.clone()).await.status == 204;
            until("the request is accepted", is_accepted).await;
        }
    }
    for unit in units {
        let is_saved = async || {
            unit.api.get(&unit.path("latest")).await.body["timestamp"]
                == time(STEP_SECONDS * (rows - 1))
        };
        until("the last run is saved", is_saved).await;
    }
}

/// What the API says of the history: a hash of all readings, samples of runs, and the totals.
async fn portrait(units: &[Unit], api: &Api, rows: i64) -> Vec<(Value, f64)> {
    let end = STEP_SECONDS * rows;
    let mut portrait = Vec::new();
    for unit in units.iter().map(|unit| unit.via(api)) {
        let (mut hashes, mut samples) = (Vec::new(), Vec::new());
        for [from, to] in (0..10).map(|part| [part, part + 1].map(|edge| edge * end / 10)) {
            let readings = unit.read(&format!("readings?{}", between(from, to))).await;
            hashes.push(secrets::hash(harness::text(&readings)));
            let page = format!("runs?groupId={}&limit=200&{}", unit.group, between(from, to));
            samples.push(api.read(&page).await["items"].take());
        }
        let summary = unit.summary(&between(0, end - STEP_SECONDS)).await;
        assert_eq!(summary["runs"], rows - 1);
        portrait.push((json!({"readings": hashes, "runs": samples}), number(&summary["inputKwh"])));
    }
    portrait
}

fn assert_same(found: Vec<(Value, f64)>, expected: &[(Value, f64)]) {
    for ((found, kwh), (expected, expected_kwh)) in found.iter().zip(expected) {
        assert_includes(found, expected, "");
        assert_near(&json!(kwh), *expected_kwh, 1e-9 * expected_kwh);
    }
}

async fn sealed_entries(servers: &Servers) -> i64 {
    let sums = TABLES.map(|table| format!("(SELECT coalesce(sum(entries), 0) FROM {table})"));
    servers.count(&format!("SELECT {}", sums.join(" + "))).await
}

async fn mebibytes(servers: &Servers) -> i64 {
    let sizes = TABLES.map(|table| format!("pg_total_relation_size('{table}')"));
    servers.count(&format!("SELECT {}", sizes.join(" + "))).await >> 20
}

/// Makes the first migration of each table of blocks wait in the middle. No rollback resets a sequence.
const PAUSE_MIGRATIONS: &str = "
    CREATE SEQUENCE calculator.alterations;
    CREATE SEQUENCE runs.alterations;
    CREATE FUNCTION public.pause() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM CASE WHEN nextval(schema_name || '.alterations') = 1 THEN pg_sleep(100) END
        FROM pg_event_trigger_ddl_commands() WHERE object_identity IN ('calculator.readings', 'runs.blocks');
    END $$;
    CREATE EVENT TRIGGER pause ON ddl_command_end EXECUTE FUNCTION public.pause()";

/// Kills `up` in the migration that is the `count`-th to wait.
async fn kill_during_migration(up: &Up, count: i64) {
    let addresses = up.dir().join("run/services.env");
    std::fs::remove_file(&addresses).ok();
    let mut process = up.another(&[]);
    until("its servers have started", async || addresses.exists()).await;
    let paused = "SELECT count(last_value) FROM pg_sequences WHERE sequencename = 'alterations' AND EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')";
    up.servers().wait_for_count("a migration has begun", paused, count).await;
    process.stop(Signal::KILL).await;
}

#[tokio::test]
#[ignore = "`make upgrade` runs it"]
async fn the_first_release_s_folder_and_backup_open_whole_through_kills() {
    let first_release =
        || without_settings(std::env::var_os("FIRST_RELEASE").expect("FIRST_RELEASE"));
    let runs =
        std::env::var("RUNS").map_or(2_000_000, |runs| runs.parse().expect("RUNS is a number"));
    let rows = runs / UNITS;
    let mut up = Up::start_with(first_release(), &[]).await;
    let mut units = Vec::new();
    for _ in 0..UNITS {
        units.push(up.api.dryer().await);
    }
    fill(&units, rows).await;
    let original = portrait(&units, &up.api, rows).await;
    let disk_before = mebibytes(&up.servers()).await;
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("backup");
    Outcome::of(first_release().arg("backup").arg(&backup).arg("--data-dir").arg(up.dir()))
        .await
        .expect_success();

    up.servers().sql(PAUSE_MIGRATIONS).await;
    // Runs and readings stay in all four of their queues.
    let mut queued = Vec::new();
    let mut locks = Vec::new();
    for (table, units) in ["runs.blocks", "calculator.readings"].into_iter().zip(units.chunks(2)) {
        let lock = TableLock::take(&up.servers(), table).await;
        for (unit, count) in units.iter().zip([1, 500]) {
            let readings = (rows..rows + count).map(|row| reading(STEP_SECONDS * row, 80.0));
            queued.push((unit, unit.send(&readings.collect()).await, count));
        }
        lock.wait_until_blocking().await;
        locks.push(lock);
    }
    up.process.stop(Signal::KILL).await;
    drop(locks);

    for count in [1, 2] {
        kill_during_migration(&up, count).await;
    }
    let began = Instant::now();
    up.start_again(&[]).await;
    let until_ready = began.elapsed();
    for _ in 0..SEALING_KILLS {
        let servers = up.servers();
        let before = sealed_entries(&servers).await;
        until("sealing goes on", async || sealed_entries(&servers).await > before).await;
        up.process.stop(Signal::KILL).await;
        up.start_again(&[]).await;
    }
    let servers = up.servers();
    let is_due = |table| {
        format!(
            "SELECT FROM {table} WHERE entries IS NULL AND starts_at > 'epoch' GROUP BY group_key HAVING count(*) >= 128"
        )
    };
    let due = format!("SELECT count(*) FROM ({}) AS due", TABLES.map(is_due).join(" UNION ALL "));
    let mut disk_at_most = 0;
    while servers.count(&due).await > 0 {
        assert!(began.elapsed() < Duration::from_secs(3600), "sealing ends");
        disk_at_most = disk_at_most.max(mebibytes(&servers).await);
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    let until_sealed = began.elapsed();

    for (unit, log_id, count) in queued {
        let unit = unit.via(&up.api);
        unit.receipt(&log_id, "saved").await;
        assert_eq!(
            unit.summary(&format!("from={}", time(STEP_SECONDS * rows))).await["runs"],
            count
        );
    }
    assert_same(portrait(&units, &up.api, rows).await, &original);
    servers.sql(&format!("VACUUM FULL {}", TABLES.join(", "))).await;
    let disk_after = mebibytes(&servers).await;
    drop(up);

    let began = Instant::now();
    let restored = Up::restored(&backup).await;
    let until_restored = began.elapsed();
    assert_same(portrait(&units, &restored.api, rows).await, &original);
    eprintln!(
        "{runs} runs: ready after {until_ready:.1?}, sealed after {until_sealed:.0?} with {SEALING_KILLS} restarts, backup restored in {until_restored:.0?}. \
         Blocks: {disk_before} MiB before, at most {disk_at_most} MiB, and {disk_after} MiB after VACUUM FULL."
    );
}
