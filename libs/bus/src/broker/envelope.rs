//! The envelope, which travels in AMQP properties, and the items in a body.

use anyhow::{Context, ensure};
use contracts::{CONTRACT_VERSION, Encoding, Message, Timestamp};
use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable};
use platform::trace;
use serde_bytes::Bytes;
use uuid::Uuid;

pub const PERSISTENT: u8 = 2;
const MAX_CAUSE_CHARS: usize = 2000;

pub fn properties(
    id: Uuid,
    type_name: &str,
    encoding: Encoding,
    created_at: Timestamp,
    traceparent: Option<String>,
) -> BasicProperties {
    let mut headers = FieldTable::default();
    headers.insert("contractVersion".into(), AMQPValue::LongInt(CONTRACT_VERSION));
    headers.insert("createdAt".into(), AMQPValue::LongString(created_at.to_string().into()));
    // Outside a trace, the message gets a `traceparent` made from its id and marked as not sampled.
    let traceparent =
        traceparent.unwrap_or_else(|| format!("00-{}-{:016x}-00", id.simple(), id.as_u64_pair().1));
    headers.insert(trace::HEADER.into(), AMQPValue::LongString(traceparent.into()));
    BasicProperties::default()
        .with_delivery_mode(PERSISTENT)
        .with_message_id(id.to_string().into())
        .with_type(type_name.into())
        .with_content_type(encoding.content_type().into())
        .with_headers(headers)
}

fn integer_header(properties: &BasicProperties, name: &str) -> Option<i64> {
    match *properties.headers().as_ref()?.inner().get(name)? {
        AMQPValue::ShortShortInt(number) => Some(number.into()),
        AMQPValue::ShortInt(number) => Some(number.into()),
        AMQPValue::LongInt(number) => Some(number.into()),
        AMQPValue::LongLongInt(number) => Some(number),
        _ => None,
    }
}

pub fn contract_version(properties: &BasicProperties) -> Option<i64> {
    integer_header(properties, "contractVersion")
}

pub fn failures(properties: &BasicProperties) -> u32 {
    integer_header(properties, "failures").and_then(|count| count.try_into().ok()).unwrap_or(0)
}

/// The same envelope with one more failure on record.
pub fn after_failure(properties: &BasicProperties, cause: &str) -> BasicProperties {
    let cause: String = cause.chars().take(MAX_CAUSE_CHARS).collect();
    with_failures(properties, failures(properties).saturating_add(1), &cause)
}

/// The same envelope with its failures reset to zero.
pub fn for_replay(properties: &BasicProperties) -> BasicProperties {
    with_failures(properties, 0, "")
}

pub fn text_header(properties: &BasicProperties, name: &str) -> Option<String> {
    Some(properties.headers().as_ref()?.inner().get(name)?.as_long_string()?.to_string())
}

fn with_failures(properties: &BasicProperties, failures: u32, cause: &str) -> BasicProperties {
    let mut headers = FieldTable::default();
    // Without the broker's own headers: a repeated x-death makes RabbitMQ 3.10 suspect a cycle.
    for (name, value) in properties.headers().iter().flat_map(FieldTable::inner) {
        if !name.as_str().starts_with("x-") {
            headers.insert(name.clone(), value.clone());
        }
    }
    headers.insert("failures".into(), AMQPValue::LongLongInt(failures.into()));
    headers.insert("cause".into(), AMQPValue::LongString(cause.into()));
    // Built anew, since an expiry or a user id of the original would lose or refuse the copy.
    let mut copy = BasicProperties::default().with_delivery_mode(PERSISTENT).with_headers(headers);
    if let Some(id) = properties.message_id() {
        copy = copy.with_message_id(id.clone());
    }
    if let Some(type_name) = properties.kind() {
        copy = copy.with_type(type_name.clone());
    }
    if let Some(content_type) = properties.content_type() {
        copy = copy.with_content_type(content_type.clone());
    }
    copy
}

/// Encodes an item as a frame. The frames of packed items can be joined into one body.
pub fn frame<Item: Message>(item: &Item) -> anyhow::Result<Vec<u8>> {
    Ok(match Item::ENCODING {
        Encoding::Json => serde_json::to_vec(item)?,
        Encoding::Packed => {
            let packed = postcard::to_extend(item, Vec::with_capacity(512))?;
            postcard::to_extend(Bytes::new(&packed), Vec::with_capacity(packed.len() + 4))?
        }
    })
}

pub fn decode<Item: Message>(frame: &[u8]) -> anyhow::Result<Item> {
    Ok(match Item::ENCODING {
        Encoding::Json => serde_json::from_slice(frame)?,
        Encoding::Packed => postcard::from_bytes(postcard::from_bytes::<&[u8]>(frame)?)?,
    })
}

/// Splits a message into its frames. It fails for a type or version that this release lacks.
pub fn frames<Item: Message>(delivery: &Delivery) -> anyhow::Result<Vec<&[u8]>> {
    let properties = &delivery.properties;
    let type_name = properties.kind().as_ref().context("the message has no type")?;
    ensure!(Item::TYPES.contains(&type_name.as_str()), "unknown type {type_name}");
    let version = contract_version(properties).context("the message has no contractVersion")?;
    ensure!(version == i64::from(CONTRACT_VERSION), "unknown contractVersion {version}");
    let content_type = properties.content_type().as_ref().map_or("", |named| named.as_str());
    let expected = Item::ENCODING.content_type();
    ensure!(content_type == expected, "unknown content type \"{content_type}\"");
    if Item::ENCODING == Encoding::Json {
        return Ok(vec![&delivery.data]);
    }
    ensure!(!delivery.data.is_empty(), "the body is empty");
    let mut rest = &delivery.data[..];
    let mut frames = Vec::new();
    while !rest.is_empty() {
        // What cannot be split further is one last frame, which then fails to decode.
        let after = match postcard::take_from_bytes::<&[u8]>(rest) {
            Ok((item, after)) if !item.is_empty() => after,
            _ => &[],
        };
        frames.push(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    Ok(frames)
}
