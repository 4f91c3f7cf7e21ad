//! Tests of datasets and their versions.

use harness::{Answer, Cluster, Signal, dryer_dataset};
use reqwest::Method;
use serde_json::json;

use crate::{DAY, column, time, workspace};

#[tokio::test]
async fn each_edit_is_a_version_and_if_match_guards_it() {
    let api = workspace().await;
    let path = format!("datasets/{}", api.create("datasets", &dryer_dataset()).await);
    let first = api.get(&path).await;
    let mut edited = first.body.clone();
    edited["parameters"]["wallTemp"] = json!("140 degF");
    let put = async || {
        let request = api.request(Method::PUT, &path).header("If-Match", first.header("etag"));
        Answer::of(request.json(&edited)).await
    };
    let second = put().await.expect(200);
    put().await.expect_problem(412, "If-Match");

    assert_eq!((&second["version"], &second["parameters"]), (&json!(2), &edited["parameters"]));
    assert_eq!(api.all(&format!("{path}/versions"), 1).await, [first.body, second]);
    api.remove(&path).await;
    api.get(&path).await.expect_problem(404, "dataset");
    assert_eq!(api.read("datasets").await, json!({"items": [], "next": null}));
}

#[tokio::test]
async fn lists_page_through_every_item_once() {
    let api = workspace().await;
    let mut ids = Vec::new();
    for _ in 0..5 {
        ids.push(api.create("datasets", &dryer_dataset()).await);
    }
    assert_eq!(column(&api.all("datasets", 2).await, "/id"), json!(ids));
    api.get("datasets?limit=1001").await.expect_problem(422, "limit");
    api.get("datasets?limit=many").await.expect_problem(400, "limit");
    api.get("datasets?cursor=x").await.expect_problem(400, "cursor");
}

#[tokio::test]
async fn bad_input_gets_a_problem_that_names_the_field_and_the_cause() {
    let api = workspace().await;
    let faults = [
        ("/name", json!("a\u{0}b"), "name: give some text"),
        ("/calculationType", json!("Oven"), "calculationType: unknown variant `Oven`"),
        (
            "/parameters/wetFeed",
            json!("2 ton/h"),
            "parameters.wetFeed: \"ton/h\" is read in more than one way",
        ),
        ("/parameters/moistureIn", json!(140), "parameters.moistureIn: 140 % is outside"),
        ("/parameters", json!([]), "parameters: invalid type"),
    ];
    for (pointer, value, detail) in faults {
        let mut dataset = dryer_dataset();
        *dataset.pointer_mut(pointer).unwrap() = value;
        let problem = api.post("datasets", &dataset).await.expect_problem(422, detail);
        assert_eq!(problem["field"], pointer[1..].replace('/', "."));
    }
    api.post("datasets", &json!({"name": "x", "parameters": {}}))
        .await
        .expect_problem(422, "calculationType: is required");
    let misspelt =
        json!({"name": "x", "calculationType": "Boiler", "parameters": {}, "coment": ""});
    api.post("datasets", &misspelt).await.expect_problem(422, "coment: unknown field");
    api.post_bytes("datasets", "{\"name\": ").await.expect_problem(400, "not JSON");
    api.post_bytes("datasets", vec![b' '; 300 << 10]).await.expect_problem(413, "256 KiB");
    api.get("datasets/7").await.expect_problem(400, "id");
    api.get("nothing").await.expect_problem(404, "route");
    api.delete("datasets").await.expect_problem(405, "method");
}

#[tokio::test]
async fn an_edit_that_does_not_fit_a_group_s_bindings_is_refused_and_names_them() {
    let api = workspace().await;
    let bindings = json!({"fuelFlow": {"unit": "Nm3/h"}, "wetFeed": {}});
    let unit = api.unit(&dryer_dataset(), json!({"bindings": bindings})).await;
    let path = format!("datasets/{}", unit.dataset);
    let mut oil = dryer_dataset();
    oil["parameters"]["fuel"] =
        json!({"ultimate": {"C": 86.5, "H": 13.3, "S": 0.2}, "hhv": "45.5 MJ/kg"});
    let boiler =
        json!({"name": "B", "calculationType": "Boiler", "parameters": {"fuel": "natural-gas"}});
    for (edit, binding) in [(&oil, "bindings.fuelFlow"), (&boiler, "bindings.wetFeed")] {
        let group =
            format!("the group \"Unit\" ({}), whose runs would fail: {binding}", unit.group);
        api.put(&path, edit).await.expect_problem(409, &group);
    }
    assert_eq!(api.read(&path).await["version"], 1);

    let unused = api.create("datasets", &dryer_dataset()).await;
    api.update(&format!("datasets/{unused}"), &boiler).await;
    unit.rebind(json!({"fuelFlow": {"unit": "kg/h"}})).await;
    api.update(&path, &oil).await;
}

#[tokio::test]
async fn constants_are_not_changed_while_ingest_cannot_check_them() {
    let mut cluster = Cluster::new().await;
    cluster.reserve("ingest");
    let front = cluster.serve(&["gateway", "accounts", "datasets"]).await;
    let mut ingest = cluster.serve_again(&["ingest"]).await;
    let path = format!("datasets/{}", front.api.dryer().await.dataset);
    let mut edited = dryer_dataset();
    edited["parameters"]["wallTemp"] = json!(70);
    front.api.update(&path, &edited).await;

    ingest.process.stop(Signal::KILL).await;
    front.api.put(&path, &dryer_dataset()).await.expect_problem(503, "ingest");
    edited["name"] = json!("Renamed");
    assert_eq!(front.api.update(&path, &edited).await["version"], 3);
}

#[tokio::test]
async fn valid_from_keeps_the_earlier_constants_and_putting_it_back_starts_no_second_change() {
    let api = workspace().await;
    let path = format!("datasets/{}", api.create("datasets", &dryer_dataset()).await);
    let mut insulated = dryer_dataset();
    insulated["parameters"]["wallTemp"] = json!(35);
    insulated["validFrom"] = json!("1999-01-01T00:00:00Z");
    api.put(&path, &insulated).await.expect_problem(422, "validFrom");
    insulated["validFrom"] = json!(time(DAY));
    let changed = api.update(&path, &insulated).await;
    let earlier = json!([{"until": time(DAY), "version": 1, "calculationType": "DrumDryer",
        "parameters": dryer_dataset()["parameters"]}]);
    assert_eq!(api.read(&path).await, changed);

    api.update(&path, &changed).await;
    insulated["validFrom"].take();
    insulated["parameters"]["wallTemp"] = json!(36);
    api.update(&path, &insulated).await;
    let versions = api.all(&format!("{path}/versions"), 10).await;
    assert_eq!(column(&versions, "/validFrom"), json!([null, time(DAY), time(DAY), time(DAY)]));
    assert_eq!(column(&versions, "/earlier"), json!([null, earlier, earlier, earlier]));
}
