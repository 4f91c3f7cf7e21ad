//! Records each change by a user or an API token in the audit log, before it is forwarded.

use anyhow::Context;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use clients::AccountsClient;
use contracts::{AuditedChange, AuditedOutcome, Caller, WorkspaceId};
use errors::Outage;
use platform::http::AUDIT_ENTRY_HEADER;
use serde::Deserialize;
use uuid::Uuid;

/// Suffixes of the routes that change no set-up, and so are not audited.
const UNAUDITED_ROUTES: [&str; 8] = [
    "/calculations",
    "previews",
    "/what-if",
    "/events",
    "/feedback",
    "/crash-reports",
    "/follows",
    "/follows/{id}",
];
const MAX_ANSWER_BYTES: usize = 4 << 20;

/// Describes the request for the audit log, or gives `None` if it is not audited.
pub fn change_by(caller: Caller, route: &str, request: &Request) -> Option<AuditedChange> {
    let member = match caller {
        Caller::Member(member) => Some(member),
        Caller::Unattached(_) => None,
        _ => return None,
    };
    if request.method().is_safe() || UNAUDITED_ROUTES.iter().any(|end| route.ends_with(end)) {
        return None;
    }
    let mut segments = route.split('/').zip(request.uri().path().split('/'));
    let subject = segments.find(|(name, _)| *name == "{id}").and_then(|(_, id)| id.parse().ok());
    // It is logged in the workspace that it affects. Users and the instance belong to none.
    let workspace = member.and_then(|member| match route.split('/').nth(3) {
        Some("me" | "users" | "admin") => None,
        Some("workspaces") if member.instance_admin => subject.map(WorkspaceId),
        _ => Some(member.workspace),
    });
    Some(AuditedChange {
        workspace,
        user: caller.user(),
        token: member.and_then(|member| member.token),
        by_instance_admin: member.is_some_and(|member| member.instance_admin),
        action: format!("{} {route}", request.method()),
        subject,
    })
}

pub struct AuditEntry<'a> {
    accounts: &'a AccountsClient,
    id: Uuid,
}

#[derive(Deserialize)]
struct Created {
    #[serde(alias = "runId")]
    id: Uuid,
}

impl<'a> AuditEntry<'a> {
    /// Creates the entry, and names it in a header so that the handler can add values to it.
    pub async fn begin(
        accounts: &'a AccountsClient,
        change: AuditedChange,
        headers: &mut HeaderMap,
    ) -> anyhow::Result<Self> {
        let id = accounts.begin_audit_entry(&change).await?;
        headers.insert(AUDIT_ENTRY_HEADER, id.to_string().try_into()?);
        Ok(Self { accounts, id })
    }

    pub async fn finish(self, response: Response) -> anyhow::Result<Response> {
        let (head, body) = response.into_parts();
        let body =
            axum::body::to_bytes(body, MAX_ANSWER_BYTES).await.context(Outage("a service"))?;
        let creates = [StatusCode::CREATED, StatusCode::ACCEPTED].contains(&head.status);
        let created =
            serde_json::from_slice(&body).ok().filter(|_| creates).map(|Created { id }| id);
        // The change has been made even if this fails. Its entry then has no outcome.
        let outcome = AuditedOutcome { status: head.status.as_u16(), created };
        self.accounts.finish_audit_entry(self.id, &outcome).await.ok();
        Ok(Response::from_parts(head, body.into()))
    }
}
