//! The consumer loop: takes the waiting messages, has them processed, and acks them.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use contracts::{Lane, Queue};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use lapin::message::Delivery;
use lapin::options::{
    BasicAckOptions, BasicCancelOptions, BasicConsumeOptions, BasicNackOptions, BasicQosOptions,
};
use lapin::types::FieldTable;
use lapin::{Channel, Connection, Consumer};
use platform::{ReadyFlag, RetryPolicy};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::broker::link;
use crate::consume::batch_policy::BatchPolicy;
use crate::consume::processor::Processor;
use crate::consume::watermark::ConsumerWatermark;
use crate::{Bus, Handler};

const BULK_PREFETCH: u16 = 16;
const CLOSE_DEADLINE: Duration = Duration::from_secs(2);

pub async fn run<H: Handler>(
    bus: Bus,
    queue: Queue,
    partition: String,
    handler: Arc<H>,
    ready: ReadyFlag,
    mut is_active: watch::Receiver<bool>,
) {
    let stopping = &bus.runtime.stopping;
    let lane_prefetch = if queue.lane == Lane::Live { H::LIVE_PREFETCH } else { BULK_PREFETCH };
    let prefetch = H::CONCURRENCY.unwrap_or(lane_prefetch);
    let mut failures = 0;
    loop {
        let subscribing = async {
            if !*is_active.borrow() {
                // Being inactive is no fault, and the process still serves its routes.
                ready.set(true);
                becomes(&mut is_active, true).await;
            }
            Subscription::open(&bus, queue, &partition, prefetch).await
        };
        let Some(subscribed) = stopping.run_until_cancelled(subscribing).await else { return };
        let outcome = match subscribed {
            Ok(mut subscription) => {
                failures = 0;
                ready.set(true);
                let watermark = ConsumerWatermark::default();
                let channel = subscription.channel.clone();
                let processor = || Processor::new(&bus, queue, &handler);
                let outcome = match H::CONCURRENCY {
                    Some(_) => subscription.process_concurrently(&bus, processor).await,
                    None => tokio::select! {
                        outcome = subscription.process_in_order(&bus, processor(), &watermark, &mut is_active) => outcome,
                        never = watermark.report(&bus, &channel, queue, &partition) => match never {},
                    },
                };
                // Closing waits for the last ack to reach the broker.
                timeout(CLOSE_DEADLINE, subscription.connection.close(200, "".into())).await.ok();
                outcome
            }
            Err(error) => Err(error),
        };
        ready.set(outcome.is_ok());
        if let Err(error) = outcome {
            failures += 1;
            if failures == 1 && !stopping.is_cancelled() {
                tracing::warn!(queue = partition, error = format!("{error:#}"), "cannot consume");
            }
        }
        stopping.run_until_cancelled(sleep(RetryPolicy::OUTAGE.wait_after(failures))).await;
    }
}

/// Waits until `is_active` has the value `to`.
async fn becomes(is_active: &mut watch::Receiver<bool>, to: bool) {
    if is_active.wait_for(|is_active| *is_active == to).await.is_err() {
        std::future::pending().await
    }
}

async fn process_and_ack(
    mut processor: Processor<impl Handler>,
    delivery: Delivery,
) -> anyhow::Result<()> {
    processor.process(std::slice::from_ref(&delivery)).await?;
    Ok(delivery.acker.ack(BasicAckOptions::default()).await.map(drop)?)
}

struct Subscription {
    connection: Connection,
    channel: Channel,
    consumer: Consumer,
    prefetch: u16,
}

impl Subscription {
    async fn open(bus: &Bus, queue: Queue, partition: &str, prefetch: u16) -> anyhow::Result<Self> {
        let (connection, channel) = link::connect(bus, queue).await?;
        channel.basic_qos(prefetch, BasicQosOptions::default()).await?;
        let options = BasicConsumeOptions::default();
        let consumer = channel
            .basic_consume(partition.into(), "".into(), options, FieldTable::default())
            .await?;
        Ok(Self { connection, channel, consumer, prefetch })
    }

    async fn process_in_order(
        &mut self,
        bus: &Bus,
        mut processor: Processor<impl Handler>,
        watermark: &ConsumerWatermark,
        is_active: &mut watch::Receiver<bool>,
    ) -> anyhow::Result<()> {
        let stopping = &bus.runtime.stopping;
        let mut policy = BatchPolicy::new(self.prefetch);
        loop {
            let deliveries = tokio::select! {
                biased;
                () = stopping.cancelled() => return Ok(()),
                () = becomes(is_active, false) => return Ok(()),
                deliveries = self.next_deliveries(&policy, watermark) => deliveries?,
            };
            let began = Instant::now();

            let mut processing = pin!(processor.process(&deliveries));
            match stopping.run_until_cancelled(&mut processing).await {
                Some(processed) => processed?,
                None => {
                    let (_, processed) = tokio::join!(self.requeue_prefetched(), processing);
                    processed?;
                }
            }
            watermark.end();
            policy.record_batch(began, deliveries.iter().map(|delivery| delivery.data.len()).sum());
            let last = deliveries.last().map_or(0, |delivery| delivery.delivery_tag);
            self.channel.basic_ack(last, BasicAckOptions { multiple: true }).await?;
        }
    }

    /// Processes each message as it arrives. Only the prefetch bounds how many run at once.
    async fn process_concurrently<H: Handler>(
        &mut self,
        bus: &Bus,
        processor: impl Fn() -> Processor<H>,
    ) -> anyhow::Result<()> {
        let mut started = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = bus.runtime.stopping.cancelled() => break,
                Some(processed) = started.next() => processed?,
                delivery = self.consumer.next() => {
                    started.push(process_and_ack(processor(), delivery.context("the broker ended the subscription")??));
                }
            }
        }
        let (_, processed) = tokio::join!(self.requeue_prefetched(), started.collect::<Vec<_>>());
        processed.into_iter().collect()
    }

    async fn next_deliveries(
        &mut self,
        policy: &BatchPolicy,
        watermark: &ConsumerWatermark,
    ) -> anyhow::Result<Vec<Delivery>> {
        let first = self.consumer.next().await.context("the broker ended the subscription")??;
        watermark.take(&first);
        let mut bytes = first.data.len();
        let mut deliveries = vec![first];
        while policy.has_room(deliveries.len(), bytes)
            && let Some(delivery) = self.next_until(policy.deadline()).await
        {
            let delivery = delivery?;
            watermark.take(&delivery);
            bytes += delivery.data.len();
            deliveries.push(delivery);
        }
        Ok(deliveries)
    }

    async fn next_until(&mut self, deadline: Instant) -> Option<lapin::Result<Delivery>> {
        // A tokio timer takes a millisecond even if its deadline has passed.
        if Instant::now() < deadline {
            timeout_at(deadline, self.consumer.next()).await.ok()?
        } else {
            self.consumer.next().now_or_never()?
        }
    }

    /// Returns the messages that were prefetched and not started, for another process to take.
    async fn requeue_prefetched(&mut self) -> anyhow::Result<()> {
        let cancel = self.channel.basic_cancel(self.consumer.tag(), BasicCancelOptions::default());
        timeout(CLOSE_DEADLINE, cancel).await??;
        while let Some(Some(delivery)) = self.consumer.next().now_or_never() {
            delivery?.acker.nack(BasicNackOptions { multiple: false, requeue: true }).await?;
        }
        Ok(())
    }
}
