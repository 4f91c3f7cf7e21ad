//! Writes a summary as JSON. Thousands of buckets are written in parts, on several cores.

use std::convert::Infallible;

use anyhow::Context;
use axum::body::{Body, Bytes};
use domain::{Bucket, Summary};
use futures_util::{StreamExt, stream};
use tokio::task::spawn_blocking;

const BUCKETS_IN_PART: usize = 500;
const PARTS_AT_ONCE: usize = 3;
/// About how long a bucket is as JSON.
const BYTES_OF_BUCKET: usize = 1024;
const START_OF_BUCKETS: &str = r#""buckets":["#;

/// Writes each bucket with a comma before it.
fn write_part(buckets: Vec<Bucket>) -> serde_json::Result<Bytes> {
    let mut json = Vec::with_capacity(BYTES_OF_BUCKET * buckets.len());
    for bucket in buckets {
        json.push(b',');
        serde_json::to_writer(&mut json, &bucket)?;
    }
    Ok(json.into())
}

pub async fn body_of(mut summary: Summary) -> anyhow::Result<Body> {
    if summary.buckets.len() <= BUCKETS_IN_PART {
        return Ok(serde_json::to_vec(&summary)?.into());
    }
    let mut buckets = std::mem::take(&mut summary.buckets).into_iter();
    let mut start = serde_json::to_string(&summary)?;
    // No text can hold this, since its quotes would be escaped.
    let position = start.find(START_OF_BUCKETS).context("a summary has buckets")?;
    let end = start.split_off(position + START_OF_BUCKETS.len());

    let write_next = move || {
        let part = Vec::from_iter(buckets.by_ref().take(BUCKETS_IN_PART));
        (!part.is_empty()).then(|| spawn_blocking(|| write_part(part)))
    };
    let mut written = stream::iter(std::iter::from_fn(write_next)).buffered(PARTS_AT_ONCE);
    let mut parts = vec![Bytes::from(start)];
    while let Some(part) = written.next().await {
        let is_first = parts.len() == 1;
        parts.push(part??.slice(usize::from(is_first)..));
    }
    parts.push(end.into());
    Ok(Body::from_stream(stream::iter(parts).map(Ok::<_, Infallible>)))
}

#[cfg(test)]
mod tests {
    use contracts::Timestamp;

    use super::*;
    use crate::aggregate::Totals;

    #[tokio::test]
    async fn the_parts_are_the_json_of_the_whole() {
        let figures = Totals::default().figures(1.0);
        let bucket = |at| Bucket {
            from: Timestamp(at),
            to: Timestamp(at),
            shift: None,
            figures: figures.clone(),
        };
        let mut summary = Summary {
            from: None,
            to: None,
            figures: figures.clone(),
            currency: Some(START_OF_BUCKETS.into()),
            buckets: (0..1001).map(bucket).collect(),
            target: None,
            previous_year: None,
        };
        summary.previous_year = Some(summary.clone().into());
        let whole = serde_json::to_vec(&summary).unwrap();
        let body = body_of(summary).await.unwrap();
        assert!(axum::body::to_bytes(body, usize::MAX).await.unwrap() == whole);
    }
}
