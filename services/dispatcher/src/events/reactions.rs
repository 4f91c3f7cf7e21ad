//! The built-in reaction to each event: its default text, who is notified, and its timers.

use contracts::{
    AlertFacts, CommentFacts, Event, Fact, OneTimeMessageId, ReportFacts, Severity, SubjectKind,
    UserId,
};
use uuid::Uuid;

use crate::model::{Audience, Budget, Medium};

const INVITATION_REMINDER_SECONDS: i32 = 2 * 3600;
const INACTIVE_SECONDS: i32 = 5 * 86_400;

#[derive(Default)]
pub struct Reaction {
    /// The default templates. The text must stand alone, since an SMS has no subject.
    pub subject: &'static str,
    pub text: &'static str,
    pub link_path: Option<String>,
    /// Who is notified even without an action.
    pub audiences: Vec<Audience>,
    pub medium: Medium,
    pub budget: Budget,
    /// The private part of the message, which is fetched for each attempt.
    pub one_time_message: Option<OneTimePart>,
    /// The dataset or group whose followers it concerns.
    pub followed_id: Option<Uuid>,
    /// The user who caused the event, if they must not be notified of it.
    pub excluded_user: Option<UserId>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Copy)]
pub enum OneTimePart {
    /// A link or a code. It goes to its own address through a shared channel, and nowhere else.
    Secret(OneTimeMessageId),
    Support(OneTimeMessageId),
}

/// A change that commits together with the event.
pub enum Effect {
    SetTimer {
        key: String,
        seconds: i32,
        fact: Box<Fact>,
    },
    CancelTimer(String),
    /// Retries the waiting deliveries about the same subject now, so that they arrive before this event's.
    RetryWaiting,
    ForgetUser(UserId),
}

fn invitation_timer(id: OneTimeMessageId) -> String {
    format!("invitation {id}")
}

pub fn absence_timer(user: UserId) -> String {
    format!("absence {user}")
}

fn page_path(event: &Event, section: &str, id: Uuid) -> Option<String> {
    event.owner_id.map(|workspace| format!("/{section}/{id}?workspace={workspace}"))
}

fn message(subject: &'static str, text: &'static str) -> Reaction {
    Reaction { subject, text, ..Reaction::default() }
}

impl Reaction {
    fn to(mut self, audience: Audience) -> Self {
        self.audiences.push(audience);
        self
    }

    fn with_link(self, path: impl Into<String>) -> Self {
        Self { link_path: Some(path.into()), ..self }
    }

    fn with_effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    fn with_secret(self, id: OneTimeMessageId) -> Self {
        Self { one_time_message: Some(OneTimePart::Secret(id)), ..self }
    }

    fn about_alert(self, event: &Event, alert: &AlertFacts) -> Self {
        let is_critical = alert.severity == Severity::Critical;
        Self {
            link_path: page_path(event, "alerts", alert.alert_id.0),
            budget: if is_critical { Budget::Critical } else { Budget::Ordinary },
            followed_id: Some(alert.group_id.0),
            ..self
        }
    }

    fn about_report(self, event: &Event, report: &ReportFacts) -> Self {
        Self {
            link_path: page_path(event, "reports", report.report_id.0),
            followed_id: report.group_id.map(|group| group.0),
            ..self
        }
    }

    fn about_report_problem(self, event: &Event, report: &ReportFacts) -> Self {
        let requester = report.requester_id.map_or(Audience::Admins, Audience::User);
        self.about_report(event, report).to(requester)
    }
}

fn comment_added(event: &Event, comment: &CommentFacts) -> Reaction {
    let section = if comment.subject_kind == SubjectKind::Alert { "alerts" } else { "datasets" };
    let concerned = [comment.subject_owner_id, comment.parent_author_id];
    Reaction {
        subject: "New comment on {{ data.subjectName }}",
        text: "There is a new comment on the {{ data.subjectKind }} \"{{ data.subjectName }}\".",
        link_path: page_path(event, section, comment.subject_id),
        audiences: concerned.into_iter().flatten().map(Audience::User).collect(),
        followed_id: Some(comment.subject_id),
        excluded_user: event.actor().user_id,
        ..Reaction::default()
    }
}

