//! Brings every item of a batch to an end: done, in a retry queue, or parked.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use contracts::Queue;
use futures_util::FutureExt;
use lapin::message::Delivery;
use platform::{Outage, is_outage, trace};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use crate::link::Link;
use crate::{Bus, Handler, envelope, topology};

const OUTAGE_PAUSE: Duration = Duration::from_millis(500);

/// An item, and the message that it came in.
#[derive(Clone, Copy)]
struct Piece<'a> {
    delivery: &'a Delivery,
    frame: &'a [u8],
}

pub struct Settler<H> {
    bus: Bus,
    queue: Queue,
    handler: Arc<H>,
    link: Link,
}

impl<H: Handler> Settler<H> {
    pub fn new(bus: &Bus, queue: Queue, handler: &Arc<H>) -> Self {
        Self { bus: bus.clone(), queue, handler: handler.clone(), link: Link::new(bus, queue) }
    }

    /// After `Ok` the batch may be acked. After an error the broker must deliver it again.
    pub async fn settle(&mut self, batch: &[Delivery]) -> anyhow::Result<()> {
        let sources = batch
            .iter()
            .filter_map(|delivery| envelope::text_header(&delivery.properties, trace::HEADER));
        let span = trace::follow(format_args!("process {}", self.queue.name), sources);
        self.settle_items(batch).instrument(span).await
    }

    async fn settle_items(&mut self, batch: &[Delivery]) -> anyhow::Result<()> {
        let (mut pieces, mut items) = (Vec::new(), Vec::new());
        for delivery in batch {
            let frames = match envelope::frames::<H::Item>(delivery) {
                Ok(frames) => frames,
                Err(error) => {
                    self.park(Piece { delivery, frame: &delivery.data }, &format!("{error:#}"))
                        .await?;
                    continue;
                }
            };
            let mut undecodable: Option<(Vec<u8>, anyhow::Error)> = None;
            for frame in frames {
                match envelope::decode(frame) {
                    Ok(item) => {
                        items.push(item);
                        pieces.push(Piece { delivery, frame });
                    }
                    Err(error) => undecodable.get_or_insert((Vec::new(), error)).0.extend(frame),
                }
            }
            if let Some((frames, error)) = undecodable {
                self.park(
                    Piece { delivery, frame: &frames },
                    &format!("cannot be decoded: {error:#}"),
                )
                .await?;
            }
        }

        // Halving a batch that fails finds the bad items and lets the others through.
        let mut decoded = Some(items);
        let mut pending = vec![&pieces[..]];
        while let Some(part) = pending.pop().filter(|part| !part.is_empty()) {
            match (self.attempt(part, decoded.take()).await?, part) {
                (None, _) => {}
                (Some(fault), [piece]) => self.retry_or_park(*piece, &format!("{fault:#}")).await?,
                (Some(_), _) => {
                    let (earlier, later) = part.split_at(part.len() / 2);
                    pending.extend([later, earlier]);
                }
            }
        }
        Ok(())
    }

    /// The handler's fault, if any. Outages are waited out, unless the process is stopping.
    async fn attempt(
        &self,
        part: &[Piece<'_>],
        mut decoded: Option<Vec<H::Item>>,
    ) -> anyhow::Result<Option<anyhow::Error>> {
        let mut waiting = false;
        loop {
            let items = match decoded.take() {
                Some(items) => items,
                None => part
                    .iter()
                    .map(|piece| envelope::decode(piece.frame))
                    .collect::<Result<_, _>>()?,
            };
            let handling = AssertUnwindSafe(self.handler.handle(items)).catch_unwind();
            let outage = match timeout(H::DEADLINE, handling).await {
                Ok(Ok(Ok(()))) => return Ok(None),
                Ok(Ok(Err(error))) if is_outage(&error) => error,
                Ok(Ok(Err(fault))) => return Ok(Some(fault)),
                Ok(Err(_)) => return Ok(Some(anyhow!("the handler panicked"))),
                Err(_) => Outage("the database").into(),
            };
            if !std::mem::replace(&mut waiting, true) {
                tracing::warn!("{} is waiting: {outage:#}", self.queue.name);
            }
            self.bus
                .runtime
                .stopping
                .run_until_cancelled(sleep(OUTAGE_PAUSE))
                .await
                .ok_or(outage)?;
        }
    }

    async fn retry_or_park(&mut self, piece: Piece<'_>, cause: &str) -> anyhow::Result<()> {
        let failures = envelope::failures(&piece.delivery.properties).saturating_add(1);
        if let Some(retry_queue) = topology::retry_queue(self.queue, failures) {
            tracing::warn!("an item of {} failed and will be retried: {cause}", self.queue.name);
            return self.copy_to(&retry_queue, piece, cause).await;
        }
        self.park(piece, cause).await?;
        if let Err(error) = self.handler.parked(vec![envelope::decode(piece.frame)?], cause).await {
            tracing::warn!("cannot report a parked item of {}: {error:#}", self.queue.name);
        }
        Ok(())
    }

    async fn park(&mut self, piece: Piece<'_>, cause: &str) -> anyhow::Result<()> {
        self.copy_to(&topology::error_queue(self.queue), piece, cause).await?;
        tracing::error!("parked an item of {}: {cause}", self.queue.name);
        metrics::counter!("heatbalance_messages_parked_total", "queue" => self.queue.name)
            .increment(1);
        Ok(())
    }

    async fn copy_to(&mut self, queue: &str, piece: Piece<'_>, cause: &str) -> anyhow::Result<()> {
        self.link
            .publish(
                "",
                queue,
                envelope::after_failure(&piece.delivery.properties, cause),
                piece.frame,
            )
            .await
    }
}
