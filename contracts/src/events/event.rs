//! The facts that services announce, and their envelope. `docs/events.md` is made from this table.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};
use uuid::Uuid;

use crate::events::facts::*;
use crate::{
    EVENTS, Encoding, EventId, Message, Queue, Timestamp, USER_EVENTS, UserId, WorkspaceId,
};

/// Who caused an event, and from where. It is empty where nobody did, as for an alert.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actor {
    pub user_id: Option<UserId>,
    #[schema(value_type = Option<String>)]
    pub address: Option<IpAddr>,
    pub agent: Option<String>,
    pub platform: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: EventId,
    pub timestamp: Timestamp,
    /// The workspace. `None` for an event about a user, which belongs to no workspace.
    pub owner_id: Option<WorkspaceId>,
    /// Private, so that an event made by [`Self::followed_by`] cannot be given another actor.
    actor: Actor,
    #[serde(flatten)]
    pub fact: Fact,
}

impl Event {
    pub fn new(
        id: EventId,
        timestamp: Timestamp,
        owner_id: Option<WorkspaceId>,
        actor: Actor,
        fact: Fact,
    ) -> Self {
        Self { id, timestamp, owner_id, actor, fact }
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// A new event that this one causes through a timer or a chained action. It inherits the actor.
    pub fn followed_by(&self, id: EventId, timestamp: Timestamp, fact: Fact) -> Self {
        Self::new(id, timestamp, self.owner_id, self.actor.clone(), fact)
    }

    /// The name that actions and receivers know it by.
    pub fn name(&self) -> &str {
        match &self.fact {
            Fact::WorkspaceEvent(own) => &own.name,
            fact => fact.definition().name,
        }
    }
}

impl Message for Event {
    const TYPES: &[&str] = NAMES;
    const ENCODING: Encoding = Encoding::Json;

    fn type_name(&self) -> &'static str {
        self.fact.definition().name
    }
}

/// What kind of data an event carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataClass {
    Plant,
    /// About a person.
    Personal,
    /// Defined by a workspace, so its content is unknown.
    Own,
}

/// Who may set up the dispatcher's actions, such as notifications, for a type of event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventScope {
    Workspace,
    /// The instance administrator.
    Instance,
    Nobody,
}

/// One row of the catalogue of events.
pub struct EventDefinition {
    pub name: &'static str,
    pub about: &'static str,
    pub producer: &'static str,
    pub consumers: &'static [Queue],
    /// The field of `data` that names the aggregate, whose events are published in order.
    pub ordered_by: &'static str,
    pub class: DataClass,
    pub scope: EventScope,
    pub schema: fn() -> RefOr<Schema>,
}

macro_rules! catalogue {
    ($($name:ident($facts:ident.$aggregate:ident) $producer:literal => $consumers:expr, $class:ident, $scope:ident, $about:literal;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "type", content = "data")]
        pub enum Fact { $(#[doc = $about] $name($facts)),* }

        const NAMES: &[&str] = &[$(stringify!($name)),*];

        pub const CATALOGUE: &[EventDefinition] = &[$(EventDefinition {
            name: stringify!($name), about: $about, producer: $producer, consumers: &$consumers,
            ordered_by: stringify!($aggregate), class: DataClass::$class, scope: EventScope::$scope,
            schema: $facts::schema,
        }),*];

        impl Fact {
            pub fn definition(&self) -> &'static EventDefinition {
                enum Position { $($name),* }
                &CATALOGUE[match self { $(Self::$name(_) => Position::$name),* } as usize]
            }

            pub fn aggregate_id(&self) -> Uuid {
                match self { $(Self::$name(facts) => facts.$aggregate.0),* }
            }
        }
    };
}

