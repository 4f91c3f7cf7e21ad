//! The only crate that knows RabbitMQ: topology, publishing, and the one consumer loop.

mod admin;
mod broker;
mod consume;
mod publish;

use std::sync::Arc;

pub use admin::parked::{Parked, ParkedAction};
pub use admin::queue_stats::QueueStats;
use anyhow::anyhow;
pub use broker::link::QueueFull;
use broker::partition;
use consume::consumer;
pub use consume::handler::Handler;
pub use consume::refresher::Refresher;
use consume::watermark::Reports;
pub use consume::watermark::watermark;
use contracts::{Message, Queue};
use lapin::uri::AMQPUri;
use platform::{Outbox, Runtime};
pub use publish::publisher::Publisher;
use tokio::sync::watch;

/// A process's access to the broker, which starts publishers, consumers and outbox relays.
#[derive(Clone)]
pub struct Bus {
    uri: Arc<AMQPUri>,
    runtime: Runtime,
    reports: Arc<Reports>,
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

    /// Consumes `queue`, but leaves it to other processes whenever `is_active` is false.
    pub fn consume_while(
        &self,
        is_active: watch::Receiver<bool>,
        queue: Queue,
        handler: impl Handler,
    ) {
        let handler = Arc::new(handler);
        for partition in partition::names(&self.runtime, queue) {
            let ready = self.runtime.needs("the broker");
            let is_active = is_active.clone();
            let consumer =
                consumer::run(self.clone(), queue, partition, handler.clone(), ready, is_active);
            self.runtime.spawn_worker(queue.name, consumer);
        }
    }

    /// Returns a service's outbox, and starts to publish its events.
    pub fn outbox(&self, schema: &'static str) -> Outbox {
        let outbox = Outbox::new(schema, &self.runtime.clock);
        publish::relay::start(self, outbox.clone());
        outbox
    }
}
