//! Measures the latency of single requests to an otherwise idle server.

use std::time::{Duration, Instant};

use harness::{Up, dryer_dataset, until};
use lapin::BasicProperties;
use lapin::options::{BasicPublishOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use serde_json::{Value, json};

use crate::sensors::{KEYS, dryer, simulated_values};
use crate::table::Table;
use crate::table::Target::AtMost;
use crate::{ROUNDS, wrk};

const SAMPLES: u64 = 501;
/// Lets the previous reading become a run.
const PAUSE: Duration = Duration::from_millis(20);
const BARE_QUEUE: &str = "bare";
const PERSISTENT: u8 = 2;

/// Times a call on a quiet server, in µs.
async fn time_alone<T>(call: impl Future<Output = T>) -> f64 {
    tokio::time::sleep(PAUSE).await;
    let began = Instant::now();
    call.await;
    1e6 * began.elapsed().as_secs_f64()
}

pub async fn of_lone_requests(table: &mut Table) {
    let up = Up::start(&[]).await;
    let unit = dryer(&up.api).await;
    let channel = up.servers().channel().await;
    let mut quorum = FieldTable::default();
    quorum.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    let durable = QueueDeclareOptions { durable: true, ..Default::default() };
    channel.queue_declare(BARE_QUEUE.into(), durable, quorum).await.expect("a queue");
    let publish = async |body: &[u8]| {
        let options = BasicPublishOptions::default();
        let properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
        let sent = channel.basic_publish("".into(), BARE_QUEUE.into(), options, body, properties);
        assert!(sent.await.expect("a publish").await.expect("a confirm").is_ack());
    };
    let mut samples = Vec::new();
    for sample in 0..SAMPLES {
        let reading =
            json!({"values": Value::from_iter(KEYS.into_iter().zip(simulated_values(sample)))});
        let bare = time_alone(publish(reading.to_string().as_bytes())).await
            + time_alone(async { up.api.read("/healthz").await }).await;
        samples.push([time_alone(unit.send(&reading)).await, bare]);
    }
    let against = "A confirmed publish and `/healthz`";
    table.ratio("A lone request until its 202", against, &samples, " µs", AtMost(1.5));

    let path = format!("/api/v1/datasets/{}", up.api.create("datasets", &dryer_dataset()).await);
    until("the dataset is cached", async || up.api.get(&path).await.header("x-cache") == "hit")
        .await;
    let time = |path| wrk::median_latency(&format!("{}{path}", up.api.url), &up.api.token);
    let rounds = [(); ROUNDS].map(|()| [path.as_str(), "/healthz"].map(time));
    table.ratio("A cached dataset read", "`/healthz`", &rounds, " µs", AtMost(3.0));
}
