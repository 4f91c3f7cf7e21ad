//! Compares the names that people give columns.

/// Its letters and digits, in lower case.
pub fn joined(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `word` is one of `list`, whose words have spaces between them.
pub fn is_in(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// What stands before a remark in brackets, [`joined`].
pub fn title(name: &str) -> String {
    joined(name.split(['(', '[']).next().unwrap_or(name))
}
