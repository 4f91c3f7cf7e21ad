//! The range of time that a unit's pages show, which goes along from one of them to the next.

use domain::Run;

use crate::api::{Group, Reply, with_query};
use crate::request::PageContext;
use crate::view::{Block, Field, Form, Link, RANGE, TimeRange};

const DAY: i32 = 86_400;
/// The query's fields that say the range. The first names one of `NAMED`.
const FIELDS: [&str; 5] = ["range", "from", "fromTime", "to", "toTime"];
const NAMED: [(&str, &str, Option<i32>); 7] = [
    ("15m", "15 min", Some(900)),
    ("hour", "Hour", Some(3600)),
    ("day", "Day", Some(DAY)),
    ("week", "Week", Some(7 * DAY)),
    ("month", "Month", Some(30 * DAY)),
    ("year", "Year", Some(365 * DAY)),
    ("all", "All", None),
];

/// The path with this page's range.
pub fn with_range(context: &PageContext, path: &str) -> String {
    with_query(path, FIELDS.map(|name| (name, context.query.get(name))))
}

/// Hidden fields that take this page's range through a form.
pub fn hidden_fields(context: &PageContext) -> impl Iterator<Item = Field> {
    FIELDS
        .into_iter()
        .filter_map(|name| Some(Field::hidden(name, context.query.given(name)?).apart()))
}

pub struct ChosenRange {
    pub bounds: TimeRange,
    /// Empty for a range that was given by its ends.
    name: &'static str,
}

impl ChosenRange {
    /// A named range ends now or, if it would then be empty, with the last run. One that cannot be read is
    /// refused beside its field, and the page shows `default`.
    pub fn of(context: &PageContext, group: &Group, latest: &Run, default: &str) -> Reply<Self> {
        let typed = context.catch_refusal(RANGE.read(&context.query, &group.zone()))?;
        if let Some(bounds) = typed.filter(|bounds| *bounds != TimeRange::default()) {
            return Ok(Self { bounds, name: "" });
        }
        let find = |wanted: &str| NAMED.into_iter().find(|(name, ..)| *name == wanted);
        let (name, _, seconds) =
            find(context.query.get("range")).or(find(default)).unwrap_or_default();
        let Some(seconds) = seconds else { return Ok(Self { bounds: TimeRange::default(), name }) };
        let end = match latest.timestamp > context.now.minus_seconds(seconds) {
            true => context.now,
            false => group
                .holds_until(latest)
                .min(latest.timestamp.plus_seconds(seconds / 2))
                .min(context.now),
        };
        Ok(Self { bounds: TimeRange::between(end.minus_seconds(seconds), end), name })
    }

    /// The links to the named ranges, and the form for any other.
    pub fn picker(&self, context: &PageContext, group: &Group) -> [Block; 2] {
        let link = |(name, text, _): (&str, &str, _)| {
            let mut query = FIELDS.map(|field| (field, "")).to_vec();
            query.extend([("range", name), ("cursor", "")]);
            Link::new(text, context.url_with(&query)).current_if(name == self.name)
        };
        let show = context.query.given("show").map(|figure| Field::hidden("show", figure));
        let fields = RANGE.fields(self.bounds, &group.zone()).into_iter().chain(show);
        [Block::Links(NAMED.map(link).into()), Form::query("Show", fields).into_block(context)]
    }
}
