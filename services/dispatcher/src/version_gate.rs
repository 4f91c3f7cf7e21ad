//! Stops a dispatcher that is older than the operator's minimum version from taking any work.

use std::sync::LazyLock;

use platform::{NextDue, Runtime, Worker};
use semver::Version;
use tokio::sync::watch;

use crate::store;

/// The topic that wakes the job queue when the process may work again.
pub const TOPIC: &str = "the minimum version";

pub static VERSION: LazyLock<Version> =
    LazyLock::new(|| env!("CARGO_PKG_VERSION").parse().expect("Cargo's versions are semantic"));

pub fn is_recent_enough(minimum: Option<&str>) -> Result<bool, semver::Error> {
    Ok(minimum.map(str::parse::<Version>).transpose()?.is_none_or(|minimum| *VERSION >= minimum))
}

/// Watches the minimum version. The returned value is true while this process may work.
pub fn start(runtime: &Runtime) -> watch::Receiver<bool> {
    let (sender, receiver) = watch::channel(false);
    let worker = Worker::new(
        "the check of the minimum version",
        &["dispatcher.settings"],
        Worker::FALLBACK_POLL,
    );
    worker.start(runtime, (runtime.clone(), sender), compare_with_minimum);
    receiver
}

async fn compare_with_minimum(
    (runtime, gate): (Runtime, watch::Sender<bool>),
) -> anyhow::Result<NextDue> {
    let minimum = store::settings::get(&runtime.database).await?.minimum_version;
    let may_work = is_recent_enough(minimum.as_deref())?;
    if gate.send_if_modified(|before| std::mem::replace(before, may_work) != may_work) {
        runtime.notifications.wake(TOPIC);
        if !may_work {
            tracing::warn!(version = %*VERSION, minimum, "this dispatcher stands down, since it is below the minimum version");
        }
    }
    Ok(None)
}
