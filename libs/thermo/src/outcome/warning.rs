//! The warnings of a balance, and their wording.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Conflict, Doubt, Input, InputSet, Item};

/// Something that the reader of a balance should know. Stored with runs: add variants at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Warning {
    Conflict(Conflict),
    OutOfRange(Input, f64),
    MoistureRises,
    UsefulAboveInputs,
    UsefulNegative,
    ExhaustTakesAllHeat,
    NoSolution(Input),
    SolvedFromHighO2,
    TooLittleAir,
    AboveSaturation(Input),
    BelowSaturation(Input),
    NoSuchState(Input),
    AnalyserOff(Input),
    HighO2,
    MuchUnaccounted,
    ExhaustBeyondSaturation,
    LossesLeftOut(Vec<Item>),
    WetO2WithoutLoad,
    SourceOrExhaustNeeded(Input),
    Stale(InputSet),
    Unused(InputSet),
    PreheatUnknown,
    SeveralSeries(Input),
    StatedUnitUnfit(Input),
    MeterStepIgnored(Input),
    /// With the share of the cycle that has balances.
    GapsInCycle(f64),
    CycleRunning,
    CycleEndless,
    Doubted(Input, Doubt),
    /// One of the keys of a mean, by its position in the binding's `from`.
    LeftOutOfMean(Input, u8, Doubt),
    /// The useful heat is above the inputs because the burner cycles or the material lags.
    StoredHeat,
}

impl Warning {
    pub fn makes_implausible(&self) -> bool {
        use Warning::*;
        matches!(
            self,
            Conflict(_)
                | OutOfRange(..)
                | MoistureRises
                | UsefulAboveInputs
                | UsefulNegative
                | ExhaustTakesAllHeat
                | NoSolution(_)
                | SolvedFromHighO2
                | TooLittleAir
                | AboveSaturation(_)
                | BelowSaturation(_)
                | NoSuchState(_)
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Warning::*;
        match self {
            Conflict(conflict) => write!(f, "the bindings do not fit the dataset: {conflict}"),
            OutOfRange(input, value) => {
                write!(f, "{}: {}", input.name(), input.declaration().out_of_range_text(*value))
            }
            MoistureRises => f.write_str("moistureOut is above moistureIn: the moisture rises"),
            UsefulAboveInputs => f.write_str("useful heat is more than 5 % above all inputs"),
            UsefulNegative => {
                f.write_str("useful heat is negative: the load leaves colder than it came")
            }
            ExhaustTakesAllHeat => f.write_str(
                "combustionEfficiency is at or below zero: the exhaust takes all the fuel's heat",
            ),
            NoSolution(input) => write!(f, "no {} above zero closes the balance", input.name()),
            SolvedFromHighO2 => {
                f.write_str("fuelFlow cannot be solved from O2 above 19 %; measure it")
            }
            TooLittleAir => f.write_str("airFlow is less than the fuel needs to burn"),
            AboveSaturation(input) => {
                write!(f, "{} is above saturation at its pressure", input.name())
            }
            BelowSaturation(input) => {
                write!(f, "{} is more than 5 K below saturation at its pressure", input.name())
            }
            NoSuchState(input) => {
                write!(f, "{}: the steam tables have no such state at this pressure", input.name())
            }
            AnalyserOff(input) => write!(
                f,
                "{} is below 0.1 or above 20.5 % O2 (dry): the analyser is taken to be off and is not used",
                input.name()
            ),
            HighO2 => f.write_str("O2 is above 19 %, where airFlow is the better measure"),
            MuchUnaccounted => f.write_str(
                "more than 10 % of the input is unaccounted, though the exhaust is measured",
            ),
            ExhaustBeyondSaturation => f.write_str(
                "the exhaust would be beyond saturation: it cannot carry this much water",
            ),
            LossesLeftOut(items) => {
let names = Vec::from_iter(items.iter().map(|item| item.name())).join(", ");
write!(f, "losses left out, so the efficiency may be too high: {names}")
            }
            WetO2WithoutLoad => {
                f.write_str("exhaustO2Wet is read as if the load gave off no water")
            }
            SourceOrExhaustNeeded(input) => {
                write!(f, "give {}, or enough of the exhaust to solve for it", input.name())
            }
            Stale(inputs) => write!(f, "no fresh value: {}", inputs.names().join(", ")),
            PreheatUnknown => f.write_str(
                "airTemp is unused: without exhaustO2 or airFlow the preheat is unknown",
            ),
            SeveralSeries(input) => write!(
                f,
                "{}: its key comes in several series; choose one in the binding's from, as in key{{measurement,tag=value}}",
                input.name()
            ),
            StatedUnitUnfit(input) => write!(
                f,
                "{}: the unit that the sensor states does not fit the binding, or differs between its keys (a gas volume needs Nm3 or Sm3 in the binding's unit)",
                input.name()
            ),
            MeterStepIgnored(input) => write!(
                f,
                "{}: the meter's total fell or leapt, which is taken for a glitch or a new meter and not counted",
                input.name()
            ),
            GapsInCycle(share) => write!(
                f,
                "the flows are means over the {:.1} % of the cycle that has balances",
                100.0 * share
            ),
            CycleEndless => {
                f.write_str("the name of the batch stayed the same for longer than any cycle lasts")
            }
            CycleRunning => f.write_str("the batch is still running, so it has no efficiency yet"),
            Doubted(input, doubt) => write!(f, "{} is not used: {doubt}", input.name()),
            LeftOutOfMean(input, position, doubt) => write!(
                f,
                "{}: key {} of its binding is left out of the mean: {doubt}",
                input.name(),
                position + 1
            ),
            StoredHeat => f.write_str(
                "the load draws on stored heat, so only a period has an efficiency, and not this moment",
            ),
            Unused(inputs) => write!(f, "given but unused: {}", inputs.names().join(", ")),
        }
    }
}