catalogue! {
    AlertRaised(AlertFacts.alert_id) "alerts" => [EVENTS], Plant, Workspace, "A rule's condition has held for its time.";
    AlertResolved(AlertFacts.alert_id) "alerts" => [EVENTS], Plant, Workspace, "An alert that was announced has ended.";
    AlertAcknowledged(AlertFacts.alert_id) "alerts" => [EVENTS], Plant, Workspace, "Someone has taken it on.";
    AlertReminded(AlertFacts.alert_id) "alerts" => [EVENTS], Plant, Workspace, "It is still unacknowledged after `remindEverySeconds`.";
    AlertEscalated(AlertFacts.alert_id) "alerts" => [EVENTS], Plant, Workspace, "It is still unacknowledged after `escalateAfterSeconds`.";
    CommentAdded(CommentFacts.comment_id) "alerts" => [EVENTS], Personal, Workspace, "An alert or a dataset has a new comment.";
    DatasetPublished(DatasetFacts.dataset_id) "datasets" => [EVENTS], Plant, Workspace, "A dataset has a new version.";
    StatementIssued(ReportFacts.report_id) "sender" => [EVENTS], Plant, Workspace, "A statement is in the archive. A mail carries it.";
    DeclarationIssued(ReportFacts.report_id) "sender" => [EVENTS], Plant, Workspace, "A declaration is in the archive. A mail carries it.";
    ReportChanged(ReportFacts.report_id) "sender" => [EVENTS], Plant, Workspace, "Late data or a recomputation has changed its period.";
    ReportWithdrawn(ReportFacts.report_id) "sender" => [EVENTS], Plant, Workspace, "Someone has withdrawn it.";
    ReportRejected(ReportFacts.report_id) "sender" => [EVENTS], Plant, Workspace, "Its receiver has rejected it.";
    ReportFailed(ReportFacts.report_id) "sender" => [EVENTS], Plant, Workspace, "It could not be made, or not be sent.";
    InvitationSent(InvitationFacts.invitation_id) "accounts" => [EVENTS], Personal, Workspace, "Someone was invited.";
    InvitationAccepted(InvitationFacts.invitation_id) "accounts" => [EVENTS], Personal, Workspace, "They have joined.";
    InvitationUnaccepted(InvitationFacts.invitation_id) "dispatcher" => [EVENTS], Personal, Workspace, "It is still open after 2 hours.";
    RetentionChanged(RetentionFacts.workspace_id) "accounts" => [EVENTS], Plant, Workspace, "A workspace's retention was set, changed or turned off.";
    UserSignedIn(UserFacts.user_id) "accounts" => [EVENTS], Personal, Instance, "A session began, or was used again after 12 hours.";
    SignedInFromNewNetwork(UserFacts.user_id) "accounts" => [EVENTS], Personal, Instance, "The user had not signed in from that network.";
    UserInactive(UserFacts.user_id) "dispatcher" => [EVENTS], Personal, Instance, "5 days have passed since `UserSignedIn`.";
    UserChanged(ProfileFacts.user_id) "accounts" => [USER_EVENTS], Personal, Nobody, "A user was created, renamed, blocked, unblocked or deleted.";
    UserDeleted(UserFacts.user_id) "accounts" => [EVENTS], Personal, Nobody, "An account is gone.";
    PasswordResetRequested(ResetFacts.user_id) "accounts" => [EVENTS], Personal, Nobody, "A user asked for a link to set a password.";
    PhoneCodeRequested(OneTimeMessageFacts.letter_id) "accounts" => [EVENTS], Personal, Nobody, "A user gave a phone number.";
    FeedbackSent(OneTimeMessageFacts.letter_id) "accounts" => [EVENTS], Personal, Instance, "Someone wrote to support.";
    CrashReported(OneTimeMessageFacts.letter_id) "accounts" => [EVENTS], Personal, Instance, "A client reported its crash.";
    ChannelTested(ChannelFacts.channel_id) "dispatcher" => [EVENTS], Plant, Nobody, "An admin asked for a test send.";
    WorkspaceEvent(WorkspaceEventFacts.root_id) "dispatcher" => [EVENTS], Own, Nobody, "An event of a workspace's own type. Actions and receivers know it by that type's name.";
}

impl Fact {
    /// The report to attach to a mail about this event.
    pub fn document(&self) -> Option<&ReportFacts> {
        match self {
            Self::StatementIssued(report) | Self::DeclarationIssued(report) => Some(report),
            _ => None,
        }
    }

    pub fn report(&self) -> Option<&ReportFacts> {
        match self {
            Self::ReportChanged(report)
            | Self::ReportWithdrawn(report)
            | Self::ReportRejected(report)
            | Self::ReportFailed(report) => Some(report),
            _ => self.document(),
        }
    }

    pub fn alert(&self) -> Option<&AlertFacts> {
        match self {
            Self::AlertRaised(alert)
            | Self::AlertResolved(alert)
            | Self::AlertAcknowledged(alert)
            | Self::AlertReminded(alert)
            | Self::AlertEscalated(alert) => Some(alert),
            _ => None,
        }
    }
}
