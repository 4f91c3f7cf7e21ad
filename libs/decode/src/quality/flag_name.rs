//! The names under which sources write quality flags.

use std::borrow::Cow;

use crate::text::{alphanumeric, is_any_of};

/// What a flag's name says about its content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Quality,
    /// An OPC code, which wins over the numbers of a flag beside it.
    Detail,
    /// True or 1 for a good value.
    Valid,
    /// True or 1 for a bad value.
    Questionable,
    /// The status of a value, or of a machine.
    Status,
    /// A name that mostly means something else, so only its content makes it a flag.
    Possible,
}

impl Kind {
    pub fn may_be_machine_state(self) -> bool {
        matches!(self, Self::Status | Self::Possible)
    }
}

/// The known names. A longer one comes before any that it contains.
const NAMES: [(Kind, &[&str]); 10] = [
    (Kind::Detail, &["qualitydetail", "quality detail", "quality_detail"]),
    (Kind::Detail, &["opcquality", "opc quality", "opc_quality"]),
    (Kind::Quality, &["dataquality", "data quality", "data_quality", "quality"]),
    (Kind::Quality, &["qualität", "qualitaet", "qualité", "qualite", "qualità", "qualidade"]),
    (Kind::Quality, &["calidad", "kwaliteit", "jakość", "kvalita", "качество"]),
    (Kind::Quality, &["достоверность", "güte", "qual", "qc"]),
    (Kind::Valid, &["validity", "gültigkeit", "isgood", "valid"]),
    (Kind::Questionable, &["questionable"]),
    (Kind::Status, &["status", "статус", "statut", "sts"]),
    (Kind::Possible, &["state", "zustand", "состояние", "estado", "état", "flag", "q"]),
];
/// Words that may follow a name, as in `StatusCode` and `Quality flag`.
const ENDINGS: [&str; 4] = ["code", "flag", "text", "string"];

pub struct FlagName {
    pub kind: Kind,
    /// The [`alphanumeric`] name of the value that the flag describes. Empty if it names none.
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

/// Whether `name` is a flag's name with no owner. Quick enough for each tag of each line.
pub fn is_bare(name: &str) -> bool {
    is_any_of(name, &["quality", "qualitycode", "quality_code", "opcquality"])
        || is_any_of(name, &["status", "statuscode", "status_code"])
}

impl FlagName {
    /// Parses a name such as `Quality`, `Quality.2`, `Gas_status`, `Gas.Q` or `Quality (Gas)`.
    pub fn of(name: &str) -> Option<Self> {
        let name = if name.is_ascii() { Cow::Borrowed(name) } else { name.to_lowercase().into() };
        let whole = name.trim_end_matches(is_no_letter);
        let shorter = ENDINGS.iter().find_map(|ending| without_end(whole, ending));
        let shorter = shorter.map(|rest| rest.trim_end_matches(is_no_letter));
        let at_end = |name: &str| {
            Self::find(|known| {
                without_end(name, known)
                    .filter(|rest| known.len() > 5 || !rest.ends_with(char::is_alphabetic))
            })
        };
        let at_start = || {
            Self::find(|known| {
                without_start(&name, known)
                    .filter(|rest| known.len() > 5 || !rest.starts_with(char::is_alphanumeric))
            })
        };
        shorter.and_then(at_end).or_else(|| at_end(whole)).or_else(at_start)
    }

    /// Takes the first of [`NAMES`] that `strip` can remove. What remains names the owner.
    fn find<'a>(strip: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        NAMES.iter().find_map(|(kind, names)| {
            let (known, owner) = names.iter().find_map(|known| Some((*known, strip(known)?)))?;
            let owner = alphanumeric(owner);
            // Alone, Q is a flow or a heat.
            let kind = if known == "q" && !owner.is_empty() { Kind::Status } else { *kind };
            Some(Self { kind, owner })
        })
    }
}

/// Each [`FlagName::owner`] that names the value called `name`, which may end in a unit or in `Value`.
pub fn owner_names(name: &str) -> Vec<String> {
    let title = name.split(['(', '[', ',']).next().unwrap_or(name);
    let endings = ["", "value", "valuey", "val", "v", "pv", "wert", "значение"];
    let mut names = Vec::new();
    for name in [name, title].map(alphanumeric) {
        names.extend(endings.iter().filter_map(|end| name.strip_suffix(end)).map(str::to_owned));
    }
    names.sort();
    names.dedup();
    names
}
