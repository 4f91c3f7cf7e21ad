//! One steady-state model for every type: a source, a load, and losses.

mod air;
mod combustion;
mod exhaust;
mod fired;
mod flue;
mod load;
pub mod parameters;
mod sheet;
mod shell;
mod source;
mod steam;

use combustion::{Analysis, Draught};
pub use flue::{dew_point, dry_o2_at, fuel_of};
use load::Load;
pub use sheet::Sheet;
pub use shell::left_out;
pub use source::Source;

use crate::Input::*;
use crate::model::parameters::ProbePlace;
use crate::{Balance, InputSet, Item, Items, Method, Parameters, Side, Status, Warning};

/// Seconds in an hour: flows are per hour, and heat is in kW.
const HOUR: f64 = 3600.0;
/// Useful heat up to this much above all inputs is meter error.
const METER_ERROR: f64 = 0.05;
const MUCH_UNACCOUNTED: f64 = 0.10;

/// The unit is not running, so the rest of its balance means nothing.
struct Idle;

pub fn balance(parameters: &Parameters) -> Balance {
    if let Some(conflict) = parameters.conflict() {
        let warnings = vec![Warning::Conflict(conflict)];
        return Balance { status: Status::Implausible, warnings, ..Balance::default() };
    }
    let mut sheet = Sheet::new(parameters);
    let mut balance =
        Balance { preheat_is_bought: !sheet.has_any(&[Fuel, FuelFlow]), ..Balance::default() };
    let source = Source::read(&mut sheet, &mut balance.items);
    balance.fuel_flow = source.fuel_flow;
    if running(&mut sheet, &mut balance, &source).is_err() {
        return idle(sheet, balance.preheat_is_bought);
    }
    conclude(&mut sheet, &mut balance, &source);
    balance
}

/// Only the sources, and the warnings that hold for a unit at rest.
fn idle(mut sheet: Sheet, preheat_is_bought: bool) -> Balance {
    let mut items = Items::default();
    let fuel_flow = Source::read(&mut sheet, &mut items).fuel_flow;
    sheet
        .warnings
        .retain(|warning| matches!(warning, Warning::OutOfRange(..) | Warning::AnalyserOff(_)));
    Balance {
        status: Status::Idle,
        items,
        fuel_flow,
        preheat_is_bought,
        defaulted: sheet.defaulted & InputSet::of(&[IdleBelow, CondensateTemp]),
        warnings: sheet.warnings,
        ..Balance::default()
    }
}

/// The load and the shell's losses, which go on while the burner is off. Empty if the load is unknown.
pub fn without_fire(parameters: &Parameters) -> Items {
    let mut sheet = Sheet::new(parameters);
    let mut items = Items::default();
    if !matches!(Load::read(&mut sheet, &mut items), Load::Known { .. }) {
        return Items::default();
    }
    shell::read(&mut sheet, &mut items);
    items
}

/// Adds the charge to the mean flows of a cycle, which `known` has with its doubts.
pub fn whole_cycle(parameters: &Parameters, known: Balance) -> Balance {
    let mut sheet = Sheet::new(parameters);
    let mut source = Source::read(&mut sheet, &mut Items::default());
    let mut balance = Balance {
        method: Some(Method::Direct),
        preheat_is_bought: !sheet.has_any(&[Fuel, FuelFlow]),
        fuel_flow: source.fuel_flow,
        combustion_efficiency: known.combustion_efficiency,
        ..Balance::default()
    };
    if let Load::Known { evaporated } = Load::require(&mut sheet, &mut balance.items) {
        balance.evaporated_water = (evaporated > 0.0).then_some(evaporated);
    }
    shell::read(&mut sheet, &mut balance.items);
    balance.items.set_all(&known.items);
    source.bought = known.missing.is_empty().then(|| balance.bought());
    if source.bought.is_some_and(|bought| bought <= 0.0) {
        return Balance { status: Status::Idle, ..known };
    }
    (sheet.used, sheet.missing) = (parameters.given, sheet.missing | known.missing);
    sheet.warnings.extend(known.warnings);
    conclude(&mut sheet, &mut balance, &source);
    balance
}

/// Fills in every item that can be known.
fn running(sheet: &mut Sheet, balance: &mut Balance, source: &Source) -> Result<(), Idle> {
    let idle_below = sheet.or_default(IdleBelow);
    let in_batch = sheet.parameters.in_batch;
    if source.bought.is_some_and(|bought| bought <= idle_below.unwrap_or(0.0)) {
        // A kiln goes on losing heat while its burner rests, and the batch pays for that.
        if !in_batch {
            return Err(Idle);
        }
        balance.status = Status::Idle;
    }
    let load = if in_batch {
        // Without a load there is nothing to solve the source from.
        sheet.missing = sheet.missing | source.unmetered.into_iter().collect();
        Load::Absent
    } else if sheet.has_any(&[Fuel, FuelFlow]) {
        Load::read(sheet, &mut balance.items)
    } else {
        Load::require(sheet, &mut balance.items)
    };
    if let Load::Known { evaporated } = load {
        balance.evaporated_water = (evaporated > 0.0).then_some(evaporated);
    }
    if in_batch || !matches!(load, Load::Absent) || source.fuel_flow.is_some() {
        shell::read(sheet, &mut balance.items);
    }
    match &source.fuel {
        Some(fuel) => fired::complete(sheet, balance, fuel, load),
        None if balance.preheat_is_bought => {
            unfired(sheet, balance, source);
            Ok(())
        }
        // A lab value of the fuel is in doubt, which does not hide that the fire is out.
        None => {
            let fuel = sheet.parameters.fuel.filter(|_| source.bought.is_none());
            match fuel.map(|fuel| combustion::analysis(sheet, &fuel, None, 0.0)) {
                Some(Analysis::PlainAir) => Err(Idle),
                _ => Ok(()),
            }
        }
    }
}

