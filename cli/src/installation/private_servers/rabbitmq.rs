//! Configures the private RabbitMQ.

use std::fs;

use platform::files::write_whole;
use rustix::process::Signal;

use super::{Server, find_program, isolated_command, on_path};
use crate::installation::data_dir::DataDir;

const DEBIAN_PROGRAM: &str = "/usr/lib/rabbitmq/bin/rabbitmq-server";
const PACKAGE: &str = "rabbitmq-server";
const SETTING: &str = "HEATBALANCE_AMQP_URL";
/// Below this the broker takes no more readings, which leaves PostgreSQL room to finish.
pub const FREE_DISK_BYTES: u64 = 2 << 30;

/// Prepares the broker, and its own Erlang name server: a shared one would outlive us.
pub fn prepare(
    dir: &DataDir,
    [port, cluster_port, epmd_port]: [u16; 3],
) -> anyhow::Result<([Server; 2], String)> {
    let candidates = on_path("rabbitmq-server").chain([DEBIAN_PROGRAM.into()]);
    // Debian and conda-forge put a wrapper on PATH, which changes to the user or the folder of
    // their own instance. The program itself lies beside it.
    let program = find_program(candidates, PACKAGE, SETTING)?
        .canonicalize()?
        .with_file_name("rabbitmq-server");
    let candidates = on_path("epmd").chain(["/usr/bin/epmd".into()]);
    let mut epmd = isolated_command(&find_program(candidates, PACKAGE, SETTING)?);
    epmd.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);

    let home = dir.path("rabbitmq");
    fs::create_dir_all(&home)?;
    let password = dir.secret("secrets/rabbitmq-password", "")?;
    let configuration = format!(
        "listeners.tcp.1 = 127.0.0.1:{port}\n\
         distribution.listener.interface = 127.0.0.1\n\
         default_user = heatbalance\n\
         default_pass = {password}\n\
         disk_free_limit.absolute = {FREE_DISK_BYTES}\n\
         # The log of all quorum queues is held in memory too; the default allows 512 MiB.\n\
         raft.wal_max_size_bytes = 67108864\n\
         heartbeat = 15\n\
         log.file = false\n\
         log.console = true\n\
         log.console.use_colors = off\n\
         log.console.level = warning\n"
    );
    write_whole(&home.join("rabbitmq.conf"), &configuration)?;
    write_whole(&home.join("plugins"), "[].\n")?;

    let mut broker = isolated_command(&program);
    broker
        .current_dir(&home)
        .env("HOME", &home)
        .env("RABBITMQ_NODENAME", "heatbalance@localhost")
        .env("RABBITMQ_CONFIG_FILE", home.join("rabbitmq.conf"))
        .env("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("plugins"))
        // Its disk monitor puts this path into a shell command unquoted, so one with a space in it
        // would switch the monitor off.
        .env("RABBITMQ_MNESIA_BASE", "/proc/self/cwd/data")
        .env("RABBITMQ_LOG_BASE", dir.path("logs"))
        // These two do not exist. Naming them keeps the system's own from being read.
        .env("RABBITMQ_CONF_ENV_FILE", home.join("rabbitmq-env.conf"))
        .env("RABBITMQ_ADVANCED_CONFIG_FILE", home.join("advanced.config"))
        .env("RABBITMQ_DIST_PORT", cluster_port.to_string())
        .env("ERL_EPMD_PORT", epmd_port.to_string())
        .env("ERL_EPMD_ADDRESS", "127.0.0.1")
        // Also for the helper nodes that it starts.
        .env("ERL_AFLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}")
        // Idle schedulers would spin on cores that the other servers need.
        .env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "+sbwt none +sbwtdcpu none +sbwtdio none")
        // Makes the script become the server, so that the process that we know is the server's own.
        .env("RUNNING_UNDER_SYSTEMD", "true");
    let servers = [
        Server { name: "epmd", command: epmd.into(), port: epmd_port, stop_signal: Signal::TERM },
        Server { name: "rabbitmq", command: broker.into(), port, stop_signal: Signal::TERM },
    ];
    Ok((servers, format!("amqp://heatbalance:{password}@127.0.0.1:{port}/%2f")))
}
