//! SenML JSON (RFC 8428). Records of one time are one reading, and a key keeps its record's unit.

use std::borrow::Cow;

use contracts::{BATCH_KEY, Series, Timestamp};
use domain::MAX_KEY_BYTES;
use errors::{Problem, Reply};

use crate::binding::GroupContext;
use crate::collect::{Cell, Collector};
use crate::formats::json_cursor::{JsonCursor, text_of};
use crate::text::{excerpt, number};
use crate::time::Stamp;

const NEWEST_VERSION: f64 = 10.0;
/// From there on a version is a set of features (RFC 9100). This one allows more units, such as kWh.
const WITH_SECONDARY_UNITS: f64 = 26.0;
/// A time below this is relative to now.
const FIRST_ABSOLUTE_TIME: f64 = (1 << 28) as f64;

/// A time above this cannot be in seconds.
const MAX_SECONDS: f64 = 5e9;

/// The base fields, each of which holds until a record replaces it.
#[derive(Default)]
struct Base {
    name: String,
    time: f64,
    unit: String,
    value: f64,
    sum: f64,
    version: Option<f64>,
}

#[derive(Default)]
struct Record<'a> {
    name: Option<Cow<'a, str>>,
    unit: Option<Cow<'a, str>>,
    time: Option<&'a str>,
    sum: Option<&'a str>,
    /// Each value: whether it is a number (the label `v`), and its JSON.
    values: Vec<(bool, &'a str)>,
}

/// Whether the first object of valid JSON has SenML's labels, and not a group's keys.
pub fn is_senml(json: &str, group: &GroupContext) -> bool {
    let inside = json.strip_prefix('[').unwrap_or(json);
    let mut has_name = false;
    let mut has_base = false;
    let mut has_value = false;
    let mut has_others = false;
    let mut has_keys = false;
    let scanned = JsonCursor(inside).each_member(|label, cursor| {
        let value = cursor.value();
        match label {
            "n" | "bn" => has_name |= value.starts_with('"'),
            "bt" | "bver" | "bu" | "bv" | "bs" => has_base = true,
            "v" | "vs" | "vb" | "vd" | "s" => has_value = true,
            "t" | "u" | "ut" => {}
            _ => has_others = true,
        }
        has_keys |= label == "values" || (label.len() > 2 && group.bound.contains_key(label));
        Ok(())
    });
    let fits = if has_others {
        has_name && (has_base || has_value) && json.starts_with('[')
    } else {
        has_name || has_base
    };
    let labels = [r#""n""#, r#""bn""#, r#""bt""#, r#""bver""#, r#""bu""#];
    scanned.is_ok() && fits && !has_keys && labels.iter().any(|label| inside.contains(label))
}

pub fn decode(json: &str, collector: &mut Collector) -> Reply<()> {
    let refuse = |cause: String| Problem::unparsable(format!("not SenML: {cause}"));
    if !json.starts_with('[') {
        return Err(refuse("the records must stand in an array".to_owned()));
    }
    collector.counts_times = true;
    let mut base = Base::default();
    let add = |record: &mut JsonCursor| {
        // A fault here could shift every later record, so it refuses the pack.
        let record = base.read(record)?;
        if record.name.is_none() && record.values.is_empty() && record.sum.is_none() {
            collector.ignore_row();
        } else {
            collector.row(0, |collector| base.resolve(&record, collector));
        }
        Ok(())
    };
    JsonCursor(json).each_element(add).map_err(refuse)
}

fn number_in(json: &str) -> Option<f64> {
    number::plain(json.trim_matches('"').trim())
}

impl Base {
    fn read<'a>(&mut self, cursor: &mut JsonCursor<'a>) -> Result<Record<'a>, String> {
        let mut record = Record::default();
        cursor.each_member(|label, cursor| {
            let value = cursor.value();
            let number = || number_in(value).ok_or_else(|| format!("{label} is not a number"));
            let name = || match text_of(value) {
                Ok(text) if value.starts_with('"') && text.len() <= MAX_KEY_BYTES => Ok(text),
                _ => Err(format!("{label} is not text of at most {MAX_KEY_BYTES} bytes")),
            };
            match label {
                "bn" => self.name = name()?.into_owned(),
                "bu" => self.unit = name()?.into_owned(),
                "bt" => self.time = number()?,
                "bv" => self.value = number()?,
                "bs" => self.sum = number()?,
                "bver" if number()? > NEWEST_VERSION && number()? != WITH_SECONDARY_UNITS => {
                    return Err(format!(
                        "version {value} is above {NEWEST_VERSION}, and not {WITH_SECONDARY_UNITS}"
                    ));
                }
                "bver" if *self.version.get_or_insert(number()?) != number()? => {
                    return Err("the records have different versions".to_owned());
                }
                "n" => record.name = Some(name()?),
                "u" => record.unit = Some(name()?),
                "t" => record.time = Some(value),
                "s" => record.sum = Some(value),
                "v" | "vs" | "vb" | "vd" if record.values.len() < 2 => {
                    record.values.push((label == "v", value))
                }
                _ if label.ends_with('_') => {
                    let label = excerpt(label);
                    return Err(format!("the label {label} must be understood, and is not"));
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(record)
    }

    fn resolve(&self, record: &Record, collector: &mut Collector) -> Result<Stamp, String> {
        let name = format!("{}{}", self.name, record.name.as_deref().unwrap_or_default());
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-:./_".contains(c))
        {
            let name = excerpt(&name);
            return Err(format!("{name} is not a SenML name: use A-Z a-z 0-9 - : . / _"));
        }
        if record.values.len() > 1 || (record.values.is_empty() && record.sum.is_none()) {
            return Err("a record needs one of v, vs, vb and vd, or a sum".to_owned());
        }
        let unit = record.unit.as_deref().unwrap_or(&self.unit);
        let mut add = |unit: &str, base: Option<f64>, json: &str| {
            let is_batch = name.rsplit([':', '/']).next() == Some(BATCH_KEY);
            let key = if is_batch { BATCH_KEY.to_owned() } else { Series::senml_key(&name, unit) };
            let key = collector.key(&key)?;
            let sum = base.zip(number_in(json)).map(|(base, own)| base + own);
            match sum.filter(|sum| sum.is_finite()) {
                Some(number) => collector.cell(key, Cell::Number(number)),
                None => collector.cell(key, Cell::Text(&text_of(json)?)),
            }
        };
        if let Some((is_number, json)) = record.values.first() {
            add(unit, is_number.then_some(self.value), json)?;
        }
        if let Some(json) = record.sum {
            add(&format!("{unit}*s"), Some(self.sum), json)?;
        }

        let seconds =
            self.time + record.time.map_or(Some(0.0), number_in).ok_or("t is not a number")?;
        if seconds > MAX_SECONDS {
            return Err(format!("the time {seconds} is far in the future; SenML counts seconds"));
        }
        let since = if seconds < FIRST_ABSOLUTE_TIME {
            collector.accepted_times.now
        } else {
            Timestamp::EPOCH
        };
        let at = since.0.saturating_add((seconds * 1e6).round() as i64);
        Ok(if seconds == 0.0 { Stamp::Absent } else { Stamp::Instant(Timestamp(at)) })
    }
}
