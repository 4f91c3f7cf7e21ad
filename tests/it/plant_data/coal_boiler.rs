//! Four months of a coal-fired power boiler, as its historian exported them (Eslick et al.,
//! Applied Energy 319, 2022). The files are not in this repository.

use std::io::Write;
use std::path::PathBuf;

use harness::text;
use serde_json::json;

use crate::commands::import::{assert_same_as_the_server, calc, import};
use crate::{REPOSITORY, assert_near, column, new_unit, number, outcome, read_json};

/// Naming the folder makes the test required.
const VARIABLE: &str = "PLANT_DATA";

pub fn folder() -> Option<PathBuf> {
    let named = std::env::var_os(VARIABLE).map(PathBuf::from);
    let default = PathBuf::from(format!("{REPOSITORY}/../shared/plant-data"));
    let folder = named.clone().unwrap_or(default).join("coal-boiler");
    if named.is_none() && !folder.exists() {
        // Not eprintln!, which the test runner would swallow.
        let hint = format!("see {VARIABLE} in docs/development.md");
        writeln!(std::io::stderr(), "SKIPPED: the coal boiler's data is absent; {hint}").ok();
        return None;
    }
    Some(folder)
}

#[tokio::test]
async fn the_historian_export_gives_the_expected_runs_posted_imported_and_with_no_server() {
    let Some(folder) = folder() else { return };
    let read = |name: &str| {
        std::fs::read(folder.join(name))
            .unwrap_or_else(|error| panic!("{folder:?}: {name}: {error}"))
    };
    let json = |name: &str| read_json(folder.join(name));
    let unit = new_unit(&json("dataset.json"), json("group.json")).await;
    let post = async || {
        let answer = unit.sensor.post_bytes("telemetry", read("readings.csv")).await.expect(202);
        assert_eq!((&answer["accepted"], &answer["rejected"]), (&json!(1846), &json!([])));
        unit.receipt(text(&answer["logId"]), "saved").await;
        unit.runs().await
    };

    let runs = post().await;
    let expected: Vec<(String, f64, f64, f64, f64)> =
        csv::Reader::from_reader(&read("expected.csv")[..])
            .deserialize()
            .collect::<Result<_, _>>()
            .unwrap();
    assert_eq!((runs.len(), expected.len()), (1846, 1846));
    let mut worst = [0.0_f64; 2];
    for (run, (timestamp, efficiency, combustion, input, useful)) in runs.iter().zip(expected) {
        let result = &run["result"];
        assert_eq!(text(&run["timestamp"]), timestamp.as_str(), "{run}");
        assert_eq!(text(&run["status"]), "ok", "{run}");
        let pairs =
            [(&run["efficiency"], efficiency), (&result["combustionEfficiency"], combustion)];
        for (worst, (found, expected)) in worst.iter_mut().zip(pairs) {
            assert_near(found, expected, 0.0005);
            *worst = worst.max((number(found) - expected).abs());
        }
        assert_near(&result["input"]["fuel"], input, 0.0005 * input);
        let found = number(&result["useful"]["steam"]) + number(&result["useful"]["reheat"]);
        assert_near(&json!(found), useful, 0.0005 * input);
    }
    println!("largest difference in efficiency and in combustion efficiency: {worst:?}");
    assert!(post().await == runs, "posting it again changed a run");

    let path = |name: &str| folder.join(name);
    let imported = new_unit(&json("dataset.json"), json("group.json")).await;
    let (code, said, _) = outcome(&mut import(&imported, &path("readings.csv")));
    assert!(code == 0 && said.contains("Readings accepted: 1846"), "{said}");
    assert!(column(&imported.runs().await, "/result") == column(&runs, "/result"));
    let (_, table, _) =
        outcome(&mut calc(&path("dataset.json"), &path("readings.csv"), &path("group.json")));
    assert_same_as_the_server(&table, &imported).await;
}
