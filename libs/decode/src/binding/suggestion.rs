//! Suggests the input and the unit of measure that a key stands for.

use contracts::{Series, Stated};
use thermo::{CalculationType, Input, Suggestion};

use super::units::spelling;

/// `name` is the key as it was written. The unit of measure may be an amount, such as `Nm³`.
pub fn suggest(
    key: &str,
    name: &str,
    unit_type: CalculationType,
) -> Option<(Input, Option<&'static str>)> {
    let stated = Series::of(key).stated(Stated::Unit);
    let in_name = name.split_once(['[', '(', ',']).map(|(title, unit)| {
        let unit = unit.trim();
        (title, spelling(unit.strip_suffix([']', ')']).unwrap_or(unit)))
    });
    let respelled = in_name.map_or(name.to_owned(), |(title, unit)| format!("{title}[{unit}]"));
    // A unit of measure from the file's row of units is tried as if it were in the header.
    let found = Suggestion::for_column(&respelled, unit_type)
        .or_else(|| Suggestion::for_column(&format!("{name} [{}]", stated?), unit_type))?;
    let quantity = found.input.declaration().quantity;
    let unit = match stated {
        Some(unit) => quantity.unit(unit).ok().map(|unit| unit.name()).or(quantity.amount(unit)),
        None => found.unit.map(|unit| unit.name()).or(found.amount),
    };
    Some((found.input, unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_german_and_russian_headers_are_recognised() {
        for (name, meant) in [
            ("Gas [Nm3/h]", "fuelFlow Nm³/h"),
            ("Gas (MMBtu/h (HHV))", "fuelFlow MMBtu/h HHV"),
            ("Erdgasverbrauch [Nm³/h]", "fuelFlow Nm³/h"),
            ("Abgastemperatur (°C)", "exhaustTemp °C"),
            ("Speisewassertemperatur [°C]", "feedwaterTemp °C"),
            ("Umgebungslufttemperatur", "ambientTemp ?"),
            ("Dampfdruck [bar ü]", "steamPressure barg"),
            ("Газ, нм³/ч", "fuelFlow Nm³/h"),
            ("Расход пара, т/ч", "steamFlow t/h"),
            ("Температура уходящих газов, °С", "exhaustTemp °C"),
            ("Температура питательной воды (°C)", "feedwaterTemp °C"),
            ("Кислород, %", "exhaustO2 %"),
            ("Давление газа, кПа", ""),
            ("Öltank [l]", ""),
            ("Газоанализатор (кг/ч)", ""),
        ] {
            let found = suggest(name, name, CalculationType::Boiler);
            let found = found.map(|(input, unit)| format!("{input} {}", unit.unwrap_or("?")));
            assert_eq!(found.unwrap_or_default(), meant, "{name}");
        }
    }
}
