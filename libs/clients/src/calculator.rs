//! Calls to the calculator service.

use axum::response::Response;
use contracts::internal_paths::{self as paths, fill};
use contracts::{Annotation, Caller, GroupId, Member, Timestamp};

use crate::CalculatorClient;

impl CalculatorClient {
    /// The group's annotations that overlap the range.
    pub async fn annotations(
        &self,
        member: Member,
        group: GroupId,
        from: Timestamp,
        to: Timestamp,
    ) -> anyhow::Result<Vec<Annotation>> {
        let path = format!("/api/v1/groups/{group}/annotations?from={from}&to={to}&limit=1000");
        self.0.list(Caller::Member(member), &path).await
    }

    /// The group's watermark: the runs of its readings that were accepted before this are on their way to be saved.
    pub async fn computed_until(
        &self,
        member: Member,
        group: GroupId,
    ) -> anyhow::Result<Option<Timestamp>> {
        self.0.find(Caller::Member(member), &fill(paths::COMPUTED_UNTIL, group)).await
    }

    /// Streams the export. `query` has the range and the format.
    pub async fn export_readings(
        &self,
        member: Member,
        group: GroupId,
        query: &str,
    ) -> anyhow::Result<Response> {
        let path = format!("/api/v1/groups/{group}/readings?{query}");
        self.0.stream(Caller::Member(member), &path).await
    }
}
