//! Every input, declared once. Validation, OpenAPI and the manual are made from this table.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::CalculationType::{self, *};
use crate::inputs::names::{nearest, words};
use crate::inputs::units::Quantity::{self, *};
use crate::{InputSet, Refusal};

/// What stands in for an input that is not given.
#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    Nothing,
    Value(f64),
    /// A default that depends on other inputs, described in words.
    Rule(&'static str),
}
use Fallback::*;

#[derive(Debug)]
pub struct Declaration {
    pub name: &'static str,
    pub quantity: Quantity,
    /// The physical range, in the canonical unit.
    pub min: f64,
    pub max: f64,
    pub fallback: Fallback,
    pub taken_by: &'static [CalculationType],
    pub help: &'static str,
}

const EVERY: &[CalculationType] = &CalculationType::ALL;
const FIRED: &[CalculationType] = &[ConveyorKiln, DrumDryer, Furnace, ChamberKiln, Boiler];
const HEATED: &[CalculationType] = &[ConveyorKiln, DrumDryer, Furnace, ChamberKiln];
const MATERIAL: &[CalculationType] = &[ConveyorKiln, DrumDryer, Furnace, ChamberKiln, ElectricKiln];
const CONTINUOUS: &[CalculationType] = &[ConveyorKiln, DrumDryer, Furnace, ElectricKiln];
const BATCH: &[CalculationType] = &[ChamberKiln, ElectricKiln];
const BOILER: &[CalculationType] = &[Boiler];

macro_rules! inputs {
    ($($input:ident $name:literal $quantity:ident [$min:expr, $max:expr] $fallback:expr, $types:ident $help:literal;)*) => {
        /// An input of a balance. Stored runs name it by its position: add new ones at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Input { $($input),* }

        impl Input {
            pub const ALL: &[Self] = &[$(Self::$input),*];
        }

        const DECLARATIONS: &[Declaration] = &[$(Declaration {
            name: $name, quantity: $quantity, min: $min, max: $max,
            fallback: $fallback, taken_by: $types, help: $help,
        }),*];
    };
}

