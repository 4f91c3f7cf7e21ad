//! Finds partitions that are in use although this process is set to fewer.

use anyhow::{Context, bail};
use contracts::ALL_QUEUES;

use crate::Bus;
use crate::broker::link::{self, BROKER};
use crate::broker::{partition, topology};

impl Bus {
    /// Fails if a partition is in use that this process does not know of.
    pub async fn check_partitions(&self) -> anyhow::Result<()> {
        let (connection, _channel) = link::connect(self, ALL_QUEUES[0]).await?;
        for queue in ALL_QUEUES.into_iter().filter(|queue| queue.is_partitioned()) {
            let channel = connection.create_channel().await.context(BROKER)?;
            let mut number = self.runtime.partitions + 1;
            while let Ok(counts) =
                topology::inspect(&channel, &partition::name(queue, number)).await
            {
                if counts.message_count() + counts.consumer_count() > 0 {
                    bail!(
                        "{} is in use; set HEATBALANCE_PARTITIONS to at least {number} in every process",
                        counts.name()
                    );
                }
                number += 1;
            }
        }
        Ok(())
    }
}
