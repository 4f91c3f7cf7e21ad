//! A file's columns of quality flags: which values each describes, and how it is read.

use std::collections::BTreeMap;

use csv::StringRecord;
use errors::{Problem, Reply};

use crate::binding::GroupContext;
use crate::quality::flag::{self, CodeEvidence, Codes, FlagRule, Meaning};
use crate::quality::flag_name::{FlagName, Kind, owner_names};
use crate::table::column_keys::key_and_unit;
use crate::table::header::Header;
use crate::text::excerpt;

/// A column with more distinct numbers than this is a measurement.
const MAX_CODES: usize = 12;
/// A file with this many rows is assumed to have at least one good value.
const ROWS_WITH_A_GOOD_ONE: usize = 10;

/// Which values a column of flags describes.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// The value of its row, in a file with a row for each tag.
    Long,
    OneColumn,
    WholeRow,
}

struct FlagColumn {
    column: usize,
    kind: Kind,
    scope: Scope,
    owners: Vec<usize>,
    contents: Contents,
}

/// What the whole column holds.
#[derive(Default)]
struct Contents {
    rows: usize,
    has_blank: bool,
    has_quality_word: bool,
    has_good_word: bool,
    has_state: bool,
    has_partly_bad: bool,
    other: Option<String>,
    /// How often each number occurs.
    codes: BTreeMap<u32, usize>,
}

/// Gathers what the flag columns hold, over every row, before the first is judged.
pub struct QualitySurvey {
    columns: Vec<FlagColumn>,
}

/// For each column of values, the columns of its flags.
pub struct QualityColumns {
    by_owner: Vec<Vec<(usize, FlagRule, Scope)>>,
    flags: Vec<usize>,
}

/// Parses the name of each column that may hold flags. A bound one never does.
fn flag_names(header: &Header) -> Vec<Option<FlagName>> {
    let is_free = |column: usize| !header.bound[column] && !header.time_columns.contains(&column);
    let named = |(column, name): (usize, &String)| FlagName::of(name).filter(|_| is_free(column));
    header.names.iter().enumerate().map(named).collect()
}

impl QualitySurvey {
    pub fn of_long_form(header: &Header, value: usize) -> Self {
        let of_value = owner_names(&header.names[value]);
        let flag = |(column, name): (usize, Option<FlagName>)| {
            let name = name.filter(|name| of_value.contains(&name.owner) || name.owner.is_empty());
            let kind = match name {
                _ if column == value => return None,
                Some(name) => name.kind,
                // PI names its flag `Good`. In a wide file, such a column may count good parts.
                None if header.names[column].eq_ignore_ascii_case("good") => Kind::Valid,
                None => return None,
            };
            let contents = Contents::default();
            Some(FlagColumn { column, kind, scope: Scope::Long, owners: vec![value], contents })
        };
        Self { columns: flag_names(header).into_iter().enumerate().filter_map(flag).collect() }
    }

