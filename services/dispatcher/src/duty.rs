//! A worker that is older than the operator's minimum version takes no event, timer or delivery.

use std::sync::LazyLock;
use std::time::Duration;

use platform::Runtime;
use semver::Version;
use tokio::sync::watch;

use crate::store;

const POLL_PAUSE: Duration = Duration::from_millis(500);

pub static VERSION: LazyLock<Version> =
    LazyLock::new(|| env!("CARGO_PKG_VERSION").parse().expect("Cargo's versions are semantic"));

pub fn is_recent_enough(minimum: Option<&str>) -> Result<bool, semver::Error> {
    Ok(minimum.map(str::parse::<Version>).transpose()?.is_none_or(|minimum| *VERSION >= minimum))
}

pub fn start(runtime: &Runtime) -> watch::Receiver<bool> {
    let (pool, (duty, on_duty)) = (runtime.database.clone(), watch::channel(false));
    runtime.every("dispatch", POLL_PAUSE, move || {
        let (pool, duty) = (pool.clone(), duty.clone());
        async move {
            let minimum = store::settings::get(&pool).await?.minimum_version;
            let may_work = is_recent_enough(minimum.as_deref())?;
            duty.send_if_modified(|on_duty| std::mem::replace(on_duty, may_work) != may_work);
            anyhow::ensure!(
                may_work,
                "version {} stands down, as it is below the minimum",
                *VERSION
            );
            Ok(())
        }
    });
    on_duty
}
