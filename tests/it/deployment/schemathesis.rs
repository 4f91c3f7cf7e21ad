//! Checks the API against its OpenAPI document with generated requests.

use harness::{Cluster, text};
use serde_json::json;

use crate::commands::serve::run_end_to_end;
use crate::{in_venv, time};

const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
/// These would have the server call an address that the fuzzer has made up.
const NEVER: &str = "^(POST .*/test|PUT .*/admin/dispatch)$";
/// These take away what the others work on, or add such addresses for reports.
const LAST: &str =
    "^(DELETE .*|(POST|PUT) .*/destinations.*|PUT .*/tokens/.*|POST .*/(suspension|deletion))$";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "make deployment"]
async fn no_generated_request_gets_a_5xx_or_an_answer_outside_the_schema() {
    let (_cluster, node) = Cluster::whole().await;
    let folder = tempfile::tempdir().unwrap();
    let api = &node.api;
    let unit = run_end_to_end(&node.api).await;
    let person = api.person(api, "admin", "Admin").await;
    let body = json!({"kind": "runs", "groupId": unit.group, "from": time(0), "to": time(60)});
    api.submit("reports", &body).await;
    api.update("admin/dispatch", &json!({"paused": true, "monthlyMailCap": 10, "stormLimit": 10}))
        .await;

    // With real ids, so that it gets past the 404s.
    let mut ids = vec![("devices", unit.device.clone()), ("members", person.id.clone())];
    for list in [
        "datasets",
        "groups",
        "runs",
        "alerts",
        "alert-rules",
        "channels",
        "actions",
        "deliveries",
        "reports",
    ] {
        ids.push((list, text(&api.all(list, 10).await[0]["id"]).to_owned()));
    }
    let operation = |(list, id): &(&str, String)| {
        format!(
            "[[operations]]\ninclude-path-regex = '^/api/v1/{list}/'\nparameters = {{ 'path.id' = '{id}' }}\n"
        )
    };
    let configuration: String = ids.iter().map(operation).collect();
    std::fs::write(folder.path().join("schemathesis.toml"), configuration).unwrap();

    let not_last = format!("{NEVER}|{LAST}");
    let sensors = "telemetry|write|query";
    let mut failures = Vec::new();
    for (token, filter) in [
        (&unit.sensor.token, ["--include-path-regex", sensors]),
        (
            &person.api.token,
            [
                "--include-name-regex",
                "^(GET|PUT|POST) /api/v1/me(/(?!deletion).*)?$|comments$|feedback|crash",
            ],
        ),
        (&api.token, ["--exclude-name-regex", &not_last]),
        (&api.token, ["--include-name-regex", LAST]),
    ] {
        let mut command = tokio::process::Command::from(in_venv("schemathesis"));
        command
            .current_dir(folder.path())
            .args(["run", &format!("{}/openapi.json", api.url), "--checks", CHECKS])
            .args(filter);
        command.args(["--phases", "examples,coverage,fuzzing"]);
        command.args(["--seed", "1", "--max-examples", "20"]);
        command.args(["--continue-on-failure", "--no-color"]);
        command.args(["--suppress-health-check", "all", "--max-redirects", "0"]);
        command.args(["--header", &format!("Authorization: Bearer {token}")]);
        let output = command.output().await.unwrap();
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        failures.extend((!output.status.success()).then(|| report.clone()));
        eprintln!("{}", report.rsplit("SUMMARY").next().unwrap());
        if filter[1] != LAST {
            api.read("tokens").await;
        }
    }
    assert!(failures.is_empty(), "{}", failures.concat());
}
