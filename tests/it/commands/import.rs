//! `heatbalance import`, and `heatbalance calc --readings`.

use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Cluster, Process, Unit, binary, dryer_dataset, text};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{JUNE, assert_contains, new_unit, outcome};

pub fn import(unit: &Unit, file: &Path) -> Command {
    let mut command = binary();
    command.arg("import").arg(file).args(["--url", &unit.sensor.url]);
    command.env("HEATBALANCE_TOKEN", &unit.sensor.token);
    command
}

pub fn calc(dataset: &Path, readings: &Path, group: &Path) -> Command {
    let mut command = binary();
    command.arg("calc").arg(dataset).arg("--readings").arg(readings).arg("--group").arg(group);
    command
}

/// The server's export has five more columns, of ids.
pub async fn assert_same_as_the_server(table: &str, unit: &Unit) {
    let export = unit.api.read(&format!("runs?groupId={}&format=csv", unit.group)).await;
    let without_ids =
        text(&export).lines().map(|line| line.rsplitn(6, ',').last().unwrap_or_default());
    assert_eq!(table.lines().count(), text(&export).lines().count());
    table.lines().zip(without_ids).for_each(|(offline, served)| assert_eq!(offline, served));
}

fn file(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(folder.path().join(name), content).expect("room");
    folder.path().join(name)
}

fn group() -> Value {
    json!({"timeZone": "Europe/Berlin", "bindings": {"fuelFlow": {"from": "gas", "unit": "Nm3", "counter": {}},
        "exhaustTemp": {"from": "TT-204", "unit": "degF"}, "moistureIn": {"from": "lab", "maxAgeSeconds": 9000, "optional": true}}})
}

