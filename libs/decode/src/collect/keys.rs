//! The table of the keys in one request or file, with the values skipped under each.

use std::cell::OnceCell;

use contracts::{KeyIndex, KeyName, Series};
use domain::MAX_KEY_BYTES;
use indexmap::IndexMap;
use thermo::CHARGE;

use crate::binding::{Bound, GroupContext};
use crate::collect::verdict::{MAX_LISTED, Skipped, Verdict};
use crate::quality::flag_name::{FlagName, owner_names};
use crate::text::excerpt;

/// The longest key, counting its measurement and tags.
pub const MAX_SERIES_BYTES: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Unbound,
    Bound,
    /// Bound to an input of a batch's charge.
    Charge,
    Batch,
    /// Its text may have a meaning too: it is a shared device's, or an expression or a map reads it.
    Any,
}

#[derive(Default)]
struct Key {
    role: Role,
    /// The index of the last row that had this key.
    last_row: Option<u32>,
    skipped: Option<Box<Skipped>>,
    /// How many of its values a later row replaced with another.
    replaced: usize,
    /// Set if the key is unbound and is named like a quality flag.
    flag: Option<Box<FlagName>>,
    /// The names by which a quality flag may refer to this key.
    owner_names: OnceCell<Vec<String>>,
}

/// Returns a key without the labels that record what its file states, such as the unit.
pub fn as_written(key: &str) -> &str {
    let series = Series::of(key);
    if series.is_same_sensor(&Series::of(series.name)) { series.name } else { key }
}

pub struct Keys {
    keys: IndexMap<KeyName, Key>,
    bytes: usize,
    /// The index after the last one looked up. Rows mostly have their keys in the same order.
    expected: usize,
}

impl Keys {
    pub fn new() -> Self {
        Self { keys: IndexMap::with_capacity(14), bytes: 0, expected: 0 }
    }

    pub fn index(&mut self, name: &str, group: &GroupContext) -> Result<KeyIndex, String> {
        let is_expected =
            self.keys.get_index(self.expected).is_some_and(|(known, _)| known == name);
        let known = if is_expected { Some(self.expected) } else { self.keys.get_index_of(name) };
        if let Some(index) = known {
            self.expected = (index + 1) % self.keys.len();
            return Ok(index as KeyIndex);
        }
        if name.is_empty()
            || Series::of(name).name.len() > MAX_KEY_BYTES
            || name.len() > MAX_SERIES_BYTES
        {
            return Err(format!(
                "the key {} is empty or over {MAX_KEY_BYTES} bytes, or over {MAX_SERIES_BYTES} with its tags",
                excerpt(name)
            ));
        }
        self.bytes += name.len() + 2;
        if self.bytes > group.limits().name_bytes {
            let limit = group.limits().name_bytes >> 10;
            return Err(format!("the names of this request's keys are over {limit} KiB"));
        }
        let is_charge = |binding: &Bound| CHARGE.contains(binding.input);
        let mut role = match (group.binds(name), group.batch_key.is_some()) {
            _ if group.names_batch(name) => Role::Batch,
            (true, _)
                if group.has_operands
                    && group.binding(name).is_some_and(|bound| bound.is_operand) =>
            {
                Role::Any
            }
            (true, true) if group.binding(name).is_some_and(is_charge) => Role::Charge,
            (true, _) => Role::Bound,
            (false, _) => Role::Unbound,
        };
        let flag = (role == Role::Unbound).then(|| FlagName::of(Series::of(name).name)).flatten();
        if group.is_shared && flag.is_none() {
            role = Role::Any;
        }
        let key = Key { role, flag: flag.map(Box::new), ..Key::default() };
        Ok(self.keys.insert_full(name.into(), key).0 as KeyIndex)
    }

    pub fn flag(&self, key: KeyIndex) -> Option<&FlagName> {
        self.keys[key as usize].flag.as_deref()
    }

    pub fn owner_names(&self, key: KeyIndex) -> &[String] {
        let find = || owner_names(Series::of(self.name(key)).name);
        self.keys[key as usize].owner_names.get_or_init(find)
    }

    /// Whether there are keys, and no balance would use any of them.
    pub fn are_all_unbound(&self) -> bool {
        !self.keys.is_empty() && self.keys.values().all(|key| key.role == Role::Unbound)
    }

    pub fn name(&self, key: KeyIndex) -> &str {
        self.keys.get_index(key as usize).map_or("", |(name, _)| name)
    }

    pub fn names(&self) -> Vec<KeyName> {
        self.keys.keys().cloned().collect()
    }

    pub fn role(&self, key: KeyIndex) -> Role {
        self.keys[key as usize].role
    }

    pub fn is_bound(&self, key: KeyIndex) -> bool {
        matches!(self.role(key), Role::Bound | Role::Charge | Role::Any)
    }

    /// A shared device has no bindings to tell, so its key counts by its name.
    pub fn may_name_batch(&self, key: KeyIndex) -> bool {
        self.role(key) == Role::Batch || self.name(key) == contracts::BATCH_KEY
    }

    /// Whether digits such as 007 are a number, and not a name.
    pub fn needs_number(&self, key: KeyIndex) -> bool {
        matches!(self.role(key), Role::Bound | Role::Charge)
    }

    pub fn mark_used(&mut self, key: KeyIndex, row: u32) -> Result<(), String> {
        if self.keys[key as usize].last_row.replace(row) == Some(row) {
            return Err(format!("the key {} is given twice", excerpt(self.name(key))));
        }
        Ok(())
    }

    /// Counts a value that is left out.
    pub fn skip(&mut self, key: KeyIndex, reason: impl FnOnce() -> String) {
        let (name, key) = self.keys.get_index_mut(key as usize).expect("it came from `index`");
        let first = || Skipped { key: as_written(name).to_owned(), count: 0, reason: reason() };
        key.skipped.get_or_insert_with(|| first().into()).count += 1;
    }

    pub fn count_replaced(&mut self, key: KeyIndex) {
        self.keys[key as usize].replaced += 1;
    }

    /// Lists the unbound keys and the skipped values in the verdict, and returns all the names.
    pub fn report(self, verdict: &mut Verdict) -> Vec<KeyName> {
        let mut names = Vec::with_capacity(self.keys.len());
        for (name, key) in self.keys {
            if key.role == Role::Unbound && verdict.unbound.len() < MAX_LISTED {
                verdict.unbound.push(as_written(&name).to_owned());
            }
            let replaced = (key.replaced > 0).then(|| Skipped {
                key: as_written(&name).to_owned(),
                count: key.replaced,
                reason: "a later row of the same time replaced it".to_owned(),
            });
            let skipped = key.skipped.map(|skipped| *skipped).into_iter().chain(replaced);
            verdict.skipped.extend(skipped.take(MAX_LISTED - verdict.skipped.len()));
            names.push(name);
        }
        names
    }
}
