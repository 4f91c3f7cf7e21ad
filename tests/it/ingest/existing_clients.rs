//! InfluxDB's and ThingsBoard's clients, and SenML, with only an address and a device's token.

use std::io::Write;
use std::process::Command;

use harness::{ALL_ROLES, Answer, Api, Cluster, Unit, dryer_dataset, text, until};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    JUNE, REPOSITORY, assert_contains, assert_lacks, assert_near, column, gzip, in_venv, new_unit,
    outcome, workspace,
};

fn line(second: i64, fuel_flow: f64) -> String {
    format!("dryer,host=plc fuelFlow={fuel_flow},wetFeed=2000i,exhaustTemp=130 {}\n", JUNE + second)
}

async fn write(api: &Api, path: &str, body: impl Into<reqwest::Body>) -> Answer {
    api.with_token("").post_bytes(path, body).await
}

async fn fuel_flows(unit: &Unit, count: usize) -> Value {
    until("the runs are saved", async || unit.runs().await.len() >= count).await;
    column(&unit.runs().await, "/inputs/fuelFlow")
}

fn run(command: &mut Command) -> String {
    let (code, output, errors) = outcome(command);
    assert_eq!(code, 0, "{output}{errors}");
    output + &errors
}

#[tokio::test]
async fn influxdata_s_python_client_writes_and_hears_why_not() {
    let unit = workspace().await.dryer().await;
    let mut python = in_venv("python");
    let said = run(python
        .arg(format!("{REPOSITORY}/tests/clients/influxdb_python.py"))
        .args([&unit.sensor.url, &unit.sensor.token]));
    assert!(said.contains("400 no reading was accepted; line 1: the time reads as 1970"), "{said}");
    assert_eq!(fuel_flows(&unit, 3).await, json!([70.5, 80.0, 90.0]));
    assert_eq!(unit.latest().await["status"], "ok");
}

#[tokio::test]
async fn influx_import_loads_an_export_with_its_create_database() {
    let unit = workspace().await.dryer().await;
    let mut export = tempfile::NamedTempFile::new().unwrap();
    let points: String = (0..5500).map(|second| line(second, 80.0)).collect();
    write!(
        export,
        "# DDL\nCREATE DATABASE plant WITH NAME autogen\n# DML\n# CONTEXT-DATABASE:plant\n{points}"
    )
    .unwrap();
    let port = unit.sensor.url.rsplit(':').next().unwrap();
    let mut influx = Command::new("influx");
    influx.args(["-host", "127.0.0.1", "-port", port]);
    influx.args(["-username", "any", "-password", &unit.sensor.token]);
    let said = run(influx.args(["-import", "-precision", "s", "-path"]).arg(export.path()));
    assert_contains(&said, "Processed 5500 inserts");
    assert_contains(&said, "Failed 0 inserts");
    assert_lacks(&said, "error");
    until("the runs are saved", async || unit.summary("").await["runs"] == 5500).await;
}

#[tokio::test]
async fn the_handshakes_and_every_way_to_give_the_token_work() {
    let unit = workspace().await.dryer().await;
    let anyone = unit.api.with_token("");
    let token = &unit.sensor.token;
    let ping = Answer::of(anyone.request(Method::HEAD, "/ping")).await;
    assert_eq!((ping.status, ping.header("x-influxdb-version")), (204, "1.8.0-heatbalance"));
    anyone.read("/ping?verbose=true").await;
    assert_eq!(anyone.read("/health").await["status"], "pass");
    let create =
        write(&anyone, &format!("/query?u=a&p={token}"), "q=CREATE+DATABASE+%22plant%22").await;
    assert_eq!(create.expect(200), json!({"results": [{"statement_id": 0}]}));
    assert!(
        write(&anyone, &format!("/query?p={token}"), "q=SHOW+DATABASES").await.expect(400)["error"]
            .is_string()
    );

    let to = |path: &str| anyone.request(Method::POST, path);
    for request in [
        to("/write?db=plant&rp=&consistency=any")
            .basic_auth("telegraf", Some(token))
            .header("content-encoding", "gzip")
            .body(gzip(line(0, 70.0).as_bytes())),
        to(&format!("/write?db=plant&u=a&p={token}&precision=s")).body(line(1, 71.0)),
        to("/api/v2/write?org=o&bucket=b")
            .header("authorization", format!("Token {token}"))
            .body(line(2, 72.0)),
        to("/api/v2/write").bearer_auth(token).body(line(3, 73.0)),
        to("/write").bearer_auth(token).header("content-length", 0),
    ] {
        Answer::of(request).await.expect(204);
    }
    assert_eq!(fuel_flows(&unit, 4).await, json!([70.0, 71.0, 72.0, 73.0]));
}

