//! A simulated plant: one unit of each type, set up and fed through the public API like any other.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, ensure};
use contracts::Timestamp;
use platform::Clock;
use serde_json::{Map, Value, json};
use thermo::{Input, InputSet};

use crate::calc::DatasetFile;
use crate::client::Client;
use crate::data_dir::{DataDir, write_whole};

const EXAMPLES: [&str; 6] = [
    include_str!("../../examples/drum-dryer.json"),
    include_str!("../../examples/conveyor-kiln.json"),
    include_str!("../../examples/furnace.json"),
    include_str!("../../examples/chamber-kiln.json"),
    include_str!("../../examples/electric-kiln.json"),
    include_str!("../../examples/boiler.json"),
];
const LABEL: &str = "Simulated: ";
const PRACTICE_GROUP: &str = "Simulated: a boiler for your own readings";
const PERIOD: Duration = Duration::from_secs(2);
const MINUTES_OF_HISTORY: i32 = 60;

/// These follow the unit's load together.
const FLOWS: InputSet = InputSet::of(&[
    Input::FuelFlow,
    Input::ElectricPower,
    Input::WetFeed,
    Input::SteamFlow,
    Input::AirFlow,
]);
/// These wander on their own.
const WANDERING: InputSet =
    InputSet::of(&[Input::ExhaustTemp, Input::ExhaustO2, Input::MoistureIn]);

struct Unit {
    token: String,
    nominal: Vec<(Input, f64)>,
}

impl Unit {
    fn reading(&self, at: Timestamp) -> Value {
        let wave = |minutes: f64| {
            (at.seconds_since(Timestamp::EPOCH) / 60.0 / minutes * std::f64::consts::TAU).sin()
        };
        let simulate = |(input, nominal): &(Input, f64)| {
            let load = if FLOWS.contains(*input) { 1.0 + 0.08 * wave(47.0) } else { 1.0 };
            let value = nominal * load * (1.0 + 0.012 * wave(3.0 + f64::from(*input as u8) / 3.0));
            (input.name().to_owned(), json!((value * 100.0).round() / 100.0))
        };
        json!({"timestamp": at, "values": self.nominal.iter().map(simulate).collect::<Map<_, _>>()})
    }
}

struct Api(Client);

impl Api {
    async fn post_as(&self, token: &str, path: &str, body: &Value) -> anyhow::Result<Value> {
        self.0.with_token(token).post(path, body).await
    }

    async fn post(&self, path: &str, body: &Value, field: &str) -> anyhow::Result<String> {
        let answer: Value = self.0.post(path, body).await?;
        Ok(answer[field].as_str().context("an answer lacks a field")?.to_owned())
    }

    /// The ids of a list's first page, by name.
    async fn ids(&self, path: &str) -> anyhow::Result<HashMap<String, String>> {
        let page: Value = self.0.get(&format!("{path}?limit=1000")).await?;
        let entry = |item: &Value| {
            Some((item["name"].as_str()?.to_owned(), item["id"].as_str()?.to_owned()))
        };
        Ok(page["items"].as_array().into_iter().flatten().filter_map(entry).collect())
    }

    /// An earlier start's resource of that name, or a new one.
    async fn find_or_create(&self, path: &str, body: &Value) -> anyhow::Result<String> {
        match self.ids(path).await?.remove(body["name"].as_str().unwrap_or_default()) {
            Some(id) => Ok(id),
            None => self.post(path, body, "id").await,
        }
    }

    /// The group's id, and a fresh token of its device.
    async fn connect(
        &self,
        name: &str,
        dataset: &str,
        measured: InputSet,
    ) -> anyhow::Result<(String, String)> {
        let bindings: Map<_, _> =
            measured.iter().map(|input| (input.name().to_owned(), json!({}))).collect();
        let group =
            json!({"name": name, "datasetId": dataset, "timeZone": "UTC", "bindings": bindings});
        let group = self.find_or_create("groups", &group).await?;
        let device = json!({"name": "Simulator", "sensorType": "simulated"});
        let device = self.find_or_create(&format!("groups/{group}/devices"), &device).await?;
        Ok((group, self.post(&format!("devices/{device}/token"), &Value::Null, "token").await?))
    }

    async fn check_no_real_data(&self) -> anyhow::Result<()> {
        let names =
            self.ids("datasets").await?.into_keys().chain(self.ids("groups").await?.into_keys());
        ensure!(
            self.ids("workspaces").await?.len() == 1
                && names.into_iter().all(|name| name.starts_with(LABEL)),
            "--demo is refused, because this folder holds real data; leave it out, or give another --data-dir"
        );
        Ok(())
    }
}

pub struct Demo {
    api: Api,
    units: Vec<Unit>,
    pub invitation: String,
}

impl Demo {
    pub async fn set_up(administrator: &Client, dir: &DataDir) -> anyhow::Result<Self> {
        let (api, Client { url, token: admin_token, .. }) =
            (Api(administrator.clone()), administrator);
        api.check_no_real_data().await?;

        let now = Clock::default().now();
        let (mut units, mut groups, mut dataset) = (Vec::new(), Vec::new(), String::new());
        for example in EXAMPLES {
            let (file, parameters) = DatasetFile::parse(example.as_bytes())?;
            let name = format!("{LABEL}{}", file.name.unwrap_or_default());
            let draft = json!({"name": name, "calculationType": file.calculation_type, "parameters": file.parameters});
            dataset = api.find_or_create("datasets", &draft).await?;
            let measured = parameters.given() & (FLOWS | WANDERING);
            let (group, token) = api.connect(&name, &dataset, measured).await?;
            let unit = Unit { token, nominal: parameters.canonical(measured) };
            let history = (0..=MINUTES_OF_HISTORY)
                .map(|minutes| unit.reading(now.minus_seconds(60 * minutes)));
            api.post_as(&unit.token, "telemetry", &history.collect()).await?;
            units.push(unit);
            groups.push(group);
        }

        // The last example is the boiler.
        let measured = InputSet::of(&[
            Input::FuelFlow,
            Input::SteamFlow,
            Input::ExhaustTemp,
            Input::ExhaustO2,
        ]);
        let (group, token) = api.connect(PRACTICE_GROUP, &dataset, measured).await?;
        let variables =
            format!("URL={url}\nTOKEN={admin_token}\nGROUP={group}\nDEVICE_TOKEN={token}\n");
        write_whole(&dir.path("demo.env"), &variables)?;
        let invitation = format!(
            "Six simulated units send a reading every {PERIOD:?}. The drum dryer's latest balance:\n\n  \
             curl -H \"Authorization: Bearer $(cat '{}')\" {url}/api/v1/groups/{}/latest\n\nStop with Ctrl-C.",
            dir.path("admin-token").display(),
            groups[0]
        );
        Ok(Self { api, units, invitation })
    }

    pub async fn simulate(&self) {
        let clock = Clock::default();
        loop {
            tokio::time::sleep(PERIOD).await;
            for unit in &self.units {
                if let Err(error) =
                    self.api.post_as(&unit.token, "telemetry", &unit.reading(clock.now())).await
                {
                    tracing::debug!("a simulated reading was not accepted: {error:#}");
                }
            }
        }
    }
}
