//! One device's connection. It reads the packets that have come, makes their readings durable, and
//! then answers them in their order. Meanwhile it reads nothing, which slows the client down.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use contracts::{Caller, DEVICE_TOKEN_PREFIX, DeviceId};
use decode::{Sparkplug, SparkplugTopic};
use futures_util::FutureExt;
use platform::secrets;
use rmqtt_codec::error::DecodeError;
use rmqtt_codec::v5::DisconnectReasonCode::{self, *};
use rmqtt_codec::version::VersionCodec;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::codec::Decoder;

use super::MAX_PACKET_BYTES;
use super::connections::{Connections, Place};
use super::inbox::{Inbox, Message, too_large};
use super::wire::{Answer, Connect, Incoming, Refusal, Wire};
use crate::Ingest;
use crate::pipeline::budget::{Permit, SMALL_BODY_BYTES};

/// The bounds on the room for a read, which is twice what the last one brought.
const MIN_READ_BYTES: usize = 1 << 10;
const MAX_READ_BYTES: usize = 32 << 10;
/// How long a large packet may take to arrive, and answers to be taken.
const TRANSFER_DEADLINE: Duration = Duration::from_secs(60);
/// How long a connection that is told to end may finish what it has begun.
const FINISHING_TIME: Duration = Duration::from_secs(1);
const MEMORY_POLL: Duration = Duration::from_millis(50);

/// The socket, with the bytes that are not decoded yet.
struct Stream<Socket> {
    socket: Socket,
    wire: Wire,
    unread: BytesMut,
    read_bytes: usize,
}

pub struct Connection<Socket> {
    stream: Stream<Socket>,
    inbox: Inbox,
    place: Place,
    /// How long the client may be silent.
    patience: Duration,
    /// Its will, if that is a Sparkplug death.
    death: Option<(String, Bytes)>,
}

/// Why a connection ends. `None` if the client has ended it.
type Ending = Option<DisconnectReasonCode>;

impl<Socket: AsyncRead + AsyncWrite + Unpin> Stream<Socket> {
    async fn read_more(&mut self) -> Result<(), Ending> {
        let Self { socket, unread, read_bytes, .. } = self;
        if unread.is_empty() {
            *unread = BytesMut::new();
        }
        unread.reserve(*read_bytes);
        let mut bytes =
            socket.read_buf(unread).await.ok().filter(|bytes| *bytes > 0).ok_or(None)?;
        // What was sent together is taken together, or other connections' readings would come between.
        while unread.len() == unread.capacity() && unread.len() < MAX_READ_BYTES {
            unread.reserve(unread.len());
            let Some(Ok(more @ 1..)) = socket.read_buf(unread).now_or_never() else { break };
            bytes += more;
        }
        *read_bytes = (2 * bytes).clamp(MIN_READ_BYTES, MAX_READ_BYTES);
        Ok(())
    }

    async fn send(&mut self, answers: impl IntoIterator<Item = Answer>) -> Result<(), Ending> {
        let mut bytes = BytesMut::new();
        answers
            .into_iter()
            .try_for_each(|answer| self.wire.encode(answer, &mut bytes))
            .map_err(|_| None)?;
        let writing = async {
            self.socket.write_all(&bytes).await?;
            self.socket.flush().await
        };
        timeout(TRANSFER_DEADLINE, writing).await.ok().and_then(Result::ok).ok_or(None)
    }

    async fn close(mut self, last: Option<Answer>) {
        let closing = async {
            self.send(last).await.ok();
            self.socket.shutdown().await?;
            // Closing on unread bytes resets the connection, and the client may then miss its last answers.
            tokio::io::copy(&mut self.socket, &mut tokio::io::sink()).await
        };
        timeout(FINISHING_TIME, Box::pin(closing)).await.ok();
    }
}