    pub fn of_wide_form(header: &Header, group: &GroupContext) -> Self {
        let names = flag_names(header);
        let is_bare =
            |column: &usize| names[*column].as_ref().is_some_and(|name| name.owner.is_empty());
        let is_value = |column: &usize| !is_bare(column) && !header.time_columns.contains(column);
        let values: Vec<_> = (0..names.len()).filter(is_value).collect();
        let known_as = |(own, is_bound): (&String, &bool)| {
            let from = is_bound.then(|| key_and_unit(own, group)).flatten();
            [owner_names(own), from.map_or(Vec::new(), |(from, _)| owner_names(&from))].concat()
        };
        let known_as: Vec<_> = header.names.iter().zip(&header.bound).map(known_as).collect();
        let mut columns = Vec::new();
        for (column, name) in names.iter().enumerate() {
            let Some(name) = name else { continue };
            let is_like = |other: &FlagName| other.owner.is_empty() && other.kind == name.kind;
            let is_alike = |other: &usize| names[*other].as_ref().is_some_and(is_like);
            let alike: Vec<_> = (0..names.len()).filter(is_alike).collect();
            let others = values.iter().copied().filter(|other| *other != column);
            let owners: Vec<_> = if !name.owner.is_empty() {
                let is_owner = |other: &usize| known_as[*other].contains(&name.owner);
                others.filter(|other| names[*other].is_none()).filter(is_owner).collect()
            } else if alike.len() == 1 || alike.windows(2).all(|pair| pair[1] == pair[0] + 1) {
                others.filter(|other| names[*other].is_none()).collect()
            } else if values.first() < alike.first() {
                others.take_while(|other| *other < column).last().into_iter().collect()
            } else {
                others.skip_while(|other| *other < column).take(1).collect()
            };
            let is_for_row = name.owner.is_empty() && owners.len() > 1;
            let scope = if is_for_row { Scope::WholeRow } else { Scope::OneColumn };
            if !owners.is_empty() {
                let contents = Contents::default();
                columns.push(FlagColumn { column, kind: name.kind, scope, owners, contents });
            }
        }
        Self { columns }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn add(&mut self, record: &StringRecord) {
        for flag in &mut self.columns {
            flag.contents.add(record.get(flag.column).unwrap_or_default());
        }
    }

    pub fn finish(self, header: &Header) -> Reply<QualityColumns> {
        let is_detail =
            |flag: &&FlagColumn| flag.kind == Kind::Detail && !flag.contents.codes.is_empty();
        let details: Vec<_> = self.columns.iter().filter(is_detail).collect();
        let mut by_owner = vec![Vec::new(); header.names.len()];
        for flag in &self.columns {
            let has_detail = details.iter().any(|detail| detail.owners == flag.owners);
            let matters =
                flag.scope == Scope::Long || flag.owners.iter().any(|owner| header.bound[*owner]);
            let rule = match flag.rule(has_detail) {
                Ok(rule) => rule,
                Err(_) if !matters => continue,
                Err(cause) => {
                    let name = excerpt(&header.names[flag.column]);
                    let cause = format!("the column {name} {cause}; write Good and Bad instead");
                    return Err(Problem::invalid("header", cause));
                }
            };
            for owner in &flag.owners {
                by_owner[*owner].push((flag.column, rule, flag.scope));
            }
        }
        let flags = self.columns.iter().map(|flag| flag.column).collect();
        Ok(QualityColumns { by_owner, flags })
    }
}

impl Contents {
    fn add(&mut self, cell: &str) {
        self.rows += 1;
        let meaning = flag::meaning(cell);
        self.has_quality_word |= matches!(meaning, Meaning::Good | Meaning::Bad);
        match meaning {
            Meaning::Blank => self.has_blank = true,
            Meaning::Good | Meaning::Normal | Meaning::Boolean(true) => self.has_good_word = true,
            Meaning::Bad | Meaning::Fault | Meaning::Boolean(false) => {}
            Meaning::PartlyBad => self.has_partly_bad = true,
            Meaning::State => self.has_state = true,
            Meaning::Code(code) => {
                if self.codes.len() <= MAX_CODES || self.has(code) || code == 192 {
                    *self.codes.entry(code).or_default() += 1;
                }
            }
            Meaning::Other => {
                self.other.get_or_insert_with(|| excerpt(cell));
            }
        }
    }

    fn has(&self, code: u32) -> bool {
        self.codes.contains_key(&code)
    }
}

impl FlagColumn {
    /// Whether the column must be a flag, as it is beside a tag and its value.
    fn is_certain(&self) -> bool {
        self.scope == Scope::Long && self.kind != Kind::Possible
    }

