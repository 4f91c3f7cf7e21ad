//! Checks that the log is JSON and holds no secret, and that the private servers' logs stay small.

use harness::{ALL_ROLES, Cluster, PASSWORD, Receiver, SECRET_KEY, Signal, Up, until};
use serde_json::{Value, json};

use crate::notifications::{emit, register};
use crate::reading;

#[tokio::test]
async fn the_log_is_json_and_holds_no_secret_or_personal_detail_even_when_things_fail() {
    let mut cluster = Cluster::new().await;
    cluster.variables =
        vec![("HEATBALANCE_LOG_FORMAT", "json".into()), ("HEATBALANCE_LOG", "debug".into())];
    let mut node = cluster.serve(ALL_ROLES).await;
    let api = node.api.clone();
    let receiver = Receiver::start().await;
    let unit = api.dryer().await;
    let person = api.person(&api, "admin", "Shiftleader").await;
    let anyone = api.with_token("");
    let path = format!("{}/telemetry", unit.sensor.token);
    anyone.post(&path, &json!({"fuelFlow": 80})).await.expect(200);
    let body = json!({"email": person.email, "password": "a mistyped password"});
    anyone.post("/auth/sessions", &body).await.expect(401);

    receiver.answer(500);
    register(&api, &["Ping"]).await;
    let channel = api.create("channels", &json!({"name": "Hook", "kind": "webhook", "url": format!("{}/secret-path", receiver.url)})).await;
    api.create("actions", &json!({"event": "Ping", "channelId": channel})).await;
    emit(&api, "Ping", json!({})).await;
    receiver.wait_for(1).await;

    for relay in [&node.database, &node.broker, &node.redis] {
        relay.cut();
    }
    unit.sensor.post("telemetry", &reading(0, 80.0)).await.expect(503);
    let body = json!({"email": person.email, "password": PASSWORD});
    anyone.post("/auth/sessions", &body).await.expect(503);
    node.process.wait_for_output("cannot publish").await;
    node.process.stop(Signal::TERM).await;

    let log = node.process.output();
    for line in log.lines() {
        let entry: Value =
            serde_json::from_str(line).unwrap_or_else(|_| panic!("{line} is not JSON"));
        assert!(
            ["timestamp", "level", "target"].iter().all(|field| entry[field].is_string()),
            "{line}"
        );
    }
    let passwords = cluster
        .servers
        .variables()
        .map(|(_, url)| reqwest::Url::parse(&url).unwrap().password().unwrap().to_owned());
    let secrets = [
        SECRET_KEY,
        PASSWORD,
        "mistyped",
        "secret-path",
        "Shiftleader",
        &person.email,
        &person.api.token,
        &api.token,
        &unit.sensor.token,
    ];
    for secret in secrets.into_iter().chain(passwords.iter().map(String::as_str)) {
        assert_eq!(log.lines().find(|line| line.contains(secret)), None);
    }
}

#[tokio::test]
async fn a_private_server_s_log_is_emptied_when_it_is_large_and_then_goes_on() {
    let up = Up::start(&[]).await;
    let log = up.dir().join("logs/postgres.log");
    std::fs::File::options().append(true).open(&log).unwrap().set_len(11 << 20).unwrap();
    until("it is emptied", async || log.metadata().unwrap().len() < 1 << 20).await;
    assert!(log.with_extension("log.1").metadata().unwrap().len() >= 11 << 20);
    up.servers().sql("DO $$ BEGIN RAISE LOG 'a later line'; END $$").await;
    let later = std::fs::read_to_string(&log).unwrap();
    assert!(later.contains("a later line") && later.len() < 1 << 20);
}
