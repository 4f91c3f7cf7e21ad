pub mod devices;
pub mod groups;

use sqlx::{PgPool, PgTransaction, Result, query_scalar};

/// A transaction that changes groups or devices. Other writers wait until it ends.
pub struct Change {
    pub transaction: PgTransaction<'static>,
    number: i64,
}

impl Change {
    pub async fn begin(pool: &PgPool) -> Result<Self> {
        let mut transaction = pool.begin().await?;
        let next = query_scalar!("UPDATE ingest.changes SET latest = latest + 1 RETURNING latest");
        Ok(Self { number: next.fetch_one(&mut *transaction).await?, transaction })
    }
}

pub async fn latest_change(pool: &PgPool) -> Result<i64> {
    query_scalar!("SELECT latest FROM ingest.changes").fetch_one(pool).await
}
