//! Devices that connect by MQTT.

use std::process::Command;

use harness::{
    ALL_ROLES, Cluster, Node, Outcome, Process, Signal, free_port, mqtt_client, mqtt_connection,
    text, until,
};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Gateway, assert_takes_sparkplug, wait_for_fuel};
use crate::{JUNE, assert_contains, column, reading};

async fn listening() -> (Cluster, Node, u16) {
    let (mut cluster, port) = (Cluster::new().await, free_port());
    cluster.variables.push(("HEATBALANCE_MQTT_LISTEN", format!("127.0.0.1:{port}")));
    let node = cluster.serve(ALL_ROLES).await;
    (cluster, node, port)
}

fn publisher(port: u16, token: &str, topic: &str) -> Command {
    let mut command = mqtt_client("mosquitto_pub", port, topic);
    command.args(["-u", token]);
    command
}

#[tokio::test]
async fn every_format_and_version_is_taken_and_a_bad_payload_costs_only_itself() {
    let (_cluster, node, port) = listening().await;
    let gateway = Gateway::new(&node.api, json!({})).await;
    let [unit, by_line] = [gateway.dryer("gas").await, gateway.dryer("flow{plc}").await];
    let at = |second: i64| 1000 * (JUNE + second);
    for (version, topic, payload) in [
        ("mqttv311", "plant", format!(r#"{{"ts": {}, "gas": 70}}"#, at(0))),
        ("mqttv311", "broken", "{\"gas\": ".to_owned()),
        ("mqttv5", "plant", format!("time,gas\n{},71\n", at(1))),
        ("mqttv31", "plant", format!("plc flow=72 {}", at(2))),
        ("mqttv311", "v1/devices/me/telemetry", format!("{{ts: {}, values: {{gas: 73}}}}", at(3))),
        ("mqttv5", "gas", "74".to_owned()),
    ] {
        Outcome::of(
            publisher(port, &gateway.sensor.token, topic).args(["-V", version, "-m", &payload]),
        )
        .await
        .expect_success();
    }
    wait_for_fuel(&unit, json!([70.0, 71.0, 73.0, 74.0])).await;
    wait_for_fuel(&by_line, json!([72.0])).await;
    let rejections = async || gateway.api.read(&gateway.path("status")).await["rejections"].take();
    until("the rejection shows", async || rejections().await[0]["topic"] == "broken").await;
    assert_contains(text(&rejections().await[0]["cause"]), "JSON");

    Outcome::of(publisher(port, "hbd_unknown", "gas").args(["-m", "1"]))
        .await
        .expect_failure("Connection Refused");
    let mut subscriber = mqtt_client("mosquitto_sub", port, "#");
    assert_contains(
        &Outcome::of(subscriber.args(["-u", &gateway.sensor.token])).await.output,
        "denied",
    );
    assert_takes_sparkplug(&Gateway::new(&node.api, json!({})).await, port).await;
}

#[tokio::test]
async fn a_shared_device_s_key_on_two_topics_is_two_series() {
    let (_cluster, node, port) = listening().await;
    let gateway = Gateway::new(&node.api, json!({})).await;
    let [any, second] = [gateway.dryer("gas").await, gateway.dryer("gas{topic=d2}").await];
    any.save(&json!({"ts": JUNE, "gas": 69})).await;
    for (second, topic, keys) in
        [(1, "d1", json!(["gas"])), (2, "d2", json!(["gas", "gas{topic=d1}", "gas{topic=d2}"]))]
    {
        let payload = json!({"ts": JUNE + second, "gas": 70 + second}).to_string();
        let mut command = publisher(port, &gateway.sensor.token, topic);
        Outcome::of(command.args(["-m", &payload])).await.expect_success();
        any.api.wait_for(&format!("runs?groupId={}", any.group), 1 + second as usize).await;
        assert_eq!(column(&node.api.all(&gateway.path("keys"), 10).await, "/key"), keys);
    }
    wait_for_fuel(&any, json!([69.0, 71.0, null])).await;
    assert_contains(&any.latest().await["result"]["warnings"].to_string(), "several series");
    wait_for_fuel(&second, json!([72.0])).await;
}

#[tokio::test]
async fn with_a_certificate_the_port_takes_only_tls() {
    let folder = tempfile::tempdir().unwrap();
    let (certificate, key) = crate::create_certificate(folder.path(), "mqtt");
    let (mut cluster, port) = (Cluster::new().await, free_port());
    cluster.variables.extend([
        ("HEATBALANCE_MQTT_LISTEN", format!("127.0.0.1:{port}")),
        ("HEATBALANCE_TLS_CERTIFICATE", certificate.clone()),
        ("HEATBALANCE_TLS_KEY", key),
    ]);
    let node = cluster.serve(ALL_ROLES).await;
    let unit = node.api.dryer().await;
    let publish = async |fuel_flow, options: &[&str]| {
        let mut command = publisher(port, &unit.sensor.token, "dryer");
        Outcome::of(command.args(["-m", &reading(0, fuel_flow).to_string()]).args(options)).await
    };
    publish(70.0, &["-h", "localhost", "--cafile", &certificate]).await.expect_success();
    assert!(!publish(80.0, &[]).await.succeeded);
    wait_for_fuel(&unit, json!([70.0])).await;
}

#[tokio::test]
async fn a_message_is_acknowledged_only_once_it_is_durable() {
    let (mut cluster, mut node, port) = listening().await;
    let unit = node.api.dryer().await;
    node.broker.cut();
    let mut command = publisher(port, &unit.sensor.token, "dryer");
    let mut sending = Process::spawn(command.args(["-m", &reading(0, 70.0).to_string()]));
    // By the time that HTTP has given up, a careless server would have acknowledged.
    unit.sensor.post("telemetry", &json!({"ts": JUNE, "door": 1})).await.expect(503);
    assert_eq!(sending.status(), None);
    node.broker.open();
    assert!(sending.exited().await.success());

    node.process.stop(Signal::KILL).await;
    let _node = cluster.serve_in_place_of(&node, ALL_ROLES).await;
    wait_for_fuel(&unit, json!([70.0])).await;
}

async fn assert_is_closed(mut socket: TcpStream) {
    let mut byte = [0];
    let read = tokio::time::timeout(std::time::Duration::from_secs(50), socket.read(&mut byte));
    assert_eq!(read.await.expect("the server ends it").unwrap_or(0), 0);
}

#[tokio::test]
async fn a_revoked_token_a_huge_packet_and_silence_each_end_the_connection() {
    let (_cluster, node, port) = listening().await;
    let gateway = Gateway::new(&node.api, json!({})).await;
    let silent = TcpStream::connect(("127.0.0.1", port)).await.unwrap();

    let mut huge = mqtt_connection(port, &gateway.sensor.token).await;
    // The head of a PUBLISH of 200 MiB.
    huge.write_all(&[0x32, 0x80, 0x80, 0x80, 100]).await.unwrap();
    assert_is_closed(huge).await;
    let is_shown = async || {
        let status = gateway.api.read(&gateway.path("status")).await;
        column(status["rejections"].as_array().unwrap(), "/cause")
            == json!(["the message is over 4 MiB"])
    };
    until("the cause shows", is_shown).await;

    let revoked = mqtt_connection(port, &gateway.sensor.token).await;
    gateway.api.post(&gateway.path("token"), &json!(null)).await.expect(201);
    assert_is_closed(revoked).await;
    assert_is_closed(silent).await;
}

#[tokio::test]
async fn many_connections_of_one_device_each_have_all_their_messages_answered_and_saved() {
    const MESSAGES: i64 = 70;
    let (_cluster, node, port) = listening().await;
    let unit = node.api.dryer().await;
    let send = async |connection: i64| {
        let mut socket = mqtt_connection(port, &unit.sensor.token).await;
        let (mut packets, mut expected) = (Vec::new(), Vec::new());
        for id in 1..=MESSAGES {
            let payload = reading(MESSAGES * connection + id, 80.0).to_string();
            let length = 5 + payload.len();
            packets.extend([
                0x32,
                length as u8 | 0x80,
                (length >> 7) as u8,
                0,
                1,
                b'd',
                0,
                id as u8,
            ]);
            packets.extend(payload.bytes());
            expected.extend([0x40, 2, 0, id as u8]);
        }
        socket.write_all(&packets).await.unwrap();
        let mut answers = vec![0; expected.len()];
        socket.read_exact(&mut answers).await.unwrap();
        assert_eq!(answers, expected);
    };
    futures_util::future::join_all((0..30).map(send)).await;
    until("all are saved", async || unit.summary("").await["runs"] == 30 * MESSAGES).await;
}
