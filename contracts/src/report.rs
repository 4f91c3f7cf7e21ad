//! The messages that move a report along, and the protocol of the adapters that receive it.

use serde::{Deserialize, Serialize};

use crate::{Encoding, Message, ReportId};

/// A kind of report work. Each has its own queue, so that a stuck one delays no other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(
    feature = "sqlx",
    derive(sqlx::Type),
    sqlx(type_name = "text", rename_all = "camelCase")
)]
pub enum ReportLane {
    Statement,
    Declaration,
    Status,
    /// Reports that are only downloaded, and never go to an adapter.
    Export,
}

impl ReportLane {
    pub const ALL: [Self; 4] = [Self::Statement, Self::Declaration, Self::Status, Self::Export];
}

/// Tells the sender to take a report's next step, which the report's row names.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportStep {
    pub report_id: ReportId,
    pub lane: ReportLane,
}

impl Message for ReportStep {
    const TYPES: &[&str] =
        &["StatementCommand", "DeclarationCommand", "StatusCommand", "ExportCommand"];
    const ENCODING: Encoding = Encoding::Json;

    fn type_name(&self) -> &'static str {
        Self::TYPES[self.lane as usize]
    }
}

/// A report's document, to attach to a mail.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attachment {
    pub file_name: String,
    pub content_type: String,
    #[serde(with = "in_base64")]
    pub content: Vec<u8>,
}

/// The body of an adapter's `POST /v1/outbound`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transmission {
    pub transmission_id: String,
    pub lane: ReportLane,
    pub content_type: String,
    pub sha256: String,
    #[serde(with = "in_base64")]
    pub content: Vec<u8>,
}

/// An adapter's answer to `GET /v1/outbound/{transmissionId}/status`.
#[derive(Clone, Serialize, Deserialize)]
pub struct TransmissionState {
    pub status: TransmissionStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TransmissionStatus {
    Accepted,
    Delivered,
    Rejected,
}

mod in_base64 {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD as BASE64;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64.decode(text).map_err(|_| de::Error::custom("is not base64"))
    }
}
