//! The AMQP properties for a message that a test publishes itself.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};

pub fn envelope(type_name: &str, version: i32, content_type: &str) -> BasicProperties {
    let mut headers = FieldTable::default();
    headers.insert("contractVersion".into(), AMQPValue::LongInt(version));
    BasicProperties::default()
        .with_type(type_name.into())
        .with_content_type(content_type.into())
        .with_headers(headers)
}
