//! The printed summary of a file: what it holds, how it binds, and what was left out.

use contracts::{Series, Stated, Timestamp, Value};
use decode::{Part, ReadingsFile, Rejected, Verdict};
use domain::{Binding, Bindings, Sampling};
use indexmap::IndexMap;

use crate::terminal::printable;

/// How many keys or causes a list shows.
const MAX_SHOWN: usize = 12;

/// The range of a file's times and values, gathered as it is read.
#[derive(Default)]
pub struct FileSummary {
    span: Option<(Timestamp, Timestamp)>,
    /// The least and greatest number of each key, by its index.
    extremes: Vec<Option<(f64, f64)>>,
}

fn short_list(names: &[String]) -> String {
    let more = names.len().saturating_sub(MAX_SHOWN);
    printable(&names[..names.len() - more].join(", "))
        + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

impl FileSummary {
    pub fn add(&mut self, part: &Part) -> anyhow::Result<()> {
        self.extremes.resize(part.keys.len().max(self.extremes.len()), None);
        for reading in &part.readings {
            let at = reading.timestamp;
            self.span =
                Some(self.span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
            for (key, value) in reading.values.unpack()? {
                let Value::Number(number) = value else { continue };
                let (least, most) = self.extremes[key as usize].get_or_insert((number, number));
                *least = least.min(number);
                *most = most.max(number);
            }
        }
        Ok(())
    }

    /// Describes the file's values under the key `from`: their range, unit and sampling.
    fn values(&self, file: &ReadingsFile, input: &str, binding: &Binding, from: &str) -> String {
        let Some(index) = file.keys.iter().position(|key| Series::matches_binding(from, key))
        else {
            return "NOT IN THE FILE".to_owned();
        };
        let Some((least, most)) = self.extremes.get(index).copied().flatten() else {
            return "NO NUMBER".to_owned();
        };
        let series = Series::of(&file.keys[index]);
        let scale = binding.scale.map_or(String::new(), |scale| format!(" × {scale}"));
        let unit = match series.stated(Stated::Unit) {
            Some(unit) => format!("{}, as the file states", printable(unit)),
            None => binding.unit_name(input).to_owned(),
        };
        let sampling = series.stated(Stated::Sampling).and_then(Sampling::named);
        let kind = match sampling.or(binding.sampling) {
            _ if binding.counter.is_some() => ", a meter's total",
            Some(Sampling::Mean) => ", each for the span from its time",
            Some(Sampling::MeanEnding) => ", each for the span up to its time",
            Some(Sampling::OnChange) if series.stated(Stated::MaxAge).is_some() => {
                ", logged at irregular times"
            }
            Some(Sampling::OnChange) => ", logged on change",
            Some(Sampling::Instant) | None => "",
        };
        format!("{least} to {most}{scale} {unit}{kind}")
    }

    /// A line for each column that a binding asks for. Where the file has one of an input's
    /// alternatives, the others are not listed.
    pub fn bindings(&self, file: &ReadingsFile, bindings: &Bindings) -> String {
        let mut rows = vec![
            ["Input", "Column", "Values"].map(String::from),
            ["time".to_owned(), printable(&file.time_columns().join(" + ")), String::new()],
        ];
        let has = |from: &String| file.keys.iter().any(|key| Series::matches_binding(from, key));
        for (input, own) in bindings {
            let is_in_file = |binding: &Binding| binding.keys(input).iter().any(has);
            let has_none = !own.with_alternatives().any(is_in_file);
            for binding in own.with_alternatives().filter(|one| has_none || is_in_file(one)) {
                for from in binding.keys(input) {
                    let values = self.values(file, input, binding, &from);
                    rows.push([input.clone(), printable(&from), values]);
                }
            }
        }
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let line = |[input, key, values]: &[String; 3]| {
            format!("{input:0$}  {key:1$}  {values}", width(0), width(1)).trim_end().to_owned()
                + "\n"
        };
        rows.iter().map(line).collect()
    }

    pub fn outcome(&self, verdict: &Verdict, done: &str) -> String {
        let span = self.span.map(|(first, last)| format!(", from {first} to {last}"));
        let mut lines = vec![format!("{done}: {}{}", verdict.accepted, span.unwrap_or_default())];
        let absent = ("Bound columns that the file lacks", &verdict.absent);
        for (heading, columns) in [absent, ("Columns that no binding names", &verdict.unbound)] {
            if !columns.is_empty() {
                lines.push(format!("{heading}: {}", short_list(columns)));
            }
        }
        if verdict.rejected_count > 0 {
            lines.push(format!("Rows rejected: {}", verdict.rejected_count));
            lines.extend(causes(verdict));
        }
        if !verdict.skipped.is_empty() {
            let count: usize = verdict.skipped.iter().map(|skipped| skipped.count).sum();
            lines.push(format!("Values skipped: {count}"));
        }
        // A bound key's gaps matter more than those of the many columns that nothing reads.
        let mut skipped: Vec<_> = verdict.skipped.iter().collect();
        skipped.sort_by_key(|skipped| verdict.unbound.contains(&skipped.key));
        for skipped in skipped.iter().take(MAX_SHOWN) {
            let key = printable(&skipped.key);
            let reason = printable(&skipped.reason);
            lines.push(format!("  {} of {key}; the first: {reason}", skipped.count));
        }
        if skipped.len() > MAX_SHOWN {
            lines.push(format!("  and some of {} more columns", skipped.len() - MAX_SHOWN));
        }
        lines.join("\n")
    }
}

/// A line for each cause. Rejections that differ only in figures and quotations share one.
fn causes(verdict: &Verdict) -> Vec<String> {
    let mut alike = IndexMap::<String, (usize, &Rejected)>::new();
    for rejected in &verdict.rejected {
        let unquoted = rejected.reason.split('"').step_by(2).flat_map(str::chars);
        let wording = unquoted.filter(|c| c.is_alphabetic()).collect();
        alike.entry(wording).or_insert((0, rejected)).0 += 1;
    }
    alike.truncate(MAX_SHOWN);
    let line = |(count, first): &(usize, &Rejected)| {
        format!("  {count} like {}", printable(&first.to_string()))
    };
    let unlisted = verdict.rejected_count - alike.values().map(|(count, _)| count).sum::<usize>();
    let rest = (unlisted > 0).then(|| format!("  and {unlisted} more"));
    alike.values().map(line).chain(rest).collect()
}
