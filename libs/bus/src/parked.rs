//! The operator's view of the queues, and what can be done with parked messages.

use std::time::Duration;

use anyhow::Context;
use contracts::{ALL_QUEUES, Queue};
use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicGetOptions};
use lapin::types::ShortString;
use platform::secrets;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::link::{self, BROKER, Link};
use crate::{Bus, envelope, topology};

const RETURN_DEADLINE: Duration = Duration::from_secs(2);
const RETURN_POLL: Duration = Duration::from_millis(10);

/// A message that one caller has in hand is hidden from the next.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub struct Parked<'a> {
    /// From its content, since the parts of a message that are parked apart share its `message_id`.
    pub id: String,
    pub type_name: Option<String>,
    pub content_type: Option<String>,
    pub created_at: Option<String>,
    pub cause: Option<String>,
    pub failures: usize,
    pub body: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Keep,
    /// Keep this one and those behind it.
    Stop,
    Replay,
    Discard,
}

impl<'a> Parked<'a> {
    fn of(Delivery { properties, data, .. }: &'a Delivery) -> Self {
        let text = |value: &Option<ShortString>| value.as_ref().map(ToString::to_string);
        let message_id = text(properties.message_id()).unwrap_or_default();
        Self {
            id: hex::encode(&secrets::hash([message_id.as_bytes(), data].concat())[..8]),
            type_name: text(properties.kind()),
            content_type: text(properties.content_type()),
            created_at: envelope::text_header(properties, "createdAt"),
            cause: envelope::text_header(properties, "cause"),
            failures: envelope::failures(properties),
            body: data,
        }
    }
}

async fn waiting(channel: &Channel, name: &str) -> anyhow::Result<u32> {
    Ok(topology::look_at(channel, name).await.context(BROKER)?.message_count())
}

impl Bus {
    /// Every queue, with the messages in it that no consumer holds.
    pub async fn depths(&self) -> anyhow::Result<Vec<(String, u32)>> {
        let _turn = ONE_AT_A_TIME.lock().await;
        let (_connection, channel) = link::connect(self, ALL_QUEUES[0]).await?;
        let mut depths = Vec::new();
        for queue in ALL_QUEUES {
            topology::declare(&channel, queue).await.context(BROKER)?;
            for name in topology::family(queue) {
                let messages = waiting(&channel, &name).await?;
                depths.push((name, messages));
            }
        }
        Ok(depths)
    }

    /// Shows `judge` each message that is parked beside `queue` now, oldest first.
    pub async fn sift_parked(
        &self,
        queue: Queue,
        mut judge: impl FnMut(Parked) -> Verdict,
    ) -> anyhow::Result<()> {
        let _turn = ONE_AT_A_TIME.lock().await;
        let (parking, mut link) = (topology::error_queue(queue), Link::new(self, queue));
        let (connection, watching) = link::connect(self, queue).await?;
        let taking = connection.create_channel().await.context(BROKER)?;
        let parked = waiting(&watching, &parking).await?;
        let mut remaining = parked;
        for _ in 0..parked {
            let next = taking.basic_get(parking.as_str().into(), BasicGetOptions::default()).await;
            let Some(next) = next.context(BROKER)? else { break };
            match judge(Parked::of(&next.delivery)) {
                Verdict::Keep => continue,
                Verdict::Stop => break,
                Verdict::Discard => {}
                Verdict::Replay => {
                    let properties = envelope::for_replay(&next.delivery.properties);
                    link.publish("", queue.name, properties, &next.delivery.data).await?;
                }
            }
            next.delivery.acker.ack(BasicAckOptions::default()).await.context(BROKER)?;
            remaining -= 1;
        }
        // Closing returns what was kept, a moment later. The next caller should find it there.
        taking.close(200, "".into()).await.context(BROKER)?;
        let returned = async {
            while waiting(&watching, &parking).await.is_ok_and(|count| count < remaining) {
                sleep(RETURN_POLL).await;
            }
        };
        timeout(RETURN_DEADLINE, returned).await.ok();
        Ok(())
    }
}
