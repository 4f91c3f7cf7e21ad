//! Calls to the alerts service.

use std::collections::HashSet;

use contracts::{Caller, GroupId, Member, RuleId, internal_paths as paths};
use domain::RuleThreshold;
use serde::de::IgnoredAny;

use crate::AlertsClient;

impl AlertsClient {
    pub async fn has_rule(&self, member: Member, id: RuleId) -> anyhow::Result<bool> {
        let path = format!("/api/v1/alert-rules/{id}");
        Ok(self.0.find::<IgnoredAny>(Caller::Member(member), &path).await?.is_some())
    }

    /// The threshold of each rule that evaluates the runs of these groups.
    pub async fn rule_thresholds(
        &self,
        groups: &HashSet<GroupId>,
    ) -> anyhow::Result<Vec<RuleThreshold>> {
        self.0.post(paths::RULE_THRESHOLDS, groups).await
    }
}