impl<Socket: AsyncRead + AsyncWrite + Unpin> Connection<Socket> {
    /// Reads the CONNECT packet, and answers it. `None` if the client is refused.
    pub async fn open(
        mut socket: Socket,
        ingest: &Arc<Ingest>,
        connections: &Arc<Connections>,
    ) -> Option<Self> {
        let mut unread = BytesMut::with_capacity(MIN_READ_BYTES);
        let version = loop {
            socket.read_buf(&mut unread).await.ok().filter(|bytes| *bytes > 0)?;
            match VersionCodec.decode(&mut unread) {
                Ok(Some(version)) => break version,
                Ok(None) => {}
                Err(DecodeError::UnsupportedProtocolLevel) => {
                    // A CONNACK with "unacceptable protocol version", which every version reads.
                    socket.write_all(&[0x20, 2, 0, 1]).await.ok();
                    return None;
                }
                Err(_) => return None,
            }
        };
        let mut stream =
            Stream { socket, wire: Wire::new(version), unread, read_bytes: MIN_READ_BYTES };
        let connect = loop {
            match stream.wire.decode(&mut stream.unread).ok()? {
                Some(Incoming::Connect(connect)) => break connect,
                Some(_) => return None,
                None => stream.read_more().await.ok()?,
            }
        };
        let assigned_id =
            connect.client_id.is_empty().then(|| hex::encode(secrets::random::<11>()));
        let client_id = assigned_id.as_ref().unwrap_or(&connect.client_id);
        let (device, place) = match admit(ingest, connections, &connect, client_id).await {
            Ok(admitted) => admitted,
            Err(refusal) => {
                stream.close(Some(Answer::Refused(refusal))).await;
                return None;
            }
        };
        stream.send([Answer::Connected { assigned_id }]).await.ok()?;
        stream.wire.allow_large_packets();
        // A client without a keep-alive gets the longest, so that a dead one does not stay for ever.
        let seconds =
            if connect.keep_alive_seconds == 0 { u16::MAX } else { connect.keep_alive_seconds };
        Some(Self {
            stream,
            inbox: Inbox {
                ingest: ingest.clone(),
                device,
                sparkplug: Sparkplug::default(),
                labels_by_topic: false,
            },
            place,
            patience: Duration::from_secs(seconds.into()) * 3 / 2,
            death: connect.will.filter(|(topic, _)| {
                SparkplugTopic::of(topic).is_some_and(SparkplugTopic::is_death)
            }),
        })
    }

    pub async fn serve(mut self) {
        let ingest = self.inbox.ingest.clone();
        let ending = loop {
            if let Err(ending) = self.take_turn(&ingest).await {
                break ending;
            }
        };
        // A node that has connected again, or is sent away by a restart, has not died.
        let has_died =
            !matches!(ending, Some(SessionTakenOver | ServerShuttingDown | NotAuthorized));
        self.stream.close(ending.map(Answer::Closing)).await;
        if let Some((topic, payload)) = self.death.filter(|_| has_died) {
            let death = [Message::new(topic, payload, ingest.runtime.clock.now())];
            timeout(TRANSFER_DEADLINE, Box::pin(self.inbox.accept(&death))).await.ok();
        }
    }

