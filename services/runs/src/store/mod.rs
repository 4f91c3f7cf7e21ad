pub mod digests;
pub mod history_changes;
pub mod mentions;
pub mod old_runs;
pub mod quarter_hours;
pub mod removals;

use contracts::{
    ConfigurationKey, DatasetId, GroupId, GroupKey, GroupRef, RunId, Timestamp, WorkspaceId,
};
use domain::Run;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, PgTransaction, Result, query, query_as, query_scalar};
use thermo::{CalculationType, Input};
use timeline::Table;

use crate::catalogue::{Constants, Setup};
use crate::history::{Filter, Position};

pub const BLOCKS: Table = Table("runs.blocks");

pub struct LockedGroup {
    pub key: GroupKey,
    /// Whether it can have a digest that is up to date.
    pub has_digests: bool,
    /// The revision that last removed runs.
    pub last_removal: i64,
    pub history_changed_at: Timestamp,
}

/// Locks those of the groups that are registered. Taking them in the order of their keys avoids
/// deadlock.
pub async fn lock_groups(
    transaction: &mut PgConnection,
    keys: &[GroupKey],
) -> Result<Vec<LockedGroup>> {
    query_as!(
        LockedGroup,
        r#"SELECT key, last_removal, history_changed_at, changed_from > 'epoch' AS "has_digests!" FROM runs.groups WHERE key = ANY($1) ORDER BY key FOR UPDATE"#,
        keys
    )
    .fetch_all(transaction)
    .await
}

/// Begins a transaction that holds the groups. A new group is
/// registered while none is held, since that cannot be in the order of the keys.
pub async fn hold_groups(
    pool: &PgPool,
    groups: impl Iterator<Item = GroupRef>,
) -> Result<(PgTransaction<'static>, Vec<LockedGroup>)> {
    let (keys, ids, owners): (Vec<_>, Vec<_>, Vec<_>) =
        groups.map(|group| (group.key, group.id.0, group.owner_id.0)).collect();
    let mut transaction = pool.begin().await?;
    let mut locked = lock_groups(&mut transaction, &keys).await?;
    if locked.len() < keys.len() {
        transaction.rollback().await?;
        query!(
            "INSERT INTO runs.groups SELECT * FROM unnest($1::int4[], $2::uuid[], $3::uuid[]) ORDER BY 1 ON CONFLICT DO NOTHING",
            &keys,
            &ids,
            &owners
        )
        .execute(pool)
        .await?;
        transaction = pool.begin().await?;
        locked = lock_groups(&mut transaction, &keys).await?;
    }
    Ok((transaction, locked))
}

pub async fn group_by_key(
    pool: &PgPool,
    workspace: WorkspaceId,
    key: GroupKey,
) -> Result<Option<GroupRef>> {
    query_as!(
        GroupRef,
        "SELECT key, id, workspace_id AS owner_id FROM runs.groups WHERE workspace_id = $1 AND key = $2",
        workspace.0,
        key
    )
    .fetch_optional(pool)
    .await
}

pub async fn group_by_id(
    pool: &PgPool,
    workspace: WorkspaceId,
    id: GroupId,
) -> Result<Option<GroupRef>> {
    query_as!(
        GroupRef,
        "SELECT key, id, workspace_id AS owner_id FROM runs.groups WHERE workspace_id = $1 AND id = $2",
        workspace.0,
        id.0
    )
    .fetch_optional(pool)
    .await
}

/// The groups that may have runs which pass the filter.
pub async fn groups(pool: &PgPool, filter: &Filter) -> Result<Vec<GroupRef>> {
    query_as!(
        GroupRef,
        "SELECT key, id, workspace_id AS owner_id FROM runs.groups
         WHERE workspace_id = $1 AND id = coalesce($2, id)
           AND ($3::uuid IS NULL OR key IN (SELECT group_key FROM runs.configurations WHERE dataset_id = $3))",
        filter.workspace.0,
        filter.group.map(|id| id.0),
        filter.dataset.map(|id| id.0)
    )
    .fetch_all(pool)
    .await
}

pub async fn dataset_has_runs(
    pool: &PgPool,
    workspace: WorkspaceId,
    dataset: DatasetId,
) -> Result<bool> {
    query_scalar!(
        r#"SELECT EXISTS (SELECT FROM runs.configurations c JOIN runs.groups g ON g.key = c.group_key
                          WHERE workspace_id = $1 AND dataset_id = $2)
               OR EXISTS (SELECT FROM runs.manual_runs WHERE workspace_id = $1 AND dataset_id = $2) AS "found!""#,
        workspace.0,
        dataset.0
    )
    .fetch_one(pool)
    .await
}

pub async fn setup(pool: &PgPool, key: ConfigurationKey) -> Result<Option<Setup>> {
    query!(
        r#"SELECT dataset_id, dataset_version, to_json(calculation_type) AS "calculation_type!: Json<CalculationType>",
                  constants::text AS "constants!", max_age_seconds, has_meters, measured AS "measured!"
           FROM runs.configurations WHERE key = $1 AND measured IS NOT NULL"#,
        key
    )
    .try_map(|row| {
        Ok(Setup {
            key,
            parsed: Default::default(),
            dataset_id: row.dataset_id.into(),
            dataset_version: row.dataset_version,
            calculation_type: row.calculation_type.0,
            constants: Constants::new(&row.constants).map_err(sqlx::Error::decode)?,
            has_meters: row.has_meters,
            measured: row.measured.iter().filter_map(|name| Input::named(name).ok()).collect(),
            max_age_seconds: row.max_age_seconds,
        })
    })
    .fetch_optional(pool)
    .await
}

