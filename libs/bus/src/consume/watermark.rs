//! A queue's watermark: the time before which all of its messages have been processed.
//!
//! A queue is in order. So when a consumer takes a message, it has finished all of its own that were
//! confirmed before that one was made. Each consumer writes this time to its service's table
//! `consumers`, and the queue's watermark is the least of them.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use contracts::{Queue, Timestamp};
use lapin::Channel;
use lapin::message::Delivery;
use parking_lot::Mutex;
use platform::Runtime;
use sqlx::{AssertSqlSafe, PgPool};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::Bus;
use crate::broker::{envelope, partition, topology};

/// The pause between reports. It must exceed the time that a message takes to an idle consumer.
const REPORT_INTERVAL: Duration = Duration::from_millis(400);
const REPORT_DEADLINE: Duration = Duration::from_secs(5);
/// How long a consumer that has left still counts, so that its messages can reach another.
const LINGER_SECONDS: f64 = 2.0;

/// The time before which one consumer has processed all of its messages.
#[derive(Default)]
pub struct ConsumerWatermark(Mutex<State>);

#[derive(Default)]
struct State {
    processed_until: Timestamp,
    is_busy: bool,
    /// When the queue was last seen empty, unless a message has come since.
    empty_at: Option<Timestamp>,
    consumers: u32,
    /// When another consumer was seen to have left. The messages that it gave back may be older
    /// than those taken here, so there is no watermark until one made after this time has been
    /// taken.
    uncertain_until: Option<Timestamp>,
}

impl State {
    fn take(&mut self, made_at: Timestamp) {
        let processed_until =
            if self.is_busy { self.processed_until.min(made_at) } else { made_at };
        self.processed_until = processed_until;
        self.is_busy = true;
        self.empty_at = None;
    }

    /// The age of the oldest message that is being processed, or 0 if there is none.
    fn age_seconds(&self, now: Timestamp) -> f64 {
        let is_known = self.is_busy && self.processed_until > Timestamp::EPOCH;
        if is_known { now.seconds_since(self.processed_until) } else { 0.0 }
    }

    /// The watermark to report, after the broker has counted consumers and waiting messages.
    fn update(&mut self, counting: Range<Timestamp>, consumers: u32, waiting: u32) -> Timestamp {
        // `empty_at` counts one report later, since a message may have been in transit at that time.
        if let Some(empty_at) = self.empty_at {
            self.processed_until = empty_at;
            self.uncertain_until = None;
        }
        self.uncertain_until.take_if(|until| *until < self.processed_until);
        if std::mem::replace(&mut self.consumers, consumers) > consumers {
            self.uncertain_until = Some(counting.end);
        }
        self.empty_at = (waiting == 0 && !self.is_busy).then_some(counting.start);
        if self.uncertain_until.is_some() { Timestamp::EPOCH } else { self.processed_until }
    }
}

impl ConsumerWatermark {
    /// Records a message. Call it as each arrives, since gathering can outlast [`REPORT_INTERVAL`].
    pub fn take(&self, delivery: &Delivery) {
        let made_at = envelope::text_header(&delivery.properties, "createdAt");
        self.0.lock().take(made_at.and_then(|text| text.parse().ok()).unwrap_or_default());
    }

    /// Records that all the messages taken so far are processed.
    pub fn end(&self) {
        self.0.lock().is_busy = false;
    }

    /// Reports this consumer's watermark for as long as it runs.
    pub async fn report(
        &self,
        bus: &Bus,
        channel: &Channel,
        queue: Queue,
        partition: &str,
    ) -> Infallible {
        let clock = &bus.runtime.clock;
        let id = clock.new_id();
        let age = metrics::gauge!("heatbalance_queue_age_seconds", "queue" => partition.to_owned());
        loop {
            let at = clock.now();
            age.set(self.0.lock().age_seconds(at));
            // A report that is left out only makes others wait for the next.
            if let Ok(Ok(counts)) =
                timeout(REPORT_DEADLINE, topology::inspect(channel, partition)).await
            {
                let consumers = counts.consumer_count();
                let watermark =
                    self.0.lock().update(at..clock.now(), consumers, counts.message_count());
                let partition = partition.to_owned();
                let report = Report { schema: queue.consumer, partition, watermark, consumers, at };
                bus.reports.add(&bus.runtime, id, report);
            }
            sleep(REPORT_INTERVAL).await;
        }
    }
}

