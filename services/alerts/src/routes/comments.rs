//! The routes for comments on alerts and datasets.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{
    Actor, AlertId, CommentFacts, CommentId, DatasetId, Fact, Member, Role, SubjectKind, UserId,
};
use domain::Dataset;
use errors::{Problem, Reply};
use platform::http::{
    Body, Engineer, OtherFields, Page, Paging, Path, Query, RequestActor, Viewer, check_text,
    created,
};
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::store::comments::{self as store, Comment};
use crate::{Alerts, AppState};

const MAX_DEPTH: usize = 6;
const MAX_CHARS: usize = 10_000;
const READ_ONLY_FIELDS: [&str; 8] =
    ["id", "subjectId", "depth", "authorId", "authorName", "hidden", "createdAt", "editedAt"];

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommentDraft {
    /// Plain text, up to 10,000 characters.
    text: String,
    /// The comment that this one answers.
    parent_id: Option<CommentId>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

impl CommentDraft {
    fn check(&self) -> Reply<()> {
        self.other.allow_only(&READ_ONLY_FIELDS)?;
        if self.text.trim().is_empty() {
            return Err(Problem::invalid("text", "is empty"));
        }
        check_text(&self.text, MAX_CHARS).map_err(|cause| Problem::invalid("text", cause))
    }
}

/// The alert or dataset that comments are about.
struct Subject {
    kind: SubjectKind,
    id: Uuid,
    name: String,
    owner: Option<UserId>,
}

impl Subject {
    async fn alert(alerts: &Alerts, member: Member, id: AlertId) -> Reply<Self> {
        let alert = super::alerts::find(alerts.pool(), member.workspace, id).await?;
        let name = format!("{}: {}", alert.facts.group_name, alert.facts.rule_name);
        Ok(Self { kind: SubjectKind::Alert, id: id.0, name, owner: alert.owner })
    }

    async fn dataset(alerts: &Alerts, member: Member, id: DatasetId) -> Reply<Self> {
        let dataset = alerts.datasets.dataset(member, id).await?;
        let Dataset { name, created_by, .. } =
            dataset.ok_or_else(|| Problem::not_found("dataset"))?;
        Ok(Self { kind: SubjectKind::Dataset, id: id.0, name, owner: created_by })
    }

    async fn add(
        self,
        alerts: &Alerts,
        member: Member,
        actor: &Actor,
        draft: CommentDraft,
    ) -> Reply<Response> {
        draft.check()?;
        let mut path = Vec::new();
        let mut parent_author_id = None;
        if let Some(id) = draft.parent_id {
            let parent = store::find(alerts.pool(), member.workspace, id).await?;
            let parent = parent.filter(|parent| parent.subject_id == self.id);
            let parent = parent.ok_or_else(|| Problem::not_found("comment here").at("parentId"))?;
            path = parent.path;
            parent_author_id = parent.author_id;
        }
        if path.len() == MAX_DEPTH {
            let cause =
                format!("a thread is at most {MAX_DEPTH} deep; answer the comment above it");
            return Err(Problem::invalid("parentId", cause));
        }
        let comment_id: CommentId = alerts.runtime.clock.new_id();
        path.push(comment_id.0);
        let mut transaction = alerts.pool().begin().await?;
        store::insert(&mut transaction, member, self.id, &path, &draft.text, alerts.now()).await?;
        let added = Fact::CommentAdded(CommentFacts {
            comment_id,
            subject_kind: self.kind,
            subject_id: self.id,
            subject_name: self.name,
            subject_owner_id: self.owner,
            parent_author_id,
        });
        alerts.outbox.announce(&mut transaction, Some(member.workspace), actor, added).await?;
        transaction.commit().await?;
        Ok(created(find(alerts, member, comment_id).await?))
    }

    async fn list(
        self,
        alerts: &Alerts,
        member: Member,
        paging: Paging,
    ) -> Reply<Json<Page<Comment>>> {
        let after = paging.after()?;
        let rows = paging.rows()?;
        let comments =
            store::list(alerts.pool(), member.workspace, None, Some(self.id), after, rows).await?;
        paging.page(comments, |comment| comment.id)
    }
}

async fn find(alerts: &Alerts, member: Member, id: CommentId) -> Reply<Comment> {
    let comment = store::find(alerts.pool(), member.workspace, id).await?;
    comment.ok_or_else(|| Problem::not_found("comment"))
}

/// Comment on an alert
#[utoipa::path(post, path = "/api/v1/alerts/{id}/comments", tag = "Comments", request_body = CommentDraft,
    responses((status = 201, description = "The comment", body = Comment)))]
