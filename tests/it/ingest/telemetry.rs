//! Tests of the telemetry route. The decoders' unit tests cover each way to write a time or a number.

use std::io::Write;
use std::net::{Shutdown, TcpStream};

use harness::{Answer, text, until};
use reqwest::Method;
use serde_json::json;

use crate::{column, gzip, reading, time, workspace};

async fn post_encoded(unit: &harness::Unit, encoding: &str, body: Vec<u8>) -> Answer {
    let request = unit.sensor.request(Method::POST, "telemetry");
    Answer::of(request.header("Content-Encoding", encoding).body(body)).await
}

#[tokio::test]
async fn json_json_lines_and_csv_give_the_same_runs() {
    let api = workspace().await;
    let csv = format!(
        "time,fuelFlow,wetFeed,exhaustTemp\n{},80,2000,130\n{},81.5,2000,130\n",
        time(0),
        time(10)
    );
    let bodies = [
        (json!([reading(0, 80.0), reading(10, 81.5)]).to_string().into_bytes(), "identity"),
        (format!("{}\n{}\n", reading(0, 80.0), reading(10, 81.5)).into_bytes(), "identity"),
        (gzip(csv.as_bytes()), "gzip"),
        (csv.into_bytes(), "identity"),
    ];
    let mut results = Vec::new();
    for (body, encoding) in bodies {
        let unit = api.dryer().await;
        let accepted = post_encoded(&unit, encoding, body).await.expect(202);
        unit.receipt(text(&accepted["logId"]), "saved").await;
        let runs = unit.runs().await;
        assert_eq!(column(&runs, "/inputs/fuelFlow"), json!([80.0, 81.5]));
        results.push((column(&runs, "/timestamp"), column(&runs, "/result")));
    }
    assert!(results.iter().all(|result| *result == results[0]));
}

#[tokio::test]
async fn a_bad_row_or_value_is_named_and_loses_nothing_else() {
    let unit = workspace().await.dryer().await;
    let rows = json!([
        {"ts": time(0), "fuelFlow": 80, "exhaustTemp": null, "lot": "00420"},
        {"ts": "2025-06-01 00:00:05", "fuelFlow": 81},
        {"ts": time(10), "fuelFlow": " 8.2e1 "}]);
    let answer = unit.sensor.submit("telemetry", &rows).await;
    assert_eq!(answer["accepted"], json!(2));
    assert_eq!(answer["unbound"], json!(["lot"]));
    assert_eq!(answer["rejected"][0]["index"], json!(1));
    assert!(text(&answer["rejected"][0]["reason"]).contains("timeZone"));
    assert_eq!(answer["skipped"][0]["key"], "exhaustTemp");
    unit.receipt(text(&answer["logId"]), "saved").await;
    assert_eq!(column(&unit.runs().await, "/inputs/fuelFlow"), json!([80.0, 82.0]));

    let problem = unit.sensor.post("telemetry", &rows[1]).await.expect_problem(422, "timeZone");
    assert_eq!(problem["rejected"][0]["index"], 0);
    unit.sensor.post_bytes("telemetry", "{\"fuelFlow\": ").await.expect_problem(400, "not JSON");
}

