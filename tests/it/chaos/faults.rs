//! What can go wrong, and in which order it does.

use std::time::Duration;

use harness::{ALL_ROLES, Proxy, Signal, port_of, signal};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tokio::time::sleep;

use super::installation::{Plant, position, restart};

/// How long a process stays dead, a connection broken, or the alarm on.
const SPELL: Duration = Duration::from_secs(5);
/// The plant works a while between two faults.
const REST: Duration = Duration::from_secs(3);
const SERVERS: [&str; 2] = ["postgres", "redis"];
const QUEUES: [&str; 2] = ["heatbalance-telemetry-queue", "heatbalance-save-run-queue"];

#[derive(Clone, Copy, Debug)]
pub enum Victim {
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
    /// From every other process.
    To(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill(Victim),
    Restart(Victim),
    Hang(Victim),
    Cut(Link),
    Stall(Link),
    MemoryAlarm(usize),
}

pub fn restarts(brokers: usize) -> impl Iterator<Item = Fault> {
    let roles = ALL_ROLES.iter().flat_map(|role| [0, 1].map(|replica| Victim::Role(role, replica)));
    SERVERS
        .map(Victim::Server)
        .into_iter()
        .chain((0..brokers).map(Victim::Broker))
        .chain(roles)
        .map(Fault::Restart)
}

/// Every fault that there is.
pub struct Deck(Vec<Fault>);

impl Deck {
    pub fn shuffled(seed: u64, brokers: usize) -> Self {
        let mut random =
            TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat());
        let mut victims = [SERVERS.map(Victim::Server), QUEUES.map(Victim::LeaderOf)].concat();
        let mut faults = Vec::new();
        let mut links = vec![Link::Redis(0), Link::Redis(1)];
        for role in ALL_ROLES {
            let replica = random.random_range(0..2);
            victims.push(Victim::Role(role, replica));
            faults.push(Fault::Kill(Victim::Role(role, 1 - replica)));
            links.push(Link::To(role));
            if *role != "gateway" {
                links.extend([Link::Database(role, replica), Link::Broker(role, 1 - replica)]);
            }
        }
        faults
            .extend(victims.iter().flat_map(|victim| [Fault::Kill(*victim), Fault::Hang(*victim)]));
        faults.extend(links.iter().flat_map(|link| [Fault::Cut(*link), Fault::Stall(*link)]));
        // These have no second to stand in for them, or carry every reading.
        let vital = [
            Victim::Server("postgres"),
            Victim::LeaderOf(QUEUES[0]),
            Victim::Role("calculator", 0),
            Victim::Role("runs", 1),
        ];
        faults.extend(vital.repeat(2).into_iter().map(Fault::Kill));
        faults.extend((0..3).map(|turn| Fault::MemoryAlarm(turn % brokers)));
        faults.sort_by_cached_key(|_| random.random::<u64>());
        Self(faults)
    }

    pub fn deal(self, count: usize, is_complete: bool) -> Vec<Fault> {
        assert!(!is_complete || count >= self.0.len());
        self.0.into_iter().cycle().take(count).collect()
    }
}

/// PostgreSQL has a process for each connection.
async fn hang(pid: u32, time: Duration) {
    signal(pid, Signal::STOP);
    let children =
        std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).expect("its children");
    let family: Vec<u32> = children
        .split_whitespace()
        .map(|child| child.parse().expect("a process id"))
        .chain([pid])
        .collect();
    family.iter().for_each(|member| signal(*member, Signal::STOP));
    sleep(time).await;
    family.iter().for_each(|member| signal(*member, Signal::CONT));
}

impl Fault {
    /// It returns once the cause is gone. Nothing helps the plant but starting what has ended.
    pub async fn strike(self, plant: &Plant, hang_time: Duration) {
        match self {
            Self::Kill(victim) => victim.suffer(plant, Signal::KILL, SPELL).await,
            Self::Restart(victim) => {
                return victim.suffer(plant, Signal::TERM, Duration::ZERO).await;
            }
            Self::Hang(victim) => victim.suffer(plant, Signal::STOP, hang_time).await,
            Self::Cut(link) => link.suffer(plant, Proxy::cut).await,
            Self::Stall(link) => link.suffer(plant, |relay| relay.hold_from("")).await,
            Self::MemoryAlarm(node) => {
                let _turn = plant.broker_turn.lock().await;
                plant
                    .brokers
                    .control(node, &["set_vm_memory_high_watermark", "absolute", "1MB"])
                    .await;
                sleep(SPELL).await;
                plant.brokers.control(node, &["set_vm_memory_high_watermark", "0.4"]).await;
            }
        }
        sleep(REST).await;
    }
}

impl Victim {
    async fn suffer(self, plant: &Plant, blow: Signal, time: Duration) {
        match self {
            Self::Role(role, replica) => {
                let mut node = plant.node(role, replica).await;
                if blow == Signal::STOP {
                    return hang(node.process.id(), time).await;
                }
                let status = node.process.stop(blow).await;
                assert!(blow == Signal::KILL || status.success(), "{role} stopped with {status}");
                sleep(time).await;
                *node = plant.cluster.start(port_of(&node.api.url), &[role]).await;
            }
            Self::Server(server) => {
                let _turn = plant.server_turns[usize::from(server == SERVERS[0])].lock().await;
                match blow {
                    Signal::STOP => hang(plant.host.pid_of(server), time).await,
                    // On SIGTERM PostgreSQL would wait for every client to leave.
                    Signal::TERM => restart(&plant.host, server, Signal::INT).await,
                    _ => restart(&plant.host, server, blow).await,
                }
            }
            Self::Broker(_) | Self::LeaderOf(_) => {
                let _turn = plant.broker_turn.lock().await;
                let node = match self {
                    Self::Broker(node) => node,
                    Self::LeaderOf(queue) if plant.brokers.nodes.len() > 1 => {
                        plant.brokers.leader_of(queue).await
                    }
                    _ => 0,
                };
                let mut process = plant.brokers.nodes[node].lock().await;
                if blow == Signal::STOP {
                    return hang(process.id(), time).await;
                }
                process.stop(blow).await;
                sleep(time).await;
                *process = plant.brokers.launch(node).await;
            }
        }
    }
}

impl Link {
    async fn suffer(self, plant: &Plant, harm: fn(&Proxy)) {
        let spell = async |relay: &Proxy| {
            harm(relay);
            sleep(SPELL).await;
            relay.open();
        };
        match self {
            Self::Database(role, replica) => spell(&plant.node(role, replica).await.database).await,
            Self::Broker(role, replica) => spell(&plant.node(role, replica).await.broker).await,
            Self::Redis(replica) => spell(&plant.node("datasets", replica).await.redis).await,
            Self::To(role) => spell(&*plant.balancers[position(role)].lock().await).await,
        }
    }
}
