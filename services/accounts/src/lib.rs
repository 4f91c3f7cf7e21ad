//! Workspaces, roles and API tokens.

mod store;
mod tokens;
mod workspaces;

use axum::Router;
use axum::routing::get;
use contracts::{Caller, Role};
use platform::{Runtime, retention, secrets};
use sqlx::migrate::Migrator;
pub use tokens::TOKEN_PREFIX;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

fn routes() -> OpenApiRouter<Runtime> {
    OpenApiRouter::default()
        .routes(routes!(workspaces::create_workspace, workspaces::list_workspaces))
        .routes(routes!(workspaces::get_workspace, workspaces::update_workspace))
        .routes(routes!(tokens::create_token, tokens::list_tokens))
        .routes(routes!(tokens::get_token, tokens::update_token, tokens::revoke_token))
        .route(&format!("{}/{{hash}}", Caller::LOOKUP_PATH), get(tokens::identify))
        .route(retention::PATH, get(workspaces::list_retentions))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(runtime: &Runtime) -> Router {
    routes().with_state(runtime.clone()).into()
}

/// Makes `token` an instance administrator's, in the first workspace, unless it is known already.
pub async fn register_administrator(runtime: &Runtime, token: &str) -> anyhow::Result<()> {
    let clock = &runtime.clock;
    let mut transaction = runtime.database.begin().await?;
    let workspace_id = match store::lock_first_workspace(&mut transaction).await? {
        Some(first) => first,
        None => {
            let first = workspaces::Workspace {
                id: clock.new_id(),
                name: "Plant".into(),
                retention_days: None,
                created_at: clock.now(),
            };
            store::insert_workspace(&mut transaction, &first).await?;
            first.id
        }
    };
    let administrator = tokens::Token {
        id: clock.new_id(),
        workspace_id,
        name: "Instance administrator".into(),
        role: Role::Admin,
        instance_admin: true,
        created_at: clock.now(),
    };
    store::insert_token(&mut transaction, &administrator, &secrets::hash(token)).await?;
    Ok(transaction.commit().await?)
}
