use contracts::Role;
use serde_json::Value;

use crate::failure::Reply;
use crate::resources::Named;
use crate::view::{Block, Field, Fieldset, Form, Page, Panel};
use crate::visit::Visit;

pub async fn page(visit: Visit) -> Reply<Page> {
    let (prices, datasets): (Value, Vec<Named>) =
        tokio::try_join!(visit.api.get("prices"), visit.api.all("datasets"))?;
    let own_fuels = datasets
        .iter()
        .map(|dataset| {
            Field::number(format!("fuelPerKwhByDataset.{}", dataset.id), &dataset.name)
                .hint("As above")
        })
        .collect();
    let has_own = prices["fuelPerKwhByDataset"].as_object().is_some_and(|own| !own.is_empty());
    let form = Form::new(
        "save",
        "Save",
        vec![
            Field::text("currency", "Currency").hint("EUR"),
            Field::number("fuelPerKwh", "Fuel, for a kWh")
                .help("On the higher heating value. An MMBtu is 293.07 kWh."),
            Field::number("electricityPerKwh", "Electricity, for a kWh"),
            Field::number("heatPerKwh", "Supplied heat, for a kWh")
                .help("Steam, hot water, oil or air from elsewhere."),
            Field::number("gridCo2KgPerKwh", "The grid's CO₂, in kg/kWh"),
            Field::number("heatCo2KgPerKwh", "Supplied heat's CO₂, in kg/kWh"),
        ],
    )
    .and([Fieldset {
        legend: "Units whose fuel has another price".into(),
        is_open: has_own,
        fields: own_fuels,
    }])
    .holding(&prices);
    visit.act(async { visit.api.put("prices", &form.read(&visit.form)?).await }).await?;
    let about = Block::Text(
        "Savings, what-ifs and reports use these. A fuel's own CO₂ comes from its carbon.".into(),
    );
    let panels = vec![Panel::new(
        "",
        vec![about, form.only_to_read_unless(visit.can(Role::Engineer)).editing(&visit, "prices")],
    )];
    Ok(Page::new(&visit, "Settings", panels).among_settings(&visit))
}
