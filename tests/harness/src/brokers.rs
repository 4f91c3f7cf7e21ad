//! A RabbitMQ cluster on loopback, whose nodes only the test restarts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use crate::{Outcome, Process, Proxy, free_port, text, until, wait_for_port};

pub struct Brokers {
    pub nodes: Vec<Mutex<Process>>,
    /// A relay to whichever node is up.
    pub balancer: Proxy,
    /// Each node's ports: one for clients, and one for the other nodes.
    ports: Vec<[u16; 2]>,
    /// The port of Erlang's name server.
    epmd_port: u16,
    _epmd: Process,
    home: TempDir,
}

fn node_name(node: usize) -> String {
    format!("broker{node}@localhost")
}

impl Brokers {
    /// `settings` are further lines of each node's rabbitmq.conf.
    pub async fn start(count: usize, settings: &str) -> Self {
        let home = TempDir::new().expect("a temporary folder");
        let ports = Vec::from_iter((0..count).map(|_| [free_port(), free_port()]));
        let write =
            |name: &str, content: &str| fs::write(home.path().join(name), content).expect("a file");
        let members: String = (0..count)
            .map(|node| {
                format!("cluster_formation.classic_config.nodes.{node} = {}\n", node_name(node))
            })
            .collect();
        for (node, [port, _]) in ports.iter().enumerate() {
            let own = format!(
                "listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\nheartbeat = 15\n\
                 raft.wal_max_size_bytes = 67108864\nlog.console = true\nlog.console.level = error\n\
                 cluster_formation.peer_discovery_backend = classic_config\ncluster_formation.discovery_retry_limit = 1\n"
            );
            write(&format!("{node}.conf"), &[&own, &members, settings].concat());
        }
        write("plugins", "[].");
        let cookie = home.path().join(".erlang.cookie");
        fs::write(&cookie, platform::secrets::generate(""))
            .and_then(|()| fs::set_permissions(cookie, PermissionsExt::from_mode(0o400)))
            .expect("a cookie");

        let client_ports = Vec::from_iter(ports.iter().map(|[port, _]| *port));
        let balancer = Proxy::to_any("amqp://guest:guest@127.0.0.1/%2f", &client_ports).await;
        let epmd_port = free_port();
        let listen = ["-address", "127.0.0.1", "-port", &epmd_port.to_string()];
        let _epmd = Process::spawn(Command::new("epmd").args(listen));
        wait_for_port(epmd_port).await;
        let mut brokers = Self { nodes: Vec::new(), balancer, ports, epmd_port, _epmd, home };
        for node in 0..count {
            let process = brokers.launch(node).await;
            brokers.nodes.push(Mutex::new(process));
        }
        let peers = brokers.control(0, &["eval", "length(nodes())."]).await;
        assert_eq!(peers.trim(), (count - 1).to_string(), "the nodes have joined");
        brokers
    }

    fn command(&self, program: &str, node: usize) -> Command {
        let path = std::env::var_os("PATH").expect("a PATH");
        let mut folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
        // The one on PATH is a wrapper for the system's own instance.
        let wrapper = folders.find_map(|folder| folder.join(program).canonicalize().ok());
        let wrapper = wrapper.expect("RabbitMQ is installed");
        let mut command = Command::new(wrapper.with_file_name(program));
        let home = self.home.path();
        command
            .current_dir(home)
            .envs(["HOME", "RABBITMQ_MNESIA_BASE", "RABBITMQ_LOG_BASE"].map(|name| (name, home)));
        command.envs([
            ("RABBITMQ_CONFIG_FILE", home.join(format!("{node}.conf"))),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("plugins")),
            ("RABBITMQ_CONF_ENV_FILE", home.join("none.conf")),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", home.join("none.config")),
        ]);
        command.envs([
            ("RABBITMQ_NODENAME", node_name(node).as_str()),
            ("RABBITMQ_DIST_PORT", &self.ports[node][1].to_string()),
            ("ERL_EPMD_PORT", &self.epmd_port.to_string()),
            ("ERL_AFLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none"),
            ("RUNNING_UNDER_SYSTEMD", "true"),
            ("LANG", "C.UTF-8"),
        ]);
        command
    }

    pub async fn launch(&self, node: usize) -> Process {
        let mut process = Process::spawn(&mut self.command("rabbitmq-server", node));
        until("the broker listens", async || {
            assert_eq!(process.status(), None, "the broker has ended");
            TcpStream::connect(("127.0.0.1", self.ports[node][0])).await.is_ok()
        })
        .await;
        process
    }

    /// Runs `rabbitmqctl`.
    pub async fn control(&self, node: usize, arguments: &[&str]) -> String {
        Outcome::of(self.command("rabbitmqctl", node).args(arguments)).await.expect_success()
    }

    pub async fn leader_of(&self, queue: &str) -> usize {
        let leader = async || {
            let listed =
                self.control(0, &["list_queues", "name", "leader", "--formatter", "json"]).await;
            let queues: Vec<Value> = serde_json::from_str(&listed).expect("a list");
            let leader = &queues.iter().find(|listed| text(&listed["name"]) == queue)?["leader"];
            (0..self.nodes.len()).find(|node| *leader == node_name(*node))
        };
        crate::eventually("the queue has a leader", leader).await
    }
}

impl Drop for Brokers {
    fn drop(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.get_mut().signal(Signal::KILL));
    }
}