pub async fn configuration_keys(
    pool: &PgPool,
    workspace: WorkspaceId,
    group: GroupId,
) -> Result<Vec<ConfigurationKey>> {
    query_scalar!(
        "SELECT c.key FROM runs.configurations c JOIN runs.groups g ON g.key = c.group_key WHERE workspace_id = $1 AND id = $2",
        workspace.0,
        group.0
    )
    .fetch_all(pool)
    .await
}

pub async fn insert_setup(
    pool: &PgPool,
    key: ConfigurationKey,
    group: GroupKey,
    setup: &Setup,
) -> anyhow::Result<()> {
    query!(
        "INSERT INTO runs.configurations VALUES ($1, $2, $3, $4, $5, $6::text::json, $7, $8, $9)
         ON CONFLICT (key) DO UPDATE SET measured = $8",
        key,
        group,
        setup.dataset_id.0,
        setup.dataset_version,
        setup.calculation_type.to_string(),
        &*setup.constants.json,
        setup.max_age_seconds,
        &setup.measured.names() as &[&str],
        setup.has_meters
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn insert_manual_run(
    pool: &PgPool,
    workspace: WorkspaceId,
    run: &Run,
) -> anyhow::Result<()> {
    query!(
        "INSERT INTO runs.manual_runs VALUES ($1, $2, $3, $4, $5::text::json)",
        run.id.0,
        workspace.0,
        run.dataset_id.0,
        run.timestamp,
        serde_json::to_string(run)?
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn manual_run(pool: &PgPool, workspace: WorkspaceId, id: RunId) -> Result<Option<Run>> {
    let run = query_scalar!(
        r#"SELECT run AS "run: Json<Run>" FROM runs.manual_runs WHERE workspace_id = $1 AND id = $2"#,
        workspace.0,
        id.0
    );
    Ok(run.fetch_optional(pool).await?.map(|run| run.0))
}

pub async fn manual_runs(
    pool: &PgPool,
    filter: &Filter,
    after: Position,
    rows: i64,
) -> Result<Vec<Run>> {
    let runs = query_scalar!(
        r#"SELECT run AS "run: Json<Run>" FROM runs.manual_runs
           WHERE workspace_id = $1 AND dataset_id = coalesce($2, dataset_id) AND (at, id) > ($3, $4) AND at < $5
           ORDER BY at, id LIMIT $6"#,
        filter.workspace.0,
        filter.dataset.map(|id| id.0),
        after.at,
        after.id.0,
        filter.to,
        rows
    );
    Ok(runs.fetch_all(pool).await?.into_iter().map(|run| run.0).collect())
}

pub async fn remove_manual_runs(
    pool: &PgPool,
    workspace: WorkspaceId,
    before: Timestamp,
) -> Result<()> {
    query!("DELETE FROM runs.manual_runs WHERE workspace_id = $1 AND at < $2", workspace.0, before)
        .execute(pool)
        .await
        .map(drop)
}

pub async fn insert_receipts(
    transaction: &mut PgConnection,
    rows: Vec<(Timestamp, Vec<u8>)>,
) -> Result<()> {
    let (seconds, parts): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    query!(
        "INSERT INTO runs.receipts SELECT * FROM unnest($1::timestamptz[], $2::bytea[])",
        &seconds as &[Timestamp],
        &parts
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn receipts(pool: &PgPool, second: Timestamp) -> Result<Vec<Vec<u8>>> {
    query_scalar!("SELECT parts FROM runs.receipts WHERE accepted_in = $1", second)
        .fetch_all(pool)
        .await
}

pub async fn expire_receipts(pool: PgPool, before: Timestamp) -> anyhow::Result<()> {
    query!("DELETE FROM runs.receipts WHERE accepted_in < $1", before).execute(&pool).await?;
    Ok(())
}

/// Receipts expire by themselves.
pub async fn erase(pool: PgPool, workspace: WorkspaceId) -> anyhow::Result<()> {
    let groups = query_scalar!("SELECT key FROM runs.groups WHERE workspace_id = $1", workspace.0);
    let groups = groups.fetch_all(&pool).await?;
    BLOCKS.erase(&pool, &groups).await?;
    query!(
        "WITH configurations AS (DELETE FROM runs.configurations WHERE group_key = ANY($2)),
              quarter_hours AS (DELETE FROM runs.quarter_hours WHERE group_key = ANY($2)),
              batch_hours AS (DELETE FROM runs.batch_hours WHERE group_key = ANY($2)),
              batch_notes AS (DELETE FROM runs.batch_notes WHERE group_key = ANY($2)),
              meter_gaps AS (DELETE FROM runs.meter_gaps WHERE group_key = ANY($2)),
              manual_runs AS (DELETE FROM runs.manual_runs WHERE workspace_id = $1)
         DELETE FROM runs.groups WHERE workspace_id = $1",
        workspace.0,
        &groups
    )
    .execute(&pool)
    .await?;
    Ok(())
}
