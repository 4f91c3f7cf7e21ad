//! Groups the inputs of a type of unit into the sections of a form.

use thermo::Input::{self, *};
use thermo::{CalculationType, InputSet};

/// The sections of a form, each with its first input and whether most units need it.
const SECTIONS: [(Input, &str, bool); 14] = [
    (AmbientTemp, "Surroundings", true),
    (Fuel, "Fuel and power", true),
    (FuelMoisture, "Fuel quality", false),
    (HeatInput, "Supplied heat", false),
    (ExhaustTemp, "Exhaust", true),
    (WetFeed, "Material", true),
    (SteamFlow, "Steam", true),
    (ReheatFlow, "Reheater", false),
    (WaterFlow, "Hot water", false),
    (WallLoss, "Walls", false),
    (OpeningArea, "Openings", false),
    (FixtureFlow, "Belts, trays and trolleys", false),
    (LiningMass, "Lining", false),
    (CoolingFlow, "Cooling water", false),
];

pub struct Section {
    pub title: &'static str,
    pub is_usual: bool,
    pub inputs: Vec<Input>,
}

pub fn sections(unit_type: CalculationType) -> impl Iterator<Item = Section> {
    let first_of = |input: Input| {
        // These were declared after their sections.
        let beside = match input {
            BiogenicCarbon | FuelLhv | FuelDensity | FuelLinePressure | FuelLineTemp => {
                FuelMoisture
            }
            MoistureTarget => MoistureOut,
            other => other,
        };
        SECTIONS.iter().map(|(first, ..)| *first).rfind(|first| *first as u8 <= beside as u8)
    };
    SECTIONS.into_iter().map(move |(first, title, is_usual)| {
        let inputs =
            InputSet::taken_by(unit_type).iter().filter(|input| first_of(*input) == Some(first));
        Section { title, is_usual, inputs: inputs.collect() }
    })
}
