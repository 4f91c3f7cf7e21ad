//! A fuel, reduced to what one kilogram of it holds.

use serde_json::Value;

use crate::inputs::names::nearest;
use crate::inputs::units::Basis;
use crate::properties::gas::WATER_MOLAR_MASS;
use crate::properties::nasa7::{self, H2O, O2};
use crate::properties::species::Atoms;
use crate::properties::water::LATENT_HEAT_AT_25;
use crate::{Input, Quantity, Refusal};

/// The fuel gases that have a name, in mole %. `docs/physics.md` gives their sources.
pub const PRESETS: &[(&str, &[(&str, f64)])] = &[
    (
        "natural-gas",
        &[("CH4", 87.0), ("C2H6", 8.5), ("N2", 3.6), ("H2", 0.4), ("CO2", 0.4), ("O2", 0.1)],
    ),
    ("methane", &[("CH4", 100.0)]),
    ("propane", &[("C3H8", 100.0)]),
    ("butane", &[("C4H10", 100.0)]),
    ("hydrogen", &[("H2", 100.0)]),
];

pub const ULTIMATE_PARTS: [&str; 7] = ["C", "H", "O", "N", "S", "ash", "moisture"];

pub fn gas_species() -> impl Iterator<Item = &'static str> {
    nasa7::ALL.into_iter().map(|species| species.formula)
}

#[derive(Clone, Copy, Debug)]
pub struct Fuel {
    /// The kmol of each element in a kilogram, the moisture's included.
    pub atoms: Atoms,
    /// The higher heating value, in kJ/kg.
    pub hhv: f64,
    /// The ash, in kg/kg.
    pub ash: f64,
    /// The density as a liquid, in kg/m³.
    pub density: Option<f64>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Gas { molar_mass: f64 },
    Analysed { moisture: f64 },
}

impl Fuel {
    pub fn parse(typed: &Value) -> Result<Self, Refusal> {
        let has_only = |keys: &[&str]| {
            typed.as_object().is_some_and(|all| all.keys().all(|key| keys.contains(&key.as_str())))
        };
        let part = |key: &str| typed.get(key).filter(|value| !value.is_null());
        let density = part("density")
            .map(|typed| number("fuel.density", Input::FuelDensity, typed, None))
            .transpose()?;
        let fuel = if let Some(name) = typed.as_str() {
            Self::preset(name)?
        } else if let Some(gas) = typed.get("gas").filter(|_| has_only(&["gas", "density"])) {
            Self::gas(shares("fuel.gas", gas, nasa7::ALL.map(|species| species.formula))?)
        } else if let Some(analysis) =
            typed.get("ultimate").filter(|_| has_only(&["ultimate", "hhv", "lhv", "density"]))
        {
            let fuel = Self::analysed(shares("fuel.ultimate", analysis, ULTIMATE_PARTS)?);
            match (part("hhv"), part("lhv")) {
                (Some(_), Some(_)) => {
                    return Err(Refusal::new("fuel.lhv", "give hhv or lhv, not both"));
                }
                (None, Some(lhv)) => {
                    fuel.with_lhv(number("fuel.lhv", Input::FuelLhv, lhv, density)?)
                }
                (_, None) => Self {
                    hhv: number("fuel.hhv", Input::FuelHhv, &typed["hhv"], density)?,
                    ..fuel
                },
            }
        } else {
            let forms = r#"give a preset's name, {"gas": {…}} or {"ultimate": {…}, "hhv": …}; "lhv" may stand for "hhv", and a liquid may have a "density""#;
            return Err(Refusal::new("fuel", forms));
        };
        if fuel.atoms.oxygen_demand() < 1e-6 {
            return Err(Refusal::new("fuel", "it needs no air to burn, so it is not a fuel"));
        }
        Ok(Self { density, ..fuel })
    }

    fn preset(name: &str) -> Result<Self, Refusal> {
        let Some((_, gas)) = PRESETS.iter().find(|(preset, _)| *preset == name) else {
            let presets: Vec<_> = PRESETS.iter().map(|(preset, _)| *preset).collect();
            let cause = format!(
                "unknown preset \"{name}\"; there are {}. Give any other fuel as a gas or an ultimate analysis",
                presets.join(", ")
            );
            return Err(Refusal::new("fuel", cause));
        };
        Ok(Self::gas(nasa7::ALL.map(|species| {
            let share = gas.iter().find(|(formula, _)| *formula == species.formula);
            share.map_or(0.0, |(_, percent)| percent / 100.0)
        })))
    }

