//! The timer that limits how long a request's headers may take. hyper counts the wait for the next
//! request as time for its headers. A sensor that sends every 10 s would then find its connection
//! closing as it writes, so the time runs from the first byte.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use hyper::rt::{Sleep, Timer};

pub const HEADER_DEADLINE: Duration = Duration::from_secs(10);
const KEEP_ALIVE: Duration = Duration::from_secs(75);

#[derive(Clone, Default)]
pub struct HeaderTimer(Arc<Connection>);

#[derive(Default)]
struct Connection {
    is_reused: AtomicBool,
    is_idle: AtomicBool,
}

impl HeaderTimer {
    /// Call it whenever the connection has read something.
    pub fn mark_active(&self) {
        self.0.is_idle.store(false, Relaxed);
    }
}

impl Timer for HeaderTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Sleep>> {
        self.sleep_until(Instant::now() + duration)
    }

    fn sleep_until(&self, _: Instant) -> Pin<Box<dyn Sleep>> {
        let is_idle = self.0.is_reused.swap(true, Relaxed);
        self.0.is_idle.store(is_idle, Relaxed);
        let sleep = tokio::time::sleep(if is_idle { KEEP_ALIVE } else { HEADER_DEADLINE });
        Box::pin(Wait { idle: is_idle.then(|| self.0.clone()), sleep: Box::pin(sleep) })
    }
}

struct Wait {
    /// The connection, until the request's first byte arrives.
    idle: Option<Arc<Connection>>,
    sleep: Pin<Box<tokio::time::Sleep>>,
}

impl Future for Wait {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.idle.take_if(|connection| !connection.is_idle.load(Relaxed)).is_some() {
            self.sleep.as_mut().reset(tokio::time::Instant::now() + HEADER_DEADLINE);
        }
        self.sleep.as_mut().poll(context)
    }
}

impl Sleep for Wait {}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_reused_connection_may_idle_long_and_its_headers_may_not() {
        let timer = HeaderTimer::default();
        let waited = async |first_byte_after: u64| {
            let began = tokio::time::Instant::now();
            let mut wait = timer.sleep(HEADER_DEADLINE);
            if tokio::time::timeout(Duration::from_secs(first_byte_after), &mut wait).await.is_err()
            {
                timer.mark_active();
                wait.await;
            }
            began.elapsed().as_secs()
        };
        assert_eq!([waited(3).await, waited(100).await, waited(30).await], [10, 75, 40]);
    }
}
