//! The faults that the chaos tests inject, and their seeded order.

use std::time::Duration;

use harness::{ALL_ROLES, Proxy, Signal, port_of, signal};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tokio::time::sleep;

use super::installation::{Installation, position, restart};

/// How long a process stays dead, a connection broken, or the alarm on.
const FAULT_DURATION: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(3);
const SERVERS: [&str; 2] = ["postgres", "redis"];
const QUEUES: [&str; 2] = ["heatbalance-telemetry-queue", "heatbalance-save-run-queue"];

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Role(&'static str, usize),
    Server(&'static str),
    Broker(usize),
    LeaderOf(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Link {
    Database(&'static str, usize),
    Broker(&'static str, usize),
    Redis(usize),
    /// The connections from every other process to this role.
    To(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill(Target),
    Restart(Target),
    Hang(Target),
    Cut(Link),
    Stall(Link),
    MemoryAlarm(usize),
}

pub fn restarts(brokers: usize) -> impl Iterator<Item = Fault> {
    let roles = ALL_ROLES.iter().flat_map(|role| [0, 1].map(|replica| Target::Role(role, replica)));
    let servers = SERVERS.map(Target::Server).into_iter().chain((0..brokers).map(Target::Broker));
    servers.chain(roles).map(Fault::Restart)
}

/// Every possible fault, in a seeded order.
pub struct FaultPlan(Vec<Fault>);

impl FaultPlan {
    pub fn shuffled(seed: u64, brokers: usize) -> Self {
        let mut random =
            TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat());
        let mut targets = [SERVERS.map(Target::Server), QUEUES.map(Target::LeaderOf)].concat();
        let mut faults = Vec::new();
        let mut links = vec![Link::Redis(0), Link::Redis(1)];
        for role in ALL_ROLES {
            let replica = random.random_range(0..2);
            targets.push(Target::Role(role, replica));
            faults.push(Fault::Kill(Target::Role(role, 1 - replica)));
            links.push(Link::To(role));
            if *role != "gateway" {
                links.extend([Link::Database(role, replica), Link::Broker(role, 1 - replica)]);
            }
        }
        faults
            .extend(targets.iter().flat_map(|target| [Fault::Kill(*target), Fault::Hang(*target)]));
        faults.extend(links.iter().flat_map(|link| [Fault::Cut(*link), Fault::Stall(*link)]));
        // These are killed more often: they have no replica, or they carry every reading.
        let vital = [
            Target::Server("postgres"),
            Target::LeaderOf(QUEUES[0]),
            Target::Role("calculator", 0),
            Target::Role("runs", 1),
        ];
        faults.extend(vital.repeat(2).into_iter().map(Fault::Kill));
        faults.extend((0..3).map(|number| Fault::MemoryAlarm(number % brokers)));
        faults.sort_by_cached_key(|_| random.random::<u64>());
        Self(faults)
    }

    pub fn take(self, count: usize, is_complete: bool) -> Vec<Fault> {
        assert!(!is_complete || count >= self.0.len());
        self.0.into_iter().cycle().take(count).collect()
    }
}

/// Freezes a process and its children, since PostgreSQL has one for each connection.
async fn hang(pid: u32, time: Duration) {
    signal(pid, Signal::STOP);
    let children =
        std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).expect("its children");
    let children = children.split_whitespace().map(|child| child.parse().expect("a process id"));
    let processes: Vec<u32> = children.chain([pid]).collect();
    processes.iter().for_each(|member| signal(*member, Signal::STOP));
    sleep(time).await;
    processes.iter().for_each(|member| signal(*member, Signal::CONT));
}

impl Fault {
    /// Returns once the fault is over. The only help given is to restart what was ended.
    pub async fn inject(self, installation: &Installation, hang_time: Duration) {
        match self {
            Self::Kill(target) => target.disrupt(installation, Signal::KILL, FAULT_DURATION).await,
            Self::Restart(target) => {
                return target.disrupt(installation, Signal::TERM, Duration::ZERO).await;
            }
            Self::Hang(target) => target.disrupt(installation, Signal::STOP, hang_time).await,
            Self::Cut(link) => link.disrupt(installation, Proxy::cut).await,
            Self::Stall(link) => link.disrupt(installation, |relay| relay.hold_from("")).await,
            Self::MemoryAlarm(node) => {
                let _guard = installation.broker_lock.lock().await;
                let alarm = ["set_vm_memory_high_watermark", "absolute", "1MB"];
                installation.brokers.control(node, &alarm).await;
                sleep(FAULT_DURATION).await;
                installation.brokers.control(node, &["set_vm_memory_high_watermark", "0.4"]).await;
            }
        }
        sleep(PAUSE_AFTER_FAULT).await;
    }
}

impl Target {
    async fn disrupt(self, installation: &Installation, kill_signal: Signal, time: Duration) {
        match self {
            Self::Role(role, replica) => {
                let mut node = installation.node(role, replica).await;
                if kill_signal == Signal::STOP {
                    return hang(node.process.id(), time).await;
                }
                let status = node.process.stop(kill_signal).await;
                assert!(
                    kill_signal == Signal::KILL || status.success(),
                    "{role} stopped with {status}"
                );
                sleep(time).await;
                *node = installation.cluster.start(port_of(&node.api.url), &[role]).await;
            }
            Self::Server(server) => {
                let _guard =
                    installation.server_locks[usize::from(server == SERVERS[0])].lock().await;
                match kill_signal {
                    Signal::STOP => hang(installation.host.pid_of(server), time).await,
                    // On SIGTERM PostgreSQL would wait for every client to leave.
                    Signal::TERM => restart(&installation.host, server, Signal::INT).await,
                    _ => restart(&installation.host, server, kill_signal).await,
                }
            }
            Self::Broker(_) | Self::LeaderOf(_) => {
                let _guard = installation.broker_lock.lock().await;
                let node = match self {
                    Self::Broker(node) => node,
                    Self::LeaderOf(queue) if installation.brokers.nodes.len() > 1 => {
                        installation.brokers.leader_of(queue).await
                    }
                    _ => 0,
                };
                let mut process = installation.brokers.nodes[node].lock().await;
                if kill_signal == Signal::STOP {
                    return hang(process.id(), time).await;
                }
                process.stop(kill_signal).await;
                sleep(time).await;
                *process = installation.brokers.launch(node).await;
            }
        }
    }
}

impl Link {
    async fn disrupt(self, installation: &Installation, break_relay: fn(&Proxy)) {
        let disrupt_relay = async |relay: &Proxy| {
            break_relay(relay);
            sleep(FAULT_DURATION).await;
            relay.open();
        };
        match self {
            Self::Database(role, replica) => {
                disrupt_relay(&installation.node(role, replica).await.database).await
            }
            Self::Broker(role, replica) => {
                disrupt_relay(&installation.node(role, replica).await.broker).await
            }
            Self::Redis(replica) => {
                disrupt_relay(&installation.node("datasets", replica).await.redis).await
            }
            Self::To(role) => {
                disrupt_relay(&*installation.balancers[position(role)].lock().await).await
            }
        }
    }
}
