//! The fields for a range of time, which every page reads in the same way: "Until" includes its day.

use contracts::Timestamp;
use jiff::civil::Date;
use notation::Zone;

use super::Field;
use crate::api::{Failure, Reply};
use crate::request::FormData;

pub const RANGE: RangePicker = RangePicker([("from", "From"), ("to", "Until")]);
pub const BASELINE: RangePicker =
    RangePicker([("baselineFrom", "Baseline from"), ("baselineTo", "Baseline until")]);

/// A range whose ends may be open. `to` is exclusive, as in the API.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeRange {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

impl TimeRange {
    pub fn between(from: Timestamp, to: Timestamp) -> Self {
        Self { from: Some(from), to: Some(to) }
    }

    /// Both ends, which the form must have had.
    pub fn required(self) -> Reply<(Timestamp, Timestamp)> {
        let end = |at: Option<_>, name| at.ok_or_else(|| Failure::invalid(name, "is required"));
        Ok((end(self.from, "from")?, end(self.to, "to")?))
    }
}

/// The name and the label of each end. An end is a date, with a time of day if it is not the whole day.
pub struct RangePicker([(&'static str, &'static str); 2]);

fn time_name(name: &str) -> String {
    format!("{name}Time")
}

impl RangePicker {
    pub fn fields(&self, shown: TimeRange, zone: &Zone) -> [Field; 2] {
        let field = |(name, label): (&str, &str), at: Option<Timestamp>, is_end: bool| {
            let day_and_time = at.map(|at| match zone.day_starting_at(at) {
                Some(_) => (zone.date(at.minus_seconds(i32::from(is_end))), String::new()),
                None => {
                    let time = zone.civil(at).strftime("%H:%M:%S").to_string();
                    (zone.date(at), time.strip_suffix(":00").unwrap_or(&time).to_owned())
                }
            });
            let (day, time) = day_and_time.unwrap_or_default();
            let time = Field::text(time_name(name), format!("{label}: time of day"))
                .hint("hh:mm")
                .prefill(time);
            Field::date(name, label).prefill(day).computed().with(time.computed())
        };
        [field(self.0[0], shown.from, false), field(self.0[1], shown.to, true)]
    }

    /// Reads the fields, or the instants that a link gives in their place.
    pub fn read(&self, typed: &FormData, zone: &Zone) -> Reply<TimeRange> {
        let end = |name: &str, is_end: bool| {
            let invalid = |cause| Failure::invalid(name, cause);
            let (day, time) = match (typed.given(name), typed.given(&time_name(name))) {
                (None, None) => return Ok(None),
                (None, Some(_)) => return Err(invalid("give the day too")),
                (Some(day), time) => (day, time),
            };
            let at = match (time, Date::strptime("%Y-%m-%d", day)) {
                (Some(time), _) if time.find(':').unwrap_or(time.len()) == 1 => {
                    zone.parse(&format!("{day} 0{time}"))
                }
                (Some(time), _) => zone.parse(&format!("{day} {time}")),
                (None, Ok(day)) if is_end => {
                    day.tomorrow().ok().and_then(|next| zone.parse(&next.to_string()))
                }
                (None, _) => zone.parse(day),
            };
            at.map(Some).ok_or_else(|| invalid("give a day and, if you wish, a time such as 14:30"))
        };
        let [(from_name, from_label), (to_name, _)] = self.0;
        let range = TimeRange { from: end(from_name, false)?, to: end(to_name, true)? };
        if range.from.zip(range.to).is_some_and(|(from, to)| to <= from) {
            return Err(Failure::invalid(to_name, format!("must be after “{from_label}”")));
        }
        Ok(range)
    }

    /// The range as the query of a link or of the API.
    pub fn query(&self, range: TimeRange) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let ends = [(self.0[0].0, range.from), (self.0[1].0, range.to)];
        ends.into_iter().filter_map(|(name, at)| Some((name, at?.to_string())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Form;

    #[test]
    fn until_includes_its_day_and_a_range_comes_back_from_its_fields() {
        let zone = Zone::named(Some("America/Chicago"));
        let read = |query: &str| RANGE.read(&FormData::parse(query.as_bytes()), &zone).ok();
        for (query, from, to) in [
            ("from=2025-11-02&to=2025-11-02", "2025-11-02T05:00:00Z", "2025-11-03T06:00:00Z"),
            (
                "from=2025-06-01&fromTime=9:30&to=2025-06-01&toTime=14:00:10",
                "2025-06-01T14:30:00Z",
                "2025-06-01T19:00:10Z",
            ),
            (
                "from=2025-06-01T00:00:00Z&to=2025-06-02T05:00:00Z",
                "2025-06-01T00:00:00Z",
                "2025-06-02T05:00:00Z",
            ),
        ] {
            let range = TimeRange::between(from.parse().unwrap(), to.parse().unwrap());
            assert_eq!(read(query), Some(range), "{query}");
            let shown = Form::query("", RANGE.fields(range, &zone)).untouched();
            assert_eq!(RANGE.read(&shown, &zone).ok(), Some(range), "{query}");
        }
        for wrong in
            ["from=2025-06-02&to=2025-06-01", "fromTime=9:00", "to=2025-06-01&toTime=25:00"]
        {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }
}
