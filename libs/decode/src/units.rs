//! The units that a file states, and what each means for a binding.

use thermo::{Quantity, Unit};

use crate::names::is_in;
use crate::site::Bound;

pub const MAX_UNIT_BYTES: usize = 32;

/// A binding's spelling, and how files write it, [`folded`].
const SPELLINGS: [(&str, &str); 29] = [
    ("kg", "кг"),
    ("t", "т to"),
    ("h", "ч час std stunde hr hour"),
    ("s", "с сек sek"),
    ("min", "мин"),
    ("m3", "м3 кубм cbm"),
    ("Nm3", "нм3 m3n m3in ncm"),
    ("Sm3", "стм3 scm"),
    ("L", "л"),
    ("W", "вт"),
    ("kW", "квт"),
    ("MW", "мвт"),
    ("kWh", "квтч"),
    ("MWh", "мвтч"),
    ("kcal", "ккал"),
    ("Gcal", "гкал"),
    ("kJ", "кдж"),
    ("MJ", "мдж"),
    ("GJ", "гдж"),
    ("°C", "°с ос oc градс градc gradc gradcelsius degreesc degreescelsius"),
    ("°F", "degreesf degreesfahrenheit"),
    ("Pa", "па"),
    ("kPa", "кпа"),
    ("MPa", "мпа"),
    ("bar", "бар"),
    ("mbar", "мбар"),
    ("barg", "barü baru баризб"),
    ("%", "vol% %vol %v %o2 o2% vol%o2 %об об% gew% wt% %wt %rh rh% %rf pct prozent"),
    ("ppm", "vppm"),
];

/// Units that leave something open, with the bindings' units that each may mean. A suffix such as
/// the g of barg needs no entry.
const READINGS: [(&str, &str); 4] = [
    ("m3/h", "nm3/h sm3/h am3/h"),
    ("cfh cf/h ft3/h", "scfh acfh"),
    ("cfm ft3/min", "scfm acfm"),
    ("ton/h tons/h tph", "t/h ston/h"),
];
const SUFFIXES: &str = "a g wb db hhv lhv";
/// Units that no input takes as they stand.
const OTHER_UNITS: &str = "bar psi cfh cfm cf ft3 ccf mcf ton tons tph mbh therm therms gal gph";

fn folded(unit: &str) -> String {
    let is_kept = |c: &char| !c.is_whitespace() && !".()-·*^".contains(*c);
    let usual = |c| match c {
        '³' => '3',
        'º' | '˚' => '°',
        _ => c,
    };
    unit.to_lowercase().chars().filter(is_kept).map(usual).collect()
}

/// As a binding would spell it. Empty where the text says that there is no unit.
pub fn spelling(written: &str) -> String {
    let written = written.trim();
    let inside = |open, close| written.strip_prefix(open)?.strip_suffix(close);
    let written = inside('[', ']').or_else(|| inside('(', ')')).unwrap_or(written).trim();
    match folded(written).as_str() {
        "" | "–" | "1" | "none" | "null" | "n/a" => return String::new(),
        // A Cyrillic letter, which after a slash is a second.
        "с" => return "°C".to_owned(),
        _ => {}
    }
    let part = |part: &str| {
        let folded = folded(part);
        let known = SPELLINGS.iter().find(|(_, others)| is_in(&folded, others));
        known.map_or(part, |(usual, _)| *usual).trim().to_owned()
    };
    written.split('/').map(part).collect::<Vec<_>>().join("/")
}

/// Whether a [`spelling`] is plainly a unit, of whatever quantity.
pub fn is_unit(spelled: &str) -> bool {
    use Quantity::*;
    if spelled.is_empty() || spelled.len() > MAX_UNIT_BYTES || spelled.contains(['{', '}']) {
        return false;
    }
    let folded = folded(spelled);
    let is_rate = folded.rsplit_once('/').is_some_and(|(_, time)| is_in(time, "h s min d day"));
    let flows = [FuelMassFlow, WaterMassFlow, Power];
    let others =
        [Temperature, Moisture, Pressure, Barometric, HeatingValue, Humidity, Trace, SpecificHeat];
    is_rate
        || is_in(&folded, OTHER_UNITS)
        || others.iter().chain(&flows).any(|quantity| quantity.unit(spelled).is_ok())
        || flows.iter().any(|quantity| quantity.hourly(spelled).is_ok())
}

