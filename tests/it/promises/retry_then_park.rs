//! Promise 3: retry, then park.

use std::time::{Duration, Instant};

use harness::{Cluster, envelope, text};
use lapin::BasicProperties;
use lapin::types::AMQPValue;

use super::{TELEMETRY, WITHOUT_CALCULATOR};
use crate::reading;

const PARKED: &str = "heatbalance-telemetry-queue-error";
const PACKED: &str = "application/vnd.heatbalance.packed";

/// How often a parked message failed, and why.
fn record(properties: &BasicProperties) -> (i64, String) {
    let headers = properties.headers().as_ref().expect("headers").inner();
    match (&headers["failures"], &headers["cause"]) {
        (AMQPValue::LongLongInt(failures), AMQPValue::LongString(cause)) => {
            (*failures, cause.to_string())
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_failing_item_is_retried_three_times_and_parked_without_its_batch() {
    let mut cluster = Cluster::new().await;
    let front = cluster.serve(WITHOUT_CALCULATOR).await;
    let bad = front.api.dryer().await;
    let good = front.api.dryer().await;
    let bad_id = bad.send(&reading(0, 80.0)).await;
    let good_id = good.send(&reading(0, 80.0)).await;
    let servers = cluster.servers.clone();
    let (properties, bad_item) = servers.take(TELEMETRY).await;
    let (_, good_item) = servers.take(TELEMETRY).await;

    let calculator = cluster.serve(&["calculator"]).await;
    servers.sql("ALTER TABLE calculator.readings ADD CONSTRAINT not_the_first_group CHECK (group_key <> 1)").await;
    let began = Instant::now();
    servers.publish(TELEMETRY, properties, &[&bad_item[..], &good_item].concat()).await;
    good.receipt(&good_id, "saved").await;

    let (properties, parked) = servers.take(PARKED).await;
    let (failures, cause) = record(&properties);
    assert!(began.elapsed() >= Duration::from_secs(2 + 5 + 10), "the retries did not wait");
    assert_eq!((failures, &parked), (4, &bad_item));
    assert_eq!(
        calculator.process.output().matches("will be retried").count(),
        3,
        "the good item spent an attempt"
    );
    assert!(cause.contains("not_the_first_group"), "{cause}");
    assert!(text(&bad.receipt(&bad_id, "failed").await["cause"]).contains("not_the_first_group"));

    servers.sql("ALTER TABLE calculator.readings DROP CONSTRAINT not_the_first_group").await;
    servers.publish(TELEMETRY, properties, &parked).await;
    bad.receipt(&bad_id, "saved").await;
}

#[tokio::test]
async fn what_cannot_be_understood_is_parked_at_once() {
    let mut cluster = Cluster::new().await;
    let front = cluster.serve(WITHOUT_CALCULATOR).await;
    let unit = front.api.dryer().await;
    let log_id = unit.send(&reading(0, 80.0)).await;
    let (properties, item) = cluster.servers.take(TELEMETRY).await;
    let _calculator = cluster.serve(&["calculator"]).await;

    let nonsense = &b"\x03abc"[..];
    let cases = [
        (BasicProperties::default(), &item[..], &item[..], "no type"),
        (envelope("PigeonArrivedEvent", 1, PACKED), &item, &item, "unknown type"),
        (envelope("TelemetryReceivedEvent", 2, PACKED), &item, &item, "unknown contractVersion"),
        (properties, &[nonsense, &item].concat(), nonsense, "cannot be decoded"),
    ];
    for (properties, sent, expected, expected_cause) in cases {
        cluster.servers.publish(TELEMETRY, properties, sent).await;
        let (properties, parked) = cluster.servers.take(PARKED).await;
        let (failures, cause) = record(&properties);
        assert_eq!((failures, &parked[..]), (1, expected));
        assert!(cause.contains(expected_cause), "{cause}");
    }
    unit.receipt(&log_id, "saved").await;
}
