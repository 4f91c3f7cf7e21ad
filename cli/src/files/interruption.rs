//! Tells a user who stops an import with Ctrl-C how much of the file the server has.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::signal::unix::{SignalKind, signal};

/// What a shell reports for a command that Ctrl-C has ended.
const EXIT_CODE: i32 = 130;

/// From now on Ctrl-C prints the count that this returns, followed by `advice`, and ends the process.
pub fn report_accepted(advice: &'static str) -> std::io::Result<Arc<AtomicUsize>> {
    let accepted = Arc::new(AtomicUsize::new(0));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
    let count = accepted.clone();
    std::thread::spawn(move || {
        runtime.block_on(interrupts.recv());
        eprintln!(
            "\nStopped. The server has accepted {} readings and keeps them, and perhaps those that were on their way. \
             Import the file again to send the rest: a repeat is harmless.\n{advice}",
            count.load(Relaxed)
        );
        std::process::exit(EXIT_CODE);
    });
    Ok(accepted)
}