fn may_mean(stated: &str, bound: &Unit) -> bool {
    let stated = folded(stated);
    let bound = folded(bound.name());
    bound.strip_prefix(&stated).is_some_and(|suffix| is_in(suffix, SUFFIXES))
        || READINGS.iter().any(|(open, meant)| is_in(&stated, open) && is_in(&bound, meant))
}

/// A unit that fits an input.
#[derive(Clone, Copy)]
pub struct StatedUnit {
    /// For an amount, of so much an hour.
    pub unit: Unit,
    pub is_amount: bool,
}

impl Bound {
    fn quantity(&self) -> Quantity {
        self.input.declaration().quantity
    }

    pub fn own_unit(&self) -> StatedUnit {
        StatedUnit { unit: self.unit, is_amount: self.is_counter || self.is_amount }
    }

    /// What a [`spelling`] means for this input. The binding's unit settles what it leaves open.
    pub fn read_unit(&self, spelled: &str) -> Result<StatedUnit, String> {
        let quantity = self.quantity();
        let is_flow = !quantity.amounts().is_empty();
        if self.has_unit && may_mean(spelled, &self.unit) {
            return Ok(StatedUnit { unit: self.unit, is_amount: false });
        }
        let per_hour = spelled
            .strip_suffix("Wh")
            .map_or(format!("{spelled}/h"), |prefix| format!("{prefix}W"));
        if self.has_unit && is_flow && may_mean(&per_hour, &self.unit) {
            return Ok(StatedUnit { unit: self.unit, is_amount: true });
        }
        let is_gauge = quantity == Quantity::Pressure && self.unit.needs_context();
        if is_gauge && is_in(&folded(spelled), "pa kpa mpa") {
            return Err(format!(
                "\"{spelled}\" may be absolute or gauge; use kPaa, kPag, MPaa or MPag"
            ));
        }
        match (quantity.unit(spelled), quantity.hourly(spelled)) {
            (Ok(unit), _) => Ok(StatedUnit { unit, is_amount: false }),
            (_, Ok(unit)) if is_flow => Ok(StatedUnit { unit, is_amount: true }),
            (Err(cause), _) => Err(cause),
        }
    }

    /// The unit that a column's key must record, or why the column cannot be read.
    /// `rows_are_periods` if the file says that each row stands for a span of time.
    pub fn unit_label(
        &self,
        spelled: &str,
        rows_are_periods: bool,
    ) -> Result<Option<String>, String> {
        let input = self.input.name();
        let stated = self.read_unit(spelled).map_err(|cause| {
            format!("{cause}, as the unit of the binding of {input} or in the file")
        })?;
        if self.is_counter && !stated.is_amount {
            return Err(format!(
                "that is a rate, and {input} is bound to a meter's total; remove the binding's counter"
            ));
        }
        if stated.is_amount && !(self.is_counter || self.is_mean || rows_are_periods) {
            return Err(format!(
                "that is an amount, and {input} is a flow; give its binding a sampling of mean or meanEnding if each row has the amount of its period, or a counter if it is a meter's total"
            ));
        }
        let is_own = stated.is_same_as(&self.own_unit());
        if !is_own && self.scale != 1.0 {
            return Err(format!(
                "the binding of {input} has another unit and a scale; give it the file's unit, or remove its scale"
            ));
        }
        Ok((!(is_own && self.has_unit)).then(|| self.spell(stated, spelled)))
    }

    /// The usual spelling, so that all files give one key.
    pub fn spell(&self, stated: StatedUnit, spelled: &str) -> String {
        if !stated.is_amount {
            return stated.unit.name().to_owned();
        }
        let quantity = self.quantity();
        let is_it =
            |amount: &&str| quantity.hourly(amount).is_ok_and(|unit| unit.is_same_as(&stated.unit));
        quantity.amounts().iter().copied().find(is_it).unwrap_or(spelled).to_owned()
    }
}

impl StatedUnit {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.unit.is_same_as(&other.unit) && self.is_amount == other.is_amount
    }

    /// Whether no other input is needed to convert it, as the barometer is for a gauge pressure.
    pub fn is_plain(&self) -> bool {
        !self.unit.needs_context() && self.unit.name() != "%db"
    }
}
