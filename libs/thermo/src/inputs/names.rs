//! Splits names into words, and finds the known name that is nearest to a misspelt one.

/// A name's words in lower case, split at punctuation and at the capitals of camelCase.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for character in name.chars() {
        if character.is_uppercase() && (last.is_lowercase() || last.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        last = character;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

pub(crate) fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    // No name is longer, and the comparison costs the product of the lengths.
    let typed: String = typed.chars().take(40).flat_map(char::to_lowercase).collect();
    known
        .map(|name| (name, strsim::jaro_winkler(&typed, &name.to_lowercase())))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or("", |(name, _)| name)
}
