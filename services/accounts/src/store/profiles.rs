//! The table `profiles`, which is the change feed of users' names.

use contracts::{Changes, ProfileFacts};
use platform::ChangeCounter;
use sqlx::{PgConnection, PgPool, Result, query, query_as};

const CHANGES: ChangeCounter = ChangeCounter("accounts");

/// It locks the change counter, so take every other lock first.
pub async fn save(transaction: &mut PgConnection, profile: &ProfileFacts) -> Result<()> {
    let change = CHANGES.next(transaction).await?;
    query!(
        "INSERT INTO accounts.profiles VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (user_id) DO UPDATE SET source_version = $2, name = $3, blocked = $4, change = $5",
        profile.user_id.0,
        profile.source_version,
        profile.name,
        profile.blocked,
        change
    )
    .execute(transaction)
    .await
    .map(drop)
}

/// All changes make one page, so the page after the version 0 has every user.
pub async fn changes(pool: &PgPool, after: i64) -> anyhow::Result<Changes<Vec<ProfileFacts>>> {
    let select = query_as!(
        ProfileFacts,
        "SELECT user_id, source_version, name, blocked FROM accounts.profiles WHERE change > $1",
        after
    );
    CHANGES.page(pool, after, i64::MAX, async |_| Ok(select.fetch_all(pool).await?)).await
}
