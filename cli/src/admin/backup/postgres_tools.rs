//! Finds a `pg_dump` or a `pg_restore` whose version fits, before anything depends on it.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use sqlx::PgPool;

use crate::installation::private_servers::{major_version, postgres_program};

/// From this version on, `pg_restore` sets `transaction_timeout`, which an earlier server refuses.
const FIRST_WITH_TRANSACTION_TIMEOUT: u32 = 17;

pub struct Tool {
    pub program: PathBuf,
    pub version: u32,
    server_version: u32,
}

impl Tool {
    /// Takes that of the server's own version, where there is a choice.
    async fn find(name: &str, pool: &PgPool) -> anyhow::Result<Self> {
        let query = sqlx::query_scalar("SELECT current_setting('server_version_num')::int / 10000");
        let server_version = i32::unsigned_abs(query.fetch_one(pool).await?);
        let program = postgres_program(name, Some(server_version)).with_context(|| {
            format!("cannot find {name}; install postgresql-client-{server_version}")
        })?;
        Ok(Self { version: major_version(&program)?, program, server_version })
    }

    pub async fn for_dump(pool: &PgPool) -> anyhow::Result<Self> {
        let tool @ Self { version, server_version, .. } = Self::find("pg_dump", pool).await?;
        ensure!(
            version >= server_version,
            "pg_dump {version} cannot copy PostgreSQL {server_version}; install postgresql-client-{server_version}"
        );
        Ok(tool)
    }

    /// `dumped_by` is the version that wrote the backup, if that is known.
    pub async fn for_restore(pool: &PgPool, dumped_by: Option<u32>) -> anyhow::Result<Self> {
        let tool = Self::find("pg_restore", pool).await?;
        tool.check_restores(dumped_by.unwrap_or(0)).map(|()| tool)
    }

    fn check_restores(&self, dumped_by: u32) -> anyhow::Result<()> {
        let Self { version, server_version, .. } = *self;
        ensure!(
            version >= dumped_by,
            "the backup is of PostgreSQL {dumped_by}, and pg_restore of {version}; restore into a server of {dumped_by} or later, with its client"
        );
        ensure!(
            version < FIRST_WITH_TRANSACTION_TIMEOUT
                || server_version >= FIRST_WITH_TRANSACTION_TIMEOUT,
            "pg_restore {version} cannot fill PostgreSQL {server_version}; install postgresql-client-{server_version}"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restore_needs_a_client_that_reads_the_dump_and_that_the_server_takes() {
        let works = |[dumped_by, version, server_version]: [u32; 3]| {
            Tool { program: PathBuf::new(), version, server_version }
                .check_restores(dumped_by)
                .is_ok()
        };
        assert_eq!(
            [[15, 18, 18], [16, 16, 15], [17, 15, 15], [15, 17, 15]].map(works),
            [true, true, false, false]
        );
    }
}
