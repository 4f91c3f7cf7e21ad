//! The one type for points in time.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::openapi::{KnownFormat, ObjectBuilder, RefOr, Schema, SchemaFormat, Type};

/// An instant, in microseconds since 1970. RFC 3339 in JSON, an integer when packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub const EPOCH: Self = Self(0);
    /// PostgreSQL counts from here, and no reading is older.
    pub const YEAR_2000: Self = Self(946_684_800_000_000);
    /// The start of the year 9000: later than any data, and within every library's range.
    pub const FAR_FUTURE: Self = Self(221_845_392_000_000_000);

    pub fn plus(self, duration: std::time::Duration) -> Self {
        Self(self.0.saturating_add(duration.as_micros().try_into().unwrap_or(i64::MAX)))
    }

    /// The time from this to `later`, or zero if that is earlier.
    pub fn until(self, later: Self) -> std::time::Duration {
        std::time::Duration::from_micros(later.0.saturating_sub(self.0).max(0) as u64)
    }

    pub fn plus_seconds(self, seconds: impl Into<i64>) -> Self {
        Self(self.0 + seconds.into() * 1_000_000)
    }

    pub fn minus_seconds(self, seconds: impl Into<i64>) -> Self {
        self.plus_seconds(-seconds.into())
    }

    /// The range that a request asks for, in which an end that it leaves out is open.
    pub fn range(from: Option<Self>, to: Option<Self>) -> std::ops::Range<Self> {
        let clamp = |at: Self| at.clamp(Self::EPOCH, Self::FAR_FUTURE);
        clamp(from.unwrap_or_default())..clamp(to.unwrap_or(Self::FAR_FUTURE))
    }

    /// The start of its quarter of an hour, which starts at the same instant in every time zone.
    pub fn quarter_hour(self) -> Self {
        Self(self.0 - self.0.rem_euclid(900_000_000))
    }

    pub fn hours_since(self, earlier: Self) -> f64 {
        self.seconds_since(earlier) / 3600.0
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0) as f64 / 1e6
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant.as_microsecond())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match jiff::Timestamp::from_microsecond(self.0) {
            Ok(instant) => instant.fmt(f),
            Err(_) => write!(f, "{} µs after 1970", self.0),
        }
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The usual "no end", 9999-12-31, is a day past what jiff holds.
        if text.starts_with("9999-12-3") {
            return Ok(Self::FAR_FUTURE);
        }
        text.parse::<jiff::Timestamp>().map(Self::from).map_err(|_| {
            format!("\"{text}\" is not an RFC 3339 time such as 2026-01-31T14:00:00Z (in a URL, + is %2B)")
        })
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            i64::deserialize(deserializer).map(Self)
        }
    }
}

impl utoipa::ToSchema for Timestamp {}

impl utoipa::PartialSchema for Timestamp {
    fn schema() -> RefOr<Schema> {
        let format = SchemaFormat::KnownFormat(KnownFormat::DateTime);
        ObjectBuilder::new().schema_type(Type::String).format(Some(format)).into()
    }
}