fn for_support(id: OneTimeMessageId, subject: &'static str) -> Reaction {
    let text = "Client: {{ actor.agent or 'unknown' }}{% if actor.platform %} on {{ actor.platform }}{% endif %}";
    let reaction = message(subject, text).to(Audience::Support);
    Reaction { one_time_message: Some(OneTimePart::Support(id)), ..reaction }
}

const STILL_FIRING: &str = "{{ data.groupName }}: still not acknowledged. {{ data.summary }}, since {{ data.since|local(data.timeZone) }}.";
const INVITED: &str = "You are invited to \"{{ data.workspaceName }}\" on HeatBalance, with the role {{ data.role }}. The link works once, within 7 days.";
const DATASET_PUBLISHED: &str = "The dataset \"{{ data.name }}\", first published at {{ data.firstPublishedAt|local }}, now has version {{ data.version }}.";
const REPORT_CHANGED: &str = "{{ data.title }} no longer agrees with the history: late data or a recomputation has changed its period. You can reissue it.";
const RETENTION_CHANGED: &str = "The retention of \"{{ data.workspaceName }}\" was changed \
    from {% if data.previousDays %}{{ data.previousDays }} days{% else %}off{% endif %} \
    to {% if data.days %}{{ data.days }} days{% else %}off{% endif %}.\
    {% if data.startsAt %} From {{ data.startsAt|local }} on, older readings and runs are removed for good. \
    Until then an admin can see what would go, and change it back.{% endif %}";

