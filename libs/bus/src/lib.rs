//! The only crate that knows RabbitMQ: topology, publishing, and the one consumer loop.

mod backlog;
mod census;
mod consumer;
mod envelope;
mod link;
mod pace;
mod parked;
mod partition;
mod portions;
mod publisher;
mod relay;
mod settle;
mod topology;
mod watermark;

use std::sync::Arc;

use anyhow::anyhow;
pub use census::QueueStats;
pub use consumer::Handler;
use contracts::{Message, Queue};
use lapin::uri::AMQPUri;
pub use link::QueueFull;
pub use parked::{Parked, ParkedAction};
use platform::Runtime;
use platform::outbox::Outbox;
pub use publisher::Publisher;
use tokio::sync::watch;
pub use watermark::watermark;

#[derive(Clone)]
pub struct Bus {
    uri: Arc<AMQPUri>,
    runtime: Runtime,
    reports: Arc<watermark::Reports>,
}

impl Bus {
    /// Connects to nothing yet. Each publisher and consumer keeps a connection of its own, since
    /// a broker that is short of memory or disk stops reading from those that publish.
    pub fn new(url: &str, runtime: &Runtime) -> anyhow::Result<Self> {
        // The parser's message may quote the URL, with its password.
        let uri = url.parse().map_err(|_| anyhow!("HEATBALANCE_AMQP_URL is not an AMQP URL"))?;
        Ok(Self { uri: Arc::new(uri), runtime: runtime.clone(), reports: Arc::default() })
    }

    pub fn publisher<Item: Message>(&self, queue: Queue) -> Publisher<Item> {
        Publisher::start(self, queue)
    }

    pub fn consume(&self, queue: Queue, handler: impl Handler) {
        self.consume_while(watch::channel(true).1, queue, handler);
    }

    /// Leaves the queue to other processes whenever `on_duty` is false.
    pub fn consume_while(
        &self,
        on_duty: watch::Receiver<bool>,
        queue: Queue,
        handler: impl Handler,
    ) {
        let handler = Arc::new(handler);
        for partition in partition::names(&self.runtime, queue) {
            let (ready, on_duty) = (self.runtime.needs("the broker"), on_duty.clone());
            let consumer =
                consumer::run(self.clone(), queue, partition, handler.clone(), ready, on_duty);
            self.runtime.spawn_worker(queue.name, consumer);
        }
    }

    /// Publishes each event of an outbox to the exchanges that feed its consumers.
    pub fn relay(&self, outbox: Outbox) {
        relay::start(self, outbox);
    }
}
