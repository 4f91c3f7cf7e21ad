//! Hands the items of messages to a handler, and sends each that fails to a retry or error queue.

use std::sync::Arc;

use anyhow::anyhow;
use contracts::Queue;
use errors::{Outage, is_outage};
use futures_util::{StreamExt, TryStreamExt, stream};
use lapin::message::Delivery;
use platform::{RetryPolicy, trace};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::broker::link::Link;
use crate::broker::{envelope, topology};
use crate::consume::chunks::{self, PackedItem};
use crate::{Bus, Handler};

pub struct Processor<H> {
    bus: Bus,
    queue: Queue,
    handler: Arc<H>,
    link: Link,
}

impl<H: Handler> Processor<H> {
    pub fn new(bus: &Bus, queue: Queue, handler: &Arc<H>) -> Self {
        Self { bus: bus.clone(), queue, handler: handler.clone(), link: Link::new(bus, queue) }
    }

    /// After `Ok` the messages may be acked. After an error the broker must deliver them again.
    pub async fn process(&mut self, deliveries: &[Delivery]) -> anyhow::Result<()> {
        let sources = deliveries
            .iter()
            .filter_map(|delivery| envelope::text_header(&delivery.properties, trace::HEADER));
        let span = trace::follow(format_args!("process {}", self.queue.name), sources);
        self.process_items(deliveries).instrument(span).await
    }

    async fn process_items(&mut self, deliveries: &[Delivery]) -> anyhow::Result<()> {
        let mut packed_items = self.decodable_items(deliveries).await?;
        let chunks = chunks::split_by_group(&mut packed_items);
        let tasks = Vec::from_iter(chunks.into_iter().map(|chunk| self.process_chunk(chunk)));
        let faults = stream::iter(tasks).buffer_unordered(chunks::CONCURRENCY).try_concat().await?;
        for (packed, fault) in faults {
            self.retry_or_park(&deliveries[packed.message], packed.frame, &format!("{fault:#}"))
                .await?;
        }
        Ok(())
    }

    /// Parks what cannot be decoded, and returns the rest still packed, which takes far less memory.
    async fn decodable_items<'a>(
        &mut self,
        deliveries: &'a [Delivery],
    ) -> anyhow::Result<Vec<PackedItem<'a>>> {
        let mut packed_items = Vec::new();
        for (message, delivery) in deliveries.iter().enumerate() {
            let frames = match envelope::frames::<H::Item>(delivery) {
                Ok(frames) => frames,
                Err(error) => {
                    self.park(delivery, &delivery.data, &format!("{error:#}")).await?;
                    continue;
                }
            };
            let mut undecodable: Option<(Vec<u8>, anyhow::Error)> = None;
            for frame in frames {
                match envelope::decode::<H::Item>(frame) {
                    Ok(item) => packed_items.push(PackedItem::new(message, frame, &item)),
                    Err(error) => undecodable.get_or_insert((Vec::new(), error)).0.extend(frame),
                }
            }
            if let Some((frames, error)) = undecodable {
                self.park(delivery, &frames, &format!("cannot be decoded: {error:#}")).await?;
            }
        }
        Ok(packed_items)
    }

    /// Returns the items that fail. A step that fails is halved, to let its good items through.
    async fn process_chunk<'a>(
        &self,
        chunk: &[PackedItem<'a>],
    ) -> anyhow::Result<Vec<(PackedItem<'a>, anyhow::Error)>> {
        let mut pending = chunks::steps(chunk);
        let mut faults = Vec::new();
        pending.reverse();
        while let Some(part) = pending.pop() {
            match (self.attempt(part).await?, part) {
                (None, _) => {}
                (Some(fault), [packed]) => faults.push((*packed, fault)),
                (Some(_), _) => {
                    let (earlier, later) = part.split_at(part.len() / 2);
                    pending.extend([later, earlier]);
                }
            }
        }
        Ok(faults)
    }

    /// Calls the handler and returns its error, if any. It waits out outages until shutdown.
    async fn attempt(&self, part: &[PackedItem<'_>]) -> anyhow::Result<Option<anyhow::Error>> {
        let mut outages = 0;
        loop {
            let items = part.iter().map(|packed| envelope::decode(packed.frame));
            let items = items.collect::<Result<_, _>>()?;
            // A task of its own, so that chunks can be computed on several cores.
            let handler = self.handler.clone();
            let handling = async move { handler.handle(items).await }.in_current_span();
            let handling = AbortOnDropHandle::new(tokio::spawn(handling));
            let outage = match timeout(H::DEADLINE, handling).await {
                Ok(Ok(Ok(()))) => return Ok(None),
                Ok(Ok(Err(error))) if is_outage(&error) => error,
                Ok(Ok(Err(fault))) => return Ok(Some(fault)),
                Ok(Err(ended)) if ended.is_panic() => {
                    return Ok(Some(anyhow!("the handler panicked")));
                }
                Ok(Err(cancelled)) => return Err(cancelled.into()),
                Err(_) if self.bus.runtime.notifications.database_is_reachable() => {
                    return Ok(Some(anyhow!("the handler took over {} s", H::DEADLINE.as_secs())));
                }
                Err(_) => Outage("the database").into(),
            };
            outages += 1;
            if outages == 1 {
                tracing::warn!("{} is waiting: {outage:#}", self.queue.name);
            }
            let pause = sleep(RetryPolicy::OUTAGE.wait_after(outages));
            self.bus.runtime.stopping.run_until_cancelled(pause).await.ok_or(outage)?;
        }
    }

    async fn retry_or_park(
        &mut self,
        delivery: &Delivery,
        frame: &[u8],
        cause: &str,
    ) -> anyhow::Result<()> {
        let failures = envelope::failures(&delivery.properties).saturating_add(1);
        if let Some(retry_queue) = topology::retry_queue(self.queue, failures) {
            tracing::warn!(queue = self.queue.name, cause, "an item failed and will be retried");
            return self.copy_to(&retry_queue, delivery, frame, cause).await;
        }
        self.park(delivery, frame, cause).await?;
        if let Err(error) = self.handler.parked(vec![envelope::decode(frame)?], cause).await {
            let error = format!("{error:#}");
            tracing::warn!(queue = self.queue.name, error, "cannot report a parked item");
        }
        Ok(())
    }

    async fn park(&mut self, delivery: &Delivery, frame: &[u8], cause: &str) -> anyhow::Result<()> {
        self.copy_to(&topology::error_queue(self.queue), delivery, frame, cause).await?;
        tracing::error!(queue = self.queue.name, cause, "parked an item");
        metrics::counter!("heatbalance_messages_parked_total", "queue" => self.queue.name)
            .increment(1);
        Ok(())
    }

    async fn copy_to(
        &mut self,
        queue: &str,
        delivery: &Delivery,
        frame: &[u8],
        cause: &str,
    ) -> anyhow::Result<()> {
        let properties = envelope::after_failure(&delivery.properties, cause);
        self.link.publish("", queue, properties, frame).await
    }
}