#[tokio::test]
async fn each_route_answers_so_that_its_clients_drop_bad_data_and_retry_an_outage() {
    let (_cluster, node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    let token = &unit.sensor.token;
    let v1 = format!("/write?p={token}");
    let v2 = format!("/api/v2/write?p={token}");
    let things = format!("/api/v1/{token}/telemetry");
    let partial = line(0, 70.0) + "dryer fuelFlow\n";
    let refusals = [
        (&v1, partial.as_str(), 400, "/error", "partial write: line 2: unable to parse"),
        (&v1, "dryer", 400, "/error", "unable to parse"),
        (&v2, partial.as_str(), 422, "/message", "partial write"),
        (&v2, "dryer", 400, "/code", "invalid"),
        (&format!("{v2}&precision=week"), "d f=1", 400, "/message", "precision"),
        (&"/write".to_owned(), "d f=1", 401, "/error", "token"),
        (&"/api/v2/write?p=hbd_unknown".to_owned(), "d f=1", 401, "/code", "unauthorized"),
        (&things, "{\"ts\": 4200, \"values\": {\"a\": 1}}", 400, "/error", "before the year 2000"),
        (&things, "{", 400, "/error", "not JSON"),
        (&"/api/v1/hbd_unknown/telemetry".to_owned(), "{}", 401, "/error", "unknown"),
    ];
    for (path, body, status, field, words) in refusals {
        let answer = write(&unit.api, path, body.to_owned()).await;
        assert_eq!(answer.header("content-type"), "application/json");
        let error = answer.expect(status);
        assert!(text(error.pointer(field).unwrap()).contains(words), "{error}");
    }
    assert_eq!(fuel_flows(&unit, 1).await, json!([70.0]));

    node.broker.cut();
    for (path, body) in [(&v1, "d f=1"), (&v2, "d f=1"), (&things, "{\"f\": 1}")] {
        let answer = write(&unit.api, path, body).await;
        assert_eq!((answer.status, answer.header("retry-after")), (503, "2"), "{answer:?}");
    }
}

#[tokio::test]
async fn a_value_of_bad_quality_is_accepted_and_is_in_no_run() {
    let unit = workspace().await.dryer().await;
    let lines = format!(
        "opc,quality=Bad fuelFlow=5,wetFeed=9,exhaustTemp=20 {JUNE}\nopc,quality=Good fuelFlow=70,wetFeed=2000,exhaustTemp=130 {}\n",
        JUNE + 10
    );
    write(&unit.api, &format!("/write?p={}", unit.sensor.token), lines).await.expect(204);
    assert_eq!(fuel_flows(&unit, 2).await, json!([null, 70.0]));
}

#[tokio::test]
async fn a_token_in_a_url_reaches_no_log_and_no_other_process() {
    let mut cluster = Cluster::new().await;
    cluster.variables.push(("HEATBALANCE_LOG", "trace".into()));
    let services = cluster.serve(&ALL_ROLES[1..]).await;
    let relay = cluster.record_calls_to("ingest").await;
    let gateway = cluster.serve(&["gateway"]).await;
    let unit = gateway.api.dryer().await;
    let token = &unit.sensor.token;
    let sent =
        format!("{{ts: {JUNE}000, values: {{fuelFlow: 70, wetFeed: \"2000\", exhaustTemp: 130}}}}");
    assert_eq!(write(&unit.api, &format!("/api/v1/{token}/telemetry"), sent).await.expect(200), "");
    write(&unit.api, &format!("/write?p={token}"), line(1000, 71.0)).await.expect(204);
    write(&unit.api, &format!("/write?p={token}&precision=x"), "d f=1").await.expect(400);
    write(&unit.api, &format!("/api/v1/{token}/attributes"), "{}").await.expect(404);
    assert_eq!(fuel_flows(&unit, 2).await, json!([70.0, 71.0]));

    assert!(relay.has_recorded("/telemetry"));
    assert!(relay.has_recorded("precision=x"));
    assert!(!relay.has_recorded(token));
    for node in [&services, &gateway] {
        assert!(node.process.output().contains("TRACE") && !node.process.output().contains(token));
    }
}

#[tokio::test]
async fn one_field_under_several_tag_sets_stays_apart_until_a_binding_chooses() {
    let api = workspace().await;
    let unit =
        api.unit(&dryer_dataset(), json!({"bindings": {"exhaustTemp": {"from": "temp"}}})).await;
    let body = format!(
        "probe,at=stack,host=a temp=140 {JUNE}\nprobe,host=a,at=drum temp=400 {JUNE}\nroom temp=21 {JUNE}\n"
    );
    unit.sensor.post_bytes("/write", body).await.expect(204);
    until("the run is saved", async || unit.runs().await.len() == 1).await;
    let run = unit.latest().await;
    assert_eq!(run["status"], "incomplete");
    assert_eq!(run["result"]["missing"], json!(["exhaustTemp"]));
    assert!(run["result"]["warnings"].to_string().contains("several series"), "{run}");

    unit.rebind(
        json!({"exhaustTemp": {"from": "temp{at=stack}"}, "ambientTemp": {"from": "temp{room}"}}),
    )
    .await;
    unit.recompute(&json!({})).await;
    // A later reading finds the values of both series again.
    unit.save(&json!({"ts": JUNE + 10, "door": 1})).await;
    let runs = unit.runs().await;
    assert_eq!(column(&runs, "/inputs/exhaustTemp"), json!([140.0, 140.0]));
    assert_eq!(column(&runs, "/inputs/ambientTemp"), json!([21.0, 21.0]));
}

#[tokio::test]
async fn senml_values_are_converted_from_their_own_units() {
    let bindings = json!({"exhaustTemp": {"from": "t_out", "unit": "degF"}, "wetFeed": {"from": "d1:feed"}, "moistureIn": {}, "fuelFlow": {"from": "gas", "unit": "Nm3/h"}});
    let unit = new_unit(&dryer_dataset(), json!({"bindings": bindings})).await;
    let pack = |second: i64, feed_unit: &str| {
        json!([{"bn": "d1:", "bt": JUNE + second, "n": "t_out", "u": "K", "v": 403.15},
        {"n": "feed", "u": feed_unit, "v": 0.5}, {"n": "moistureIn", "u": "%", "v": 0.52}, {"n": "gas", "u": "m3/s", "v": 0.03}])
    };
    unit.save(&pack(0, "kg/s")).await;
    let readings =
        json!({"ts": JUNE + 1000, "t_out": 266, "d1:feed": 1800, "moistureIn": 52, "gas": 108});
    unit.save(&readings).await;
    unit.save(&pack(2000, "V")).await;
    let runs = unit.runs().await;
    for input in ["exhaustTemp", "wetFeed", "moistureIn", "fuelFlow"] {
        assert_near(&runs[0]["inputs"][input], crate::number(&runs[1]["inputs"][input]), 1e-9);
    }
    assert_eq!(column(&runs, "/status"), json!(["ok", "ok", "incomplete"]));
    assert_contains(
        &runs[2]["result"]["warnings"].to_string(),
        "wetFeed: the unit that the sensor states",
    );
}
