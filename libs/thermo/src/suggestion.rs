//! Which input a column's name most likely means.

use crate::{CalculationType, Input, InputSet, Unit};

/// The word in inputs' names, and what plants write for it.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("temp", &["temperature", "t", "tmp"]),
    ("pressure", &["press", "pres", "p"]),
    ("flow", &["rate", "consumption", "flowrate"]),
    ("exhaust", &["stack", "flue", "fluegas", "chimney", "exh"]),
    ("o2", &["oxygen"]),
    ("fuel", &["gas", "coal", "oil"]),
    ("ambient", &["outdoor", "outside", "amb"]),
    ("feedwater", &["fw"]),
    ("in", &["inlet", "return"]),
    ("out", &["outlet", "supply"]),
    ("material", &["product"]),
    ("wall", &["shell", "surface"]),
    ("electric", &["electrical", "electricity"]),
];

/// In lower case, split at signs and at the humps of camelCase.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for sign in name.chars() {
        if sign.is_uppercase() && (last.is_lowercase() || last.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(if sign.is_alphanumeric() { sign } else { ' ' });
        last = sign;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

pub struct Suggestion {
    pub input: Input,
    /// Only one that the name states.
    pub unit: Option<Unit>,
}

impl Suggestion {
    /// The input whose words the name has, and of several the one with the most.
    pub fn for_column(name: &str, calculation_type: CalculationType) -> Option<Self> {
        let (title, unit) =
            name.split_once(['[', '(', ',']).unwrap_or((name, name.rsplit([' ', '_']).next()?));
        let usual = |word: String| {
            SYNONYMS
                .iter()
                .find(|(_, others)| others.contains(&word.as_str()))
                .map_or(word, |(usual, _)| (*usual).to_owned())
        };
        let mut written: Vec<_> = words(title).into_iter().map(usual).collect();
        let has = |written: &[String], word: &str| written.iter().any(|own| own == word);
        // Flue gas is no fuel, feed water is one word, and a feed is wet and an analyser in the exhaust unless said.
        if has(&written, "exhaust") {
            written.retain(|word| word != "fuel");
        }
        for (signs, meant) in [
            (&["feed", "water"][..], "feedwater"),
            (&["feed", "flow"], "wet"),
            (&["o2"], "exhaust"),
        ] {
            if signs.iter().all(|word| has(&written, word)) && !has(&written, "feedwater") {
                written.retain(|word| meant != "feedwater" || word != "water");
                written.push(meant.to_owned());
            }
        }
        let fit = |input: Input| {
            let own = words(input.name());
            own.iter().all(|word| has(&written, word)).then_some((own.len(), input))
        };
        let fits: Vec<_> = InputSet::taken_by(calculation_type)
            .iter()
            .filter(|input| input.is_number())
            .filter_map(fit)
            .collect();
        let most = fits.iter().map(|(words, _)| *words).max()?;
        let [(_, input)] =
            fits.into_iter().filter(|(words, _)| *words == most).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let unit = unit.trim().strip_suffix([']', ')']).unwrap_or(unit);
        Some(Self { input, unit: input.declaration().quantity.unit(unit).ok() })
    }
}
