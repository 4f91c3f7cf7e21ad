//! The queues of readings and runs can be cut into partitions by group. Batches from different
//! ones then lock different groups, and the broker spreads them over its cores and nodes.
//!
//! Any partition may carry any group, and the runs come out the same. So they share the queues for
//! retries and parking, from which a message returns to the first.

use anyhow::{Context, bail};
use contracts::{ALL_QUEUES, Queue};
use platform::Runtime;

use crate::link::{self, BROKER};
use crate::{Bus, topology};

fn name(queue: Queue, number: u32) -> String {
    if number == 1 { queue.name.to_owned() } else { format!("{}-{number}", queue.name) }
}

/// Never empty.
pub fn names(runtime: &Runtime, queue: Queue) -> impl Iterator<Item = String> + use<> {
    let count = if queue.is_partitioned() { runtime.partitions } else { 1 };
    (1..=count).map(move |number| name(queue, number))
}

impl Bus {
    /// Fails if a partition is in use that this process does not know of.
    pub async fn check_partitions(&self) -> anyhow::Result<()> {
        let (connection, _channel) = link::connect(self, ALL_QUEUES[0]).await?;
        for queue in ALL_QUEUES.into_iter().filter(|queue| queue.is_partitioned()) {
            let channel = connection.create_channel().await.context(BROKER)?;
            let mut number = self.runtime.partitions + 1;
            while let Ok(seen) = topology::look_at(&channel, &name(queue, number)).await {
                if seen.message_count() + seen.consumer_count() > 0 {
                    bail!(
                        "{} is in use; set HEATBALANCE_PARTITIONS to at least {number} in every process",
                        seen.name()
                    );
                }
                number += 1;
            }
        }
        Ok(())
    }
}
