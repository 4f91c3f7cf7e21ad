//! Tests of copying, renaming and deleting a unit, and of binding the keys that arrive.

use harness::{dryer_dataset, text};
use serde_json::json;

use super::{NO_ERRORS, open, signed_in, stored_group, switch_units};
use crate::{
    HOUR, assert_contains, assert_near, column, number, output_of, reading, time, wait_for_runs,
};

#[tokio::test]
async fn a_copy_has_its_own_constants_price_bindings_and_rules_and_goes_with_its_dataset() {
    let (api, browser) = signed_in("admin").await;
    let unit = api.dryer().await;
    let rule = json!({"name": "Silent", "groupId": unit.group, "silentForSeconds": 600, "deviceIds": [unit.device]});
    api.create("alert-rules", &rule).await;
    api.update("prices", &json!({"currency": "EUR", "fuelPerKwhByDataset": {&unit.dataset: 0.07}}))
        .await;
    open(&browser, &unit, "/setup").await;
    browser.script("document.querySelector('#copy-name').value = 'Twin'").await;
    browser.press("Copy this unit").await;
    browser.sees("This is the copy").await;
    let copy = api.all("groups", 10).await.remove(1);
    let dataset = format!("datasets/{}", text(&copy["datasetId"]));
    assert_eq!(copy["bindings"], stored_group(&unit).await["bindings"]);
    assert_eq!(
        api.read(&dataset).await["parameters"],
        api.read(&format!("datasets/{}", unit.dataset)).await["parameters"]
    );
    assert_eq!(api.read("prices").await["fuelPerKwhByDataset"][text(&copy["datasetId"])], 0.07);
    let rules = api.all(&format!("alert-rules?groupId={}", text(&copy["id"])), 10).await;
    assert_eq!(column(&rules, "/silentForSeconds"), json!([600]));

    browser.fill(&[("name", "Drum 2")]).await;
    browser.press("Save").await;
    browser.sees("Its constants: Drum 2").await;
    browser.press("Delete it with its dataset").await;
    browser.sees("The unit is deleted").await;
    assert_eq!(column(&api.all("datasets", 10).await, "/name"), json!(["Drum"]));
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_shared_dataset_is_said_to_be_shared_and_one_of_another_type_is_asked_about() {
    let (api, browser) = signed_in("admin").await;
    let unit = api.unit(&dryer_dataset(), json!({})).await;
    api.create("groups", &json!({"name": "Neighbour", "datasetId": unit.dataset})).await;
    let boiler = json!({"name": "Steam", "calculationType": "Boiler", "parameters": {"fuel": "natural-gas"}});
    let boiler = api.create("datasets", &boiler).await;
    for page in ["/prices".to_owned(), format!("/datasets/{}", unit.dataset)] {
        browser.open(&page).await;
        assert_contains(text(&browser.script("document.body.textContent").await), "Neighbour");
    }
    open(&browser, &unit, "/setup").await;
    browser.sees("It shares this dataset with Neighbour").await;
    browser.press("Give it a copy of its own").await;
    browser.sees("Its constants: Unit, version 1").await;

    browser.fill(&[("datasetId", &boiler)]).await;
    browser.press("Save").await;
    assert_contains(&browser.error_at("changesType").await, "another type");
    assert_ne!(stored_group(&unit).await["datasetId"], boiler);
    browser.click("[name=changesType]").await;
    browser.press("Save").await;
    browser.sees("Its constants: Steam").await;

    api.remove(&format!("datasets/{boiler}")).await;
    harness::until("the unit is detached", async || {
        stored_group(&unit).await["datasetId"].is_null()
    })
    .await;
    browser.reload().await;
    browser.fill(&[("name", "Spare")]).await;
    browser.press("Save").await;
    browser.sees("Done.").await;
    assert_eq!(stored_group(&unit).await["name"], "Spare");
}

#[tokio::test]
async fn a_new_device_is_tried_without_a_run_and_its_keys_are_bound_with_a_click() {
    let (api, browser) = signed_in("engineer").await;
    let unit = api.unit(&dryer_dataset(), json!({})).await;
    open(&browser, &unit, "/devices").await;
    browser.fill(&[("name", "Gateway")]).await;
    browser.press("Add a device").await;
    browser.sees("Connect the device").await;
    let lines = browser.texts_of(".copy pre").await;
    assert_contains(&lines[2], r#""fuelFlow": NUMBER"#);
    let check = output_of(
        std::process::Command::new("sh").args(["-c", &lines[1]]).env("no_proxy", "127.0.0.1"),
    );
    assert_contains(&check, r#""bindings":{}"#);
    assert_eq!(unit.runs().await.len(), 0);

    let values = json!({"Gas [Nm3/h]": 100, "Температура уходящих газов": 302});
    unit.save(&json!({"timestamp": time(0), "values": values})).await;
    browser.press("Fuel flow in Nm³/h").await;
    browser.sees("Fuel flow is now measured").await;
    switch_units(&browser, "US").await;
    browser.press("Exhaust temp in °F").await;
    browser.sees("Exhaust temp is now measured").await;
    unit.save(&json!({"timestamp": time(60), "values": values})).await;
    assert_near(&unit.latest().await["inputs"]["exhaustTemp"], 150.0, 1e-9);

    browser.press("Rename").await;
    browser.sees("Rename the device").await;
    browser.fill(&[("name", "Roof gateway")]).await;
    browser.press("Rename the device").await;
    browser.sees("Done.").await;
    let devices = api.all(&unit.path("devices"), 10).await;
    assert_eq!(column(&devices, "/name"), json!(["PLC", "Roof gateway"]));

    browser.open("/rules?kind=silence").await;
    browser.fill(&[("name", "Silent"), ("silentForSeconds", "10")]).await;
    browser.click(&format!("[name='deviceIds.{}']", text(&devices[1]["id"]))).await;
    browser.press("Save the rule").await;
    assert_eq!(api.wait_for("alert-rules", 1).await[0]["deviceIds"], json!([devices[1]["id"]]));
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_unit_that_leaves_a_shared_dataset_keeps_its_past_constants_and_gets_its_own_price() {
    let (api, browser) = signed_in("admin").await;
    let unit = api.dryer().await;
    api.create("groups", &json!({"name": "Neighbour", "datasetId": unit.dataset})).await;
    let mut rebuilt = dryer_dataset();
    rebuilt["parameters"]["wallArea"] = json!(90);
    rebuilt["validFrom"] = json!(time(2 * HOUR));
    unit.update_dataset(&rebuilt).await;
    unit.save(&(0..4).map(|hour| reading(hour * HOUR, 80.0)).collect()).await;
    unit.recompute(&json!({})).await;
    api.all("yearly-costs", 10).await;

    open(&browser, &unit, "/setup").await;
    browser.press("Give it a copy of its own").await;
    browser.sees("It has a dataset of its own").await;
    let own = stored_group(&unit).await["datasetId"].take();
    wait_for_runs(&unit, "/datasetId", &json!(vec![&own; 4])).await;
    assert_eq!(column(&unit.runs().await, "/inputs/wallArea"), json!([60.0, 60.0, 90.0, 90.0]));

    api.update(
        "prices",
        &json!({"currency": "EUR", "fuelPerKwhByDataset": {text(&own): 0.05, &unit.dataset: 1}}),
    )
    .await;
    let bought = crate::history::yearly_costs::figures(&api).await["bought"].take();
    assert_near(&bought["cost"], 0.05 * number(&bought["kwh"]), 1e-3);
}
