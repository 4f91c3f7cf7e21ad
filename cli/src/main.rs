//! The `heatbalance` binary.

mod adapter;
mod admin;
mod checksum;
mod client;
mod demo;
mod files;
mod installation;
mod server;
mod setup;
mod terminal;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use admin::{archive, backup, doctor, queues};
use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use files::{FileOptions, RefusedFile, balances, calc, import};
use installation::settings::Settings;
use server::roles::{self, Role};
use server::{observability, up};
use terminal::print_result;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 100;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
const DEFAULT_URL: &str = "http://127.0.0.1:8080";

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
        #[command(flatten)]
        mqtt: MqttArgs,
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
        #[command(flatten)]
        mqtt: MqttArgs,
    },
    /// Compute the balance of a dataset file, or of each reading in a file, with no server
    ///
    /// Exits with 0 for a result of any status, 2 for input that is refused, and 1 for any other failure.
    Calc {
        /// A dataset as JSON; - for standard input
        file: PathBuf,
        /// Print JSON instead of a table
        #[arg(long, conflicts_with = "readings")]
        json: bool,
        /// A CSV or XLSX file of any size; writes a CSV with a balance for each of its times
        #[arg(long, value_name = "FILE", requires = "group")]
        readings: Option<PathBuf>,
        /// A group as JSON, whose bindings say which columns are which inputs
        #[arg(long, value_name = "FILE", requires = "readings")]
        group: Option<PathBuf>,
        #[command(flatten)]
        options: FileOptions,
    },
    /// Send a CSV or XLSX file of any size, with the device's token in HEATBALANCE_TOKEN
    ///
    /// It is safe to repeat. Exits with 0 if any reading was accepted, with 2 for a file that is
    /// refused, and with 1 if the server cannot take it.
    Import {
        /// - for standard input
        file: PathBuf,
        /// The server, such as http://127.0.0.1:8080
        #[arg(long)]
        url: String,
        /// Show how the columns bind and what would be skipped, and send nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        options: FileOptions,
    },
    /// Print the workspace's set-up as YAML, without secrets, with an API token in HEATBALANCE_TOKEN
    Export {
        /// Only the site with this key, as a template with ${site} and ${name}
        #[arg(long, value_name = "KEY")]
        site: Option<String>,
        #[arg(long, default_value = DEFAULT_URL)]
        url: String,
    },
    /// Make the workspace match a set-up file, with an engineer's token in HEATBALANCE_TOKEN
    ///
    /// It shows what differs. It deletes nothing, and is safe to repeat. Exits with 2 for a file that
    /// is refused before anything is changed, and with 1 for any other failure.
    Apply {
        /// - for standard input
        file: PathBuf,
        /// Show what differs, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// The value of each ${NAME} in the file
        #[arg(long = "var", value_name = "NAME=VALUE", value_parser = setup::parse_variable)]
        variables: Vec<(String, String)>,
        #[arg(long, default_value = DEFAULT_URL)]
        url: String,
    },
    /// Receive reports into a folder, each once, as a destination's adapter
    ///
    /// With HEATBALANCE_ADAPTER_TOKEN set, it takes only requests that carry that token.
    Adapter {
        /// Gets the documents, and the log exchanges.jsonl
        #[arg(long, value_name = "DIR")]
        dir: PathBuf,
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8090")]
        listen: SocketAddr,
    },
    /// Say what is wrong with an installation, and how to mend it; exits with 1 if anything is
    Doctor(InstallationArgs),
    /// Copy a running installation into a new folder, with every reading acknowledged so far
    Backup {
        folder: PathBuf,
        #[command(flatten)]
        of: InstallationArgs,
    },
    /// Put a backup into an empty data folder
    ///
    /// A server named in HEATBALANCE_DATABASE_URL, HEATBALANCE_AMQP_URL or HEATBALANCE_REDIS_URL is
    /// filled instead of a private one, and must be empty too.
    Restore {
        backup: PathBuf,
        #[arg(long, value_name = "DIR", default_value = "data")]
        data_dir: PathBuf,
    },
    /// Bring the database in HEATBALANCE_DATABASE_URL up to this release, as each role would at its start
    Migrate,
    /// Exit with 0 if a server is ready, for a container's health check
    Ready {
        #[arg(long, default_value = DEFAULT_URL)]
        url: String,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Check the archive of reports, with no server
    #[command(subcommand)]
    Archive(archive::Task),
    /// List, show, replay and discard parked messages, with the administrator's token in HEATBALANCE_TOKEN
    Queues {
        #[command(subcommand)]
        task: Option<queues::Task>,
        #[arg(long, global = true, default_value = DEFAULT_URL)]
        url: String,
    },
}