#[tokio::test]
async fn a_file_names_the_bound_keys_that_it_lacks_and_is_refused_without_any() {
    let unit = workspace().await.dryer().await;
    let file = |names: &str| format!("time,{names}\n{},80,2000\n", time(0));
    unit.sensor
        .post_bytes("telemetry", file("Gas,Feed"))
        .await
        .expect_problem(422, "the file has \"Gas\", \"Feed\"");
    let answer =
        unit.sensor.post_bytes("telemetry", file("fuelFlow (kg/h),wetFeed")).await.expect(202);
    assert_eq!((&answer["absent"], &answer["unbound"]), (&json!(["exhaustTemp"]), &json!([])));
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_however_small_it_was_packed() {
    let unit = workspace().await.dryer().await;
    let mut body = reading(0, 80.0).to_string().into_bytes();
    body.resize((32 << 20) + 1, b' ');
    post_encoded(&unit, "gzip", gzip(&body)).await.expect_problem(413, "32 MiB");
    unit.sensor.post_bytes("telemetry", body).await.expect_problem(413, "32 MiB");
}

#[tokio::test]
async fn an_answer_says_that_the_connection_closes_only_if_the_body_is_left_unread() {
    let unit = workspace().await.dryer().await;
    let mut body = reading(0, 80.0).to_string().into_bytes();
    body.resize(100 << 10, b' ');
    let accepted = unit.sensor.post_bytes("telemetry", body.clone()).await;
    assert_eq!((accepted.status, accepted.header("connection")), (202, ""));
    let refused = unit.api.post_bytes("telemetry", body).await;
    assert_eq!((refused.status, refused.header("connection")), (403, "close"));
}

#[tokio::test]
async fn a_large_request_travels_in_parts_and_is_saved_when_all_are() {
    let unit = workspace().await.dryer().await;
    let note = "n".repeat(200);
    let rows: String =
        (0..12_000).map(|second| format!("{},80,2000,130,{note}\n", time(second))).collect();
    let answer = unit
        .sensor
        .post_bytes("telemetry", format!("time,fuelFlow,wetFeed,exhaustTemp,note\n{rows}"))
        .await
        .expect(202);
    unit.receipt(text(&answer["logId"]), "saved").await;
    assert_eq!(unit.summary("").await["runs"], 12_000);
}

#[tokio::test]
async fn the_same_device_and_time_again_merges_keys_and_the_later_value_wins() {
    let unit = workspace().await.dryer().await;
    let readings =
        json!({"time": "2025-06-01T05:00:00.000001+05:00", "fuelFlow": 80, "wetFeed": 1900});
    unit.save(&readings).await;
    unit.save(&json!({"time": "2025-06-01T00:00:00.000001Z", "fuelFlow": 85, "exhaustTemp": 120}))
        .await;
    let runs = unit.runs().await;
    assert_eq!(column(&runs, "/timestamp"), json!(["2025-06-01T00:00:00.000001Z"]));
    assert_eq!(
        ["fuelFlow", "wetFeed", "exhaustTemp"].map(|name| runs[0]["inputs"][name].clone()),
        [85.0, 1900.0, 120.0]
    );
}

#[tokio::test]
async fn old_and_cautious_http_clients_are_heard() {
    let unit = workspace().await.dryer().await;
    let body = |second| reading(second, 80.0).to_string();
    let first = body(1)[..9].to_owned();
    let rest = body(1)[9..].to_owned();
    let requests = [
        format!("HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}", body(0).len(), body(0)),
        format!(
            "HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{first}\r\n{:x}\r\n{rest}\r\n0\r\n\r\n",
            rest.len()
        ),
        format!(
            "HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n{}",
            body(2).len(),
            body(2)
        ),
    ];
    let without_length = format!("HTTP/1.0\r\n\r\n{}", body(3));
    for (request, status) in
        requests.into_iter().zip([" 202 "; 3]).chain([(without_length, " 411 ")])
    {
        let headers = format!(
            "\r\nHost: a\r\nConnection: close\r\nAuthorization: Bearer {}\r\n",
            unit.sensor.token
        );
        let mut socket = TcpStream::connect(unit.sensor.url.trim_start_matches("http://")).unwrap();
        write!(socket, "POST /api/v1/telemetry {}", request.replacen("\r\n", &headers, 1)).unwrap();
        socket.shutdown(Shutdown::Write).unwrap();
        let answer = std::io::read_to_string(socket).unwrap();
        assert!(answer.contains(status), "{answer}");
    }
    until("each has its run", async || unit.runs().await.len() == 3).await;
}

#[tokio::test]
async fn every_member_of_a_gzip_body_is_read_and_a_cut_one_is_refused() {
    let unit = workspace().await.dryer().await;
    let members =
        [0, 1].map(|second| gzip(format!("{}\n", reading(second, 80.0)).as_bytes())).concat();
    let post = |body: &[u8]| post_encoded(&unit, "gzip", body.to_vec());
    assert_eq!(post(&members).await.expect(202)["accepted"], 2);
    post(&members[..members.len() - 9]).await.expect_problem(400, "cannot be read");
}
