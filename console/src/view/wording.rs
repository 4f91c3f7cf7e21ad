//! Says a refusal of the API in the words of the form.

use notation::Units;

/// A cause that begins with one of these needs its field's name in front.
const VERBS: [&str; 6] = ["is ", "are ", "must ", "needs ", "has ", "does "];

/// Makes a sentence of an API's cause, which begins in lower case and has no full stop.
pub fn sentence(cause: &str) -> String {
    let mut letters = cause.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// Makes a sentence of a text that the API wrote, with inputs' labels and the user's units.
pub fn reworded(text: &str, units: Units) -> String {
    sentence(&units.reword(text))
}

/// The sentence for a refusal of the field `label`. `label_of` finds another field's label by its name.
pub fn refusal<'a>(
    cause: &str,
    label: &str,
    units: Units,
    label_of: impl Fn(&str) -> Option<&'a str>,
) -> String {
    // The JSON parser's own words name its types, and the JSON value null.
    let cause = match cause.rsplit_once("expected ") {
        Some((_, "u16")) => "give a whole number from 0 to 65,535",
        Some((_, "i32" | "u32" | "i64" | "u64" | "usize")) => "give a whole number of a usual size",
        _ if cause.starts_with("missing field") => "is required",
        _ => cause,
    };
    let named = |(index, part): (usize, &str)| match label_of(part).filter(|_| index % 2 == 1) {
        Some(label) => format!("“{label}”"),
        None => part.to_owned(),
    };
    let text: String =
        cause.replace("or null", "or leave it empty").split('`').enumerate().map(named).collect();
    let subject = if VERBS.iter().any(|verb| text.starts_with(verb)) { label } else { "" };
    reworded(format!("{subject} {text}").trim_start(), units)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_has_the_form_s_labels_and_no_word_of_the_parser() {
        let said = |cause| {
            refusal(cause, "Port", Units::Us, |name| (name == "username").then_some("User name"))
        };
        assert_eq!(
            said("invalid value: integer `99999`, expected u16"),
            "Give a whole number from 0 to 65,535."
        );
        assert_eq!(said("is required"), "Port is required.");
        assert_eq!(said("give `username`, or null"), "Give “User name”, or leave it empty.");
        assert_eq!(said("give exhaustTemp below 100 °C"), "Give exhaust temp below 212 °F.");
    }
}