#[derive(clap::Args)]
struct MqttArgs {
    /// Take readings by MQTT at this address, such as 127.0.0.1:1883; in place of HEATBALANCE_MQTT_LISTEN
    #[arg(long, value_name = "ADDR")]
    mqtt_listen: Option<SocketAddr>,
}

impl MqttArgs {
    /// The environment's settings, with this one.
    fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::from_environment()?;
        settings.mqtt_listen.value = self.mqtt_listen.or(settings.mqtt_listen.value);
        Ok(settings)
    }
}

#[derive(clap::Args)]
struct InstallationArgs {
    /// The folder of `up`. Where none runs there, the variables of `serve` are used
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
}

fn main() -> ExitCode {
    // By default freed memory stays with the process for seconds, so one peak adds to the next.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but builds with a C compiler alone"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    let outcome = match Arguments::parse().command {
        Command::Calc { file, readings: Some(readings), group: Some(group), options, .. } => {
            balances::run(&file, &readings, &group, options)
        }
        Command::Import { file, url, dry_run, options } => {
            import::run(&file, &url, dry_run, options).and_then(|text| print_result(&text))
        }
        Command::Calc { file, json, .. } => {
            calc::run(&file, json).and_then(|text| print_result(&text))
        }
        Command::Export { site, url } => run_task(setup::run_export(&url, site.as_deref())),
        Command::Apply { file, dry_run, variables, url } => {
            run_task(setup::run_apply(&file, &url, &variables, dry_run))
        }
        Command::Queues { task, url } => run_task(queues::run(task, &url)),
        Command::Doctor(of) => run_task(doctor::run(&of.data_dir)),
        Command::Backup { folder, of } => run_task(backup::take::run(&folder, &of.data_dir)),
        Command::Restore { backup, data_dir } => run_task(backup::restore::run(&backup, &data_dir)),
        Command::Migrate => run_task(roles::migrate()),
        Command::Ready { url } => run_task(client::check_ready(&url)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "heatbalance", &mut script);
            print_result(&String::from_utf8_lossy(&script))
        }
        Command::Archive(task) => archive::run(task),
        Command::Adapter { dir, listen } => {
            run_server(listen, &["adapter"], async |listener, stopping| {
                adapter::run(&dir, listener, stopping).await
            })
        }
        Command::Up { data_dir, listen, mqtt, demo } => {
            run_server(listen, &[], async |listener, stopping| {
                up::run(&data_dir, mqtt.settings()?, demo, listener, stopping).await
            })
        }
        Command::Serve { roles, listen, mqtt } => run_server(
            listen,
            &Vec::from_iter(roles.iter().map(|role| role.name())),
            async |listener, stopping| {
                roles::run(&roles, mqtt.settings()?, listener, stopping, async || Ok(())).await
            },
        ),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("heatbalance: {error:#}");
    ExitCode::from(if error.is::<RefusedFile>() { 2 } else { 1 })
}

/// Runs a command, and prints its result.
fn run_task(task: impl Future<Output = anyhow::Result<String>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(task);
    runtime.shutdown_background();
    outcome.and_then(|text| print_result(&text))
}

/// `names` follow `heatbalance` in the name that its traces have.
fn run_server(
    address: SocketAddr,
    names: &[&str],
    server: impl AsyncFnOnce(TcpListener, CancellationToken) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let traces = observability::start([&["heatbalance"], names].concat().join("-"))?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let stopping = CancellationToken::new();
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let mut signal = signal(kind)?;
            let stopping = stopping.clone();
            tokio::spawn(async move {
                signal.recv().await;
                stopping.cancel();
            });
        }
        let listener = platform::http::listen(address)
            .with_context(|| format!("cannot listen on {address}"))?;
        server(listener, stopping).await
    });
    // The workers have finished. A connection that hangs must not hold up the exit.
    runtime.shutdown_background();
    if let Some(traces) = traces {
        traces.shutdown_with_timeout(Duration::from_millis(500)).ok();
    }
    outcome
}
