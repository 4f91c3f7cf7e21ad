//! Rewords the API's messages for people: inputs by their labels, and amounts in their units.

use thermo::{Input, Quantity};

use crate::{Units, number};

/// The quantities that messages name with a unit. Of two with one unit, the first counts.
const QUANTITIES: [Quantity; 11] = {
    use Quantity::*;
    [
        Temperature,
        TemperatureRise,
        MassFlow,
        Pressure,
        Power,
        HeatingValue,
        Density,
        SpecificHeat,
        Mass,
        Area,
        Speed,
    ]
};
const PUNCTUATION: [char; 5] = [',', '.', ';', ':', '?'];
/// The one unit with a space in its name, and a stand-in that is a single word.
const SPACED_UNIT: [&str; 2] = ["kJ/(kg K)", "kJ/(kg\u{a0}K)"];

/// Replaces an input's name, such as `fuelFlow`, with its label.
fn labelled(word: &str) -> String {
    let name = word.trim_matches(|character: char| !character.is_alphanumeric());
    // A name in lower case, such as `fuel`, is a plain word already.
    let input =
        Input::ALL.iter().find(|input| input.name() == name && name.contains(char::is_uppercase));
    let Some(input) = input else { return word.to_owned() };
    let mut label = input.label();
    if label.chars().nth(1).is_some_and(char::is_lowercase) {
        label[..1].make_ascii_lowercase();
    }
    word.replace(name, &label)
}

fn number_in(word: &str) -> Option<f64> {
    let digits = word.trim_start_matches('(').replace(',', "").replace('−', "-");
    digits.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Units {
    /// Rewords a text that HeatBalance wrote. It is not for a text that a user wrote.
    pub fn reword(self, text: &str) -> String {
        let text = text.replace('`', "").replace(SPACED_UNIT[0], SPACED_UNIT[1]);
        let mut words = Vec::from_iter(text.split(' ').map(labelled));
        for index in (1..words.len()).filter(|_| self != Self::Si) {
            self.convert_at(&mut words, index);
        }
        words.join(" ").replace(SPACED_UNIT[1], SPACED_UNIT[0])
    }

    /// Converts an amount, or a range such as "0 to 100 °C", whose unit is the word at `index`.
    fn convert_at(self, words: &mut [String], index: usize) {
        let word = words[index].replace(SPACED_UNIT[1], SPACED_UNIT[0]);
        let is_unit = |quantity: &Quantity| {
            let rest = word.strip_prefix(quantity.canonical_unit());
            rest.is_some_and(|rest| rest.trim_matches(')').trim_matches(PUNCTUATION).is_empty())
        };
        let quantity = QUANTITIES.into_iter().find(is_unit);
        let Some(quantity) = quantity.filter(|_| number_in(&words[index - 1]).is_some()) else {
            return;
        };
        let unit = self.of(quantity);
        words[index] = word.replacen(quantity.canonical_unit(), unit.name(), 1);
        let is_range = index >= 3 && ["to", "and"].contains(&words[index - 2].as_str());
        for position in is_range.then(|| index - 3).into_iter().chain([index - 1]) {
            if let Some(value) = number_in(&words[position]) {
                let bracket = if words[position].starts_with('(') { "(" } else { "" };
                words[position] = format!("{bracket}{}", number(unit.express(value)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_get_their_labels_and_amounts_the_reader_s_units() {
        for (text, us) in [
            ("ambientTemp = 20 °C", "ambient temp = 68 °F"),
            (
                "give `fuel`: -40 to 1,000 °C, or 20 K more",
                "give fuel: −40 to 1,832 °F, or 36 °F more",
            ),
            ("(4.1868 kJ/(kg K)) in 5 kg/kg or a kW.", "(1 Btu/(lb °F)) in 5 kg/kg or a kW."),
        ] {
            assert_eq!(Units::Us.reword(text), us);
        }
        assert_eq!(
            Units::Si.reword("give wetFeed in 1.5 kJ/(kg K)"),
            "give wet feed in 1.5 kJ/(kg K)"
        );
    }
}
