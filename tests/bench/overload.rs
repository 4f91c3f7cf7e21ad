//! One workspace sends twice what can be computed, beside a quiet one and many slow clients.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness::{Unit, Up, port_of};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{interval, sleep};

use crate::import::time_to_run;
use crate::ingest;
use crate::sensors::{DEVICES, dryer};
use crate::table::Table;
use crate::table::Target::{AtLeast, AtMost};
use crate::wrk::{BULK, Times};

const SECONDS: u32 = 120;
const READINGS_IN_REQUEST: u32 = 1000;
const NEIGHBOUR_READINGS_A_SECOND: u32 = 10;
const SLOW_CLIENTS: usize = 200;
const VALUES: &str = "fuelFlow=80.25,wetFeed=2010.5,moistureIn=50.1,moistureOut=10.2,materialTempOut=70.3,exhaustTemp=130.4,exhaustO2=15.05,ambientTemp=15.5";

/// A client that never ends its headers or its body, and reconnects when it is disconnected.
async fn send_slowly(unit: Unit, in_body: bool) {
    let head = format!(
        "POST /api/v1/telemetry HTTP/1.1\r\nHost: plant\r\nAuthorization: Bearer {}\r\nContent-Length: 100000\r\n",
        unit.sensor.token
    );
    let start = head + if in_body { "\r\n" } else { "X-Slow:" };
    loop {
        let mut socket =
            TcpStream::connect(("127.0.0.1", port_of(&unit.api.url))).await.expect("a connection");
        let mut written = socket.write_all(start.as_bytes()).await;
        while written.is_ok() {
            sleep(Duration::from_secs(1)).await;
            written = socket.write_all(b" ").await;
        }
    }
}

/// Sends one request, and returns whether it was accepted. It shares the neighbour's live lane.
async fn flood(unit: Arc<Unit>, first_millisecond: i64) -> bool {
    let mut lines = String::new();
    for time in first_millisecond..first_millisecond + i64::from(READINGS_IN_REQUEST) {
        writeln!(lines, "dryer {VALUES} {time}").expect("room");
    }
    let answer = unit.sensor.post_bytes("/write?precision=ms", lines).await;
    assert!(
        answer.status == 204 || (answer.status == 503 && !answer.header("retry-after").is_empty()),
        "{answer:?}"
    );
    answer.status == 204
}

pub async fn twice_the_capacity(table: &mut Table) {
    let capacity = ingest::on_an_empty_folder(table, BULK, 1, Times::live()).await.rate;
    let up = Up::start(&[]).await;
    let mut units = Vec::new();
    let mut slow = JoinSet::new();
    for _ in 0..DEVICES {
        units.push(Arc::new(dryer(&up.api).await));
    }
    let neighbour = up.api.new_workspace().await.dryer().await;
    for number in 0..SLOW_CLIENTS {
        slow.spawn(send_slowly(neighbour.clone(), number % 2 == 0));
    }
    let per_second = (2.0 * capacity / f64::from(READINGS_IN_REQUEST)).ceil() as u32;
    let first = Times::live().first;
    let began = Instant::now();
    let flooding = async {
        let mut pace = interval(Duration::from_secs(1) / per_second);
        let mut requests = JoinSet::new();
        for number in 0..(per_second * SECONDS) as usize {
            pace.tick().await;
            let start = first + (number / DEVICES) as i64 * i64::from(READINGS_IN_REQUEST);
            requests.spawn(flood(units[number % DEVICES].clone(), start));
        }
        (began.elapsed().as_secs_f64(), requests.join_all().await)
    };
    let neighbour_load = async {
        let mut pace = interval(Duration::from_secs(1) / NEIGHBOUR_READINGS_A_SECOND);
        let mut readings = JoinSet::new();
        for _ in 0..NEIGHBOUR_READINGS_A_SECOND * SECONDS {
            pace.tick().await;
            readings.spawn(time_to_run(neighbour.clone()));
        }
        readings.join_all().await
    };
    let ((seconds, answers), neighbour_seconds) = tokio::join!(flooding, neighbour_load);

    let accepted = answers.iter().filter(|accepted| **accepted).count();
    table.record_memory(&up);
    let mut saved = 0;
    // It takes the same queues, so it is saved last.
    time_to_run(neighbour).await;
    for unit in &units {
        saved += unit.summary("").await["runs"].as_u64().expect("a count");
    }
    assert!(
        saved >= accepted as u64 * u64::from(READINGS_IN_REQUEST),
        "{saved} runs of {accepted} requests"
    );
    let rate = |requests: usize| requests as f64 * f64::from(READINGS_IN_REQUEST) / seconds;
    let offered = [rate(answers.len()), capacity];
    table.ratio("A flood of two minutes", "Capacity", &[offered], "/s", AtLeast(1.9));
    table.note("… accepted of it", format!("{:.0}/s", rate(accepted)));
    let refused = (answers.len() - accepted) as f64;
    table.figure("… refused with 503", refused, " requests", AtLeast(1.0));
    let work = "… another workspace's reading until saved";
    table.percentile_99(work, neighbour_seconds, AtMost(5.0));
}
