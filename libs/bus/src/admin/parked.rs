//! Lists, replays, discards and restores parked messages, which have used up their attempts.

use std::time::Duration;

use anyhow::Context;
use contracts::Queue;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicGetOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel};
use platform::secrets;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::Bus;
use crate::broker::link::{self, BROKER, Link};
use crate::broker::{envelope, topology};

const RETURN_DEADLINE: Duration = Duration::from_secs(2);
const RETURN_POLL: Duration = Duration::from_millis(10);

/// Lets one caller at a time read the error queues, since a fetched message is hidden from others.
pub static PARKED_QUEUE_LOCK: Mutex<()> = Mutex::const_new(());

/// A parked message. Backups store it in this form.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parked {
    /// A hash of the content, since parts of a message that are parked apart share its `message_id`.
    pub id: String,
    message_id: String,
    contract_version: Option<i64>,
    pub type_name: Option<String>,
    pub content_type: Option<String>,
    pub created_at: Option<String>,
    pub cause: Option<String>,
    pub failures: u32,
    #[serde(with = "hex")]
    pub body: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum ParkedAction {
    Keep,
    /// Keep this one and those behind it.
    Stop,
    Replay,
    Discard,
}

impl Parked {
    fn of(Delivery { properties, data, .. }: &Delivery) -> Self {
        let text = |value: &Option<ShortString>| value.as_ref().map(ToString::to_string);
        let message_id = text(properties.message_id()).unwrap_or_default();
        Self {
            id: hex::encode(&secrets::hash([message_id.as_bytes(), data].concat())[..8]),
            type_name: text(properties.kind()),
            content_type: text(properties.content_type()),
            created_at: envelope::text_header(properties, "createdAt"),
            cause: envelope::text_header(properties, "cause"),
            failures: envelope::failures(properties),
            body: data.clone(),
            contract_version: envelope::contract_version(properties),
            message_id,
        }
    }

    fn properties(&self) -> BasicProperties {
        let text =
            |text: &Option<String>| text.as_deref().map(|text| AMQPValue::LongString(text.into()));
        let known = [
            ("contractVersion", self.contract_version.map(AMQPValue::LongLongInt)),
            ("createdAt", text(&self.created_at)),
            ("cause", text(&self.cause)),
            ("failures", Some(AMQPValue::LongLongInt(self.failures.into()))),
        ];
        let mut headers = FieldTable::default();
        for (name, value) in known {
            if let Some(value) = value {
                headers.insert(name.into(), value);
            }
        }
        let short = |text: &Option<String>| ShortString::from(text.as_deref().unwrap_or_default());
        BasicProperties::default()
            .with_delivery_mode(envelope::PERSISTENT)
            .with_headers(headers)
            .with_message_id(self.message_id.as_str().into())
            .with_type(short(&self.type_name))
            .with_content_type(short(&self.content_type))
    }
}

async fn message_count(channel: &Channel, name: &str) -> anyhow::Result<u32> {
    Ok(topology::inspect(channel, name).await.context(BROKER)?.message_count())
}

impl Bus {
    /// Restores messages that [`Self::visit_parked`] has read, as from a backup.
    pub async fn park_all(
        &self,
        queue: Queue,
        messages: impl IntoIterator<Item = &Parked>,
    ) -> anyhow::Result<()> {
        let mut link = Link::new(self, queue);
        for message in messages {
            link.publish("", &topology::error_queue(queue), message.properties(), &message.body)
                .await?;
        }
        Ok(())
    }

    /// Calls `decide` for each parked message of `queue`, oldest first, and does what it returns.
    pub async fn visit_parked(
        &self,
        queue: Queue,
        mut decide: impl FnMut(Parked) -> ParkedAction,
    ) -> anyhow::Result<()> {
        let _guard = PARKED_QUEUE_LOCK.lock().await;
        let error_queue = topology::error_queue(queue);
        let mut link = Link::new(self, queue);
        let (connection, count_channel) = link::connect(self, queue).await?;
        let get_channel = connection.create_channel().await.context(BROKER)?;
        let parked = message_count(&count_channel, &error_queue).await?;
        let mut remaining = parked;
        for _ in 0..parked {
            let next = get_channel
                .basic_get(error_queue.as_str().into(), BasicGetOptions::default())
                .await;
            let Some(next) = next.context(BROKER)? else { break };
            match decide(Parked::of(&next.delivery)) {
                ParkedAction::Keep => continue,
                ParkedAction::Stop => break,
                ParkedAction::Discard => {}
                ParkedAction::Replay => {
                    let properties = envelope::for_replay(&next.delivery.properties);
                    link.publish("", queue.name, properties, &next.delivery.data).await?;
                }
            }
            next.delivery.acker.ack(BasicAckOptions::default()).await.context(BROKER)?;
            remaining -= 1;
        }
        // Closing requeues the kept messages a moment later. Wait for that, so the next caller sees them.
        get_channel.close(200, "".into()).await.context(BROKER)?;
        let returned = async {
            while message_count(&count_channel, &error_queue)
                .await
                .is_ok_and(|count| count < remaining)
            {
                sleep(RETURN_POLL).await;
            }
        };
        timeout(RETURN_DEADLINE, returned).await.ok();
        Ok(())
    }
}
