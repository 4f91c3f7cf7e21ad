//! Which input a column's name most likely means.

use crate::{CalculationType, Input, InputSet, Quantity, Unit, words};

/// The word in inputs' names, and what plants write for it.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("temp", &["temperature", "t", "tmp", "temperatur"]),
    ("pressure", &["press", "pres", "p", "druck"]),
    ("flow", &["rate", "consumption", "flowrate", "durchfluss", "menge"]),
    ("exhaust", &["stack", "flue", "fluegas", "chimney", "exh", "abgas", "rauchgas"]),
    ("o2", &["oxygen", "sauerstoff"]),
    ("fuel", &["gas", "coal", "oil", "erdgas", "heizöl", "brennstoff"]),
    ("ambient", &["outdoor", "outside", "amb"]),
    ("feedwater", &["fw", "speisewasser"]),
    ("steam", &["dampf"]),
    ("water", &["wasser"]),
    ("in", &["inlet", "return"]),
    ("out", &["outlet", "supply"]),
    ("material", &["product"]),
    ("wall", &["shell", "surface"]),
    ("electric", &["electrical", "electricity"]),
];
/// The last words of inputs' names that a unit implies: `Gas (Nm³/h)` is a flow.
const SAID_BY_UNIT: [&str; 4] = ["flow", "power", "temp", "pressure"];
/// Words that do not make such a column mean something else, as "tank" or "level" would.
const NEUTRAL: [&str; 4] = ["total", "meter", "counter", "natural"];

pub struct Suggestion {
    pub input: Input,
    /// The unit, if the name states one.
    pub unit: Option<Unit>,
    /// What the name states in place of a rate, such as `Nm³`: a meter's total, or what flowed in a span.
    pub amount: Option<&'static str>,
}

impl Suggestion {
    /// The input whose words the name has, and of several the one with the most.
    pub fn for_column(name: &str, calculation_type: CalculationType) -> Option<Self> {
        let (title, unit) =
            name.split_once(['[', '(', ',']).unwrap_or((name, name.rsplit([' ', '_']).next()?));
        let is_set_off = title != name;
        let unit = unit.trim().strip_suffix([']', ')']).unwrap_or(unit);
        let usual = |word: String| {
            let found = SYNONYMS.iter().find(|(_, others)| others.contains(&word.as_str()));
            found.map_or(word, |(usual, _)| (*usual).to_owned())
        };
        let mut written: Vec<_> = words(title).into_iter().map(usual).collect();
        let has = |written: &[String], word: &str| written.iter().any(|own| own == word);
        // Flue gas is no fuel. Feed water is one word. A feed flow is wet, and O2 is in the exhaust.
        if has(&written, "exhaust") {
            written.retain(|word| word != "fuel");
        }
        for (found_words, meant) in [
            (&["feed", "water"][..], "feedwater"),
            (&["feed", "flow"], "wet"),
            (&["o2"], "exhaust"),
        ] {
            if found_words.iter().all(|word| has(&written, word)) && !has(&written, "feedwater") {
                written.retain(|word| meant != "feedwater" || word != "water");
                written.push(meant.to_owned());
            }
        }
        let by_words = |input: Input| {
            let own = words(input.name());
            own.iter().all(|word| has(&written, word)).then_some((own.len(), input))
        };
        // A lone letter after a name is as likely a part of it: `Gas T`, `Oil L`.
        let states_unit = is_set_off || unit.chars().count() > 1;
        let of_unit = words(if is_set_off { "" } else { unit });
        let by_unit = |input: Input| {
            let mut own = words(input.name());
            let last = own.pop()?;
            let is_explained = |word: &String| {
                own.contains(word) || of_unit.contains(word) || NEUTRAL.contains(&word.as_str())
            };
            let fits = states_unit
                && SAID_BY_UNIT.contains(&last.as_str())
                && own.iter().all(|word| has(&written, word))
                && written.iter().all(is_explained)
                && could_be_in(input.declaration().quantity, unit);
            fits.then_some((own.len(), input))
        };
        let fits: Vec<_> = InputSet::taken_by(calculation_type)
            .iter()
            .filter(|input| input.is_number())
            .filter_map(|input| by_words(input).or_else(|| by_unit(input)))
            .collect();
        let most = fits.iter().map(|(words, _)| *words).max()?;
        let best: Vec<_> = fits.into_iter().filter(|(words, _)| *words == most).collect();
        let [(_, input)] = best[..] else { return None };
        let quantity = input.declaration().quantity;
        Some(Self { input, unit: quantity.unit(unit).ok(), amount: quantity.amount(unit) })
    }
}

/// Fuel in `kW` or `m³` is a flow too, though the user must say on which basis.
fn could_be_in(quantity: Quantity, unit: &str) -> bool {
    let takes = |quantity: Quantity| quantity.unit(unit).is_ok() || quantity.hourly(unit).is_ok();
    takes(quantity)
        || (quantity == Quantity::FuelMassFlow
            && (takes(Quantity::Power) || takes(Quantity::WaterMassFlow)))
}