    fn gas(mole_fractions: [f64; nasa7::ALL.len()]) -> Self {
        let mut atoms = Atoms::NONE;
        let mut molar_mass = 0.0;
        let mut formation = 0.0;
        for (species, fraction) in nasa7::ALL.iter().zip(mole_fractions) {
            atoms = atoms.plus(species.atoms, fraction);
            molar_mass += species.molar_mass * fraction;
            formation += species.enthalpy(25.0) * fraction;
        }
        let reactants = formation + atoms.oxygen_demand() * O2.enthalpy(25.0);
        let products = atoms.dry_products().enthalpy(25.0) + atoms.h / 2.0 * H2O.enthalpy(25.0);
        let mut fuel = Self {
            atoms: Atoms::NONE.plus(atoms, 1.0 / molar_mass),
            hhv: (reactants - products) / molar_mass,
            ash: 0.0,
            density: None,
            form: Form::Gas { molar_mass },
        };
        fuel.hhv += LATENT_HEAT_AT_25 * fuel.water();
        fuel
    }

    /// A fuel from its ultimate analysis. Its heating value is yet to be set.
    fn analysed([c, h, o, n, s, ash, moisture]: [f64; 7]) -> Self {
        let dry = Atoms {
            c: c / 12.011,
            h: h / 1.008,
            o: o / 15.999,
            n: n / 14.007,
            s: s / 32.06,
            ar: 0.0,
        };
        let atoms = dry.plus(H2O.atoms, moisture / WATER_MOLAR_MASS);
        Self { atoms, hhv: 0.0, ash, density: None, form: Form::Analysed { moisture } }
    }

    /// The same dry matter, fired at another moisture (a fraction). A gas stays as it is.
    pub fn at_moisture(self, fired: f64) -> Self {
        let Form::Analysed { moisture } = self.form else { return self };
        let dry = self.atoms.plus(H2O.atoms, -moisture / WATER_MOLAR_MASS);
        let scale = (1.0 - fired) / (1.0 - moisture);
        Self {
            atoms: Atoms::NONE.plus(dry, scale).plus(H2O.atoms, fired / WATER_MOLAR_MASS),
            hhv: self.hhv * scale,
            ash: self.ash * scale,
            density: self.density,
            form: Form::Analysed { moisture: fired },
        }
    }

    /// kg of water, formed and carried, from a kilogram.
    pub fn water(&self) -> f64 {
        self.atoms.h / 2.0 * WATER_MOLAR_MASS
    }

    pub fn lhv(&self) -> f64 {
        self.hhv - LATENT_HEAT_AT_25 * self.water()
    }

    pub fn with_lhv(self, lhv: f64) -> Self {
        Self { hhv: lhv + LATENT_HEAT_AT_25 * self.water(), ..self }
    }
}

/// Parses a fuel's heating value or density, in the canonical unit and the range of `input`.
fn number(field: &str, input: Input, typed: &Value, density: Option<f64>) -> Result<f64, Refusal> {
    let refuse = |cause: String| Refusal::new(field, cause);
    let range = input.declaration();
    let (value, unit) = range.quantity.typed(typed).map_err(refuse)?;
    let value = match (unit.basis, density) {
        (Basis::Canonical, _) => unit.apply(value),
        (Basis::PerLiquidVolume, Some(density)) => unit.apply(value) / density,
        (Basis::PerLiquidVolume, None) => {
            return Err(refuse(format!(
                "a volume of liquid needs the fuel's density; give \"density\" beside it, or {input} with fuelDensity"
            )));
        }
        _ => return Err(refuse("a value by gas volume needs a gas as the fuel".into())),
    };
    range.check(value).map_err(refuse)?;
    Ok(value)
}

/// The named parts of a composition in %, as fractions that sum to one.
fn shares<const N: usize>(
    field: &str,
    typed: &Value,
    parts: [&str; N],
) -> Result<[f64; N], Refusal> {
    let typed =
        typed.as_object().ok_or_else(|| Refusal::new(field, "give an object of percentages"))?;
    let mut percents = [0.0; N];
    for (name, share) in typed {
        let refuse = |cause: String| Refusal::new(format!("{field}.{name}"), cause);
        let position = parts.iter().position(|part| part == name).ok_or_else(|| {
            let nearest = nearest(name, parts.into_iter());
            refuse(format!("unknown; did you mean {nearest}? There are {}", parts.join(", ")))
        })?;
        let (value, unit) = Quantity::Percentage.typed(share).map_err(refuse)?;
        percents[position] = unit.apply(value);
        if percents[position] < 0.0 {
            return Err(refuse("a share cannot be negative".into()));
        }
    }
    let sum: f64 = percents.iter().sum();
    // The margin keeps a typed 98.0 from failing on its rounding.
    if (sum - 100.0).abs() > 2.0 + 1e-9 {
        let cause = format!("the shares sum to {sum:.2} %, not to between 98 and 102");
        return Err(Refusal::new(field, cause));
    }
    Ok(percents.map(|percent| percent / sum))
}
