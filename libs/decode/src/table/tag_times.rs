//! Finds the time columns of a trend export, in which each tag has its own.

use contracts::BATCH_KEY;
use csv::StringRecord;

use crate::table::time_columns::{
    ClockColumns, DateColumns, TimeColumns, holds_time, is_unix_time,
};
use crate::time::stamp;
use crate::time::vocabulary::{HALF_DAY, edge, is_part, is_time_word};

/// Columns of values that share one time.
pub struct TimedColumns {
    pub time: TimeColumns,
    pub values: Vec<usize>,
}

/// A name such as `Steam Time`, split into the words for the time and those for the tag.
struct TimeName {
    time: Vec<String>,
    tag: Vec<String>,
}

impl TimeName {
    fn of(name: &str) -> Self {
        let is_of_time =
            |word: &String| is_time_word(word) || matches!(word.as_str(), "stamp" | "ts" | "x");
        let (time, mut tag): (Vec<_>, Vec<_>) =
            thermo::words(name).into_iter().partition(is_of_time);
        // As in Time.1 and Time2.
        if tag.iter().all(|word| word.parse::<u16>().is_ok()) {
            tag.clear();
        }
        let unnumbered =
            |word: &String| word.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
        Self { time: time.iter().map(unnumbered).collect(), tag }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.time == other.time
            && (self.tag == other.tag || self.tag.is_empty() == other.tag.is_empty())
    }

    fn is_of(&self, value: &[String]) -> bool {
        !self.tag.is_empty() && value.windows(self.tag.len()).any(|words| words == self.tag)
    }
}

/// Assigns each value column to a time column. Empty if all share the time `first`. A further time
/// column counts if it names a tag, or is named as the first is.
pub fn find(
    names: &[String],
    bound: &[bool],
    sample: &[StringRecord],
    first: TimeColumns,
) -> Vec<TimedColumns> {
    let (DateColumns::One(first_date), ClockColumns::None | ClockColumns::One(_)) =
        (first.date, first.clock)
    else {
        return Vec::new();
    };
    let cells =
        |column: usize| sample.iter().map(move |row| row.get(column).unwrap_or_default().trim());
    let first_name = TimeName::of(&names[first_date]);
    let mut times = vec![(first, TimeName::of(&names[first_date]))];
    for column in (0..names.len()).filter(|column| !first.columns().contains(column)) {
        let name = TimeName::of(&names[column]);
        if name.time.is_empty() && names[column] != names[first_date] {
            continue;
        }
        let is_like_first = name.is_like(&first_name);
        let has_days = || cells(column).any(|cell| stamp::spreadsheet_days(cell).is_some());
        let is_blank = || !name.time.is_empty() && cells(column).all(str::is_empty);
        let has_times = sample.iter().any(|row| holds_time(row, column))
            || cells(column).any(is_unix_time)
            || (is_like_first && (has_days() || is_blank()));
        let has_clock = first.clock != ClockColumns::None
            && column + 1 < names.len()
            && cells(column + 1).any(stamp::is_clock_time);
        let clock = if has_clock { ClockColumns::One(column + 1) } else { ClockColumns::None };
        let lacks_clock = !has_clock && cells(column).any(stamp::is_date_alone) && !is_like_first;
        if has_times && !lacks_clock && edge(&names[column]).is_none() {
            let next = column + 1 + usize::from(has_clock);
            let names_half_day = |name: &String| name.is_empty() || is_part(name, HALF_DAY);
            let half_day =
                first.half_day.and(names.get(next).is_some_and(names_half_day).then_some(next));
            times.push((TimeColumns { date: DateColumns::One(column), clock, half_day }, name));
        }
    }
    if times.len() == 1 {
        return Vec::new();
    }

    let taken: Vec<_> = times.iter().flat_map(|(time, _)| time.columns()).collect();
    let starts: Vec<_> = times.iter().map(|(time, _)| time.columns()[0]).collect();
    let values: Vec<_> = (0..names.len()).filter(|column| !taken.contains(column)).collect();
    let leads = |index: usize| {
        let follows_value =
            starts[index].checked_sub(1).is_none_or(|before| !taken.contains(&before));
        let name = &times[index].1;
        // Beside `Sample Time`, `Batch Time` is not the time of the columns that follow it.
        let is_named = |value: &usize| bound[*value] && name.is_of(&thermo::words(&names[*value]));
        let is_of_values = name.tag == first_name.tag || values.iter().any(is_named);
        index == 0 || (follows_value && name.is_like(&first_name) && is_of_values)
    };
    let leading: Vec<_> = (0..times.len()).filter(|index| leads(*index)).collect();
    // As in `Gas, Time, Steam, Time`.
    let times_follow = values.first().is_some_and(|first| starts.iter().all(|start| first < start))
        && values.last() < starts.iter().max();
    let mut timed: Vec<_> =
        times.iter().map(|(time, _)| TimedColumns { time: *time, values: Vec::new() }).collect();
    for column in values {
        let is_batch = names[column] == BATCH_KEY;
        let words = if is_batch { Vec::new() } else { thermo::words(&names[column]) };
        let distance = |index: &usize| starts[*index].abs_diff(column);
        let by_name = (0..times.len())
            .filter(|index| times[*index].1.is_of(&words))
            .min_by_key(|index| (std::cmp::Reverse(times[*index].1.tag.len()), distance(index)));
        let is_on_its_side = |index: &usize| (starts[*index] > column) == times_follow;
        let by_place = leading.iter().copied().filter(is_on_its_side).min_by_key(distance);
        timed[by_name.or(by_place).unwrap_or(0)].values.push(column);
    }
    if timed[1..].iter().all(|timed| timed.values.is_empty()) {
        return Vec::new();
    }
    timed
}

/// Returns the time columns between bound ones that [`find`] could not assign to a tag. They may
/// belong to one all the same, so they must agree with the row's time.
pub fn unassigned(
    names: &[String],
    bound: &[bool],
    sample: &[StringRecord],
    known: &[usize],
) -> Vec<usize> {
    let is_unassigned = |column: &usize| {
        !known.contains(column)
            && bound.get(column + 1) == Some(&true)
            && bound[..*column].contains(&true)
            && thermo::words(&names[*column]).iter().any(|word| is_time_word(word))
            && edge(&names[*column]).is_none()
            && sample.iter().any(|row| holds_time(row, *column))
    };
    (0..names.len()).filter(is_unassigned).collect()
}
