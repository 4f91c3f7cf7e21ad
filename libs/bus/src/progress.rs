//! How far a queue has been worked through, with any number of consumers.
//!
//! A queue is in order, so a consumer that has a message in hand has settled all of its own that were
//! confirmed before that one was made. Each notes this time in its service's table `consumers`.

use std::convert::Infallible;
use std::time::Duration;

use contracts::{Queue, Timestamp};
use lapin::Channel;
use lapin::message::Delivery;
use parking_lot::Mutex;
use platform::Runtime;
use sqlx::AssertSqlSafe;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::{envelope, partition, topology};

/// Longer than a message takes from the broker into the hand of an idle consumer.
const PAUSE: Duration = Duration::from_millis(400);
const NOTE_DEADLINE: Duration = Duration::from_secs(5);
/// One that has just left still counts, until its messages have reached another.
const LINGER_SECONDS: f64 = 2.0;

pub struct Progress {
    state: Mutex<State>,
    prefetch: u16,
}

#[derive(Default)]
struct State {
    settled_until: Timestamp,
    is_busy: bool,
    /// When the queue was last seen empty, unless a message has come since.
    empty_at: Option<Timestamp>,
    consumers: u32,
    /// What a consumer that has left gave back may lie behind so many messages that came here earlier.
    doubted_messages: usize,
    /// Or the doubt ends with a message made after this time, when none of that was waiting any more.
    doubted_until: Option<Timestamp>,
}

impl Progress {
    pub fn new(prefetch: u16) -> Self {
        Self { state: Mutex::default(), prefetch }
    }

    /// Call it for each message of a batch as it comes, since gathering can outlast [`PAUSE`].
    pub fn take(&self, delivery: &Delivery) {
        let made_at = envelope::text_header(&delivery.properties, "createdAt");
        let made_at = made_at.and_then(|text| text.parse().ok()).unwrap_or_default();
        let mut state = self.state.lock();
        let settled_until = if state.is_busy { state.settled_until.min(made_at) } else { made_at };
        (state.settled_until, state.is_busy, state.empty_at) = (settled_until, true, None);
    }

    pub fn end(&self, batch: &[Delivery]) {
        let mut state = self.state.lock();
        (state.is_busy, state.doubted_messages) =
            (false, state.doubted_messages.saturating_sub(batch.len()));
    }

    pub async fn keep(
        &self,
        runtime: &Runtime,
        channel: &Channel,
        queue: Queue,
        partition: &str,
    ) -> Infallible {
        let (id, age) = (
            runtime.clock.new_id(),
            metrics::gauge!("heatbalance_queue_age_seconds", "queue" => partition.to_owned()),
        );
        loop {
            let in_hand = Some(self.state.lock())
                .filter(|state| state.is_busy)
                .map(|state| state.settled_until);
            age.set(
                in_hand
                    .filter(|made_at| *made_at > Timestamp::EPOCH)
                    .map_or(0.0, |made_at| runtime.clock.now().seconds_since(made_at)),
            );
            // A note that fails only makes others wait for the next.
            if let Ok(Err(error)) =
                timeout(NOTE_DEADLINE, self.note(runtime, id, channel, queue, partition)).await
            {
                tracing::debug!("cannot note the progress of {partition}: {error:#}");
            }
            sleep(PAUSE).await;
        }
    }

    async fn note(
        &self,
        runtime: &Runtime,
        id: Uuid,
        channel: &Channel,
        queue: Queue,
        partition: &str,
    ) -> anyhow::Result<()> {
        let (now, schema) = (runtime.clock.now(), queue.consumer);
        let seen = topology::look_at(channel, partition).await?;
        let settled_until = {
            let mut state = self.state.lock();
            // Only now, since a message may have been on its way here when the queue was empty.
            if let Some(empty_at) = state.empty_at {
                (state.settled_until, state.doubted_messages) = (empty_at, 0);
            }
            if std::mem::replace(&mut state.consumers, seen.consumer_count())
                > seen.consumer_count()
            {
                (state.doubted_messages, state.doubted_until) =
                    (2 * usize::from(self.prefetch), None);
            } else if state.doubted_until.is_some_and(|until| until < state.settled_until) {
                state.doubted_messages = 0;
            } else if seen.message_count() == 0 {
                state.doubted_until.get_or_insert(runtime.clock.now());
            }
            state.empty_at = (seen.message_count() == 0 && !state.is_busy).then_some(now);
            if state.doubted_messages > 0 { Timestamp::EPOCH } else { state.settled_until }
        };
        let sql = format!(
            "WITH old AS (DELETE FROM {schema}.consumers WHERE id <> $1 AND noted_at < $5 - interval '1 day')
             INSERT INTO {schema}.consumers VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET settled_until = $3, consumers = $4, noted_at = $5"
        );
        let note = sqlx::query(AssertSqlSafe(sql)).bind(id).bind(partition).bind(settled_until);
        note.bind(seen.consumer_count() as i32).bind(now).execute(&runtime.database).await?;
        Ok(())
    }
}

/// Every message that was confirmed before this time is done, parked, or waiting for its retry.
/// It is not known for a queue whose messages are handled side by side.
pub async fn settled_until(runtime: &Runtime, queue: Queue) -> sqlx::Result<Timestamp> {
    let mut until = Timestamp::FAR_FUTURE;
    for partition in partition::names(runtime, queue) {
        until = until.min(partition_settled_until(runtime, queue.consumer, &partition).await?);
    }
    Ok(until)
}

async fn partition_settled_until(
    runtime: &Runtime,
    schema: &str,
    partition: &str,
) -> sqlx::Result<Timestamp> {
    let sql = format!(
        "SELECT settled_until, consumers, noted_at FROM {schema}.consumers WHERE queue = $1 ORDER BY noted_at DESC"
    );
    let notes: Vec<(Timestamp, i32, Timestamp)> =
        sqlx::query_as(AssertSqlSafe(sql)).bind(partition).fetch_all(&runtime.database).await?;
    let Some(&(_, consumers, newest)) = notes.first() else { return Ok(Timestamp::EPOCH) };
    let recent = notes.partition_point(|(.., at)| newest.seconds_since(*at) < LINGER_SECONDS);
    let counting = notes.get(..recent.max(consumers as usize)).unwrap_or_default();
    Ok(counting.iter().map(|(until, ..)| *until).min().unwrap_or_default())
}
