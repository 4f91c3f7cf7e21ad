//! The names under which sources write quality flags.

use std::borrow::Cow;

use crate::text::names::joined;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Quality,
    /// An OPC code, which wins over the numbers of a flag beside it.
    Detail,
    /// True or 1 for a good value.
    Valid,
    /// True or 1 for a bad one.
    Doubt,
    /// Of a value, or of a machine.
    Status,
    /// Mostly something else, so only its content makes it a flag.
    Possible,
}

impl Kind {
    pub fn may_be_of_machine(self) -> bool {
        matches!(self, Self::Status | Self::Possible)
    }
}

/// Longer names before those that they hold.
const NAMES: [(&str, Kind); 41] = [
    ("qualitydetail", Kind::Detail),
    ("quality detail", Kind::Detail),
    ("quality_detail", Kind::Detail),
    ("opcquality", Kind::Detail),
    ("opc quality", Kind::Detail),
    ("opc_quality", Kind::Detail),
    ("dataquality", Kind::Quality),
    ("data quality", Kind::Quality),
    ("data_quality", Kind::Quality),
    ("quality", Kind::Quality),
    ("qualität", Kind::Quality),
    ("qualitaet", Kind::Quality),
    ("qualité", Kind::Quality),
    ("qualite", Kind::Quality),
    ("qualità", Kind::Quality),
    ("qualidade", Kind::Quality),
    ("calidad", Kind::Quality),
    ("kwaliteit", Kind::Quality),
    ("jakość", Kind::Quality),
    ("kvalita", Kind::Quality),
    ("качество", Kind::Quality),
    ("достоверность", Kind::Quality),
    ("güte", Kind::Quality),
    ("qual", Kind::Quality),
    ("qc", Kind::Quality),
    ("validity", Kind::Valid),
    ("gültigkeit", Kind::Valid),
    ("isgood", Kind::Valid),
    ("valid", Kind::Valid),
    ("questionable", Kind::Doubt),
    ("status", Kind::Status),
    ("статус", Kind::Status),
    ("statut", Kind::Status),
    ("sts", Kind::Status),
    ("state", Kind::Possible),
    ("zustand", Kind::Possible),
    ("состояние", Kind::Possible),
    ("estado", Kind::Possible),
    ("état", Kind::Possible),
    ("flag", Kind::Possible),
    ("q", Kind::Possible),
];
/// As in `StatusCode` and `Quality flag`.
const ENDINGS: [&str; 4] = ["code", "flag", "text", "string"];

pub struct FlagName {
    pub kind: Kind,
    /// The [`joined`] name of the value that it is of. Empty if it names none.
    pub owner: String,
}

fn without_end<'a>(name: &'a str, end: &str) -> Option<&'a str> {
    let (rest, found) = name.split_at_checked(name.len().checked_sub(end.len())?)?;
    found.eq_ignore_ascii_case(end).then_some(rest)
}

fn without_start<'a>(name: &'a str, start: &str) -> Option<&'a str> {
    let (found, rest) = name.split_at_checked(start.len())?;
    found.eq_ignore_ascii_case(start).then_some(rest)
}

fn is_no_letter(c: char) -> bool {
    !c.is_alphabetic()
}

/// Whether it is a flag's name and no more. Quick enough for each tag of each line.
pub fn is_bare(name: &str) -> bool {
    ["quality", "status", "statuscode", "status_code", "qualitycode", "quality_code", "opcquality"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
}

impl FlagName {
    /// `Quality`, `Quality.2`, `Gas_status`, `Gas.Q` or `Quality (Gas)`.
    pub fn of(name: &str) -> Option<Self> {
        let name = if name.is_ascii() { Cow::Borrowed(name) } else { name.to_lowercase().into() };
        let whole = name.trim_end_matches(is_no_letter);
        let shorter = ENDINGS.iter().find_map(|ending| without_end(whole, ending));
        let shorter = shorter.map(|rest| rest.trim_end_matches(is_no_letter));
        let at_end = |name: &str| {
            NAMES.iter().find_map(|(known, kind)| {
                let rest = without_end(name, known)?;
                let stands_apart = known.len() > 5 || !rest.ends_with(char::is_alphabetic);
                stands_apart.then(|| Self::new(known, *kind, rest))
            })
        };
        let at_start = || {
            NAMES.iter().find_map(|(known, kind)| {
                let rest = without_start(&name, known)?;
                let stands_apart = known.len() > 5 || !rest.starts_with(char::is_alphanumeric);
                stands_apart.then(|| Self::new(known, *kind, rest))
            })
        };
        shorter.and_then(at_end).or_else(|| at_end(whole)).or_else(at_start)
    }

    fn new(known: &str, kind: Kind, owner: &str) -> Self {
        let owner = joined(owner);
        // Alone, Q is a flow or a heat.
        let kind = if known == "q" && !owner.is_empty() { Kind::Status } else { kind };
        Self { kind, owner }
    }
}

/// Each [`FlagName::owner`] that names the value called `name`, which may end in a unit or in `Value`.
pub fn owner_names(name: &str) -> Vec<String> {
    let title = name.split(['(', '[', ',']).next().unwrap_or(name);
    let mut names = Vec::new();
    for name in [name, title].map(joined) {
        let endings = ["", "value", "valuey", "val", "v", "pv", "wert", "значение"];
        names.extend(
            endings.iter().filter_map(|ending| name.strip_suffix(ending)).map(str::to_owned),
        );
    }
    names.sort();
    names.dedup();
    names
}
