//! The `heatbalance` binary.

mod calc;
mod data_dir;
mod demo;
mod roles;
mod settings;
mod stack;
mod table;
mod up;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};
use roles::Role;
use settings::Settings;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
/// The AMQP client logs every failed attempt to connect, which the bus reports once.
const DEFAULT_LOG: &str = "info,lapin=off,sqlx=error";

/// Live heat balances for dryers, kilns, furnaces and boilers.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run every role in one process, with private PostgreSQL, RabbitMQ and Redis
    ///
    /// A server named in HEATBALANCE_DATABASE_URL, HEATBALANCE_AMQP_URL or HEATBALANCE_REDIS_URL is
    /// used instead of a private one.
    Up {
        /// Holds the servers' data, the keys, and the administrator's token
        #[arg(long, value_name = "DIR", default_value = "data")]
        data_dir: PathBuf,
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
        listen: SocketAddr,
        /// Add a simulated plant; refused on a folder that holds real data
        #[arg(long)]
        demo: bool,
    },
    /// Run the named roles only, on external servers
    ///
    /// It is set up by HEATBALANCE_* variables, and names the first that it lacks.
    Serve {
        #[arg(required = true, value_name = "ROLE")]
        roles: Vec<Role>,
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
        listen: SocketAddr,
    },
    /// Compute the balance of a dataset file, with no server
    ///
    /// Exits with 0 for a result of any status, and with 2 for input that is refused.
    Calc {
        /// A dataset as JSON; - for standard input
        file: PathBuf,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
}

fn main() -> ExitCode {
    let (outcome, failure) = match Arguments::parse().command {
        Command::Calc { file, json } => (calc::run(&file, json).map(|text| say(&text)), 2),
        Command::Up { data_dir, listen, demo } => (
            run_server(listen, async |listener, stopping| {
                up::run(&data_dir, demo, listener, stopping).await
            }),
            1,
        ),
        Command::Serve { roles, listen } => {
            let serve = async |listener, stopping| {
                roles::run(
                    &roles,
                    Settings::from_environment(),
                    listener,
                    stopping,
                    async || Ok(()),
                )
                .await
            };
            (run_server(listen, serve), 1)
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("heatbalance: {error:#}");
            ExitCode::from(failure)
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Prints a line. A reader that has gone away is no reason to stop.
fn say(text: &str) {
    writeln!(std::io::stdout(), "{text}").ok();
}

fn run_server(
    address: SocketAddr,
    server: impl AsyncFnOnce(TcpListener, CancellationToken) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let filter = settings::variable("HEATBALANCE_LOG")
        .map_or(DEFAULT_LOG.to_owned(), |own| format!("{DEFAULT_LOG},{own}"));
    let filter: Targets = filter.parse().context("HEATBALANCE_LOG")?;
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(filter)
        .init();

    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let stopping = CancellationToken::new();
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signal, stopping) = (signal(kind)?, stopping.clone());
            tokio::spawn(async move {
                signal.recv().await;
                stopping.cancel();
            });
        }
        let listener = platform::http::listen(address)
            .with_context(|| format!("cannot listen on {address}"))?;
        server(listener, stopping).await
    });
    // All that matters has been waited for; a connection that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
