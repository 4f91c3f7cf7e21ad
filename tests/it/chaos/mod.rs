//! Two processes of each role under load, while seeded faults strike. `SEED` gives another order.

mod faults;
mod installation;
mod load;

use std::cell::Cell;
use std::time::{Duration, Instant};

use faults::FaultPlan;
use futures_util::StreamExt;
use installation::Installation;
use load::Load;

const CONCURRENT_FAULTS: usize = 3;

struct Scenario {
    brokers: usize,
    faults: usize,
    hang: Duration,
    readings: i64,
    readings_a_second: u32,
    /// Whether each kind of fault strikes each process, and everything is restarted at the end.
    is_complete: bool,
}

const LONG: Scenario = Scenario {
    brokers: 1,
    faults: 100,
    hang: Duration::from_secs(30),
    readings: 1_000_000,
    readings_a_second: 4000,
    is_complete: true,
};

impl Scenario {
    async fn run(self) {
        let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
        let installation = Installation::start(self.brokers).await;
        let began = Instant::now();
        let load = Load::prepare(
            &installation.api,
            installation.cluster.mqtt_ports.values().copied().collect(),
        )
        .await;
        let faults_ended = Cell::new(false);
        let faults_to_inject =
            FaultPlan::shuffled(seed, self.brokers).take(self.faults, self.is_complete);
        let inject_all = async {
            let injections = futures_util::stream::iter(&faults_to_inject).for_each_concurrent(
                CONCURRENT_FAULTS,
                async |fault| {
                    eprintln!("{:5.0} s: {fault:?}", began.elapsed().as_secs_f64());
                    fault.inject(&installation, self.hang).await;
                },
            );
            injections.await;
            for restart in faults::restarts(self.brokers).filter(|_| self.is_complete) {
                restart.inject(&installation, self.hang).await;
            }
            faults_ended.set(true);
        };
        let ((), sent) = tokio::join!(
            inject_all,
            load.run(self.readings, self.readings_a_second, &faults_ended)
        );
        let summary = load.check(sent).await;
        installation.assert_recovered().await;
        let segments =
            installation.cluster.servers.count("SELECT count(entries) FROM runs.blocks").await;
        assert!(segments > 0 || !self.is_complete, "the faults also struck segments");
        eprintln!(
            "Seed {seed}, {} brokers, {} faults in {:.0?}: {summary}; {segments} segments of runs",
            self.brokers,
            faults_to_inject.len(),
            began.elapsed()
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_few_faults_lose_nothing() {
    let short = Scenario {
        faults: 12,
        hang: Duration::from_secs(3),
        readings: 5000,
        readings_a_second: 200,
        is_complete: false,
        ..LONG
    };
    short.run().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "make chaos"]
async fn a_hundred_faults_lose_nothing() {
    LONG.run().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "make chaos"]
async fn a_hundred_faults_lose_nothing_on_three_brokers_that_lose_the_leader() {
    Scenario { brokers: 3, ..LONG }.run().await;
}
