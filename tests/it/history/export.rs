//! Tests of exporting runs and readings as CSV and XLSX.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};
use harness::{Api, Cluster, text};
use reqwest::Method;
use serde_json::json;

use crate::{number, reading, time, workspace};

pub fn rows(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().collect::<Result<_, _>>().expect("CSV")
}

async fn sheet(api: &Api, path: &str) -> calamine::Range<Data> {
    let answer = api.request(Method::GET, path).send().await.expect("an answer");
    let bytes = answer.bytes().await.expect("a body");
    Xlsx::new(Cursor::new(bytes)).expect("a workbook").worksheet_range("Sheet1").expect("a sheet")
}

#[tokio::test]
async fn an_export_has_every_run_of_the_range_with_the_figures_of_its_json() {
    let unit = workspace().await.dryer().await;
    unit.save(&(0..2300).map(|second| reading(second, 70.0 + second as f64 / 300.0)).collect())
        .await;
    let path = format!("runs?groupId={}&from={}&to={}", unit.group, time(100), time(2100));
    let runs = unit.api.all(&path, 1000).await;
    let answer = unit.api.get(&format!("{path}&format=csv")).await;
    assert_eq!(answer.header("content-disposition"), "attachment; filename=\"runs.csv\"");
    let rows = rows(text(&answer.body));
    let sheet = sheet(&unit.api, &format!("{path}&format=xlsx")).await;
    assert_eq!((rows.len(), sheet.height()), (2000, 2001));
    for ((run, row), cells) in runs.iter().zip(&rows).zip(sheet.rows().skip(1)) {
        assert_eq!(
            [&row["timestamp"], &row["id"], &row["status"]],
            [&run["timestamp"], &run["id"], &run["status"]].map(text)
        );
        for (column, figure) in [
            ("efficiency", "/efficiency"),
            ("losses.dryGas", "/result/losses/dryGas"),
            ("inputs.fuelFlow", "/inputs/fuelFlow"),
        ] {
            assert_eq!(row[column].parse::<f64>().unwrap(), number(run.pointer(figure).unwrap()));
        }
        assert_eq!(cells[2], Data::Float(number(&run["efficiency"])));
    }
    unit.api.submit("runs", &json!({"datasetId": unit.dataset})).await;
    let manual =
        self::rows(text(&unit.api.read(&format!("runs?format=csv&from={}", time(5000))).await));
    assert_eq!(manual.len(), 1);
    assert_eq!(manual[0]["isIoT"].as_str(), "false");
    assert_eq!(manual[0]["inputs.fuel"].as_str(), "natural-gas");
}

#[tokio::test]
async fn readings_come_back_as_they_were_sent_and_their_text_stays_text() {
    let unit = workspace().await.dryer().await;
    let device = unit.api.post(&unit.path("devices"), &json!({"name": "=cmd()"})).await.expect(201);
    unit.save(&json!([{"time": time(0), "fuelFlow": -0.125, "@lot": "00420"}, {"time": time(5), "later": 1}])).await;
    let lab = harness::Unit { sensor: unit.api.with_token(text(&device["token"])), ..unit.clone() };
    lab.save(&json!({"time": time(0), "@lot": "=HYPERLINK(\"x\")"})).await;

    let path = format!("groups/{}/readings?to={}", unit.group, time(5));
    let expected = format!(
        "timestamp,device,'@lot,fuelFlow\n{0},PLC,00420,-0.125\n{0},'=cmd(),\"'=HYPERLINK(\"\"x\"\")\",\n",
        time(0)
    );
    assert_eq!(unit.api.read(&path).await, expected);
    let sheet = sheet(&unit.api, &format!("{path}&format=xlsx")).await;
    assert_eq!(
        [(0, 2), (1, 2), (2, 1)].map(|cell| sheet[cell].clone()),
        ["@lot", "00420", "=cmd()"].map(|text| Data::String(text.into()))
    );
}

#[tokio::test]
async fn readings_keep_their_keys_in_whatever_order_each_request_has_them() {
    let unit = workspace().await.dryer().await;
    let mut expected = "timestamp,device,a,b,c\n".to_owned();
    // Enough to fill a block, and with a key that is new to it.
    for second in 0..120 {
        let (values, row) = match second % 3 {
            0 => (json!({"a": second, "b": 0.5}), format!("{second},0.5,")),
            1 if second > 9 => (json!({"c": second, "a": 1}), format!("1,,{second}")),
            _ => (json!({"b": second}), format!(",{second},")),
        };
        unit.save(&json!({"time": time(second), "values": values})).await;
        expected += &format!("{},PLC,{row}\n", time(second));
    }
    assert_eq!(unit.read("readings").await, expected);
}

#[tokio::test]
async fn an_export_begins_before_its_end_is_read_and_breaks_off_if_that_fails() {
    let (cluster, node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    unit.save(&(0..4000).map(|second| reading(second, 80.0)).collect()).await;
    let statement =
        format!("UPDATE runs.blocks SET data = '\\xff' WHERE starts_at > '{}'", time(3900));
    cluster.servers.sql(&statement).await;
    for format in ["csv", "xlsx"] {
        let response =
            node.api.request(Method::GET, &format!("runs?format={format}")).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert!(response.bytes().await.is_err(), "a part passed for the whole");
    }
}
