//! The inputs that describe a kiln's charge, and those that describe the heat sources.

use crate::Input::*;
use crate::InputSet;

/// The inputs that describe a batch as a whole, and not a moment in it.
pub const CHARGE: InputSet = InputSet::of(&[
    BatchMass,
    CycleTime,
    MoistureIn,
    MoistureOut,
    MaterialTempIn,
    MaterialTempOut,
    MaterialCp,
    FixtureMass,
    FixtureCp,
    FixtureTempRise,
    LiningMass,
    LiningCp,
    LiningTempRise,
]);
/// The inputs on which the bought heat depends.
pub(crate) const SOURCES: InputSet = InputSet::of(&[
    Fuel,
    FuelFlow,
    FuelMoisture,
    FuelHhv,
    FuelLhv,
    FuelDensity,
    FuelLinePressure,
    FuelLineTemp,
    ElectricPower,
    HeatInput,
    HeatingSteamFlow,
    HeatingSteamPressure,
    CondensateTemp,
]);
