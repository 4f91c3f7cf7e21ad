//! Publishes many callers' items in shared messages. It sends at once when idle, and gathers whatever
//! arrives while a confirm is outstanding.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use contracts::{Encoding, LIVE_MESSAGE_ENTRIES, Lane, MAX_MESSAGE_BYTES, Message, Queue};
use futures_util::FutureExt;
use platform::{Clock, ReadyFlag, trace};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::Instrument;

use crate::Bus;
use crate::broker::link::{BROKER, Link, QueueFull};
use crate::broker::{envelope, partition};
use crate::publish::backlog::Backlog;

/// How long `send` waits without progress, so that a sensor has its 503 within 5 s.
const PROGRESS_DEADLINE: Duration = Duration::from_secs(4);
const MAX_WAITING_BYTES: usize = 8 << 20;
/// The size of a live message: small, so that a consumer can prefetch many. One item may exceed it.
const LIVE_MESSAGE_BYTES: usize = 48 << 10;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(3);
const IDLE_CHECK: Duration = Duration::from_millis(250);

struct QueuedItem {
    frame: Vec<u8>,
    entries: usize,
    traceparent: Option<String>,
    /// Gets the outcome. It is dropped if the publish fails for any cause but a full queue.
    confirmed: oneshot::Sender<Result<(), QueueFull>>,
    _permit: OwnedSemaphorePermit,
}

struct Partition {
    waiting: mpsc::UnboundedSender<QueuedItem>,
    is_behind: watch::Receiver<bool>,
}

/// Publishes the items of many callers to one queue, in shared messages.
pub struct Publisher<Item> {
    partitions: Vec<Partition>,
    buffer: Arc<Semaphore>,
    item: PhantomData<Item>,
}

impl<Item: Message> Publisher<Item> {
    pub(crate) fn start(bus: &Bus, queue: Queue) -> Self {
        const {
            assert!(
                matches!(Item::ENCODING, Encoding::Packed),
                "only packed items can share a message"
            )
        };
        let names = Vec::from_iter(partition::names(&bus.runtime, queue));
        let count = names.len();
        let start = |partition| {
            let (waiting, receiver) = mpsc::unbounded_channel();
            let backlog = Backlog::new(queue.lane, count);
            let is_behind = backlog.is_behind.subscribe();
            let writer = PartitionWriter {
                link: Link::new(bus, queue),
                backlog,
                lane: queue.lane,
                partition,
                type_name: Item::TYPES[0],
                clock: bus.runtime.clock.clone(),
                ready: bus.runtime.needs("the broker"),
                failing: false,
            };
            // Not stopped by shutdown: requests and consumers that are finishing still need it.
            tokio::spawn(writer.run(receiver));
            Partition { waiting, is_behind }
        };
        Self {
            partitions: names.into_iter().map(start).collect(),
            buffer: Arc::new(Semaphore::new(MAX_WAITING_BYTES)),
            item: PhantomData,
        }
    }

    /// Whether a partition of the queue has consumers, and they are behind.
    pub fn is_behind(&self) -> bool {
        self.partitions.iter().any(|partition| *partition.is_behind.borrow())
    }

    /// Waits a while for the consumers to catch up, and says whether they have.
    pub async fn has_room_soon(&self) -> bool {
        let catching_up = async {
            while let Some(late) = self.partitions.iter().find(|one| *one.is_behind.borrow()) {
                late.is_behind.clone().wait_for(|is_behind| !is_behind).await.map(drop).ok()?;
            }
            Some(())
        };
        timeout(WAIT_FOR_ROOM, catching_up).await.is_ok_and(|caught_up| caught_up.is_some())
    }

    /// Publishes the items, and returns once all are confirmed. After an error, some may be stored.
    pub async fn send(&self, items: impl IntoIterator<Item = Item>) -> anyhow::Result<()> {
        let mut confirms = VecDeque::<oneshot::Receiver<_>>::new();
        let mut deadline = Instant::now() + PROGRESS_DEADLINE;
        let traceparent = trace::current();
        for item in items {
            let frame = envelope::frame(&item)?;
            let bytes = frame.len();
            ensure!(bytes <= MAX_MESSAGE_BYTES, "an item of {bytes} bytes does not fit a message");
            let buffer = self.buffer.clone().acquire_many_owned(bytes as u32);
            let _permit = timeout_at(deadline, buffer).await.context(BROKER)??;
            // A long request stops at its first failure, and each confirm renews its deadline.
            while let Some(answer) = confirms.front_mut().and_then(FutureExt::now_or_never) {
                let answer: Result<(), QueueFull> = answer.context(BROKER)?;
                answer.context(BROKER)?;
                confirms.pop_front();
                deadline = Instant::now() + PROGRESS_DEADLINE;
            }
            let (confirmed, confirm) = oneshot::channel();
            let traceparent = traceparent.clone();
            let waiting =
                QueuedItem { frame, entries: item.entries(), traceparent, confirmed, _permit };
            let partition = &self.partitions[item.group_key() as usize % self.partitions.len()];
            partition.waiting.send(waiting).ok().context(BROKER)?;
            confirms.push_back(confirm);
        }
        for confirm in confirms {
            let answer = timeout_at(deadline, confirm).await.context(BROKER)?;
            answer.context(BROKER)?.context(BROKER)?;
            deadline = Instant::now() + PROGRESS_DEADLINE;
        }
        Ok(())
    }
}

