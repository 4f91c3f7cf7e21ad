use contracts::{CommentId, Timestamp, UserId};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub id: CommentId,
    /// The alert or the dataset.
    pub subject_id: Uuid,
    pub parent_id: Option<CommentId>,
    /// 1 at the top of a thread, and at most 6.
    pub depth: i32,
    /// Null for a token of the workspace, a deleted account and a hidden comment.
    pub author_id: Option<UserId>,
    pub author_name: Option<String>,
    /// Null while it is hidden.
    pub text: Option<String>,
    /// It was deleted, or its author is blocked. It stays in the list for the sake of its replies.
    pub hidden: bool,
    pub created_at: Timestamp,
    pub edited_at: Option<Timestamp>,
    #[serde(skip)]
    pub path: Vec<Uuid>,
}
