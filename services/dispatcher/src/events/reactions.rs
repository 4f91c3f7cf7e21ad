//! What the dispatcher does for each event, before any action that users have added.

use contracts::{
    AlertFacts, CommentFacts, Event, Fact, OneTimeMessageId, ReportFacts, Severity, SubjectKind,
    UserId,
};
use uuid::Uuid;

use crate::model::{Audience, Budget, Medium};

const UNACCEPTED_SECONDS: i32 = 2 * 3600;
const INACTIVE_SECONDS: i32 = 5 * 86_400;

#[derive(Default)]
pub struct Reaction {
    /// The default templates. The text must stand alone, since an SMS has no subject.
    pub subject: &'static str,
    pub text: &'static str,
    pub link_path: Option<String>,
    /// Who is told even without an action.
    pub audiences: Vec<Audience>,
    pub medium: Medium,
    pub budget: Budget,
    /// Its private part, which is fetched for each attempt.
    pub one_time_message: Option<OneTimePart>,
    /// The dataset or group whose followers it concerns.
    pub followed_id: Option<Uuid>,
    /// Who must not be told of their own doing.
    pub excluded_user: Option<UserId>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Copy)]
pub enum OneTimePart {
    /// A link or a code. It goes to its own address through a shared channel, and nowhere else.
    Secret(OneTimeMessageId),
    Support(OneTimeMessageId),
}

pub enum Effect {
    SetTimer {
        key: String,
        seconds: i32,
        fact: Box<Fact>,
    },
    CancelTimer {
        key: String,
    },
    /// Gives what still waits for this aggregate another try, so that it comes before this event.
    RetryWaiting,
    ForgetUser {
        user: UserId,
        timer: String,
    },
}

fn invitation_timer(id: OneTimeMessageId) -> String {
    format!("invitation {id}")
}

fn absence_timer(user: UserId) -> String {
    format!("absence {user}")
}

fn page(event: &Event, section: &str, id: Uuid) -> Option<String> {
    event.owner_id.map(|workspace| format!("/{section}/{id}?workspace={workspace}"))
}

fn saying(subject: &'static str, text: &'static str) -> Reaction {
    Reaction { subject, text, ..Reaction::default() }
}

fn of_alert(
    event: &Event,
    alert: &AlertFacts,
    notifies_followers: bool,
    words: Reaction,
) -> Reaction {
    let is_end = matches!(event.fact, Fact::AlertResolved(_));
    Reaction {
        link_path: page(event, "alerts", alert.alert_id.0),
        audiences: [
            notifies_followers.then_some(Audience::Followers),
            (is_end && alert.escalated).then_some(Audience::Admins),
        ]
        .into_iter()
        .flatten()
        .collect(),
        budget: if alert.severity == Severity::Critical {
            Budget::Critical
        } else {
            Budget::Ordinary
        },
        followed_id: Some(alert.group_id.0),
        ..words
    }
}

fn of_comment(event: &Event, comment: &CommentFacts) -> Reaction {
    let section = if comment.subject_kind == SubjectKind::Alert { "alerts" } else { "datasets" };
    let concerned = [comment.subject_owner_id, comment.parent_author_id];
    Reaction {
        link_path: page(event, section, comment.subject_id),
        audiences: concerned.into_iter().flatten().map(Audience::User).collect(),
        followed_id: Some(comment.subject_id),
        excluded_user: event.actor().user_id,
        ..saying(
            "New comment on {{ data.subjectName }}",
            "There is a new comment on the {{ data.subjectKind }} \"{{ data.subjectName }}\".",
        )
    }
}

fn of_report(
    event: &Event,
    report: &ReportFacts,
    subject: &'static str,
    text: &'static str,
) -> Reaction {
    Reaction {
        link_path: page(event, "reports", report.report_id.0),
        followed_id: report.group_id.map(|group| group.0),
        ..saying(subject, text)
    }
}

fn for_requester(report: &ReportFacts, words: Reaction) -> Reaction {
    Reaction {
        audiences: vec![report.requester_id.map_or(Audience::Admins, Audience::User)],
        ..words
    }
}

fn secret(id: OneTimeMessageId, words: Reaction) -> Reaction {
    Reaction { one_time_message: Some(OneTimePart::Secret(id)), ..words }
}