#[tokio::test]
async fn a_long_file_in_no_order_gives_the_same_balances_imported_and_with_no_server() {
    let folder = TempDir::new().unwrap();
    let unit = new_unit(&dryer_dataset(), group()).await;
    let row = |row: i64| {
        let step = row * 7919 % 11_000;
        let lab = if step % 500 == 3 { "51,5" } else { "" };
        let gas = format!("{},{}", step * 3 / 10, step * 3 % 10);
        format!("{};{gas};{};{lab};00{row}\r\n", JUNE + 10 * step, 250 + row % 30)
    };
    // The last 500 rows repeat earlier times with other values.
    let rows: String = (0..11_500).map(row).collect();
    let content = format!("Zeit;Gas;tt-204;lab;lot\r\n{rows}soon;1;1;;\r\n");
    let readings = file(&folder, "r.csv", content);
    let (code, said, progress) = outcome(&mut import(&unit, &readings));
    assert_eq!(code, 0, "{progress}");
    for words in [
        "Readings accepted: 11500",
        "Rows rejected: 1\n  1 like line 11502: \"soon\" is not a time",
        "of lab",
        "no binding names: lot",
        "runs are saved",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert!(progress.contains("Sending: 43 %"), "{progress}");

    let dataset = file(&folder, "d.json", dryer_dataset().to_string());
    let group = file(&folder, "g.json", group().to_string());
    let (code, table, said) = outcome(&mut calc(&dataset, &readings, &group));
    assert_eq!((code, table.lines().count()), (0, 11_001), "{said}");
    assert!(
        table.lines().skip(2).all(|line| line.contains(",ok,") || line.contains(",incomplete,"))
    );
    assert_contains(&table, ",ok,");

    harness::until("revisions have ended", async || {
        let export = unit.api.get(&format!("runs?groupId={}&format=csv", unit.group)).await.body;
        let mut lines = text(&export).lines().zip(table.lines());
        lines.all(|(served, offline)| served.starts_with(offline))
    })
    .await;
    assert_same_as_the_server(&table, &unit).await;
}

#[tokio::test]
async fn a_dry_run_shows_how_a_workbook_binds_and_sends_nothing() {
    let folder = TempDir::new().unwrap();
    let unit = new_unit(&dryer_dataset(), group()).await;
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet().write_row(0, 0, ["Date", "TT-204", "lab"]).unwrap();
    sheet.write_row(1, 0, ["01/02/2025 06:00", "250", "Bad"]).unwrap();
    sheet.write_row(2, 0, ["01/02/2025 07:00", "266", ""]).unwrap();
    let readings = file(&folder, "r.xlsx", workbook.save_to_buffer().unwrap());

    let (code, _, error) = outcome(&mut import(&unit, &readings));
    assert!(code == 2 && error.contains("add --date-order dmy or --date-order mdy"), "{error}");
    let (code, said, _) =
        outcome(import(&unit, &readings).args(["--date-order", "dmy", "--dry-run"]));
    let expected = "Input        Column  Values\ntime         Date\nfuelFlow     gas     NOT IN THE FILE\nexhaustTemp  TT-204  250 to 266 degF\n\
        moistureIn   lab     NO NUMBER\n\nReadings found: 2, from 2025-02-01T05:00:00Z to 2025-02-01T06:00:00Z\n";
    assert!(code == 0 && said.starts_with(expected), "{said}");
    unit.save(&json!({"door": 1})).await;
    assert_eq!(unit.runs().await.len(), 1);

    for _ in 0..2 {
        assert_eq!(outcome(import(&unit, &readings).args(["--date-order", "dmy"])).0, 0);
        assert_eq!(unit.runs().await.len(), 3);
    }
    let (code, _, error) =
        outcome(import(&unit, &readings).env("HEATBALANCE_TOKEN", "hbd_unknown"));
    assert!(code == 1 && error.contains("401") && !error.contains("hbd_unknown"), "{error}");
}

#[tokio::test]
async fn a_file_in_many_parts_is_one_import_that_is_replaced_and_taken_back() {
    let folder = TempDir::new().unwrap();
    let unit = new_unit(&dryer_dataset(), group()).await;
    let row = |second: u32| {
        format!("01/02/2025 {:02}:{:02}:{:02},250\n", second / 3600, second / 60 % 60, second % 60)
    };
    let rows: String = (0..6000).map(row).collect();
    let readings = file(&folder, "März 1.csv", format!("Time,TT-204\n{rows}"));
    let imports = unit.path("imports");

    let said = crate::output_of(import(&unit, &readings).args(["--date-order", "mdy"]));
    for words in ["Bound columns that the file lacks: gas, lab", "DELETE /api/v1/imports/"] {
        assert!(said.contains(words), "{said}");
    }
    let first = unit.api.wait_for(&imports, 1).await;
    assert_eq!(first.len(), 1);
    assert_eq!([&first[0]["name"], &first[0]["from"]], ["März 1.csv", "2025-01-01T23:00:00Z"]);

    crate::output_of(import(&unit, &readings).args(["--date-order", "dmy", "--time-zone", "UTC"]));
    harness::until("only the second reading of the file is left", async || {
        let summary = unit.summary("").await;
        summary["runs"] == 6000 && summary["from"] == "2025-02-01T00:00:00Z"
    })
    .await;
    let second = unit.api.all(&imports, 10).await;
    assert_eq!(crate::column(&second, "/to"), json!(["2025-02-01T01:39:59Z"]));

    unit.api.remove(&format!("imports/{}", text(&second[0]["id"]))).await;
    harness::until("its runs are gone", async || unit.summary("").await["runs"] == 0).await;
}

#[tokio::test]
async fn an_import_keeps_stated_units_and_bad_marks_and_needs_a_bound_column() {
    let folder = TempDir::new().unwrap();
    let bindings = json!({"exhaustTemp": {"from": "TT-204", "unit": "degC", "alternatives": [{"from": "Stack", "unit": "degC"}]}});
    let unit = new_unit(&dryer_dataset(), json!({"bindings": bindings})).await;

    let foreign = file(&folder, "f.csv", format!("time,Chimney\n{JUNE},130\n"));
    let (code, _, error) = outcome(&mut import(&unit, &foreign));
    assert!(code == 2 && error.contains("TT-204") && error.contains("Chimney"), "{error}");

    let rows = format!("time,Stack (°F)\n{JUNE},266\n{},Bad\n", JUNE + 60);
    let said = crate::output_of(&mut import(&unit, &file(&folder, "r.csv", rows)));
    assert!(said.contains("exhaustTemp  Stack   266 to 266 °F, as the file states"), "{said}");
    assert!(!said.contains("TT-204") && !said.contains("statedUnit"), "{said}");
    let runs = unit.runs().await;
    assert_eq!(crate::column(&runs, "/status"), json!(["ok", "incomplete"]));
    crate::assert_near(&runs[0]["inputs"]["exhaustTemp"], 130.0, 1e-9);
}

#[tokio::test]
async fn an_import_waits_out_an_outage() {
    let (_cluster, node) = Cluster::whole().await;
    let folder = TempDir::new().unwrap();
    let unit = node.api.dryer().await;
    node.broker.cut();
    let readings = file(&folder, "r.csv", format!("time,fuelFlow\n{JUNE},80\n"));
    let mut importing = Process::spawn(&mut import(&unit, &readings));
    importing.wait_for_output("Waiting, because the server answered 503").await;
    node.broker.open();
    assert!(importing.exited().await.success());
    assert_eq!(unit.runs().await.len(), 1);
}

#[test]
fn only_a_fault_of_the_input_exits_with_2() {
    let folder = TempDir::new().unwrap();
    let dataset = file(&folder, "dataset.json", dryer_dataset().to_string());
    let group = file(&folder, "group.json", group().to_string());
    let readings = file(&folder, "readings.csv", format!("time,lab\n{JUNE},50\n"));
    let missing = folder.path().join("missing");
    for [dataset, readings, group] in [
        [&missing, &readings, &group],
        [&dataset, &missing, &group],
        [&dataset, &folder.path().to_owned(), &group],
        [&dataset, &readings, &missing],
    ] {
        assert_eq!(outcome(&mut calc(dataset, readings, group)).0, 2);
    }
    let full_disk = || std::fs::File::create("/dev/full").unwrap();
    assert_eq!(outcome(binary().arg("calc").arg(&dataset).stdout(full_disk())).0, 1);
    assert_eq!(outcome(calc(&dataset, &readings, &group).stdout(full_disk())).0, 1);
    let (code, _, said) = outcome(calc(&dataset, Path::new("-"), &group).env("TMPDIR", &missing));
    assert!(code == 1 && said.contains("temporary file"), "{code}: {said}");
}

#[tokio::test]
async fn an_import_that_is_interrupted_says_what_the_server_has() {
    let folder = TempDir::new().unwrap();
    let mut cluster = Cluster::new().await;
    // Without a calculator, the command waits for the runs.
    let node = cluster.serve(&["gateway", "accounts", "datasets", "ingest", "runs"]).await;
    let readings = file(&folder, "r.csv", format!("time,fuelFlow\n{JUNE},80\n{},81\n", JUNE + 60));
    let mut process = Process::spawn(&mut import(&node.api.dryer().await, &readings));
    process.wait_for_output("Sending: 100 %").await;
    assert_eq!(process.stop(harness::Signal::INT).await.code(), Some(130));
    assert_contains(&process.output(), "has accepted 2 readings and keeps them");
    assert_contains(&process.output(), "To take this file back");
}
