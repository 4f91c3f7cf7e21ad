//! The Devices tab: a unit's devices and their tokens.

use contracts::{FILE_SENSOR_TYPE, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::Unit;
use crate::api::{Created, Failure, Group, Reply};
use crate::request::{Id, PageContext};
use crate::view::{Block, Button, Cell, Field, Form, Page, Panel, Table};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub id: Uuid,
    name: String,
    sensor_type: Option<String>,
    created_at: Timestamp,
}

impl Device {
    pub fn is_for_files(&self) -> bool {
        self.sensor_type.as_deref() == Some(FILE_SENSOR_TYPE)
    }
}

/// A `curl` command for the device. Its values are null, so trying it stores no made-up figure.
fn curl_example(url: &str, group: &Group, token: &str) -> String {
    let keys = group.bindings.iter().flat_map(|(input, binding)| binding.keys(input));
    let mut values: Map<_, _> = keys.map(|key| (key, Value::Null)).collect();
    values.insert("hello".into(), json!(1));
    let body = json!({"values": values}).to_string().replace('\'', r"'\''");
    format!("curl {url} -H 'Authorization: Bearer {token}' -d '{body}'")
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let group = &unit.group;
    let api = &context.api;
    let form = Form::inline("add", "Add a device", [Field::name().hint("PLC")]);
    let mut panels = Vec::new();
    if let Some(action) = context.action() {
        let outcome: Reply<Created> = async {
            match action {
                "add" => api.post(&group.path("/devices"), &form.read(&context.form)?).await,
                "renew" => api.post(&format!("devices/{}/token", context.form.id()?), &()).await,
                "delete" => context.delete_item("devices").await.and(Err(context.redirect_done())),
                _ => Err(Failure::no_such_action()),
            }
        }
        .await;
        if let Some(token) = context.catch_refusal(outcome)?.and_then(|device| device.secret) {
            let line = curl_example(&context.public_url.at("/api/v1/telemetry"), group, &token);
            panels.push(Panel::new("Connect the device", [
                Block::Copy("Its token. It is shown only this once.".into(), token),
                Block::Copy("A line to try it with. Put your numbers in place of null; as it stands it only says hello.".into(), line),
                Block::text("The same token works for InfluxDB clients at /write and /api/v2/write, and for ThingsBoard devices at /api/v1/TOKEN/telemetry."),
            ]));
        }
    }
    let devices: Vec<Device> = api.all_with_etags(&group.path("/devices"), "devices").await?;
    let rows = devices.into_iter().map(|device| {
        let buttons = vec![
            Button::new("New token", "renew", device.id)
                .confirming("Its present token stops working. Go on?"),
            Button::new("Delete", "delete", device.id)
                .with_etag(api, "devices")
                .confirming("Delete this device? Its token stops working."),
        ];
        [
            Cell::Text(device.name),
            Cell::optional(device.sensor_type),
            Cell::Text(group.zone().date(device.created_at)),
            Cell::Buttons(buttons),
        ]
    });
    let table = Table::new(["Name", "Type", "Added", ""], rows).or_empty_text("A device is whatever sends this unit's readings: a PLC, a gateway or a script. Each gets a token of its own.");
    panels.push(Panel::new("Devices", [table, form.into_block(&context)]));
    Ok(unit.page(&context, panels))
}