fn for_support(id: OneTimeMessageId, subject: &'static str) -> Reaction {
    let text = "Client: {{ actor.agent or 'unknown' }}{% if actor.platform %} on {{ actor.platform }}{% endif %}";
    Reaction {
        one_time_message: Some(OneTimePart::Support(id)),
        audiences: vec![Audience::Support],
        ..saying(subject, text)
    }
}

const STILL_FIRING: &str = "{{ data.groupName }}: still not acknowledged. {{ data.summary }}, since {{ data.since|local(data.timeZone) }}.";
const INVITED: &str = "You are invited to \"{{ data.workspaceName }}\" on HeatBalance, with the role {{ data.role }}. The link works once, within 7 days.";
const RETENTION_CHANGED: &str = "The retention of \"{{ data.workspaceName }}\" was changed \
    from {% if data.previousDays %}{{ data.previousDays }} days{% else %}off{% endif %} \
    to {% if data.days %}{{ data.days }} days{% else %}off{% endif %}.\
    {% if data.startsAt %} From {{ data.startsAt|local }} on, older readings and runs are removed for good. \
    Until then an admin can see what would go, and change it back.{% endif %}";

pub fn reaction_to(event: &Event) -> Reaction {
    match &event.fact {
        Fact::AlertRaised(alert) => of_alert(
            event,
            alert,
            true,
            saying(
                "[{{ data.severity }}] {{ data.groupName }}: {{ data.ruleName }}",
                "{{ data.groupName }}: {{ data.summary }}, since {{ data.since|local(data.timeZone) }}.",
            ),
        ),
        Fact::AlertResolved(alert) => of_alert(
            event,
            alert,
            true,
            Reaction {
                effect: Some(Effect::RetryWaiting),
                ..saying(
                    "[resolved] {{ data.groupName }}: {{ data.ruleName }}",
                    "{{ data.groupName }}: resolved. {{ data.summary }}. It began at {{ data.since|local(data.timeZone) }}.",
                )
            },
        ),
        Fact::AlertAcknowledged(alert) => of_alert(
            event,
            alert,
            false,
            saying(
                "[acknowledged] {{ data.groupName }}: {{ data.ruleName }}",
                "{{ data.groupName }}: acknowledged. {{ data.summary }}, since {{ data.since|local(data.timeZone) }}.",
            ),
        ),
        Fact::AlertReminded(alert) => Reaction {
            budget: Budget::Reminder,
            ..of_alert(
                event,
                alert,
                true,
                saying("[reminder] {{ data.groupName }}: {{ data.ruleName }}", STILL_FIRING),
            )
        },
        Fact::AlertEscalated(alert) => Reaction {
            audiences: vec![Audience::Admins],
            ..of_alert(
                event,
                alert,
                false,
                saying("[escalated] {{ data.groupName }}: {{ data.ruleName }}", STILL_FIRING),
            )
        },
        Fact::CommentAdded(comment) => of_comment(event, comment),
        Fact::DatasetPublished(dataset) => Reaction {
            link_path: page(event, "datasets", dataset.dataset_id.0),
            audiences: vec![Audience::Followers],
            followed_id: Some(dataset.dataset_id.0),
            ..saying(
                "{{ data.name }}: version {{ data.version }}",
                "The dataset \"{{ data.name }}\", first published at {{ data.firstPublishedAt|local }}, now has version {{ data.version }}.",
            )
        },
        Fact::StatementIssued(report) | Fact::DeclarationIssued(report) => of_report(
            event,
            report,
            "{{ data.title }}",
            "{{ data.title }} has been issued.{% if data.replacesId %} It supersedes the report {{ data.replacesId }}.{% endif %}",
        ),
        Fact::ReportWithdrawn(report) => of_report(
            event,
            report,
            "[withdrawn] {{ data.title }}",
            "{{ data.title }} is withdrawn. {{ data.cause }}",
        ),
        Fact::ReportChanged(report) => for_requester(
            report,
            of_report(
                event,
                report,
                "[changed] {{ data.title }}",
                "{{ data.title }} no longer agrees with the history: late data or a recomputation has changed its period. You can reissue it.",
            ),
        ),
        Fact::ReportRejected(report) => for_requester(
            report,
            of_report(
                event,
                report,
                "[rejected] {{ data.title }}",
                "{{ data.title }} was rejected by its receiver: {{ data.cause }}",
            ),
        ),
        Fact::ReportFailed(report) => for_requester(
            report,
            of_report(
                event,
                report,
                "[failed] {{ data.title }}",
                "{{ data.title }} failed: {{ data.cause }}",
            ),
        ),
        Fact::InvitationSent(invitation) => Reaction {
            effect: Some(Effect::SetTimer {
                key: invitation_timer(invitation.invitation_id),
                seconds: UNACCEPTED_SECONDS,
                fact: Fact::InvitationUnaccepted(invitation.clone()).into(),
            }),
            ..secret(
                invitation.invitation_id,
                saying("Join {{ data.workspaceName }} on HeatBalance", INVITED),
            )
        },
        Fact::InvitationUnaccepted(invitation) => secret(
            invitation.invitation_id,
            saying("Still open: the invitation to {{ data.workspaceName }}", INVITED),
        ),
        Fact::InvitationAccepted(invitation) => Reaction {
            effect: Some(Effect::CancelTimer { key: invitation_timer(invitation.invitation_id) }),
            ..saying(
                "{{ data.workspaceName }} has a new member",
                "An invitation to \"{{ data.workspaceName }}\", with the role {{ data.role }}, was accepted.",
            )
        },
        Fact::RetentionChanged(retention) => Reaction {
            link_path: Some(format!("/retention?workspace={}", retention.workspace_id)),
            audiences: vec![Audience::Admins],
            ..saying(
                "{{ data.workspaceName }}: retention {% if data.days %}of {{ data.days }} days{% else %}is off{% endif %}",
                RETENTION_CHANGED,
            )
        },
        Fact::UserSignedIn(user) => Reaction {
            effect: Some(Effect::SetTimer {
                key: absence_timer(user.user_id),
                seconds: INACTIVE_SECONDS,
                fact: Fact::UserInactive(user.clone()).into(),
            }),
            ..saying("A sign-in to HeatBalance", "There was a sign-in at {{ timestamp|local }}.")
        },
        Fact::SignedInFromNewNetwork(user) => Reaction {
            link_path: Some("/forgot-password".into()),
            audiences: vec![Audience::User(user.user_id)],
            ..saying(
                "A sign-in from a new network",
                "Your HeatBalance account was signed in to from {{ actor.address }} at {{ timestamp|local }}, with {{ actor.agent or 'an unknown program' }}. If that was not you, set a new password.",
            )
        },
        Fact::UserInactive(user) => Reaction {
            link_path: Some("/sign-in".into()),
            audiences: vec![Audience::User(user.user_id)],
            ..saying(
                "5 days since you were last in HeatBalance",
                "You have not been in HeatBalance for 5 days. See how your units have done since.",
            )
        },
        Fact::UserDeleted(user) => Reaction {
            effect: Some(Effect::ForgetUser {
                user: user.user_id,
                timer: absence_timer(user.user_id),
            }),
            ..Reaction::default()
        },
        // It is for alerts, and is not routed here.
        Fact::UserChanged(_) => Reaction::default(),
        Fact::PasswordResetRequested(reset) => Reaction {
            budget: Budget::Reset,
            ..secret(
                reset.letter_id,
                saying(
                    "Set a new HeatBalance password",
                    "Someone at {{ actor.address }} asked to set a new password for your account. The link works once, within an hour. If that was not you, do nothing.",
                ),
            )
        },
        Fact::PhoneCodeRequested(code) => Reaction {
            medium: Medium::Phone,
            budget: Budget::Reset,
            ..secret(
                code.letter_id,
                saying("Your code", "Your HeatBalance code, valid for 10 minutes:"),
            )
        },
        Fact::FeedbackSent(message) => for_support(message.letter_id, "Feedback on HeatBalance"),
        Fact::CrashReported(message) => {
            for_support(message.letter_id, "A HeatBalance client crashed")
        }
        Fact::ChannelTested(_) => {
            saying("A test from HeatBalance", "The channel \"{{ data.channelName }}\" works.")
        }
        Fact::WorkspaceEvent(_) => saying(
            "{{ type }}",
            "{{ type }}{% for name in data %}\n{{ name }}: {{ data[name] }}{% endfor %}",
        ),
    }
}
