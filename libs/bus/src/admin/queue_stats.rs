//! Counts the messages and consumers of each queue.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use contracts::{ALL_QUEUES, EVENTS, Queue};
use metrics::gauge;
use platform::Runtime;
use tokio::sync::Mutex;

use crate::Bus;
use crate::admin::parked::PARKED_QUEUE_LOCK;
use crate::broker::link::{self, BROKER, Link};
use crate::broker::{partition, topology};

const GAUGE_PAUSE: Duration = Duration::from_secs(5);

/// The counts of one queue in the broker.
pub struct QueueStats {
    pub name: String,
    /// The main queue that this is a partition, a retry queue or the error queue of.
    pub main_queue: Queue,
    /// Whether it is the main queue or one of its partitions.
    pub is_main: bool,
    /// The messages that are waiting, without those that a consumer holds.
    pub messages: u32,
    pub consumers: u32,
}

impl QueueStats {
    pub fn is_error_queue(&self) -> bool {
        self.name == topology::error_queue(self.main_queue)
    }
}

impl Bus {
    pub async fn queue_stats(&self) -> anyhow::Result<Vec<QueueStats>> {
        let _guard = PARKED_QUEUE_LOCK.lock().await;
        let (_connection, channel) = link::connect(self, ALL_QUEUES[0]).await?;
        let mut queue_stats = Vec::new();
        for queue in ALL_QUEUES {
            topology::declare(&self.runtime, &channel, queue).await.context(BROKER)?;
            let main = partition::names(&self.runtime, queue).map(|name| (name, true));
            let auxiliary = topology::retry_queues(queue).chain([topology::error_queue(queue)]);
            for (name, is_main) in Vec::from_iter(main.chain(auxiliary.map(|name| (name, false)))) {
                let counts = topology::inspect(&channel, &name).await.context(BROKER)?;
                queue_stats.push(QueueStats {
                    name,
                    main_queue: queue,
                    is_main,
                    messages: counts.message_count(),
                    consumers: counts.consumer_count(),
                });
            }
        }
        Ok(queue_stats)
    }

    /// Whether a message of one of these queues is waiting for its retry.
    pub async fn has_retries(&self, queues: &[Queue]) -> anyhow::Result<bool> {
        let (_connection, channel) = link::connect(self, queues[0]).await?;
        for name in queues.iter().flat_map(|queue| topology::retry_queues(*queue)) {
            if topology::inspect(&channel, &name).await.context(BROKER)?.message_count() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps the metrics of every queue current, also of one that has no consumer.
    pub fn gauge_queues(&self) {
        let link = Arc::new(Mutex::new(Link::new(self, EVENTS)));
        let state = (link, self.runtime.clone());
        self.runtime.every("the gauges of the queues", GAUGE_PAUSE, state, update_gauges);
    }
}

async fn update_gauges((link, runtime): (Arc<Mutex<Link>>, Runtime)) -> anyhow::Result<()> {
    let mut link = link.lock().await;
    for queue in ALL_QUEUES {
        let channel = link.channel().await?;
        // A queue does not exist until its publisher or consumer has run.
        let Ok(parked) = topology::inspect(channel, &topology::error_queue(queue)).await else {
            continue;
        };
        gauge!("heatbalance_parked_messages", "queue" => queue.name).set(parked.message_count());
        for name in partition::names(&runtime, queue) {
            let counts = topology::inspect(channel, &name).await?;
            let labels = [("queue", name)];
            gauge!("heatbalance_queue_messages", &labels).set(counts.message_count());
            gauge!("heatbalance_queue_consumers", &labels).set(counts.consumer_count());
        }
    }
    Ok(())
}
