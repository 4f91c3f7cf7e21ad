//! Checks that the disk of the private database has room for the upgrade from the first release.

use std::path::Path;

use anyhow::ensure;
use platform::{database, retry_through_outage};

use super::private_servers::FREE_DISK_BYTES;

/// The size of the tables of blocks, as long as they have no column for segments.
const UNSEALED_BYTES: &str = "
    SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class
    WHERE oid IN (to_regclass('calculator.readings'), to_regclass('runs.blocks'))
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'entries')";

/// Segments take up to a third of their plain blocks' size, and those stay until they are vacuumed.
fn check_room(unsealed_bytes: u64, free_bytes: u64) -> anyhow::Result<()> {
    let needed = FREE_DISK_BYTES + unsealed_bytes / 3;
    ensure!(
        unsealed_bytes < FREE_DISK_BYTES / 8 || free_bytes >= needed,
        "the upgrade compresses the history, and needs {} MiB of free disk meanwhile; {} MiB are free. \
         Make room and start again, or go on with the earlier release: nothing has been changed",
        needed >> 20,
        free_bytes >> 20
    );
    Ok(())
}

pub async fn check_disk(database_url: &str, folder: &Path) -> anyhow::Result<()> {
    let pool = database::pool(database_url, 1)?;
    let query = || async {
        anyhow::Ok(sqlx::query_scalar::<_, i64>(UNSEALED_BYTES).fetch_one(&pool).await?)
    };
    let unsealed_bytes = retry_through_outage(query).await?.unsigned_abs();
    pool.close().await;
    let disk = rustix::fs::statvfs(folder)?;
    check_room(unsealed_bytes, disk.f_bavail * disk.f_frsize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_history_needs_room_beyond_the_reserve() {
        let fits = |(history, free): (u64, u64)| check_room(history << 30, free << 30).is_ok();
        assert_eq!([(0, 1), (9, 5), (9, 4)].map(fits), [true, true, false]);
    }
}
