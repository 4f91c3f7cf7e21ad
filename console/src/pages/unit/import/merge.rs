//! Adds a file's columns to a unit's bindings, and keeps those that its devices and history use.

use domain::{Binding, Bindings};
use thermo::Input;

use crate::api::{Failure, Reply};
use crate::forms::bindings::same_in_form;

/// Returns the merged bindings. If the unit `has_devices`, a column that is bound already must stay as
/// it is, since a device may send the same key.
pub fn merge(stored: &Bindings, columns: &Bindings, has_devices: bool) -> Reply<Bindings> {
    let mut merged = stored.clone();
    for (name, column) in columns {
        let Some(own) = merged.get_mut(name) else {
            // The readings from before this file lack the input, and a device's next ones will.
            let optional = if stored.is_empty() { column.optional } else { Some(true) };
            merged.insert(name.clone(), Binding { optional, ..column.clone() });
            continue;
        };
        let position = own.with_alternatives().position(|old| old.keys(name) == column.keys(name));
        let old = match position {
            Some(0) => own,
            Some(position) => &mut own.alternatives[position - 1],
            None => {
                own.alternatives.push(Binding { optional: None, ..column.clone() });
                continue;
            }
        };
        if same_in_form(Input::named(name)?, old, column) {
            continue;
        }
        if has_devices {
            let cause = "this key is bound in another way, and a device may send it; \
                change it under Set-up, or rename the file's column";
            return Err(Failure::invalid(&format!("bindings.{name}.from"), cause));
        }
        let alternatives = std::mem::take(&mut old.alternatives);
        *old = Binding { optional: old.optional, alternatives, ..column.clone() };
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn merged(stored: &Value, columns: &Value, has_devices: bool) -> Option<Value> {
        let [stored, columns] =
            [stored, columns].map(|bindings| serde_json::from_value(bindings.clone()).unwrap());
        merge(&stored, &columns, has_devices).ok().map(|bindings| json!(bindings))
    }

    #[test]
    fn a_column_becomes_an_alternative_once_and_a_new_input_is_optional() {
        let stored = json!({"fuelFlow": {}, "wetFeed": {}});
        let gas = json!({"from": "Gas", "unit": "Nm³/h"});
        let columns = json!({
            "fuelFlow": gas,
            "wetFeed": {"from": "wetFeed", "unit": "kg/h"},
            "exhaustO2": {"from": "O2", "unit": "%"},
        });
        let expected = json!({
            "fuelFlow": {"alternatives": [gas]},
            "wetFeed": {},
            "exhaustO2": {"from": "O2", "unit": "%", "optional": true},
        });
        assert_eq!(merged(&stored, &columns, true).as_ref(), Some(&expected));
        assert_eq!(merged(&expected, &columns, true), Some(expected));
        assert_eq!(merged(&json!({}), &columns, true), Some(columns));
    }

    #[test]
    fn a_bound_column_is_changed_only_if_the_unit_has_no_devices() {
        let with_unit = |unit| json!({"exhaustTemp": {"from": "T", "unit": unit, "alternatives": [{"from": "U"}]}});
        let columns = json!({"exhaustTemp": {"from": "T", "unit": "°F"}});
        assert_eq!(merged(&with_unit("°C"), &columns, false), Some(with_unit("°F")));
        assert_eq!(merged(&with_unit("°C"), &columns, true), None);
        assert_eq!(merged(&with_unit("degF"), &columns, true), Some(with_unit("degF")));
    }
}
