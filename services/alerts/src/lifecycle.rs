//! An alert, and how it is raised and resolved.

use anyhow::Context;
use contracts::{
    Actor, AlertFacts, AlertId, DeviceId, Fact, RuleId, Timestamp, UserId, WorkspaceId,
};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use utoipa::ToSchema;

use crate::rule::Rule;
use crate::{Alerts, store};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AlertState {
    Firing,
    Resolved,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub id: AlertId,
    pub state: AlertState,
    #[serde(flatten)]
    pub facts: AlertFacts,
    pub raised_at: Timestamp,
    /// Null if its rule has been muted since it was raised.
    pub announced_at: Option<Timestamp>,
    pub muted_until: Option<Timestamp>,
    pub escalated_at: Option<Timestamp>,
    pub acknowledged_at: Option<Timestamp>,
    /// Null if a token of the workspace did it.
    pub acknowledged_by: Option<UserId>,
    pub resolved_at: Option<Timestamp>,
    /// How it ended, in words.
    pub resolution: Option<String>,
    /// Who made its rule.
    #[serde(skip)]
    pub owner: Option<UserId>,
}

pub struct Finding {
    pub device: Option<DeviceId>,
    /// Of a rule on sensors: the path of the input.
    pub metric: Option<String>,
    pub value: Option<f64>,
    pub summary: String,
}

/// Ends the firing alerts of any of `rules` or, without rules, of any of `devices`.
#[derive(Default)]
pub struct Ending {
    pub rules: Option<Vec<RuleId>>,
    pub devices: Option<Vec<DeviceId>>,
    /// Only the alert of this input.
    pub metric: Option<String>,
    pub value: Option<f64>,
    pub summary: String,
}

impl Ending {
    pub fn of(rule: RuleId, Finding { device, metric, value, summary }: Finding) -> Self {
        Self {
            rules: Some(vec![rule]),
            devices: device.map(|device| vec![device]),
            metric,
            value,
            summary,
        }
    }

    pub fn of_rules(rules: Vec<RuleId>, cause: &str) -> Self {
        Self { rules: Some(rules), summary: cause.to_owned(), ..Self::default() }
    }
}

impl Alerts {
    pub async fn announce(
        &self,
        transaction: &mut PgConnection,
        workspace: WorkspaceId,
        fact: Fact,
    ) -> anyhow::Result<()> {
        self.outbox.announce(transaction, Some(workspace), &Actor::default(), fact).await
    }

    pub async fn raise(
        &self,
        transaction: &mut PgConnection,
        rule: &Rule,
        finding: Finding,
        since: Timestamp,
    ) -> anyhow::Result<()> {
        let (terms, now) = (&rule.terms, self.runtime.clock.now());
        let group = store::roster::group(&mut *transaction, rule.workspace, terms.group_id).await?;
        let group = group.context("a rule without its group")?;
        let facts = AlertFacts {
            alert_id: self.runtime.clock.new_id(),
            rule_id: rule.id,
            rule_name: terms.name.0.clone(),
            group_id: terms.group_id,
            group_name: group.name,
            time_zone: group.time_zone,
            device_id: finding.device,
            severity: terms.severity,
            metric: finding.metric.or_else(|| terms.metric.clone()),
            value: finding.value,
            summary: finding.summary,
            since,
            escalated: false,
        };
        let announced_at = rule.muted_until.is_none_or(|until| until <= now).then_some(now);
        store::alerts::insert(transaction, rule, &facts, now, announced_at).await?;
        if announced_at.is_some() {
            self.announce(transaction, rule.workspace, Fact::AlertRaised(facts)).await?;
        }
        Ok(())
    }

    /// Whoever heard of an alert hears of its end, muted or not, and nobody else does.
    pub async fn resolve(
        &self,
        transaction: &mut PgConnection,
        ending: Ending,
    ) -> anyhow::Result<()> {
        let ended = store::alerts::resolve(transaction, &ending, self.runtime.clock.now()).await?;
        for (workspace, facts) in ended {
            let facts =
                AlertFacts { value: ending.value, summary: ending.summary.clone(), ..facts };
            self.announce(transaction, workspace, Fact::AlertResolved(facts)).await?;
        }
        Ok(())
    }
}
