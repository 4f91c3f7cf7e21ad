//! The table `settings`: one row with what the operator sets at run time.

use serde::Serialize;
use sqlx::{PgConnection, PgExecutor, Result, query, query_as};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DispatchSettings {
    /// While paused, events still become deliveries, which stay `pending`.
    pub paused: bool,
    /// Workers of an older version take no event, timer or delivery.
    pub minimum_version: Option<String>,
    /// The address that gets feedback and crash reports.
    pub support_address: Option<String>,
    /// The most emails, and the most SMS, for each workspace and budget in a calendar month in UTC.
    pub monthly_mail_cap: i32,
    /// The most messages for each recipient, workspace and budget in 10 minutes.
    pub storm_limit: i32,
}

pub async fn get(database: impl PgExecutor<'_>) -> Result<DispatchSettings> {
    query_as!(DispatchSettings, "SELECT paused, minimum_version, support_address, monthly_mail_cap, storm_limit FROM dispatcher.settings")
        .fetch_one(database)
        .await
}

pub async fn lock(transaction: &mut PgConnection) -> Result<DispatchSettings> {
    query("SELECT FROM dispatcher.settings FOR UPDATE").execute(&mut *transaction).await?;
    get(transaction).await
}

pub async fn set(transaction: &mut PgConnection, settings: &DispatchSettings) -> Result<()> {
    query!(
        "UPDATE dispatcher.settings SET paused = $1, minimum_version = $2, support_address = $3, monthly_mail_cap = $4, storm_limit = $5",
        settings.paused,
        settings.minimum_version,
        settings.support_address,
        settings.monthly_mail_cap,
        settings.storm_limit
    )
    .execute(transaction)
    .await
    .map(drop)
}
