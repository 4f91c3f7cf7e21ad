//! Asks ingest whether an edit fits the bindings of the groups that use the dataset.

use std::time::Duration;

use anyhow::Context;
use axum::response::Response;
use contracts::{Caller, Member};
use domain::Dataset;
use errors::Outage;
use platform::http::Peer;

const DEADLINE: Duration = Duration::from_secs(5);

/// Ingest's refusal, to be passed on as it is. An edit that leaves the constants alone needs no ingest.
pub async fn refusal(
    ingest: &Peer,
    member: Member,
    current: &Dataset,
    edited: &Dataset,
) -> anyhow::Result<Option<Response>> {
    if edited.calculation_type == current.calculation_type
        && edited.parameters == current.parameters
    {
        return Ok(None);
    }
    let asking = ingest.post::<()>(Caller::Member(member), Dataset::FIT_PATH, edited);
    Ok(tokio::time::timeout(DEADLINE, asking).await.context(Outage(ingest.name()))??.err())
}