    fn rule(&self, has_detail: bool) -> Result<FlagRule, String> {
        let contents = &self.contents;
        let is_flag_name = !self.kind.may_be_machine_state();
        let rates_values = is_flag_name || !(contents.has_state || self.scope == Scope::WholeRow);
        let other_is_bad = rates_values && (contents.has_quality_word || self.is_certain());
        let has_good = contents.has_good_word || contents.has_blank || !contents.codes.is_empty();
        if let Some(word) = &contents.other
            && other_is_bad
            && !has_good
            && contents.rows >= ROWS_WITH_A_GOOD_ONE
        {
            return Err(format!("has words such as {word}, and none that is known to mean good"));
        }
        let part_is_bad = other_is_bad || (rates_values && self.kind != Kind::Possible);
        let has_only_flags = !contents.has_state
            && contents.other.is_none()
            && (part_is_bad || !contents.has_partly_bad);
        let is_likely = is_flag_name
            || contents.has_quality_word
            || (self.kind == Kind::Status
                && (self.scope != Scope::WholeRow || contents.has_good_word));
        Ok(FlagRule {
            kind: self.kind,
            codes: self.codes(has_detail)?,
            part_is_bad,
            fault_is_bad: other_is_bad || (has_only_flags && is_likely),
            false_is_bad: other_is_bad || (has_only_flags && is_flag_name),
            other_is_bad,
        })
    }

    fn codes(&self, has_detail: bool) -> Result<Codes, String> {
        let contents = &self.contents;
        let all = |fits: fn(u32) -> bool| contents.codes.keys().copied().all(fits);
        let any = |fits: fn(u32) -> bool| contents.codes.keys().copied().any(fits);
        let is_measured = contents.codes.len() > MAX_CODES || contents.other.is_some();
        let is_quality = self.kind == Kind::Quality;
        let is_classic = if self.is_certain() || is_quality {
            any(|code| matches!(code, 128 | 192..=219))
        } else {
            contents.codes.get(&192).is_some_and(|count| 4 * count >= contents.rows)
        };
        let is_unreadable = match self.kind {
            Kind::Detail => any(flag::is_bad_in_opc_ua) || all(|code| code == 0),
            _ => is_measured && !self.is_certain(),
        };
        if is_unreadable {
            return Ok(Codes::Ignored);
        }
        // Wonderware's codes for a doubtful and an initial value.
        let is_wonderware =
            contents.has(0) && all(|code| matches!(code, 0 | 1 | 16 | 133)) && any(|code| code > 1);
        let evidence = CodeEvidence {
            kind: self.kind,
            has_detail,
            is_classic,
            may_be_boolean: self.is_certain() || all(|code| code <= 1),
            is_bad_for_one: self.scope != Scope::WholeRow
                && !is_wonderware
                && any(flag::is_bad_in_classic_opc)
                && all(|code| code == 0 || flag::is_bad_in_classic_opc(code)),
        };
        Ok(match evidence.codes() {
            Some(codes) => codes,
            _ if !self.is_certain() && !is_quality => Codes::Ignored,
            _ if is_wonderware => Codes::ZeroIsGood,
            _ if !self.is_certain() && !all(|code| matches!(code, 0 | 1 | 100)) => Codes::Ignored,
            _ if any(flag::is_bad_in_opc_ua) => Codes::ZeroIsGood,
            _ if contents.has(0) && contents.has(1) => {
                return Err("is 0 in some rows and 1 in others".to_owned());
            }
            _ if any(flag::is_bad_in_classic_opc) => Codes::ZeroIsBad,
            _ if !contents.has(0) || (is_quality && contents.has(100)) => Codes::ZeroIsBad,
            _ if is_quality && self.is_certain() && contents.rows < ROWS_WITH_A_GOOD_ONE => {
                Codes::ZeroIsBad
            }
            _ => Codes::ZeroIsGood,
        })
    }
}

impl QualityColumns {
    pub fn is_flag(&self, column: usize) -> bool {
        self.flags.contains(&column)
    }

    /// The flag that marks the value in `column` as bad. A whole row's flag says nothing of a cell
    /// that is empty.
    pub fn bad_flag<'a>(&self, record: &'a StringRecord, column: usize) -> Option<&'a str> {
        self.by_owner.get(column)?.iter().find_map(|(flag, rule, scope)| {
            let applies = *scope != Scope::WholeRow || !record.get(column)?.is_empty();
            record.get(*flag).filter(|flag| applies && rule.is_bad(flag::meaning(flag)))
        })
    }
}
