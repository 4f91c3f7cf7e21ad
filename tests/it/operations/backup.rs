//! Tests of backup and restore, including the backups of earlier releases.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use harness::{
    ALL_ROLES, Api, Cluster, Outcome, PASSWORD, Signal, TableLock, Unit, Up, binary, dryer_dataset,
    text,
};
use serde_json::{Map, Value, json};

use super::{PARKED, park_a_message};
use crate::alerts::exhaust;
use crate::reports::issued;
use crate::{REPOSITORY, assert_includes, read_json, reading};

/// Creates a simulated plant with something of everything that is stored.
async fn add_sample_data(up: &Up) -> Unit {
    let api = &up.api;
    let mut changed = dryer_dataset();
    let unit = api.dryer().await;
    let person = api.person(api, "engineer", "Engineer").await;
    api.update("prices", &json!({"currency": "EUR", "fuelPerKwh": 0.05})).await;
    unit.save(&(0..20).map(|minute| reading(60 * minute, 78.0 + minute as f64 / 7.0)).collect())
        .await;
    changed["parameters"]["wallTemp"] = json!(65);
    unit.update_dataset(&changed).await;
    api.submit("runs", &json!({"datasetId": unit.dataset})).await;
    api.create("alert-rules", &json!({"name": "Hot", "groupId": unit.group, "metric": "inputs.exhaustTemp", "above": 150})).await;
    unit.save(&exhaust(0, 160.0)).await;
    let alert = api.wait_for("alerts", 1).await.remove(0);
    let path = format!("alerts/{}/comments", text(&alert["id"]));
    person.api.create(&path, &json!({"text": "The damper sticks."})).await;
    let draft = json!({"name": "Hook", "kind": "webhook", "url": "https://hooks.plant.example"});
    api.create("channels", &draft).await;
    api.destination("https://adapter.plant.example").await;
    issued(&unit, json!({})).await;
    park_a_message(&up.servers(), api).await;
    unit
}

/// What the API says of that plant, by path.
async fn snapshot(api: &Api, group: &str) -> Value {
    let mut snapshot = Map::new();
    let id = |list: &Value| text(&list["items"][0]["id"]).to_owned();
    let first = async |path| id(&api.read(path).await);
    let dataset = text(&api.read(&format!("groups/{group}")).await["datasetId"]).to_owned();
    let fixed = [
        "alert-rules",
        "alerts",
        "channels",
        "destinations",
        "prices",
        "workspaces",
        "admin/archive",
        PARKED,
    ];
    let by_id = [
        format!("datasets/{dataset}/versions"),
        format!("groups/{group}"),
        format!("groups/{group}/devices"),
        format!("groups/{group}/readings"),
        format!("groups/{group}/summary?to={}", crate::time(86_400)),
        format!("runs?datasetId={dataset}"),
        format!("alerts/{}/comments", first("alerts").await),
        format!("reports/{}/content", first("reports").await),
    ];
    for path in fixed.map(str::to_owned).into_iter().chain(by_id) {
        snapshot.insert(path.clone(), api.read(&path).await);
    }
    let email = &api.all("members", 10).await[0]["email"];
    let body = json!({"email": email, "password": PASSWORD});
    api.with_token("").post("/auth/sessions", &body).await.expect(201);
    snapshot.into()
}

fn path_of(folder: &Path) -> &str {
    folder.to_str().expect("a path in UTF-8")
}

#[tokio::test]
async fn a_backup_under_load_restores_all_that_was_acknowledged_before_it() {
    let mut up = Up::start(&[]).await;
    let folder = tempfile::tempdir().unwrap();
    let unit = add_sample_data(&up).await;
    let busy = up.api.new_workspace().await.dryer().await;
    let (receiver, channel) = busy.api.webhook(&[]).await;
    let original = snapshot(&up.api, &unit.group).await;

    // These are still in the queue when the backup begins.
    let lock = TableLock::take(&up.servers(), "runs.blocks").await;
    let acknowledged = AtomicI64::new(0);
    let send = async || {
        let first = acknowledged.load(Relaxed);
        busy.send(&(first..first + 10).map(|second| reading(second, 80.0)).collect()).await;
        acknowledged.store(first + 10, Relaxed);
    };
    for _ in 0..50 {
        send().await;
    }
    let before = acknowledged.load(Relaxed);
    let backup = folder.path().join("a backup");
    let load = async {
        harness::until("the backup has begun", async || backup.exists()).await;
        drop(lock);
        loop {
            send().await;
        }
    };
    let arguments = ["backup", path_of(&backup)];
    tokio::select! {
        outcome = up.run(&arguments) => outcome.expect_success(),
        never = load => never,
    };
    up.run(&arguments).await.expect_failure("is not empty");
    up.process.stop(Signal::TERM).await;

    let restored = Up::restored(&backup).await;
    assert_eq!(snapshot(&restored.api, &unit.group).await, original);
    let busy = busy.via(&restored.api);
    assert_eq!(busy.summary(&format!("to={}", crate::time(before))).await["runs"], before);
    busy.save(&reading(-1, 80.0)).await;
    // Its secret can be read only with the same key.
    busy.api.submit(&format!("channels/{channel}/test"), &json!({})).await;
    receiver.wait_for(1).await;
    restored.run(&["archive", "verify"]).await.expect_success();
}

