//! Keys that say where a value came from, so that one field under several tag sets stays apart.
//!
//! Line protocol gives `t_in{dryer,zone=1}`, and SenML `dryer1:t_in{senml=Cel}`.

/// Names the batch that a reading belongs to. It is never part of a series.
pub const BATCH_KEY: &str = "batch";
const SENML_LABEL: &str = "senml=";

pub struct Series<'a> {
    pub name: &'a str,
    labels: &'a str,
}

/// Keeps a name or value from being read as the key's own punctuation.
pub fn escape_label(text: &str) -> String {
    text.replace(',', "%2C").replace('{', "%7B").replace('=', "%3D")
}

impl<'a> Series<'a> {
    pub fn of(key: &'a str) -> Self {
        let parts = key.strip_suffix('}').and_then(|rest| rest.rsplit_once('{'));
        let (name, labels) = parts.unwrap_or((key, ""));
        Self { name, labels }
    }

    pub fn senml_key(name: &str, unit: &str) -> String {
        format!("{name}{{{SENML_LABEL}{}}}", escape_label(unit))
    }

    /// Empty where a SenML record states none.
    pub fn senml_unit(&self) -> Option<&'a str> {
        self.labels.strip_prefix(SENML_LABEL)
    }

    /// Whether a binding's `from` names the key.
    pub fn names(from: &str, key: &str) -> bool {
        from == key || (key.ends_with('}') && Series::of(key).is_named_by(&Series::of(from)))
    }

    /// A series is named by its name, and by any of its labels.
    /// A SenML name may leave out its base.
    fn is_named_by(&self, from: &Series) -> bool {
        let is_below_base = || {
            self.senml_unit().is_some()
                && self.name.strip_suffix(from.name).is_some_and(|base| base.ends_with([':', '/']))
        };
        let has = |wanted: &str| self.labels.split(',').any(|label| label == wanted.trim());
        (self.name == from.name || is_below_base()) && from.labels.split_terminator(',').all(has)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binding_names_a_series_by_its_field_and_any_of_its_labels() {
        let names = Series::names;
        for from in ["t", "t{dryer}", "t{zone=1}", "t{zone=1, dryer}"] {
            assert!(names(from, "t{dryer,host=a,zone=1}"), "{from}");
        }
        for from in ["t_in", "t{kiln}", "t{zone=10}", "t{dryer,zone=2}"] {
            assert!(!names(from, "t{dryer,host=a,zone=1}"), "{from}");
        }
        assert!(names("t", "d1:t{senml=K}") && names("d1:t", "d1:t{senml=K}"));
        assert!(!names("t", "d1:out{senml=K}") && !names("t", "d1:t") && !names("t{dryer}", "t"));
    }
}
