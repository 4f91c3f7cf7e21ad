//! The processor time that each process spends on a reading, with the busy roles apart.

use harness::{ALL_ROLES, Cluster, Up};

use crate::ROUNDS;
use crate::sensors::{DEVICES, Sensors};
use crate::table::{Table, median};
use crate::wrk::{BULK, SINGLE, Times};

const BUSY_ROLES: [&str; 4] = ["ingest", "calculator", "runs", "gateway"];
/// Linux counts processor time for /proc in hundredths of a second.
pub const MICROSECONDS_IN_TICK: f64 = 1e4;

/// The processor time of a process and of its children, living or ended.
pub fn ticks(process: u32) -> f64 {
    let read = |file: String| std::fs::read_to_string(file).unwrap_or_default();
    let status = read(format!("/proc/{process}/stat"));
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    let own: f64 = fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().expect("ticks")).sum();
    let children = read(format!("/proc/{process}/task/{process}/children"));
    own + children.split_whitespace().map(|child| ticks(child.parse().expect("an id"))).sum::<f64>()
}

pub async fn of_each_process(table: &mut Table) {
    let host = Up::start(&[]).await;
    let mut cluster =
        Cluster::on(host.servers().with_database("cpu").await.with_vhost("cpu").await);
    BUSY_ROLES.into_iter().for_each(|role| cluster.reserve(role));
    let others =
        Vec::from_iter(ALL_ROLES.iter().copied().filter(|role| !BUSY_ROLES.contains(role)));
    let mut nodes = vec![("other roles", cluster.serve(&others).await)];
    for role in BUSY_ROLES {
        nodes.push((role, cluster.serve_again(&[role]).await));
    }
    let servers = ["postgres", "rabbitmq", "redis"].map(|server| (server, host.pid_of(server)));
    let roles = nodes.iter().map(|(role, node)| (*role, node.process.id()));
    let processes = Vec::from_iter(roles.chain(servers));
    let spent = || Vec::from_iter(processes.iter().map(|(_, process)| ticks(*process)));

    let mut sensors = Sensors::new(&nodes[BUSY_ROLES.len()].1.api, DEVICES, 1, Times::PAST).await;
    for workload in [SINGLE, BULK] {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let before = spent();
            let (readings, _) = sensors.send(workload).await;
            let each = |(after, before)| (after - before) * MICROSECONDS_IN_TICK / readings;
            rounds.push(Vec::from_iter(spent().into_iter().zip(before).map(each)));
        }
        let figures = processes.iter().enumerate().map(|(position, (name, _))| {
            format!("{name} {:.1}", median(rounds.iter().map(|round| round[position])))
        });
        let work = format!("{}: processor time for a reading, µs", workload.name);
        table.note(work, Vec::from_iter(figures).join(", "));
    }
    sensors.count().await;
}
