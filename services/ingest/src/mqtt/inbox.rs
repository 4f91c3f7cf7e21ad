//! Makes a device's MQTT messages durable. It waits through overload and outages, and so slows the sender down.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use contracts::{DeviceId, Lane, Timestamp};
use decode::{Readings, Sparkplug, SparkplugTopic, Verdict};
use domain::MAX_KEY_BYTES;
use errors::{Problem, Reply};
use tokio::time::sleep;

use super::MAX_PACKET_BYTES;
use crate::Ingest;
use crate::pipeline::budget::SMALL_BODY_BYTES;
use crate::pipeline::outgoing::{Decoded, Outgoing};
use crate::registry::{LoadedGroup, MESSAGES_AT_ONCE};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
const RATE_PAUSE: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Message {
    pub topic: String,
    /// `None` if it is too large.
    pub payload: Option<Bytes>,
    pub received_at: Timestamp,
    /// Whether the broker had kept it, and may have sent it before.
    pub is_repeated: bool,
    /// Whether it has waited for a Sparkplug birth.
    pub has_waited: bool,
}

impl Message {
    pub fn new(topic: String, payload: Bytes, received_at: Timestamp) -> Self {
        let payload = Some(payload).filter(|payload| payload.len() <= MAX_PACKET_BYTES as usize);
        Self { topic, payload, received_at, is_repeated: false, has_waited: false }
    }
}

/// Why a message was rejected, in whole or in part.
pub struct Fault {
    pub cause: String,
    /// Whether some of its readings were kept.
    pub is_partial: bool,
}

pub struct Inbox {
    pub ingest: Arc<Ingest>,
    pub device: DeviceId,
    pub sparkplug: Sparkplug,
    /// Whether messages of several senders come in, whose keys must stay apart.
    pub labels_by_topic: bool,
}

impl Inbox {
    /// Returns once the messages' readings are on the broker's disk, with the fault of each message.
    pub async fn accept(&mut self, messages: &[Message]) -> Reply<Vec<Option<Fault>>> {
        let ingest = self.ingest.clone();
        let (device, group) = ingest.registry.device(self.device).await?;
        let workspace = group.reference.owner_id;
        // One connection that has to wait leaves room for the device's others.
        let permits = messages.len().min(MESSAGES_AT_ONCE as usize / 4);
        let mut turn = Some(device.messages.acquire_many(permits as u32).await?);
        while device.rate_limit.check().is_err() {
            sleep(RATE_PAUSE).await;
        }
        let mut faults = Vec::with_capacity(messages.len());
        let mut events = [Vec::new(), Vec::new()];
        let mut accepted = 0;
        for message in messages {
            let (readings, fault) = match self.decode(message, &group).await {
                Ok((readings, _)) if message.is_repeated && readings.has_untimed => {
                    (Readings::default(), None)
                }
                Ok((readings, verdict)) => {
                    accepted += verdict.accepted;
                    (readings, fault_of(verdict))
                }
                Err(problem) => {
                    (Readings::default(), Some(Fault { cause: problem.detail, is_partial: false }))
                }
            };
            if let Some(fault) = &fault {
                ingest.rejections.record(
                    self.device,
                    &message.topic,
                    &fault.cause,
                    message.received_at,
                );
            }
            faults.push(fault);
            if readings.is_empty() {
                continue;
            }
            let body_bytes = message.payload.as_ref().map_or(0, Bytes::len);
            let decoded = Decoded {
                readings,
                body_bytes,
                received_at: message.received_at,
                idempotency_key: None,
                file: None,
            };
            let outgoing = Outgoing::of(&ingest, &device, &group, decoded)?;
            let lane = outgoing.lane;
            // A backfill may wait long, and must not hold up the device's live readings.
            turn.take_if(|_| lane == Lane::Bulk);
            while events[lane as usize].is_empty() && ingest.is_throttled(workspace, lane) {
                ingest.publishers[lane as usize].has_room_soon().await;
            }
            events[lane as usize].extend(outgoing.into_events(&ingest, &device, &group));
            tokio::task::consume_budget().await;
        }
        for (lane, events) in
            Lane::BOTH.into_iter().zip(events).filter(|(_, events)| !events.is_empty())
        {
            while ingest.publishers[lane as usize].send(events.iter().cloned()).await.is_err() {
                sleep(RETRY_PAUSE).await;
            }
        }
        ingest.readings_accepted.increment(accepted as u64);
        Ok(faults)
    }

    async fn decode(
        &mut self,
        message: &Message,
        group: &Arc<LoadedGroup>,
    ) -> Reply<(Readings, Verdict)> {
        let times = self.ingest.accepted_times(group.reference.owner_id, message.received_at);
        let payload = message.payload.as_ref().ok_or_else(too_large)?;
        if message.topic.len() > MAX_KEY_BYTES {
            return Err(Problem::too_large(format!("the topic is over {MAX_KEY_BYTES} bytes")));
        }
        let labels_by_topic = self.labels_by_topic;
        let decode = move |sparkplug: &mut Sparkplug,
                           message: &Message,
                           payload: &[u8],
                           group: &LoadedGroup| {
            match SparkplugTopic::of(&message.topic) {
                Some(topic) => {
                    sparkplug.decode(topic, payload, message.has_waited, &group.context, times)
                }
                None => decode::decode_message(
                    &message.topic,
                    payload,
                    labels_by_topic,
                    &group.context,
                    times,
                ),
            }
        };
        if payload.len() <= SMALL_BODY_BYTES {
            return decode(&mut self.sparkplug, message, payload, group);
        }
        let mut sparkplug = std::mem::take(&mut self.sparkplug);
        let (message, payload, group) = (message.clone(), payload.clone(), group.clone());
        let decoded;
        (decoded, self.sparkplug) = tokio::task::spawn_blocking(move || {
            (decode(&mut sparkplug, &message, &payload, &group), sparkplug)
        })
        .await?;
        decoded
    }
}

pub fn too_large() -> Problem {
    Problem::too_large(format!("the message is over {} MiB", MAX_PACKET_BYTES >> 20))
}

fn fault_of(verdict: Verdict) -> Option<Fault> {
    let first = verdict.rejected.first()?;
    let is_partial = verdict.accepted > 0;
    let cause = if is_partial {
        format!("{first}; the other readings were kept")
    } else {
        verdict.into_refusal().detail
    };
    Some(Fault { cause, is_partial })
}
