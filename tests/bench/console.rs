//! A unit's page over a day and over a year of minute readings.

use std::time::Instant;

use harness::{Answer, Up, text};
use serde_json::{Value, json};

use crate::heatbalance::{dryer, peak_mebibytes};
use crate::median;

const MINUTES_IN_YEAR: i64 = 365 * 1440;
const MINUTES_IN_REQUEST: i64 = 20 * 1440;
const VIEWS: usize = 41;

pub struct PageTimes {
    /// The first view, which sums up each day.
    pub first_year: f64,
    pub year: f64,
    pub day: f64,
    pub peak_mebibytes: f64,
}

/// In ms. A reading is saved before each view, as on a live unit.
pub async fn page_times() -> PageTimes {
    let up = Up::start(&[]).await;
    let (unit, person) = (dryer(&up).await, up.api.person(&up.api, "viewer", "Viewer").await);
    let (clock, first) = (
        platform::Clock::default(),
        platform::Clock::default().now().minus_seconds(60 * MINUTES_IN_YEAR),
    );
    let reading = |at: contracts::Timestamp| {
        let values = crate::import::KEYS
            .iter()
            .zip(crate::import::simulated_values(at.0 as u64 / 60_000_000));
        json!({"timestamp": at, "values": values.map(|(key, value)| (*key, value)).collect::<Value>()})
    };
    for start in (0..MINUTES_IN_YEAR).step_by(MINUTES_IN_REQUEST as usize) {
        let minutes = start..(start + MINUTES_IN_REQUEST).min(MINUTES_IN_YEAR);
        unit.save(&minutes.map(|minute| reading(first.plus_seconds(60 * minute))).collect()).await;
    }
    let view = async |range: &str| {
        unit.save(&reading(clock.now())).await;
        let request = up
            .api
            .with_token("")
            .request(reqwest::Method::GET, &format!("/units/{}?range={range}", unit.group));
        let began = Instant::now();
        let page = Answer::of(
            request.header("cookie", format!("{}={}", contracts::SESSION_COOKIE, person.api.token)),
        )
        .await
        .expect(200);
        let milliseconds = 1e3 * began.elapsed().as_secs_f64();
        assert!(
            text(&page).matches("class=\"chart\"").count() == 3 && text(&page).contains("100.0 %"),
            "three charts of a covered range"
        );
        milliseconds
    };
    let (first_year, mut pairs) = (view("year").await, Vec::new());
    for _ in 0..VIEWS {
        pairs.push([view("year").await, view("day").await]);
    }
    let peak_mebibytes = peak_mebibytes(up.process.id()).expect("it runs");
    PageTimes {
        peak_mebibytes,
        first_year,
        year: median(&pairs, |pair| pair[0]),
        day: median(&pairs, |pair| pair[1]),
    }
}
