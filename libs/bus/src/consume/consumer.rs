//! The consumer loop: take what is waiting, have it settled, ack.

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
use crate::consume::batch_policy::Pace;
use crate::consume::processor::Settler;
use crate::consume::watermark::ConsumerWatermark;
use crate::{Bus, Handler};

const BULK_PREFETCH: u16 = 16;
const GOODBYE_DEADLINE: Duration = Duration::from_secs(2);

pub async fn run<H: Handler>(
    bus: Bus,
    queue: Queue,
    partition: String,
    handler: Arc<H>,
    ready: ReadyFlag,
    mut on_duty: watch::Receiver<bool>,
) {
    let stopping = &bus.runtime.stopping;
    let of_lane = if queue.lane == Lane::Live { H::LIVE_PREFETCH } else { BULK_PREFETCH };
    let prefetch = H::AT_ONCE.unwrap_or(of_lane);
    let mut failures = 0;
    loop {
        let subscribing = async {
            if !*on_duty.borrow() {
                // Standing down is no fault, and the process still serves its routes.
                ready.set(true);
                turns(&mut on_duty, true).await;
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
                let settler = || Settler::new(&bus, queue, &handler);
                let outcome = match H::AT_ONCE {
                    Some(_) => subscription.work_side_by_side(&bus, settler).await,
                    None => tokio::select! {
                        outcome = subscription.work(&bus, settler(), &watermark, &mut on_duty) => outcome,
                        never = watermark.report(&bus, &channel, queue, &partition) => match never {},
                    },
                };
                // Closing waits for the last ack to reach the broker.
                timeout(GOODBYE_DEADLINE, subscription.connection.close(200, "".into())).await.ok();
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

async fn turns(on_duty: &mut watch::Receiver<bool>, to: bool) {
    if on_duty.wait_for(|on_duty| *on_duty == to).await.is_err() {
        std::future::pending().await
    }
}

async fn settle_alone(
    mut settler: Settler<impl Handler>,
    delivery: Delivery,
) -> anyhow::Result<()> {
    settler.settle(std::slice::from_ref(&delivery)).await?;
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

    async fn work(
        &mut self,
        bus: &Bus,
        mut settler: Settler<impl Handler>,
        watermark: &ConsumerWatermark,
        on_duty: &mut watch::Receiver<bool>,
    ) -> anyhow::Result<()> {
        let stopping = &bus.runtime.stopping;
        let mut pace = Pace::new(self.prefetch);
        loop {
            let batch = tokio::select! {
                biased;
                () = stopping.cancelled() => return Ok(()),
                () = turns(on_duty, false) => return Ok(()),
                batch = self.next_batch(&pace, watermark) => batch?,
            };
            let began = Instant::now();

            let mut settling = pin!(settler.settle(&batch));
            match stopping.run_until_cancelled(&mut settling).await {
                Some(settled) => settled?,
                None => {
                    let (_, settled) = tokio::join!(self.hand_back(), settling);
                    settled?;
                }
            }
            watermark.end();
            pace.note(began, batch.iter().map(|delivery| delivery.data.len()).sum());
            let last = batch.last().map_or(0, |delivery| delivery.delivery_tag);
            self.channel.basic_ack(last, BasicAckOptions { multiple: true }).await?;
        }
    }

    /// The prefetch is what bounds it, so no message waits here unstarted.
    async fn work_side_by_side<H: Handler>(
        &mut self,
        bus: &Bus,
        settler: impl Fn() -> Settler<H>,
    ) -> anyhow::Result<()> {
        let mut started = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = bus.runtime.stopping.cancelled() => break,
                Some(settled) = started.next() => settled?,
                delivery = self.consumer.next() => {
                    started.push(settle_alone(settler(), delivery.context("the broker ended the subscription")??));
                }
            }
        }
        let (_, settled) = tokio::join!(self.hand_back(), started.collect::<Vec<_>>());
        settled.into_iter().collect()
    }

    async fn next_batch(
        &mut self,
        pace: &Pace,
        watermark: &ConsumerWatermark,
    ) -> anyhow::Result<Vec<Delivery>> {
        let first = self.consumer.next().await.context("the broker ended the subscription")??;
        watermark.take(&first);
        let mut bytes = first.data.len();
        let mut batch = vec![first];
        while pace.has_room(batch.len(), bytes)
            && let Some(delivery) = self.next_until(pace.deadline()).await
        {
            let delivery = delivery?;
            watermark.take(&delivery);
            bytes += delivery.data.len();
            batch.push(delivery);
        }
        Ok(batch)
    }

    async fn next_until(&mut self, deadline: Instant) -> Option<lapin::Result<Delivery>> {
        // A timer takes a millisecond even where its time has passed.
        if Instant::now() < deadline {
            timeout_at(deadline, self.consumer.next()).await.ok()?
        } else {
            self.consumer.next().now_or_never()?
        }
    }

    /// Returns the messages that were prefetched and not started, for another process to take.
    async fn hand_back(&mut self) -> anyhow::Result<()> {
        let cancel = self.channel.basic_cancel(self.consumer.tag(), BasicCancelOptions::default());
        timeout(GOODBYE_DEADLINE, cancel).await??;
        while let Some(Some(delivery)) = self.consumer.next().now_or_never() {
            delivery?.acker.nack(BasicNackOptions { multiple: false, requeue: true }).await?;
        }
        Ok(())
    }
}
