//! A connection that publishes, and waits for the confirms before it goes on.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use contracts::Queue;
use errors::Outage;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties};
use tokio::time::timeout;

use crate::Bus;
use crate::broker::topology;

pub const BROKER: Outage = Outage("the broker");
/// Long enough for a new broker to create the queues.
const CONNECT_DEADLINE: Duration = Duration::from_secs(15);
const CONFIRM_DEADLINE: Duration = Duration::from_secs(10);

/// The broker has refused a publish, and will do so until consumers have drained the queue.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the queue is full")]
pub struct QueueFull;

/// A channel on a new connection, with `queue` declared.
pub async fn connect(bus: &Bus, queue: Queue) -> anyhow::Result<(Connection, Channel)> {
    let connecting = async {
        let properties = ConnectionProperties::default().with_connection_name(queue.name.into());
        let connection = Connection::connect_uri((*bus.uri).clone(), properties).await?;
        let channel = connection.create_channel().await?;
        topology::declare(&bus.runtime, &channel, queue).await?;
        channel.confirm_select(ConfirmSelectOptions::default()).await?;
        lapin::Result::Ok((connection, channel))
    };
    timeout(CONNECT_DEADLINE, connecting).await.context(BROKER)?.context(BROKER)
}

/// A connection for publishing, which opens on first use and again after a failure.
pub struct Link {
    bus: Bus,
    queue: Queue,
    open: Option<(Connection, Channel)>,
}

impl Link {
    pub fn new(bus: &Bus, queue: Queue) -> Self {
        Self { bus: bus.clone(), queue, open: None }
    }

    /// The channel, connected if need be. It fails while the broker blocks publishers.
    pub async fn channel(&mut self) -> anyhow::Result<&Channel> {
        let open = match self.open.take().filter(|(_, channel)| channel.status().connected()) {
            Some(open) => open,
            None => connect(&self.bus, self.queue).await?,
        };
        let (connection, channel) = self.open.insert(open);
        if connection.status().blocked() {
            return Err(anyhow::anyhow!("it is short of memory or disk").context(BROKER));
        }
        Ok(channel)
    }

    /// Publishes one message, and returns `Ok` only once the broker has it on disk.
    pub async fn publish(
        &mut self,
        exchange: &str,
        routing_key: &str,
        properties: BasicProperties,
        body: &[u8],
    ) -> anyhow::Result<()> {
        self.publish_all(exchange, routing_key, vec![(properties, body)]).await
    }

    /// Publishes messages with one wait for the broker's disk. After an error, some may have been
    /// stored.
    pub async fn publish_all(
        &mut self,
        exchange: &str,
        routing_key: &str,
        messages: Vec<(BasicProperties, &[u8])>,
    ) -> anyhow::Result<()> {
        let channel = self.channel().await?;
        let confirmed = async {
            let mandatory = BasicPublishOptions { mandatory: true, ..Default::default() };
            let mut confirms = Vec::new();
            for (properties, body) in messages {
                let (exchange, key) = (exchange.into(), routing_key.into());
                confirms
                    .push(channel.basic_publish(exchange, key, mandatory, body, properties).await?);
            }
            // Every confirm is awaited, so that the next messages find none outstanding.
            let mut outcome = Confirmation::Ack(None);
            for confirm in confirms {
                match confirm.await? {
                    Confirmation::Ack(None) => {}
                    other => outcome = other,
                }
            }
            anyhow::Ok(outcome)
        };
        let outcome = timeout(CONFIRM_DEADLINE, confirmed).await;
        let outcome = outcome.unwrap_or_else(|elapsed| Err(elapsed.into()));
        self.check_confirmation(outcome).context(BROKER)
    }

    fn check_confirmation(&mut self, outcome: anyhow::Result<Confirmation>) -> anyhow::Result<()> {
        match outcome {
            // An ack that carries a returned message is a loss: no queue took it.
            Ok(Confirmation::Ack(None)) => return Ok(()),
            Ok(Confirmation::Nack(None)) => bail!(QueueFull),
            _ => {}
        }
        // A blocked connection will say when it is free again. Any other is replaced, which
        // declares the queue anew.
        self.open.take_if(|(connection, _)| !connection.status().blocked());
        ensure!(outcome?.take_message().is_none(), "the queue is gone");
        bail!("the message was not confirmed")
    }
}
