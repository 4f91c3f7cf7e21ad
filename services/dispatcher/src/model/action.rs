//! An action: a user's instruction to send an event through a channel.

use contracts::{
    ActionId, ChannelId, Event, GroupId, RuleId, Severity, Timestamp, UserId, WorkspaceId,
};
use platform::http::{Name, OtherFields};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use utoipa::ToSchema;

use super::delivery::Priority;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Audience {
    /// The user who caused the event.
    Actor,
    Admins,
    /// The users who follow the alert's group, or the dataset.
    Followers,
    /// The operator's support address.
    Support,
    User(UserId),
    /// An email address.
    Address(String),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionTerms {
    /// A name from the catalogue, such as `AlertRaised`, or one of the workspace's own types.
    pub event: Name,
    pub channel_id: ChannelId,
    /// Whom to notify, if the channel reaches people; by default `admins`, or `actor` for a user's event.
    pub to: Option<Audience>,
    /// A minijinja template for the text, in place of the event's default.
    pub template: Option<String>,
    /// A minijinja template for the subject.
    pub subject: Option<String>,
    /// By default `urgent` for a critical alert, and otherwise `normal`.
    pub priority: Option<Priority>,
    /// Only alerts or reports of this group.
    pub group_id: Option<GroupId>,
    /// Only alerts of this rule.
    pub rule_id: Option<RuleId>,
    /// Only alerts that are at least this severe.
    pub min_severity: Option<Severity>,
    /// One of the workspace's own types. It is emitted with the same data once a delivery succeeds.
    pub then: Option<Name>,
    pub then_delay_seconds: Option<i32>,
    #[serde(flatten, skip_serializing)]
    #[schema(ignore)]
    pub other: OtherFields,
}

/// An instruction to send an event through a channel whenever it happens.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub id: ActionId,
    /// Null for an action on users' events, which is the instance administrator's.
    pub workspace_id: Option<WorkspaceId>,
    #[serde(flatten)]
    #[schema(value_type = ActionTerms)]
    pub terms: Json<ActionTerms>,
    pub created_at: Timestamp,
}

impl ActionTerms {
    pub fn applies_to(&self, event: &Event) -> bool {
        if let Some(report) = event.fact.report() {
            return self.group_id.is_none() || self.group_id == report.group_id;
        }
        event.fact.alert().is_none_or(|alert| {
            self.group_id.is_none_or(|group| group == alert.group_id)
                && self.rule_id.is_none_or(|rule| rule == alert.rule_id)
                && self.min_severity.is_none_or(|minimum| alert.severity >= minimum)
        })
    }
}
