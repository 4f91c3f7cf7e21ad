//! Times without an offset. They are settled for a whole request at once, because the date order
//! and the hour that occurs twice can only be told from the other rows.

use contracts::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use platform::http::{Problem, Reply};

use super::DateOrder;
use super::stamp::{Day, WallTime};

pub enum Unsettled {
    NoSuchDate,
    Skipped,
    Twice,
}

impl Unsettled {
    pub fn cause(&self) -> &'static str {
        match self {
            Self::NoSuchDate => "there is no such date in the date order of this file",
            Self::Skipped => "this local time does not exist: the clocks were put forward",
            Self::Twice => {
                "this local time is ambiguous: it occurs twice, and the row order does not tell which; give an offset"
            }
        }
    }
}

/// `None` for a date that does not exist in that order.
pub fn in_date_order(
    times: Vec<WallTime>,
    order: Option<DateOrder>,
) -> Reply<Vec<Option<DateTime>>> {
    let order = order.map_or_else(|| date_order(&times), Ok)?;
    Ok(times.into_iter().map(|wall| Some(wall.day.read(order)?.to_datetime(wall.time))).collect())
}

/// The instant of each time, which are in row order.
pub fn settle(
    civil: &[Option<DateTime>],
    zone: &TimeZone,
) -> impl Iterator<Item = Result<Timestamp, Unsettled>> {
    let offset = move |time: DateTime| zone.to_ambiguous_timestamp(time).offset();
    let same_fold = move |a: &Option<DateTime>, b: &Option<DateTime>| {
        let in_fold = |time| matches!(offset(time), AmbiguousOffset::Fold { .. });
        a.zip(*b).is_some_and(|(a, b)| {
            in_fold(a) && in_fold(b) && a.duration_since(b).as_hours().abs() < 24
        })
    };
    let ascending = direction(civil, same_fold);

    civil.chunk_by(same_fold).flat_map(move |rows| {
        // The clock runs through the hour, steps back once, and runs through it again.
        let turn = ascending.and_then(|ascending| {
            let steps_back = |row: &usize| {
                if ascending { rows[*row] <= rows[row - 1] } else { rows[*row] >= rows[row - 1] }
            };
            let mut turns = (1..rows.len()).filter(steps_back);
            turns.next().filter(|_| turns.next().is_none())
        });
        rows.iter().enumerate().map(move |(row, time)| {
            let time = time.ok_or(Unsettled::NoSuchDate)?;
            let offset = match offset(time) {
                AmbiguousOffset::Unambiguous { offset } => offset,
                AmbiguousOffset::Gap { .. } => return Err(Unsettled::Skipped),
                AmbiguousOffset::Fold { before, after } => {
                    if Some(row < turn.ok_or(Unsettled::Twice)?) == ascending {
                        before
                    } else {
                        after
                    }
                }
            };
            offset.to_timestamp(time).map(Timestamp::from).map_err(|_| Unsettled::NoSuchDate)
        })
    })
}

/// Whether the rows run forward in time; `None` if they are in no order. Steps within a repeated
/// hour count only where there are no others.
fn direction(
    civil: &[Option<DateTime>],
    same_fold: impl Fn(&Option<DateTime>, &Option<DateTime>) -> bool,
) -> Option<bool> {
    let count = |in_fold: bool| {
        let steps = civil.windows(2).filter(|pair| {
            pair.iter().all(Option::is_some) && same_fold(&pair[0], &pair[1]) == in_fold
        });
        steps.fold((0, 0), |(up, down), pair| {
            (up + usize::from(pair[1] > pair[0]), down + usize::from(pair[1] < pair[0]))
        })
    };
    match (count(false), count(true)) {
        ((1.., 0), _) | ((0, 0), (2.., ..=1)) => Some(true),
        ((0, 1..), _) | ((0, 0), (..=1, 2..)) => Some(false),
        _ => None,
    }
}

fn date_order(times: &[WallTime]) -> Reply<DateOrder> {
    let refuse = |cause: &str| {
        Err(Problem::invalid("dateOrder", format!("{cause}; add ?dateOrder=dmy or ?dateOrder=mdy")))
    };
    let (mut only_dmy, mut only_mdy, mut either) = (false, false, None);
    for wall in times {
        let Day::Unordered { first, second, year, short_year } = wall.day else { continue };
        if short_year {
            return refuse("dates with a two-digit year can be read in several orders, also ymd");
        }
        match (wall.day.read(DateOrder::Dmy), wall.day.read(DateOrder::Mdy)) {
            (Some(_), None) => only_dmy = true,
            (None, Some(_)) => only_mdy = true,
            (Some(dmy), Some(mdy)) if dmy != mdy => either = either.or(Some((first, second, year))),
            _ => {}
        }
    }
    match (only_dmy, only_mdy, either) {
        (true, true, _) => refuse("some dates have the day first and some the month"),
        (false, false, Some((first, second, year))) => refuse(&format!(
            "dates such as {first:02}/{second:02}/{year} can be read day first or month first"
        )),
        (true, ..) => Ok(DateOrder::Dmy),
        (false, ..) => Ok(DateOrder::Mdy),
    }
}