inputs! {
    AmbientTemp "ambientTemp" Temperature [-70.0, 70.0] Nothing, EVERY "Air around the unit. Heat is counted from this temperature.";
    AirHumidity "airHumidity" Humidity [0.0, 0.3] Rule("0.007 kg/kg, or that of 80 % relative humidity if less"), EVERY "Water in a kilogram of dry intake air.";
    AirPressure "airPressure" Barometric [40.0, 120.0] Value(101.325), EVERY "Barometric pressure. Gauge pressures are counted from it.";

    Fuel "fuel" FuelAnalysis [0.0, 0.0] Nothing, FIRED "A preset's name, a gas in mole %, or an ultimate analysis in mass % as fired with its heating value.";
    FuelFlow "fuelFlow" FuelMassFlow [0.0, 1e7] Nothing, FIRED "Fuel burnt. Without it the balance is solved for it.";
    ElectricPower "electricPower" Power [0.0, 1e7] Nothing, EVERY "Electricity that ends as heat in the unit.";
    AirTemp "airTemp" Temperature [-70.0, 1600.0] Rule("ambientTemp"), FIRED "Intake air that was heated outside the balance.";
    ExhaustAt "exhaustAt" ProbePlace [0.0, 0.0] Nothing, FIRED "Where the exhaust is measured when a fuel burns in heated air: beforeRecuperator (also for air heated by another source) or afterRecuperator.";
    IdleBelow "idleBelow" Power [0.0, 1e7] Value(0.0), EVERY "The unit is idle while its bought heat is at most this.";

    FuelMoisture "fuelMoisture" Moisture [0.0, 95.0] Nothing, FIRED "Moisture as fired. Rescales an ultimate analysis and its HHV.";
    FuelHhv "fuelHhv" HeatingValue [100.0, 150_000.0] Nothing, FIRED "Measured higher heating value. Replaces the fuel's own.";
    AshCarbon "ashCarbon" Percentage [0.0, 95.0] Value(0.0), FIRED "Unburnt carbon in the residue.";

    HeatInput "heatInput" Power [0.0, 1e7] Nothing, HEATED "Heat supplied by hot water or thermal oil.";
    HeatingSteamFlow "heatingSteamFlow" MassFlow [0.0, 1e7] Nothing, HEATED "Dry saturated steam that heats the unit.";
    HeatingSteamPressure "heatingSteamPressure" Pressure [1.0, 22_000.0] Nothing, HEATED "Pressure of the heating steam.";
    CondensateTemp "condensateTemp" Temperature [0.0, 374.0] Rule("saturation"), HEATED "Condensate of the heating steam.";

    ExhaustTemp "exhaustTemp" Temperature [-50.0, 2000.0] Nothing, EVERY "Exhaust where it leaves the balance.";
    ExhaustO2 "exhaustO2" Percentage [0.0, 21.0] Nothing, FIRED "Oxygen in the dry exhaust, by volume.";
    ExhaustO2Wet "exhaustO2Wet" Percentage [0.0, 21.0] Nothing, FIRED "Oxygen in all the exhaust, evaporated water included, as an in-situ probe reads it.";
    AirFlow "airFlow" MassFlow [0.0, 1e8] Nothing, EVERY "Dry air through the unit, leakage included. Wins over O2 when the fuel flow is known.";
    ExhaustCo "exhaustCO" Trace [0.0, 200_000.0] Value(0.0), FIRED "Carbon monoxide in the dry exhaust.";

    WetFeed "wetFeed" MassFlow [0.0, 1e7] Nothing, CONTINUOUS "Material fed, with its moisture.";
    BatchMass "batchMass" Mass [0.0, 1e8] Nothing, BATCH "Wet material of one batch.";
    CycleTime "cycleTime" Duration [0.001, 10_000.0] Nothing, BATCH "Length of one batch's cycle.";
    MoistureIn "moistureIn" Moisture [0.0, 99.9] Rule("0 % in a Furnace"), MATERIAL "Moisture of the feed, wet basis.";
    MoistureOut "moistureOut" Moisture [0.0, 99.9] Rule("0 % in a Furnace"), MATERIAL "Moisture of the product, wet basis.";
    MaterialTempIn "materialTempIn" Temperature [-70.0, 2500.0] Nothing, MATERIAL "Feed temperature. Below 0 °C its moisture is ice.";
    MaterialTempOut "materialTempOut" Temperature [-70.0, 2500.0] Nothing, MATERIAL "Product temperature.";
    MaterialCp "materialCp" SpecificHeat [0.05, 10.0] Nothing, MATERIAL "Mean specific heat of the dry material.";

    SteamFlow "steamFlow" MassFlow [0.0, 1e7] Nothing, BOILER "Steam raised.";
    SteamPressure "steamPressure" Pressure [1.0, 50_000.0] Nothing, BOILER "Pressure of the steam.";
    SteamTemp "steamTemp" Temperature [0.0, 800.0] Nothing, BOILER "Temperature of superheated steam.";
    SteamQuality "steamQuality" Percentage [0.0, 100.0] Value(100.0), BOILER "Dryness of saturated steam.";
    FeedwaterTemp "feedwaterTemp" Temperature [0.0, 374.0] Nothing, BOILER "Feedwater where it enters the balance.";
    FeedwaterPressure "feedwaterPressure" Pressure [1.0, 60_000.0] Rule("steamPressure"), BOILER "Pressure of the feedwater.";
    Blowdown "blowdown" Percentage [0.0, 100.0] Value(0.0), BOILER "Blowdown as a share of the steam flow.";
    ReheatFlow "reheatFlow" MassFlow [0.0, 1e7] Nothing, BOILER "Steam through the reheater.";
    ReheatPressureIn "reheatPressureIn" Pressure [1.0, 50_000.0] Nothing, BOILER "Cold reheat pressure.";
    ReheatTempIn "reheatTempIn" Temperature [0.0, 800.0] Nothing, BOILER "Cold reheat temperature.";
    ReheatPressureOut "reheatPressureOut" Pressure [1.0, 50_000.0] Nothing, BOILER "Hot reheat pressure.";
    ReheatTempOut "reheatTempOut" Temperature [0.0, 800.0] Nothing, BOILER "Hot reheat temperature.";

    WaterFlow "waterFlow" WaterMassFlow [0.0, 1e8] Nothing, BOILER "Hot water heated. A volume is taken at waterTempIn.";
    WaterTempIn "waterTempIn" Temperature [0.0, 374.0] Nothing, BOILER "Return water.";
    WaterTempOut "waterTempOut" Temperature [0.0, 374.0] Nothing, BOILER "Supply water.";
    WaterPressure "waterPressure" Pressure [1.0, 50_000.0] Value(1000.0), BOILER "Pressure of the hot water.";

    WallLoss "wallLoss" Power [0.0, 1e7] Nothing, EVERY "Heat through the walls, where it is known.";
    WallArea "wallArea" Area [0.0, 1e6] Nothing, EVERY "Outer surface.";
    WallTemp "wallTemp" Temperature [-70.0, 1000.0] Nothing, EVERY "Mean temperature of the outer surface.";
    WallEmissivity "wallEmissivity" Ratio [0.0, 1.0] Value(0.9), EVERY "Emissivity of the outer surface.";
    WindSpeed "windSpeed" Speed [0.0, 70.0] Value(0.0), EVERY "Wind along the walls.";

    OpeningArea "openingArea" Area [0.0, 1e4] Nothing, EVERY "Doors and slots that radiate.";
    OpeningTemp "openingTemp" Temperature [-70.0, 2500.0] Nothing, EVERY "Temperature behind the openings.";
    OpeningViewFactor "openingViewFactor" Ratio [0.0, 1.0] Value(1.0), EVERY "Share of the radiation that gets out.";
    OpeningTimeShare "openingTimeShare" Percentage [0.0, 100.0] Value(100.0), EVERY "Share of the time that they are open.";

    FixtureFlow "fixtureFlow" MassFlow [0.0, 1e7] Nothing, MATERIAL "Belt, trays or trolleys that pass through.";
    FixtureMass "fixtureMass" Mass [0.0, 1e8] Nothing, BATCH "Trays or trolleys heated in each cycle.";
    FixtureCp "fixtureCp" SpecificHeat [0.05, 10.0] Nothing, MATERIAL "Specific heat of the fixtures.";
    FixtureTempRise "fixtureTempRise" TemperatureRise [0.0, 2500.0] Nothing, MATERIAL "How much the fixtures warm up.";

    LiningMass "liningMass" Mass [0.0, 1e8] Nothing, BATCH "Lining heated in each cycle.";
    LiningCp "liningCp" SpecificHeat [0.05, 10.0] Nothing, BATCH "Specific heat of the lining.";
    LiningTempRise "liningTempRise" TemperatureRise [0.0, 2500.0] Nothing, BATCH "Mean warming of the lining in a cycle.";

    CoolingFlow "coolingFlow" WaterMassFlow [0.0, 1e8] Nothing, EVERY "Cooling water. A volume is taken at 20 °C.";
    CoolingTempRise "coolingTempRise" TemperatureRise [0.0, 200.0] Nothing, EVERY "How much the cooling water warms up.";

    BiogenicCarbon "biogenicCarbon" Percentage [0.0, 100.0] Value(0.0), FIRED "Share of the fuel's carbon that is biogenic: 100 % for wood. Its CO2 is shown apart.";
    MoistureTarget "moistureTarget" Moisture [0.0, 99.9] Nothing, MATERIAL "The most moisture that the product may have. Drying below it is shown as a saving.";

    FuelLhv "fuelLhv" HeatingValue [100.0, 150_000.0] Nothing, FIRED "Measured lower heating value. Replaces the fuel's own, unless fuelHhv is given.";
    FuelDensity "fuelDensity" Density [50.0, 2500.0] Nothing, FIRED "Density of a liquid fuel, for a flow or a heating value by volume. Replaces the fuel's own.";
    FuelLinePressure "fuelLinePressure" Pressure [40.0, 25_000.0] Nothing, FIRED "Pressure of the gas at a meter that reads actual volume.";
    FuelLineTemp "fuelLineTemp" Temperature [-70.0, 1000.0] Nothing, FIRED "Temperature of the gas at a meter that reads actual volume.";
}

