//! The SQL of the ingest service.

pub mod devices;
pub mod groups;

use contracts::{ChangedDevice, ChangedGroup, FILE_SENSOR_TYPE, GroupChanges, WorkspaceId};
use sqlx::{PgPool, PgTransaction, Result, query, query_as, query_scalar};

const MAX_CHANGES_IN_ANSWER: i64 = 1000;

/// A transaction that changes groups or devices. Other writers wait until it ends.
pub struct Change {
    pub transaction: PgTransaction<'static>,
    /// Its position among all changes, by which replicas find what is new.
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

/// Lists the groups and devices that changed after a change number. Devices for files count as deleted.
pub async fn group_changes(pool: &PgPool, after: i64) -> Result<GroupChanges> {
    let change = latest_change(pool).await?.min(after + MAX_CHANGES_IN_ANSWER);
    let groups = query_as!(
        ChangedGroup,
        "SELECT id, workspace_id AS workspace, name, time_zone, deleted FROM ingest.groups WHERE change > $1 AND change <= $2",
        after,
        change
    );
    let devices = query_as!(
        ChangedDevice,
        r#"SELECT id, group_id AS "group", name, deleted OR sensor_type IS NOT DISTINCT FROM $3 AS "deleted!"
           FROM ingest.devices WHERE change > $1 AND change <= $2"#,
        after,
        change,
        FILE_SENSOR_TYPE
    );
    Ok(GroupChanges {
        change,
        groups: groups.fetch_all(pool).await?,
        devices: devices.fetch_all(pool).await?,
    })
}

pub async fn erase(pool: PgPool, workspace: WorkspaceId) -> anyhow::Result<()> {
    query!(
        "WITH gone AS (DELETE FROM ingest.groups WHERE workspace_id = $1 RETURNING id),
              devices AS (DELETE FROM ingest.devices WHERE group_id IN (SELECT id FROM gone))
         DELETE FROM ingest.configurations WHERE group_id IN (SELECT id FROM gone)",
        workspace.0
    )
    .execute(&pool)
    .await?;
    Ok(())
}