pub fn reaction_to(event: &Event) -> Reaction {
    match &event.fact {
        Fact::AlertRaised(alert) => message(
            "[{{ data.severity }}] {{ data.groupName }}: {{ data.ruleName }}",
            "{{ data.groupName }}: {{ data.summary }}, since {{ data.since|local(data.timeZone) }}.",
        )
        .about_alert(event, alert)
        .to(Audience::Followers),
        Fact::AlertResolved(alert) => {
            let subject = "[resolved] {{ data.groupName }}: {{ data.ruleName }}";
            let text = "{{ data.groupName }}: resolved. {{ data.summary }}. It began at {{ data.since|local(data.timeZone) }}.";
            let reaction = message(subject, text).about_alert(event, alert).to(Audience::Followers);
            let reaction = reaction.with_effect(Effect::RetryWaiting);
            if alert.escalated { reaction.to(Audience::Admins) } else { reaction }
        }
        Fact::AlertAcknowledged(alert) => message(
            "[acknowledged] {{ data.groupName }}: {{ data.ruleName }}",
            "{{ data.groupName }}: acknowledged. {{ data.summary }}, since {{ data.since|local(data.timeZone) }}.",
        )
        .about_alert(event, alert),
        Fact::AlertReminded(alert) => {
            let subject = "[reminder] {{ data.groupName }}: {{ data.ruleName }}";
            let reaction = message(subject, STILL_FIRING).about_alert(event, alert);
            Reaction { budget: Budget::Reminder, ..reaction.to(Audience::Followers) }
        }
        Fact::AlertEscalated(alert) => {
            let subject = "[escalated] {{ data.groupName }}: {{ data.ruleName }}";
            message(subject, STILL_FIRING).about_alert(event, alert).to(Audience::Admins)
        }
        Fact::CommentAdded(comment) => comment_added(event, comment),
        Fact::DatasetPublished(dataset) => Reaction {
            subject: "{{ data.name }}: version {{ data.version }}",
            text: DATASET_PUBLISHED,
            link_path: page_path(event, "datasets", dataset.dataset_id.0),
            audiences: vec![Audience::Followers],
            followed_id: Some(dataset.dataset_id.0),
            ..Reaction::default()
        },
        Fact::StatementIssued(report) | Fact::DeclarationIssued(report) => {
            let text = "{{ data.title }} has been issued.{% if data.replacesId %} It supersedes the report {{ data.replacesId }}.{% endif %}";
            message("{{ data.title }}", text).about_report(event, report)
        }
        Fact::ReportWithdrawn(report) => {
            let text = "{{ data.title }} is withdrawn. {{ data.cause }}";
            message("[withdrawn] {{ data.title }}", text).about_report(event, report)
        }
        Fact::ReportChanged(report) => {
            message("[changed] {{ data.title }}", REPORT_CHANGED).about_report_problem(event, report)
        }
        Fact::ReportRejected(report) => {
            let text = "{{ data.title }} was rejected by its receiver: {{ data.cause }}";
            message("[rejected] {{ data.title }}", text).about_report_problem(event, report)
        }
        Fact::ReportFailed(report) => {
            let text = "{{ data.title }} failed: {{ data.cause }}";
            message("[failed] {{ data.title }}", text).about_report_problem(event, report)
        }
        Fact::InvitationSent(invitation) => {
            message("Join {{ data.workspaceName }} on HeatBalance", INVITED)
                .with_secret(invitation.invitation_id)
                .with_effect(Effect::SetTimer {
                    key: invitation_timer(invitation.invitation_id),
                    seconds: INVITATION_REMINDER_SECONDS,
                    fact: Fact::InvitationUnaccepted(invitation.clone()).into(),
                })
        }
        Fact::InvitationUnaccepted(invitation) => {
            message("Still open: the invitation to {{ data.workspaceName }}", INVITED)
                .with_secret(invitation.invitation_id)
        }
        Fact::InvitationAccepted(invitation) => message(
            "{{ data.workspaceName }} has a new member",
            "An invitation to \"{{ data.workspaceName }}\", with the role {{ data.role }}, was accepted.",
        )
        .with_effect(Effect::CancelTimer(invitation_timer(invitation.invitation_id))),
        Fact::RetentionChanged(retention) => message(
            "{{ data.workspaceName }}: retention {% if data.days %}of {{ data.days }} days{% else %}is off{% endif %}",
            RETENTION_CHANGED,
        )
        .with_link(format!("/retention?workspace={}", retention.workspace_id))
        .to(Audience::Admins),
        Fact::UserSignedIn(user) => {
            message("A sign-in to HeatBalance", "There was a sign-in at {{ timestamp|local }}.")
                .with_effect(Effect::SetTimer {
                    key: absence_timer(user.user_id),
                    seconds: INACTIVE_SECONDS,
                    fact: Fact::UserInactive(user.clone()).into(),
                })
        }
        Fact::SignedInFromNewNetwork(user) => message(
            "A sign-in from a new network",
            "Your HeatBalance account was signed in to from {{ actor.address }} at {{ timestamp|local }}, with {{ actor.agent or 'an unknown program' }}. If that was not you, set a new password.",
        )
        .with_link("/forgot-password")
        .to(Audience::User(user.user_id)),
        Fact::UserInactive(user) => message(
            "5 days since you were last in HeatBalance",
            "You have not been in HeatBalance for 5 days. See how your units have done since.",
        )
        .with_link("/sign-in")
        .to(Audience::User(user.user_id)),
        Fact::UserDeleted(user) => Reaction::default().with_effect(Effect::ForgetUser(user.user_id)),
        // This event is for the alerts service, and is not routed here.
        Fact::UserChanged(_) => Reaction::default(),
        Fact::PasswordResetRequested(reset) => {
            let text = "Someone at {{ actor.address }} asked to set a new password for your account. The link works once, within an hour. If that was not you, do nothing.";
            let reaction = message("Set a new HeatBalance password", text);
            Reaction { budget: Budget::Reset, ..reaction.with_secret(reset.letter_id) }
        }
        Fact::PhoneCodeRequested(code) => Reaction {
            medium: Medium::Phone,
            budget: Budget::Reset,
            ..message("Your code", "Your HeatBalance code, valid for 10 minutes:")
                .with_secret(code.letter_id)
        },
        Fact::FeedbackSent(feedback) => for_support(feedback.letter_id, "Feedback on HeatBalance"),
        Fact::CrashReported(crash) => for_support(crash.letter_id, "A HeatBalance client crashed"),
        Fact::ChannelTested(_) => {
            message("A test from HeatBalance", "The channel \"{{ data.channelName }}\" works.")
        }
        Fact::WorkspaceEvent(_) => message(
            "{{ type }}",
            "{{ type }}{% for name in data %}\n{{ name }}: {{ data[name] }}{% endfor %}",
        ),
    }
}