fn unfired(sheet: &mut Sheet, balance: &mut Balance, source: &Source) {
    if sheet.has(AirFlow)
        && sheet.has(ExhaustTemp)
        && let Some(draught) = combustion::air_flow(sheet).map(Draught::of_air)
    {
        exhaust::of_gas(sheet, &draught, &mut balance.items);
        if let Some(evaporated) = balance.evaporated_water {
            check_saturation(sheet, &draught, evaporated);
        }
    }
    balance.method = Some(match source.unmetered {
        _ if sheet.parameters.in_batch => Method::Batch,
        Some(_) => Method::Losses,
        None => Method::Direct,
    });
    if balance.method != Some(Method::Losses) {
        return;
    }
    if !(sheet.has(AirFlow) && sheet.has(ExhaustTemp)) {
        sheet.need_all([ElectricPower, AirFlow, ExhaustTemp]);
        sheet.warn(Warning::SourceOrExhaustNeeded(ElectricPower));
    } else if sheet.is_sound() {
        match -balance.items.remainder() {
            power if power > 0.0 => balance.items.set(Item::Electric, power),
            _ => sheet.warn(Warning::NoSolution(ElectricPower)),
        }
    }
}

fn check_saturation(sheet: &mut Sheet, draught: &Draught, water: f64) {
    if exhaust::beyond_saturation(sheet, draught, water).is_some() {
        sheet.warn(Warning::ExhaustBeyondSaturation);
    }
}

/// Closes the balance and gives it its status.
fn conclude(sheet: &mut Sheet, balance: &mut Balance, source: &Source) {
    let stale = sheet.parameters.stale;
    if !stale.is_empty() {
        sheet.warn(Warning::Stale(stale));
    }
    let inputs = balance.items.total(Side::Input);
    let useful = balance.items.total(Side::Useful);
    let preheated =
        sheet.has(AirTemp) && sheet.parameters.exhaust_at != Some(ProbePlace::AfterRecuperator);
    let preheat_unknown = preheated && balance.items.get(Item::AirPreheat).is_none();
    if preheat_unknown && sheet.is_sound() {
        sheet.warn(Warning::PreheatUnknown);
    }
    if source.bought.is_some() && useful > (1.0 + METER_ERROR) * inputs {
        if !preheat_unknown {
            sheet.warn(Warning::UsefulAboveInputs);
        } else if sheet.missing.is_empty() {
            // The preheat may well be what makes up the difference.
            sheet.missing.insert(AirFlow);
        }
    }
    if useful < 0.0 {
        sheet.warn(Warning::UsefulNegative);
    }

    if balance.status == Status::Idle {
        balance.method = None;
        sheet.missing = InputSet::default();
    } else if sheet.warnings.iter().any(Warning::makes_implausible) {
        balance.status = Status::Implausible;
    } else if sheet.missing.is_empty() {
        balance.status = Status::Ok;
        close(sheet, balance, source);
    } else {
        balance.method = None;
    }

    // Extreme but admissible inputs can overflow a ratio.
    for ratio in
        [&mut balance.efficiency_lhv, &mut balance.combustion_efficiency, &mut balance.excess_air]
    {
        *ratio = ratio.filter(|ratio| ratio.is_finite());
    }
    (balance.defaulted, balance.missing) = (sheet.defaulted, sheet.missing);
    balance.warnings = std::mem::take(&mut sheet.warnings);
}

fn close(sheet: &mut Sheet, balance: &mut Balance, source: &Source) {
    let lhv_share = source.fuel.map(|fuel| fuel.lhv() / fuel.hhv).filter(|share| *share > 0.0);
    if balance.method == Some(Method::Combustion) {
        balance.efficiency_lhv =
            balance.efficiency().zip(lhv_share).map(|(hhv, share)| hhv / share);
    } else if balance.method != Some(Method::Batch) {
        let bought = balance.bought();
        let useful = balance.items.total(Side::Useful);
        let fuel_heat = balance.items.get(Item::Fuel).unwrap_or(0.0);
        balance.efficiency_lhv =
            lhv_share.map(|share| useful / (bought - fuel_heat * (1.0 - share)));
        check_remainder(sheet, balance);
    }
    let unused = sheet.parameters.given - sheet.used;
    if !unused.is_empty() {
        sheet.warn(Warning::Unused(unused));
    }
}

fn check_remainder(sheet: &mut Sheet, balance: &Balance) {
    let items = &balance.items;
    if balance.method == Some(Method::Losses) {
        let left_out = shell::left_out(sheet.parameters.calculation_type, items);
        if !left_out.is_empty() {
            sheet.warn(Warning::LossesLeftOut(left_out));
        }
        return;
    }
    if items.get(Item::DryGas).is_some()
        && items.remainder().abs() > MUCH_UNACCOUNTED * items.total(Side::Input)
    {
        sheet.warn(Warning::MuchUnaccounted);
    }
}
