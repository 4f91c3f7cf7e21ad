//! Tells an unreachable server from faulty work. Work is retried until an outage ends, and that
//! does not count towards its limit of attempts.

/// A server or service that cannot be reached now.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0} is unavailable")]
pub struct Outage(pub &'static str);

pub fn is_outage(error: &anyhow::Error) -> bool {
    #[cfg(feature = "sqlx")]
    if error.chain().filter_map(|cause| cause.downcast_ref()).any(is_database_outage) {
        return true;
    }
    error.is::<Outage>()
}

#[cfg(feature = "sqlx")]
fn is_database_outage(error: &sqlx::Error) -> bool {
    use sqlx::Error::*;
    match error {
        Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed => true,
        // SQLSTATE classes: connection, credentials, deadlock, resources such as a full disk,
        // shutdown, I/O, and a standby that takes no writes.
        Database(error) => error.code().is_some_and(|code| {
            ["08", "28", "40", "53", "57", "58", "25006"]
                .iter()
                .any(|class| code.starts_with(class))
        }),
        _ => false,
    }
}