#[tokio::test]
async fn a_plant_on_one_machine_moves_to_external_servers() {
    let mut up = Up::start(&[]).await;
    let folder = tempfile::tempdir().unwrap();
    let unit = add_sample_data(&up).await;
    let backup = folder.path().join("backup");
    let original = snapshot(&up.api, &unit.group).await;
    up.run(&["backup", path_of(&backup)]).await.expect_success();
    up.process.stop(Signal::TERM).await;

    let mut cluster = Cluster::new().await;
    let restore = async |cluster: &Cluster, name| {
        let dir = folder.path().join(name);
        Outcome::of(cluster.command().arg("restore").arg(&backup).arg("--data-dir").arg(dir)).await
    };
    restore(&cluster, "with another key")
        .await
        .expect_failure("HEATBALANCE_SECRET_KEY is not the one");
    let keys = read_json(backup.join("keys.json"));
    cluster.variables.push(("HEATBALANCE_SECRET_KEY", text(&keys["secretKey"]).to_owned()));
    restore(&cluster, "keys").await.expect_success();
    restore(&cluster, "a second time").await.expect_failure("name an empty one");

    let node = cluster.serve(ALL_ROLES).await;
    let unit = unit.via(&node.api);
    assert_eq!(snapshot(&unit.api, &unit.group).await, original);
    unit.save(&reading(-1, 80.0)).await;
    assert_eq!(issued(&unit, json!({"kind": "declaration"})).await["runs"], 20);
    Outcome::of(cluster.command().args(["archive", "verify"])).await.expect_success();
}

/// A folder for each release: its backup, and what its API said of that. None is ever changed.
const FIXTURES: &str = "tests/fixtures";

#[tokio::test]
async fn what_each_release_has_stored_opens_whole() {
    let own = Path::new(REPOSITORY).join(FIXTURES).join(env!("CARGO_PKG_VERSION"));
    if std::env::var_os("REGENERATE").is_some() && !own.exists() {
        let up = Up::start(&[]).await;
        let group = add_sample_data(&up).await.group;
        let said = json!({"group": group, "portrait": snapshot(&up.api, &group).await});
        up.run(&["backup", path_of(&own.join("backup"))]).await.expect_success();
        fs::write(own.join("said.json"), format!("{said}\n")).unwrap();
    }
    assert!(own.exists(), "run `make generated`");
    for entry in fs::read_dir(Path::new(REPOSITORY).join(FIXTURES)).unwrap() {
        let release = entry.unwrap().path();
        let said = read_json(release.join("said.json"));
        let up = Up::restored(&release.join("backup")).await;
        let found = snapshot(&up.api, text(&said["group"])).await;
        assert_includes(&found, &said["portrait"], path_of(&release));
        up.run(&["archive", "verify"]).await.expect_success();
    }
}

#[tokio::test]
async fn a_damaged_or_unfinished_backup_is_refused_before_anything_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("backup");
    let data = folder.path().join("data");
    let whole = format!("{REPOSITORY}/{FIXTURES}/{}/backup", env!("CARGO_PKG_VERSION"));
    crate::output_of(std::process::Command::new("cp").args(["-r", &whole]).arg(&backup));
    let restore = async |data: &Path| {
        Outcome::of(binary().arg("restore").arg(&backup).arg("--data-dir").arg(data)).await
    };

    restore(folder.path()).await.expect_failure("is not empty");
    let mut manifest = read_json(backup.join("backup.json"));
    manifest["postgresql"] = json!(99);
    fs::write(backup.join("backup.json"), manifest.to_string()).unwrap();
    restore(&folder.path().join("too old")).await.expect_failure("is of PostgreSQL 99");
    fs::write(backup.join("database.dump"), "PGDMP").unwrap();
    restore(&data).await.expect_failure("database.dump is damaged");
    fs::remove_file(backup.join("backup.json")).unwrap();
    restore(&data).await.expect_failure("is not a whole backup");
    assert!(!data.exists());
}