    /// Reads at least one packet, and answers all that have come.
    async fn take_turn(&mut self, ingest: &Ingest) -> Result<(), Ending> {
        let mut memory = ingest.bodies.permit(self.place.workspace);
        let mut packets = Vec::new();
        let read = tokio::select! {
            biased;
            reason = &mut self.place.ended => return Err(reason.ok()),
            read = read_packets(&mut self.stream, self.patience, &mut memory, &mut packets) => read,
        };
        if read == Err(Some(PacketTooLarge)) {
            ingest.rejections.record(
                self.inbox.device,
                "",
                &too_large().detail,
                ingest.runtime.clock.now(),
            );
        }
        let is_last = |packet: &Incoming| {
            matches!(
                packet,
                Incoming::Connect(_) | Incoming::Disconnect { .. } | Incoming::Unexpected
            )
        };
        let last =
            packets.iter().position(is_last).and_then(|position| packets.drain(position..).next());
        let messages = packets.iter().filter_map(|packet| match packet {
            Incoming::Publish(it) => Some(Message::new(
                it.topic.to_string(),
                it.payload.clone(),
                ingest.runtime.clock.now(),
            )),
            _ => None,
        });
        let messages = Vec::from_iter(messages);
        let mut told_to_end = None;
        let faults = if messages.is_empty() {
            Vec::new()
        } else {
            let give_up = async {
                told_to_end = (&mut self.place.ended).await.ok();
                sleep(FINISHING_TIME).await;
            };
            let accepted = tokio::select! {
                accepted = self.inbox.accept(&messages) => accepted.ok(),
                () = give_up => None,
            };
            accepted.ok_or(told_to_end.or(Some(UnspecifiedError)))?
        };
        let mut faults = faults.into_iter();
        let answer = |packet| match packet {
            Incoming::Publish(publish) => {
                let fault = faults.next().flatten();
                Some(Answer::Received(publish.packet_id?, publish.qos, fault))
            }
            Incoming::Release(id) => Some(Answer::Completed(id)),
            Incoming::Subscribe(id, filters) => Some(Answer::NotSubscribed(id, filters)),
            Incoming::Unsubscribe(id, filters) => Some(Answer::Unsubscribed(id, filters)),
            _ => Some(Answer::Pong),
        };
        self.stream.send(Vec::from_iter(packets.into_iter().filter_map(answer))).await?;
        match last {
            _ if told_to_end.is_some() => Err(told_to_end),
            Some(Incoming::Disconnect { sends_will }) => {
                self.death.take_if(|_| !sends_will);
                Err(None)
            }
            Some(_) => Err(Some(ProtocolError)),
            None => read,
        }
    }
}

/// Reads until a packet is whole, and decodes all that are. Those before a fault are still returned.
async fn read_packets(
    stream: &mut Stream<impl AsyncRead + AsyncWrite + Unpin>,
    patience: Duration,
    memory: &mut Permit<'_>,
    packets: &mut Vec<Incoming>,
) -> Result<(), Ending> {
    let mut deadline = Instant::now() + patience;
    let mut is_large = false;
    loop {
        match stream.wire.decode(&mut stream.unread) {
            Ok(Some(packet)) => packets.push(packet),
            Ok(None) if !packets.is_empty() => return Ok(()),
            Ok(None) => {
                let bytes = stream.unread.len();
                if bytes > SMALL_BODY_BYTES && !std::mem::replace(&mut is_large, true) {
                    deadline = Instant::now() + TRANSFER_DEADLINE;
                }
                // The codec has made room for the whole packet. With a part each, no connection could finish.
                let whole = stream.unread.capacity().min(MAX_PACKET_BYTES as usize);
                let reading = async {
                    while is_large && memory.grow(whole).is_err() {
                        sleep(MEMORY_POLL).await;
                    }
                    stream.read_more().await
                };
                timeout_at(deadline, reading).await.map_err(|_| Some(KeepAliveTimeout))??;
            }
            Err(DecodeError::MaxSizeExceeded { .. }) => return Err(Some(PacketTooLarge)),
            Err(_) => return Err(Some(MalformedPacket)),
        }
    }
}

async fn admit(
    ingest: &Ingest,
    connections: &Arc<Connections>,
    connect: &Connect,
    client_id: &str,
) -> Result<(DeviceId, Place), Refusal> {
    let token = connect
        .secrets
        .iter()
        .map(|it| it.trim_ascii())
        .find(|it| it.starts_with(DEVICE_TOKEN_PREFIX.as_bytes()));
    let token = secrets::hash(token.ok_or(Refusal::UnknownToken)?);
    let caller = ingest.registry.caller(&token).await.map_err(|_| Refusal::Unavailable)?;
    match ingest.with_workspace_status(caller.ok_or(Refusal::UnknownToken)?) {
        Some(Caller::Device { workspace, device }) => {
            let place = connections.admit(workspace, (device, client_id.to_owned()), token);
            Ok((device, place.ok_or(Refusal::TooManyConnections)?))
        }
        Some(_) => Err(Refusal::Suspended),
        None => Err(Refusal::Unavailable),
    }
}