/// Joins items into the body of one bulk message, or of as many live ones as they need.
fn bodies(items: &[QueuedItem], lane: Lane) -> Vec<Vec<u8>> {
    let mut bodies = Vec::<Vec<u8>>::new();
    let mut entries = 0;
    for item in items {
        entries += item.entries;
        let has_room = |body: &&mut Vec<u8>| {
            let bytes = body.len() + item.frame.len();
            lane == Lane::Bulk || (bytes <= LIVE_MESSAGE_BYTES && entries <= LIVE_MESSAGE_ENTRIES)
        };
        match bodies.last_mut().filter(has_room) {
            Some(body) => body.extend_from_slice(&item.frame),
            None => {
                bodies.push(item.frame.clone());
                entries = item.entries;
            }
        }
    }
    bodies
}

/// The task that gathers the waiting items of one partition and publishes them.
struct PartitionWriter {
    link: Link,
    backlog: Backlog,
    lane: Lane,
    partition: String,
    type_name: &'static str,
    clock: Clock,
    ready: ReadyFlag,
    failing: bool,
}

impl PartitionWriter {
    async fn run(mut self, mut receiver: mpsc::UnboundedReceiver<QueuedItem>) {
        let mut left_over = None;
        self.check().await;
        loop {
            let first = match left_over.take() {
                Some(first) => first,
                None => match timeout(IDLE_CHECK, receiver.recv()).await {
                    Ok(Some(first)) => first,
                    Ok(None) => return,
                    Err(_) => {
                        self.check().await;
                        continue;
                    }
                },
            };
            let mut bytes = 0;
            let mut items = Vec::new();
            let arrived =
                std::iter::once(first).chain(std::iter::from_fn(|| receiver.try_recv().ok()));
            // Skips the items of callers that timed out, since those have been told to send again.
            for next in arrived.filter(|waiting| !waiting.confirmed.is_closed()) {
                bytes += next.frame.len();
                if bytes > MAX_MESSAGE_BYTES {
                    left_over = Some(next);
                    break;
                }
                items.push(next);
            }
            if !items.is_empty() {
                let sources = items
                    .chunk_by(|one, next| one.traceparent == next.traceparent)
                    .filter_map(|sent| sent[0].traceparent.as_ref());
                let span = trace::follow(format_args!("publish {}", self.partition), sources);
                self.publish(items).instrument(span).await;
            }
        }
    }

    async fn publish(&mut self, items: Vec<QueuedItem>) {
        let bodies = bodies(&items, self.lane);
        let messages = Vec::from_iter(bodies.iter().map(|body| {
            let id = self.clock.new_id();
            let now = self.clock.now();
            let properties =
                envelope::properties(id, self.type_name, Encoding::Packed, now, trace::current());
            (properties, &body[..])
        }));
        let outcome = self.link.publish_all("", &self.partition, messages).await;
        let is_full = outcome.as_ref().is_err_and(|error| error.is::<QueueFull>());
        if self.record_outcome(outcome) {
            for waiting in items {
                waiting.confirmed.send(Ok(())).ok();
            }
            bodies.iter().for_each(|body| self.backlog.add(body.len()));
            self.check().await;
        } else if is_full {
            for waiting in items {
                waiting.confirmed.send(Err(QueueFull)).ok();
            }
        } else {
            // Dropped before the pause, so that the callers learn of the failure at once.
            drop(items);
            // Under load, each request would otherwise try a new connection.
            sleep(IDLE_CHECK).await;
        }
    }

    async fn check(&mut self) {
        let outcome = async {
            self.backlog.update(self.link.channel().await?, &self.partition).await;
            Ok(())
        };
        let outcome = outcome.await;
        self.record_outcome(outcome);
    }

    fn record_outcome(&mut self, outcome: anyhow::Result<()>) -> bool {
        let queue = &self.partition;
        match (&outcome, self.failing) {
            (Err(error), false) => {
                tracing::warn!(queue, error = format!("{error:#}"), "cannot publish")
            }
            (Ok(()), true) => tracing::info!(queue, "publishing works again"),
            _ => {}
        }
        self.failing = outcome.is_err();
        self.ready.set(outcome.is_ok());
        outcome.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item is its bytes and its entries.
    fn sizes(items: &[(usize, usize)], lane: Lane) -> Vec<usize> {
        let waiting = |(bytes, entries): &(usize, usize)| QueuedItem {
            frame: vec![0; *bytes],
            entries: *entries,
            traceparent: None,
            confirmed: oneshot::channel().0,
            _permit: Arc::new(Semaphore::new(1)).try_acquire_owned().unwrap(),
        };
        bodies(&Vec::from_iter(items.iter().map(waiting)), lane).iter().map(Vec::len).collect()
    }

    #[test]
    fn a_live_message_is_bounded_in_bytes_and_in_entries() {
        let items = [(10, 150), (20, 50), (40, 1), (40_000, 1), (90_000, 1), (80, 1)];
        assert_eq!(sizes(&items, Lane::Live), [30, 40_040, 90_000, 80]);
        assert_eq!(sizes(&items, Lane::Bulk), [130_150]);
    }
}
