//! Quality flags among the fields of a JSON row or of a line.
//!
//! There is no whole file to judge them by, so only what can hardly be a machine's state counts.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::ops::Range;

use contracts::KeyIndex;

use crate::collect::keys::{Keys, Role};
use crate::quality::flag::{self, CodeEvidence, Codes, FlagRule, MAX_FLAG_LETTERS, Meaning};
use crate::quality::flag_name::Kind;

struct Flag {
    key: KeyIndex,
    /// How many of the row's values came before it.
    position: usize,
    /// Where its text is in [`QualityFields::texts`].
    text: Range<usize>,
}

#[derive(Default)]
pub struct QualityFields {
    /// The flags of the current row.
    flags: Vec<Flag>,
    /// The texts of all `flags`, in one buffer that each row reuses.
    texts: String,
    /// How often the row has each flag's key.
    counts: HashMap<KeyIndex, usize>,
    /// Whether the request has had the good code of classic OPC, to which 0 is bad.
    is_classic: bool,
}

impl QualityFields {
    pub fn is_empty(&self) -> bool {
        self.flags.is_empty()
    }

    pub fn clear(&mut self) {
        self.flags.clear();
        self.texts.clear();
        self.counts.clear();
    }

    pub fn len(&self) -> usize {
        self.flags.len()
    }

    /// Records a flag, and returns whether the row had its key before.
    pub fn add(&mut self, key: KeyIndex, position: usize, text: &dyn Display) -> bool {
        let start = self.texts.len();
        write!(self.texts, "{text}").expect("writing to a string cannot fail");
        self.flags.push(Flag { key, position, text: start..self.texts.len() });
        let count = self.counts.entry(key).or_default();
        *count += 1;
        *count > 1
    }

    /// Returns the row's keys that a flag marks as bad, each with that flag's text.
    pub fn bad_keys(
        &mut self,
        keys: &Keys,
        with_value: &[KeyIndex],
        without_value: &[KeyIndex],
    ) -> HashMap<KeyIndex, String> {
        let is_value = |key: &KeyIndex| keys.flag(*key).is_none() && keys.role(*key) != Role::Batch;
        let values = LazyCell::new(|| {
            Vec::from_iter(with_value.iter().chain(without_value).copied().filter(is_value))
        });
        let by_name = LazyCell::new(|| {
            let mut by_name = HashMap::<&str, Vec<KeyIndex>>::new();
            for key in values.iter() {
                for name in keys.owner_names(*key) {
                    by_name.entry(name).or_default().push(*key);
                }
            }
            by_name
        });
        let mut names = self.flags.iter().filter_map(|flag| keys.flag(flag.key));
        let has_detail = names.any(|name| name.kind == Kind::Detail);
        let mut bad = HashMap::new();
        for flag in &self.flags {
            let Some(name) = keys.flag(flag.key) else { continue };
            let text = &self.texts[flag.text.clone()];
            let meaning = flag::meaning(text);
            if matches!(meaning, Meaning::Blank | Meaning::Good | Meaning::Normal)
                || (self.is_classic && meaning == Meaning::Code(192))
            {
                continue;
            }
            let names_owner = !name.owner.is_empty();
            let follows_owner = self.counts[&flag.key] > 1 && flag.position > 0;
            let owners: &[KeyIndex] = if names_owner {
                by_name.get(name.owner.as_str()).map_or(&[], Vec::as_slice)
            } else if follows_owner {
                let before = &with_value[..flag.position];
                before.iter().rposition(is_value).map_or(&[], |last| &before[last..=last])
            } else {
                &values
            };
            let is_flag_name = !name.kind.may_be_machine_state();
            let is_of_one = name.kind == Kind::Status && owners.len() == 1;
            let rates_values = is_flag_name || (is_of_one && names_owner);
            self.is_classic |= rates_values && !owners.is_empty() && meaning == Meaning::Code(192);
            let evidence = CodeEvidence {
                kind: name.kind,
                has_detail,
                is_classic: self.is_classic && rates_values,
                may_be_boolean: matches!(meaning, Meaning::Code(0 | 1)),
                is_bad_for_one: (names_owner || follows_owner)
                    && matches!(meaning, Meaning::Code(code) if flag::is_bad_in_classic_opc(code)),
            };
            let rule = FlagRule {
                kind: name.kind,
                codes: evidence.codes().unwrap_or(Codes::Ignored),
                part_is_bad: rates_values,
                fault_is_bad: is_flag_name || is_of_one,
                false_is_bad: is_flag_name,
                other_is_bad: false,
            };
            if rule.is_bad(meaning) && bad.len() < values.len() {
                for key in owners {
                    bad.entry(*key)
                        .or_insert_with(|| text.chars().take(MAX_FLAG_LETTERS).collect());
                }
            }
        }
        bad
    }
}