pub async fn comment_on_alert(
    Engineer(member): Engineer,
    alerts: AppState,
    RequestActor(actor): RequestActor,
    Path(id): Path<AlertId>,
    Body(draft): Body<CommentDraft>,
) -> Reply<Response> {
    Subject::alert(&alerts, member, id).await?.add(&alerts, member, &actor, draft).await
}

/// List an alert's comments
#[utoipa::path(get, path = "/api/v1/alerts/{id}/comments", tag = "Comments", params(Paging),
    responses((status = 200, description = "Each reply follows its parent", body = Page<Comment>)))]
pub async fn list_alert_comments(
    Viewer(member): Viewer,
    alerts: AppState,
    Path(id): Path<AlertId>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Comment>>> {
    Subject::alert(&alerts, member, id).await?.list(&alerts, member, paging).await
}

/// Comment on a dataset
#[utoipa::path(post, path = "/api/v1/datasets/{id}/comments", tag = "Comments", request_body = CommentDraft,
    responses((status = 201, description = "The comment", body = Comment)))]
pub async fn comment_on_dataset(
    Engineer(member): Engineer,
    alerts: AppState,
    RequestActor(actor): RequestActor,
    Path(id): Path<DatasetId>,
    Body(draft): Body<CommentDraft>,
) -> Reply<Response> {
    Subject::dataset(&alerts, member, id).await?.add(&alerts, member, &actor, draft).await
}

/// List a dataset's comments
#[utoipa::path(get, path = "/api/v1/datasets/{id}/comments", tag = "Comments", params(Paging),
    responses((status = 200, description = "Each reply follows its parent", body = Page<Comment>)))]
pub async fn list_dataset_comments(
    Viewer(member): Viewer,
    alerts: AppState,
    Path(id): Path<DatasetId>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Comment>>> {
    Subject::dataset(&alerts, member, id).await?.list(&alerts, member, paging).await
}

/// Read a comment
#[utoipa::path(get, path = "/api/v1/comments/{id}", tag = "Comments",
    responses((status = 200, description = "The comment", body = Comment)))]
pub async fn get_comment(
    Viewer(member): Viewer,
    alerts: AppState,
    Path(id): Path<CommentId>,
) -> Reply<Json<Comment>> {
    find(&alerts, member, id).await.map(Json)
}

/// Change the text of my comment
#[utoipa::path(put, path = "/api/v1/comments/{id}", tag = "Comments", request_body = CommentDraft,
    responses((status = 200, description = "The comment", body = Comment)))]
pub async fn edit_comment(
    Engineer(member): Engineer,
    alerts: AppState,
    Path(id): Path<CommentId>,
    Body(draft): Body<CommentDraft>,
) -> Reply<Json<Comment>> {
    draft.check()?;
    let comment = find(&alerts, member, id).await?;
    if member.user.is_none() || comment.author_id != member.user {
        return Err(Problem::forbidden("only its author can change a comment"));
    }
    if draft.parent_id.is_some_and(|parent| Some(parent) != comment.parent_id) {
        return Err(Problem::invalid("parentId", "a comment cannot move"));
    }
    store::set_text(alerts.pool(), id, Some(&draft.text), alerts.now()).await?;
    find(&alerts, member, id).await.map(Json)
}

/// Delete a comment
///
/// For its author, or an admin. Its replies stay.
#[utoipa::path(delete, path = "/api/v1/comments/{id}", tag = "Comments", responses((status = 204, description = "Its text is gone")))]
pub async fn delete_comment(
    Engineer(member): Engineer,
    alerts: AppState,
    Path(id): Path<CommentId>,
) -> Reply<StatusCode> {
    let author = find(&alerts, member, id).await?.author_id;
    if member.role != Role::Admin && (member.user.is_none() || author != member.user) {
        return Err(Problem::forbidden("only its author or an admin can delete a comment"));
    }
    store::set_text(alerts.pool(), id, None, alerts.now()).await?;
    Ok(StatusCode::NO_CONTENT)
}
