//! The routes that manage actions, and the checks of an action's terms.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{ActionId, CATALOGUE, EventScope, Member, Timestamp, WorkspaceId};
use errors::{Problem, Reply};
use platform::http::{
    Body, Engineer, Page, Paging, Path, Query, check_misplaced, check_seconds, created,
};
use sqlx::PgConnection;
use uuid::Uuid;

use super::channels;
use crate::model::{Action, ActionTerms, Audience};
use crate::store::{actions as store, event_types};
use crate::text::template;
use crate::{AppState, Dispatcher};

const MAX_ACTIONS: i64 = 1000;

/// The workspace that would own an action on this event, or `None` for the instance.
fn owner(member: Member, event: &str) -> Reply<Option<WorkspaceId>> {
    match CATALOGUE.iter().find(|entry| entry.name == event).map(|entry| entry.scope) {
        None | Some(EventScope::Workspace) => Ok(Some(member.workspace)),
        Some(EventScope::Instance) if member.instance_admin => Ok(None),
        Some(EventScope::Instance) => {
            Err(Problem::forbidden("only the instance administrator adds actions to users' events"))
        }
        Some(EventScope::Nobody) => Err(Problem::invalid("event", "this event takes no actions")),
    }
}

async fn check_filters(dispatcher: &Dispatcher, member: Member, terms: &ActionTerms) -> Reply<()> {
    let is_about = |aggregate| {
        CATALOGUE.iter().any(|entry| entry.name == terms.event.0 && entry.ordered_by == aggregate)
    };
    let is_alert = is_about("alert_id");
    let misplaced = [("groupId", terms.group_id.is_some() && !is_alert && !is_about("report_id"))];
    check_misplaced(&misplaced, "is only for the events of alerts and reports")?;
    let misplaced = [
        ("ruleId", terms.rule_id.is_some() && !is_alert),
        ("minSeverity", terms.min_severity.is_some() && !is_alert),
    ];
    check_misplaced(&misplaced, "is only for the events of alerts")?;
    if let Some(id) = terms.group_id
        && dispatcher.ingest.group_record(member, id).await?.is_none()
    {
        return Err(Problem::not_found("group").at("groupId"));
    }
    if let Some(id) = terms.rule_id
        && !dispatcher.alerts.has_rule(member, id).await?
    {
        return Err(Problem::not_found("alert rule").at("ruleId"));
    }
    Ok(())
}

async fn check_types(transaction: &mut PgConnection, member: Member, action: &Action) -> Reply<()> {
    let ActionTerms { event, then, .. } = &action.terms.0;
    if !CATALOGUE.iter().any(|entry| entry.name == event.0)
        && !event_types::exists(&mut *transaction, member.workspace, &event.0).await?
    {
        let built_in = CATALOGUE.iter().filter(|entry| entry.scope == EventScope::Workspace);
        let names = Vec::from_iter(built_in.map(|entry| entry.name)).join(", ");
        let cause = format!("give a type that the workspace has registered, or one of {names}");
        return Err(Problem::invalid("event", cause));
    }
    if let Some(then) = then
        && (action.workspace_id.is_none()
            || !event_types::exists(transaction, member.workspace, &then.0).await?)
    {
        let cause = "give a type that the event's workspace has registered";
        return Err(Problem::invalid("then", cause));
    }
    Ok(())
}

async fn save(
    dispatcher: &Dispatcher,
    member: Member,
    id: ActionId,
    created_at: Timestamp,
    mut terms: ActionTerms,
) -> Reply<Action> {
    terms.other.allow_only(&["id", "workspaceId", "createdAt"])?;
    for (field, source) in [("template", &terms.template), ("subject", &terms.subject)] {
        template::check(source.as_deref().unwrap_or_default())
            .map_err(|cause| Problem::invalid(field, cause))?;
    }
    check_seconds("thenDelaySeconds", terms.then_delay_seconds, 0)?;
    let workspace_id = owner(member, &terms.event.0)?;
    let channel = channels::find(dispatcher, member, terms.channel_id).await;
    let channel = channel.map_err(|problem| problem.at("channelId"))?;
    if workspace_id.is_none() && channel.workspace_id.is_some() {
        return Err(Problem::invalid("channelId", "users' events go through shared channels only"));
    }
    if channel.medium.reaches_people() {
        let default = if workspace_id.is_some() { Audience::Admins } else { Audience::Actor };
        terms.to.get_or_insert(default);
    }
    dispatcher.check_audience(terms.to.as_ref(), channel.medium, workspace_id).await?;
    check_filters(dispatcher, member, &terms).await?;

    let action = Action { id, workspace_id, terms: terms.into(), created_at };
    let mut transaction = dispatcher.pool().begin().await?;
    store::lock(&mut transaction).await?;
    check_types(&mut transaction, member, &action).await?;
    store::save(&mut transaction, &action).await?;
    if store::has_loop(&mut transaction, workspace_id, &action.terms.event.0).await? {
        let cause = format!("this would make a loop: it leads back to {}", action.terms.event.0);
        return Err(Problem::invalid("then", cause));
    }
    let all = store::list(&mut *transaction, member, None, Uuid::nil(), MAX_ACTIONS + 1).await?;
    if all.len() as i64 > MAX_ACTIONS {
        return Err(Problem::conflict(format!("a workspace has at most {MAX_ACTIONS} actions")));
    }
    transaction.commit().await?;
    Ok(action)
}

async fn find(dispatcher: &Dispatcher, member: Member, id: ActionId) -> Reply<Action> {
    let found = store::list(dispatcher.pool(), member, Some(id), Uuid::nil(), 1).await?.pop();
    found.ok_or_else(|| Problem::not_found("action"))
}

/// Create an action
#[utoipa::path(post, path = "/api/v1/actions", tag = "Notifications", request_body = ActionTerms,
    responses((status = 201, description = "The action", body = Action)))]
pub async fn create_action(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Body(terms): Body<ActionTerms>,
) -> Reply<Response> {
    let clock = &dispatcher.runtime.clock;
    save(&dispatcher, member, clock.new_id(), clock.now(), terms).await.map(created)
}

/// List actions
#[utoipa::path(get, path = "/api/v1/actions", tag = "Notifications", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Action>)))]
pub async fn list_actions(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Action>>> {
    let actions =
        store::list(dispatcher.pool(), member, None, paging.after_id()?, paging.rows()?).await?;
    paging.page(actions, |action| action.id)
}

/// Read an action
#[utoipa::path(get, path = "/api/v1/actions/{id}", tag = "Notifications", responses((status = 200, description = "The action", body = Action)))]
pub async fn get_action(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<ActionId>,
) -> Reply<Json<Action>> {
    find(&dispatcher, member, id).await.map(Json)
}

/// Replace an action
#[utoipa::path(put, path = "/api/v1/actions/{id}", tag = "Notifications", request_body = ActionTerms,
    responses((status = 200, description = "The action", body = Action)))]
pub async fn replace_action(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<ActionId>,
    Body(terms): Body<ActionTerms>,
) -> Reply<Json<Action>> {
    let created_at = find(&dispatcher, member, id).await?.created_at;
    save(&dispatcher, member, id, created_at, terms).await.map(Json)
}

/// Delete an action
#[utoipa::path(delete, path = "/api/v1/actions/{id}", tag = "Notifications", responses((status = 204, description = "Deleted")))]
pub async fn delete_action(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<ActionId>,
) -> Reply<StatusCode> {
    find(&dispatcher, member, id).await?;
    store::delete(dispatcher.pool(), id).await?;
    Ok(StatusCode::NO_CONTENT)
}