impl Input {
    pub const COUNT: usize = Self::ALL.len();

    pub const fn declaration(self) -> &'static Declaration {
        &DECLARATIONS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.declaration().name
    }

    /// The input's name as a caption: "Exhaust O2".
    pub fn label(self) -> String {
        let spell = |word: String| match word.as_str() {
            "o2" | "co" | "hhv" | "lhv" => word.to_uppercase(),
            _ => word,
        };
        let label = Vec::from_iter(words(self.name()).into_iter().map(spell)).join(" ");
        label[..1].to_uppercase() + &label[1..]
    }

    pub fn named(name: &str) -> Result<Self, Refusal> {
        Self::ALL.iter().copied().find(|input| input.name() == name).ok_or_else(|| {
            let nearest = nearest(name, Self::ALL.iter().map(|input| input.name()));
            Refusal::new(name, format!("unknown input; did you mean {nearest}?"))
        })
    }

    pub fn is_number(self) -> bool {
        !InputSet::NOT_NUMERIC.contains(self)
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Declaration {
    pub fn admits(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    pub(crate) fn check(&self, value: f64) -> Result<(), String> {
        if self.admits(value) { Ok(()) } else { Err(self.out_of_range_text(value)) }
    }

    pub(crate) fn out_of_range_text(&self, value: f64) -> String {
        // Single precision hides the noise of a unit conversion.
        let shown =
            if value.abs() < 1e12 { (value as f32).to_string() } else { format!("{value:.1e}") };
        let value = self.quantity.with_unit(shown);
        format!("{value} is outside the physical range, {}", self.range_text())
    }

    pub fn range_text(&self) -> String {
        format!("{} to {}", self.min, self.quantity.with_unit(self.max))
    }

    pub fn fallback_text(&self) -> Option<String> {
        match self.fallback {
            Nothing => None,
            Value(value) => Some(self.quantity.with_unit(value)),
            Rule(rule) => Some(rule.to_owned()),
        }
    }
}
