//! Quality flags among the fields of a JSON row or of a line. No whole file tells how to read
//! them, so only what can hardly be a machine's state counts.

use std::collections::HashMap;

use contracts::{KeyIndex, Series};

use crate::keys::{Keys, Role};
use crate::quality::{self, Codes, Meaning, Rule};
use crate::quality_names::Kind;

struct Flag {
    key: KeyIndex,
    /// How many of the row's values came before it.
    position: usize,
    text: String,
}

#[derive(Default)]
pub struct QualityFields {
    /// Of the row that is being read.
    flags: Vec<Flag>,
    /// Whether the request has had the good code of classic OPC, to which 0 is bad.
    is_classic: bool,
}

impl QualityFields {
    pub fn is_empty(&self) -> bool {
        self.flags.is_empty()
    }

    pub fn clear(&mut self) {
        self.flags.clear();
    }

    pub fn len(&self) -> usize {
        self.flags.len()
    }

    /// Returns whether the row had this key before.
    pub fn add(&mut self, key: KeyIndex, position: usize, text: String) -> bool {
        let is_repeat = self.flags.iter().any(|flag| flag.key == key);
        self.flags.push(Flag { key, position, text });
        is_repeat
    }

    /// Those of the row's keys that a flag marks as bad, each with that flag.
    pub fn bad_keys(
        &mut self,
        keys: &Keys,
        with_value: &[KeyIndex],
        without_value: &[KeyIndex],
    ) -> HashMap<KeyIndex, String> {
        let is_value = |key: &KeyIndex| keys.flag(*key).is_none() && keys.role(*key) != Role::Batch;
        let all = || with_value.iter().chain(without_value).copied().filter(is_value);
        let has_detail = self
            .flags
            .iter()
            .any(|flag| keys.flag(flag.key).is_some_and(|name| name.kind == Kind::Detail));
        let mut bad = HashMap::new();
        for flag in &self.flags {
            let Some(name) = keys.flag(flag.key) else { continue };
            let meaning = quality::meaning(&flag.text);
            if meaning == Meaning::Good {
                continue;
            }
            let is_repeated = self.flags.iter().filter(|other| other.key == flag.key).count() > 1;
            let owners: Vec<_> = if !name.owner.is_empty() {
                all().filter(|key| name.is_of(Series::of(keys.name(*key)).name)).collect()
            } else if is_repeated && flag.position > 0 {
                with_value[..flag.position].iter().copied().rfind(is_value).into_iter().collect()
            } else {
                all().collect()
            };
            let is_named_so = !matches!(name.kind, Kind::Status | Kind::Possible);
            let is_of_one = name.kind == Kind::Status && owners.len() == 1;
            let has_codes = is_named_so || (is_of_one && !name.owner.is_empty());
            self.is_classic |= has_codes && !owners.is_empty() && meaning == Meaning::Code(192);
            let codes = match name.kind {
                Kind::Detail => Codes::Detail,
                Kind::Valid => Codes::ZeroIsBad,
                _ if has_detail || !has_codes => Codes::Ignored,
                _ if self.is_classic => Codes::ZeroIsBad,
                Kind::Quality => Codes::UsualBad,
                _ => Codes::Ignored,
            };
            let rule = Rule {
                kind: name.kind,
                codes,
                fault_is_bad: is_named_so || is_of_one,
                false_is_bad: is_named_so,
                other_is_bad: false,
            };
            if rule.is_bad(meaning) {
                let text: String = flag.text.chars().take(quality::MAX_FLAG_LETTERS).collect();
                for key in owners {
                    bad.entry(key).or_insert_with(|| text.clone());
                }
            }
        }
        bad
    }
}
