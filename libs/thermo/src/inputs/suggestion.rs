//! Which input a column's name most likely means.

use crate::{CalculationType, Input, InputSet, Quantity, Unit, words};

/// The word in inputs' names, and what plants write for it.
const SYNONYMS: &[(&str, &str)] = &[
    ("temp", "temperature t tmp т"),
    ("pressure", "press pres p р"),
    ("flow", "rate consumption flowrate"),
    ("exhaust", "stack flue fluegas chimney exh ух"),
    ("o2", "oxygen о2"),
    ("fuel", "gas coal oil"),
    ("ambient", "outdoor outside amb"),
    ("feedwater", "fw"),
    ("steam", "пар пара"),
    ("water", "вода воды"),
    ("in", "inlet return ein"),
    ("out", "outlet supply aus"),
    ("material", "product"),
    ("wall", "shell surface"),
    ("electric", "electrical electricity"),
];
/// The same for German words, which are joined to others, and for Russian ones, whose endings change.
const STEMS: &[(&str, &str)] = &[
    ("temp", "temperatur temp температур темп"),
    ("pressure", "druck давлен"),
    ("flow", "durchfluss durchsatz menge verbrauch massenstrom volumenstrom расход потреблен"),
    ("exhaust", "abgas rauchgas abluft уходящ дымов"),
    ("o2", "sauerstoff кислород"),
    ("fuel", "gas erdgas heizöl öl kohle brennstoff газ мазут топлив угол угл"),
    ("ambient", "außen aussen umgebung наружн окружающ"),
    ("feedwater", "speisewasser"),
    ("feed", "aufgabe питательн сырь"),
    ("steam", "dampf"),
    ("water", "wasser"),
    ("air", "luft воздух"),
    ("moisture", "feuchte feuchtigkeit влажност"),
    ("in", "eintritt eingang rücklauf вход обратн"),
    ("out", "austritt ausgang vorlauf выход подающ"),
    ("material", "produkt material материал продукт"),
    ("wall", "wand oberfläche стен"),
    ("electric", "strom elektrische электроэнерг"),
    ("power", "leistung мощност"),
    ("meter", "zähler zählerstand счетчик счётчик"),
    ("natural", "природн"),
];
/// The last words of inputs' names that a unit implies: `Gas (Nm³/h)` is a flow.
const SAID_BY_UNIT: [&str; 4] = ["flow", "power", "temp", "pressure"];
/// Words that do not make such a column mean something else, as "tank" or "level" would.
const NEUTRAL: [&str; 4] = ["total", "meter", "counter", "natural"];

/// A longer name is a sentence or a path, and gets no suggestion.
const MAX_NAME_BYTES: usize = 256;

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
        if name.len() > MAX_NAME_BYTES {
            return None;
        }
        let (title, unit) =
            name.split_once(['[', '(', ',']).unwrap_or((name, name.rsplit([' ', '_']).next()?));
        let is_set_off = title != name;
        let unit = unit.trim().strip_suffix([']', ')']).unwrap_or(unit);
        let mut written: Vec<_> = words(title).into_iter().flat_map(usual_words).collect();
        let has = |written: &[String], word: &str| written.iter().any(|own| own == word);
        // Flue gas is no fuel. Feed water is one word. A feed flow is wet, and O2 is in the exhaust.
        if has(&written, "exhaust") {
            written.retain(|word| word != "fuel");
        }
        if has(&written, "ambient") {
            written.retain(|word| word != "air");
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

/// The words of inputs' names that a plant's word stands for, or else that word.
fn usual_words(word: String) -> Vec<String> {
    let synonym = SYNONYMS.iter().find(|(_, others)| others.split(' ').any(|other| other == word));
    let found = synonym.map(|(usual, _)| vec![*usual]).or_else(|| split_into_stems(&word));
    found.map_or(vec![word], |usual| usual.into_iter().map(str::to_owned).collect())
}

/// `None` unless the whole word is made of known stems.
fn split_into_stems(word: &str) -> Option<Vec<&'static str>> {
    let stems = STEMS.iter().flat_map(|(usual, stems)| stems.split(' ').map(|stem| (*usual, stem)));
    let (usual, stem) =
        stems.filter(|(_, stem)| word.starts_with(stem)).max_by_key(|(_, stem)| stem.len())?;
    let rest = &word[stem.len()..];
    let is_ending =
        rest.chars().count() <= 3 && rest.chars().all(|letter| ('а'..='я').contains(&letter));
    if is_ending {
        return Some(vec![usual]);
    }
    // German puts an s or an n between some words.
    let later =
        split_into_stems(rest).or_else(|| split_into_stems(rest.strip_prefix(['s', 'n'])?))?;
    Some([vec![usual], later].concat())
}

/// Fuel in `kW` or `m³` is a flow too, though the user must say on which basis.
fn could_be_in(quantity: Quantity, unit: &str) -> bool {
    let takes = |quantity: Quantity| quantity.unit(unit).is_ok() || quantity.hourly(unit).is_ok();
    takes(quantity)
        || (quantity == Quantity::FuelMassFlow
            && (takes(Quantity::Power) || takes(Quantity::WaterMassFlow)))
}
