//! The units of a meter's total, and those that a sensor states beside its value.

use crate::units::{Basis, Quantity, Unit};

const ENERGIES: [(&str, &str); 3] = [("Wh", "W"), ("kWh", "kW"), ("MWh", "MW")];

impl Quantity {
    /// What a meter of this quantity counts, the canonical amount first. Empty if it is no flow.
    pub fn amounts(self) -> &'static [&'static str] {
        match self {
            Self::MassFlow => &["kg", "t", "lb", "klb", "ston"],
            Self::FuelMassFlow => &["kg", "t", "lb", "klb", "ston", "Nm³", "Sm³", "scf"],
            Self::WaterMassFlow => &["kg", "t", "lb", "klb", "ston", "m³", "L"],
            Self::Power => &["kWh", "Wh", "MWh", "MJ", "GJ", "Btu", "MMBtu", "kcal", "Gcal"],
            _ => &[],
        }
    }

    /// The unit of so much of `amount` an hour.
    pub fn hourly(self, amount: &str) -> Result<Unit, String> {
        let amount = amount.trim();
        let power = ENERGIES.iter().find(|(energy, _)| energy.eq_ignore_ascii_case(amount));
        let rate = power.map_or(format!("{amount}/h"), |(_, power)| (*power).to_owned());
        self.unit(&rate).map_err(|_| {
            format!(
                "a counter's unit is an amount, not \"{amount}\"; use {}",
                self.amounts().join(", ")
            )
        })
    }

    /// The unit of a value that SenML states to be in `symbol`; for a meter's total, of so much an
    /// hour. `bound` adds what no SenML unit tells: gauge pressure, dry basis, a gas's standard state.
    pub fn senml_unit(self, symbol: &str, bound: &Unit, is_total: bool) -> Option<Unit> {
        let plain = if bound.basis == Basis::GasMoles { Self::WaterMassFlow } else { self };
        let stated = |quantity: Self| match (symbol, is_total) {
            // In SenML both are a ratio of 1, and per cent is /100.
            ("%" | "/", false) => quantity.unit("fraction").ok(),
            ("/100", false) => quantity.unit("%").ok(),
            (_, false) => quantity.unit(symbol).ok(),
            ("J", true) => Some(quantity.unit("W").ok()?.times(1.0 / 3600.0)),
            (_, true) => match symbol.strip_suffix("*s") {
                Some(rate) => Some(quantity.unit(rate).ok()?.times(1.0 / 3600.0)),
                None => quantity.hourly(symbol).ok(),
            },
        };
        match symbol {
            "" | "count" => Some(*bound),
            _ => Some(stated(plain).or_else(|| stated(self))?.on_basis_of(bound)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_bound_unit(quantity: Quantity, bound: &str, symbol: &str, is_total: bool) -> Option<f64> {
        let bound = if is_total { quantity.hourly(bound) } else { quantity.unit(bound) }.unwrap();
        let stated = quantity.senml_unit(symbol, &bound, is_total)?;
        (stated.basis == bound.basis).then(|| stated.size_in(&bound))
    }

    #[test]
    fn a_stated_unit_gives_the_scale_and_the_binding_the_basis() {
        use Quantity::*;
        for (quantity, bound, symbol, is_total, size) in [
            (Pressure, "barg", "Pa", false, 1e-5),
            (Moisture, "%", "%", false, 100.0),
            (Moisture, "%db", "/100", false, 1.0),
            (FuelMassFlow, "Nm3/h", "m3/s", false, 3600.0),
            (FuelMassFlow, "scf", "m3", true, 35.314_666_721),
            (Power, "kWh", "J", true, 1.0 / 3.6e6),
            (Power, "MWh", "W*s", true, 1.0 / 3.6e9),
            (MassFlow, "t", "count", true, 1.0),
        ] {
            let found = in_bound_unit(quantity, bound, symbol, is_total).unwrap();
            assert!((found / size - 1.0).abs() < 1e-9, "{symbol} is {found} {bound}");
        }
        assert_eq!(in_bound_unit(FuelMassFlow, "kg/h", "m3/s", false), None);
        assert_eq!(in_bound_unit(Power, "kWh", "W", true), None);
    }
}
