//! Tests of `heatbalance up` and its demo.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Api, Signal, Up, binary, dryer_dataset, eventually, signal, text, until};
use serde_json::json;

use crate::{REPOSITORY, assert_contains, column, outcome, reading};

const SERVERS: [&str; 4] = ["postgres", "rabbitmq", "redis", "epmd"];

fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|status| !status.contains(") Z "))
}

fn assert_private(path: &Path) {
    // A server may remove a file while we look.
    let Ok(about) = path.symlink_metadata() else { return };
    assert_eq!(about.permissions().mode() & 0o077, 0, "{path:?}");
    for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
        assert_private(&entry.path());
    }
}

/// The addresses that a process listens on, as the kernel writes them.
fn listening(pid: u32) -> Vec<String> {
    let descriptors =
        std::fs::read_dir(format!("/proc/{pid}/fd")).expect("its descriptors").flatten();
    let own: Vec<_> =
        descriptors.filter_map(|entry| std::fs::read_link(entry.path()).ok()).collect();
    let tables = ["tcp", "tcp6"]
        .map(|table| std::fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default())
        .concat();
    let rows = tables.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let listeners =
        rows.filter(|row| row[3] == "0A" && own.contains(&format!("socket:[{}]", row[9]).into()));
    listeners.filter_map(|row| Some(row[1].split_once(':')?.0.to_owned())).collect()
}

#[tokio::test]
async fn up_keeps_private_servers_running_and_recovers_from_its_own_death() {
    let mut up = Up::start(&[]).await;
    let unit = up.api.dryer().await;
    unit.save(&reading(0, 80.0)).await;
    assert_private(&up.dir());
    for server in ["rabbitmq", "redis", "epmd"] {
        let addresses = listening(up.pid_of(server));
        let on_loopback = |address: &String| {
            ["0100007F", "00000000000000000000000001000000"].contains(&address.as_str())
        };
        assert!(!addresses.is_empty(), "{server}: {addresses:?}");
        assert!(addresses.iter().all(on_loopback), "{server}: {addresses:?}");
    }
    let safe = "SELECT count(*) FROM pg_settings
                WHERE (name, setting) IN (('fsync', 'on'), ('synchronous_commit', 'on'), ('listen_addresses', '127.0.0.1'))";
    assert_eq!(up.servers().count(safe).await, 3);

    let mut second = up.another(&[]);
    assert!(!second.exited().await.success(), "{}", second.output());
    assert_contains(&second.output(), "already running");

    let killed = ["postgres", "rabbitmq", "redis"].map(|server| (server, up.pid_of(server)));
    killed.iter().for_each(|(_, pid)| signal(*pid, Signal::KILL));
    until("each server is started again", async || {
        killed.iter().all(|(server, pid)| up.pid_of(server) != *pid)
    })
    .await;
    let accepted = async || {
        Some(unit.sensor.post("telemetry", &reading(1, 81.0)).await)
            .filter(|answer| answer.status == 202)
    };
    unit.receipt(text(&eventually("readings are accepted", accepted).await.body["logId"]), "saved")
        .await;

    let orphans = SERVERS.map(|server| up.pid_of(server));
    up.process.stop(Signal::KILL).await;
    up.start_again(&[]).await;
    assert!(!orphans.into_iter().any(is_running));
    assert_eq!(column(&unit.runs().await, "/inputs/fuelFlow"), json!([80.0, 81.0]));

    let children = SERVERS.map(|server| up.pid_of(server));
    assert!(up.process.stop(Signal::TERM).await.success());
    assert!(!children.into_iter().any(is_running));
}

/// The shell block of the README that holds `words`.
fn readme_block(words: &str) -> String {
    let readme = std::fs::read_to_string(format!("{REPOSITORY}/README.md")).expect("the README");
    let mut blocks = readme.split("```sh\n").filter_map(|rest| rest.split("```").next());
    blocks.find(|block| block.contains(words)).expect("a block").to_owned()
}

async fn live_types(api: &Api) -> Vec<String> {
    let mut types = Vec::new();
    for group in api.all("groups", 100).await {
        assert!(text(&group["name"]).starts_with("Simulated"));
        let path = format!("groups/{}/latest", text(&group["id"]));
        if !text(&group["name"]).contains("your own") {
            let first = eventually("a unit has a run", async || {
                Some(api.get(&path).await).filter(|answer| answer.status == 200)
            })
            .await;
            let newer = async || {
                Some(api.get(&path).await.body).filter(|run| run["id"] != first.body["id"])
            };
            let run = eventually("a unit has another run", newer).await;
            let is_off =
                text(&group["name"]).contains("Works: boiler") && run["inputs"]["steamFlow"] == 0.0;
            assert_eq!(run["status"], if is_off { "idle" } else { "ok" }, "{run}");
            types.push(text(&run["calculationType"]).to_owned());
        }
    }
    types.sort();
    types.dedup();
    types
}

#[tokio::test]
async fn the_demo_simulates_each_type_and_is_refused_on_real_data() {
    let every_type =
        ["Boiler", "ChamberKiln", "ConveyorKiln", "DrumDryer", "ElectricKiln", "Furnace"];
    let mut up = Up::start(&["--demo"]).await;
    assert_eq!(live_types(&up.api).await, every_type);

    let program = PathBuf::from(binary().get_program());
    let path =
        format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let shell = |script: &str| {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(up.dir());
        outcome(sh.env("no_proxy", "127.0.0.1").env("PATH", &path)).1
    };
    let output = up.process.output();
    assert!(
        shell(output.lines().find(|line| line.contains("curl ")).unwrap())
            .contains("\"calculationType\":\"DrumDryer\"")
    );
    let first_reading = readme_block("DEVICE_TOKEN").replace("demo-data/", "./");
    until("the README's reading is a run", async || {
        shell(&first_reading).contains("\"status\":\"ok\"")
    })
    .await;

    let manual = std::fs::read_to_string(format!("{REPOSITORY}/docs/sensors.md")).unwrap();
    let examples: String =
        manual.split("```sh").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let runs = "curl -s -H \"Authorization: Bearer $TOKEN\" \"$URL/api/v1/runs?groupId=$GROUP&to=2026-01-01T00:00:00Z&format=csv\"";
    until("each example for a sensor is a run", async || {
        let said = shell(&format!(". ./demo.env\n{examples}\n{runs}"));
        (said.matches("Z,ok,").count(), said.matches("Z,incomplete,").count()) == (4, 1)
    })
    .await;

    up.process.stop(Signal::INT).await;
    up.start_again(&["--demo"]).await;
    assert_eq!(live_types(&up.api).await, every_type);

    up.api.create("datasets", &dryer_dataset()).await;
    up.process.stop(Signal::TERM).await;
    let mut refused = up.another(&["--demo"]);
    assert!(!refused.exited().await.success(), "{}", refused.output());
    assert_contains(&refused.output(), "real data");
}

#[tokio::test]
async fn a_database_of_a_version_that_is_not_installed_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("postgres/data");
    std::fs::create_dir_all(&data).unwrap();
    std::fs::write(data.join("PG_VERSION"), "14\n").unwrap();
    let mut up = binary();
    up.args(["up", "--listen", "127.0.0.1:0", "--data-dir"]).arg(folder.path());
    harness::Outcome::of(&mut up).await.expect_failure("install postgresql-14");
    assert_eq!(data.read_dir().unwrap().count(), 1);
}
