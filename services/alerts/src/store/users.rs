//! The table `users`, which is a copy of the names in accounts.

use contracts::{Changes, ProfileFacts};
use sqlx::{PgPool, Result, query, query_scalar};

pub async fn version(pool: &PgPool) -> Result<i64> {
    query_scalar!("SELECT users_version FROM alerts.progress").fetch_one(pool).await
}

/// Applies a page, unless another process has advanced the copy since `after`. The first page has
/// every user, so one that it lacks was deleted.
pub async fn apply(
    pool: &PgPool,
    after: i64,
    changes: &Changes<Vec<ProfileFacts>>,
) -> anyhow::Result<()> {
    query!(
        r#"WITH advanced AS (UPDATE alerts.progress SET users_version = $2 WHERE users_version = $1 RETURNING 1),
                page AS (SELECT * FROM jsonb_to_recordset($3) AS ("userId" uuid, "sourceVersion" int, name text, blocked bool)),
                deleted AS (UPDATE alerts.users SET name = NULL FROM advanced WHERE $1 = 0 AND id NOT IN (SELECT "userId" FROM page))
           INSERT INTO alerts.users SELECT page.* FROM page, advanced
           ON CONFLICT (id) DO UPDATE SET source_version = excluded.source_version, name = excluded.name, blocked = excluded.blocked"#,
        after,
        changes.version,
        serde_json::to_value(&changes.items)?
    )
    .execute(pool)
    .await?;
    Ok(())
}
