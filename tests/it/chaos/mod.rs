//! Two processes of each role under load, while seeded faults strike. `SEED` gives another order.

mod faults;
mod installation;
mod load;

use std::cell::Cell;
use std::time::{Duration, Instant};

use faults::Deck;
use futures_util::StreamExt;
use installation::Plant;
use load::Load;

/// So many faults last at the same time.
const AT_ONCE: usize = 3;

struct Trial {
    brokers: usize,
    faults: usize,
    hang: Duration,
    readings: i64,
    readings_a_second: u32,
    /// Whether each kind of fault strikes each process, and everything is restarted at the end.
    is_complete: bool,
}

const LONG: Trial = Trial {
    brokers: 1,
    faults: 100,
    hang: Duration::from_secs(30),
    readings: 1_000_000,
    readings_a_second: 4000,
    is_complete: true,
};

impl Trial {
    async fn run(self) {
        let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
        let plant = Plant::start(self.brokers).await;
        let began = Instant::now();
        let load = Load::prepare(&plant.api).await;
        let is_calm = Cell::new(false);
        let deck = Deck::shuffled(seed, self.brokers).deal(self.faults, self.is_complete);
        let storm = async {
            let strikes =
                futures_util::stream::iter(&deck).for_each_concurrent(AT_ONCE, async |fault| {
                    eprintln!("{:5.0} s: {fault:?}", began.elapsed().as_secs_f64());
                    fault.strike(&plant, self.hang).await;
                });
            strikes.await;
            for restart in faults::restarts(self.brokers).filter(|_| self.is_complete) {
                restart.strike(&plant, self.hang).await;
            }
            is_calm.set(true);
        };
        let ((), ledger) =
            tokio::join!(storm, load.run(self.readings, self.readings_a_second, &is_calm));
        let summary = load.check(ledger).await;
        plant.assert_recovered().await;
        eprintln!(
            "Seed {seed}, {} brokers, {} faults in {:.0?}: {summary}",
            self.brokers,
            deck.len(),
            began.elapsed()
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_few_faults_lose_nothing() {
    Trial {
        faults: 12,
        hang: Duration::from_secs(3),
        readings: 5000,
        readings_a_second: 200,
        is_complete: false,
        ..LONG
    }
    .run()
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "make chaos"]
async fn a_hundred_faults_lose_nothing() {
    LONG.run().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "make chaos"]
async fn nor_do_they_on_three_brokers_that_lose_the_leader() {
    Trial { brokers: 3, ..LONG }.run().await;
}