struct Report {
    schema: &'static str,
    partition: String,
    watermark: Timestamp,
    consumers: u32,
    at: Timestamp,
}

/// The newest report of each of this process's consumers, until it is written.
#[derive(Default)]
pub struct Reports {
    unwritten: Mutex<BTreeMap<Uuid, Report>>,
    writer: OnceLock<()>,
}

impl Reports {
    fn add(self: &Arc<Self>, runtime: &Runtime, consumer: Uuid, report: Report) {
        self.unwritten.lock().insert(consumer, report);
        self.writer.get_or_init(|| {
            let state = (self.clone(), runtime.database.clone());
            runtime.every("the watermarks of the queues", REPORT_INTERVAL, state, write_reports);
        });
    }
}

/// Writes the reports of all consumers in one transaction, to keep an idle database quiet.
async fn write_reports((reports, pool): (Arc<Reports>, PgPool)) -> anyhow::Result<()> {
    let reports = std::mem::take(&mut *reports.unwritten.lock());
    let mut transaction = pool.begin().await?;
    for (id, Report { schema, partition, watermark, consumers, at }) in reports {
        let sql = format!(
            "WITH old AS (DELETE FROM {schema}.consumers WHERE id <> $1 AND noted_at < $5 - interval '1 day')
             INSERT INTO {schema}.consumers VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET settled_until = $3, consumers = $4, noted_at = $5"
        );
        let write = sqlx::query(AssertSqlSafe(sql)).bind(id).bind(partition).bind(watermark);
        write.bind(consumers as i32).bind(at).execute(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}

/// The queues' watermark. Every message that was confirmed before this time is done, parked, or
/// waiting for its retry. It is not known for a queue whose handler sets `CONCURRENCY`.
pub async fn watermark(runtime: &Runtime, queues: &[Queue]) -> sqlx::Result<Timestamp> {
    let mut least = Timestamp::FAR_FUTURE;
    for queue in queues {
        for partition in partition::names(runtime, *queue) {
            least = least.min(of_partition(runtime, queue.consumer, &partition).await?);
        }
    }
    Ok(least)
}

async fn of_partition(runtime: &Runtime, schema: &str, partition: &str) -> sqlx::Result<Timestamp> {
    let sql = format!(
        "SELECT settled_until, consumers, noted_at FROM {schema}.consumers WHERE queue = $1 ORDER BY noted_at DESC"
    );
    let rows: Vec<(Timestamp, i32, Timestamp)> =
        sqlx::query_as(AssertSqlSafe(sql)).bind(partition).fetch_all(&runtime.database).await?;
    let Some(&(_, consumers, newest)) = rows.first() else { return Ok(Timestamp::EPOCH) };
    let recent = rows.partition_point(|(.., at)| newest.seconds_since(*at) < LINGER_SECONDS);
    let counting = rows.get(..recent.max(consumers as usize)).unwrap_or_default();
    Ok(counting.iter().map(|(until, ..)| *until).min().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The consumer takes its next message, while the broker has more waiting.
    fn reported(state: &mut State, at: i64, made_at: i64, consumers: u32) -> i64 {
        state.is_busy = false;
        state.take(Timestamp(made_at));
        state.update(Timestamp(at)..Timestamp(at + 1), consumers, 5).0
    }

    #[test]
    fn after_a_consumer_has_left_the_watermark_waits_for_a_later_message() {
        let mut state = State::default();
        let rounds = [(20, 10, 2), (30, 11, 1), (40, 31, 1), (50, 32, 1), (60, 12, 1)];
        let reported =
            rounds.map(|(at, made_at, consumers)| reported(&mut state, at, made_at, consumers));
        assert_eq!(reported, [10, 0, 0, 32, 12]);
    }

    #[test]
    fn after_a_consumer_has_left_an_empty_queue_restores_the_watermark() {
        let mut state = State { consumers: 2, ..State::default() };
        let reported = [10, 20].map(|at| state.update(Timestamp(at)..Timestamp(at + 1), 1, 0).0);
        assert_eq!(reported, [0, 10]);
    }
}
