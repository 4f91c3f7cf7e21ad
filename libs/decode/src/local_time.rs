//! Times without an offset. They are settled for a whole request at once, because the date order
//! and the hour that occurs twice can only be told from the other rows.

use contracts::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use platform::http::{Problem, Reply};

use crate::DateOrder;
use crate::stamp::{Day, WallTime};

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

/// How a file writes its local times.
#[derive(Clone, Copy)]
pub struct Habits {
    order: DateOrder,
    /// Whether the rows run forward in time; `None` if they are in no order.
    ascending: Option<bool>,
}

fn is_in_fold(time: DateTime, zone: &TimeZone) -> bool {
    matches!(zone.to_ambiguous_timestamp(time).offset(), AmbiguousOffset::Fold { .. })
}

fn share_a_fold(one: Option<DateTime>, other: Option<DateTime>, zone: &TimeZone) -> bool {
    one.zip(other).is_some_and(|(one, other)| {
        is_in_fold(one, zone)
            && is_in_fold(other, zone)
            && one.duration_since(other).as_hours().abs() < 24
    })
}

impl Habits {
    /// Whether the next rows may still be needed to settle this one.
    pub fn awaits_more(self, last: &WallTime, zone: &TimeZone) -> bool {
        last.read(self.order).is_some_and(|time| is_in_fold(time, zone))
    }
}

/// The instant of each time, which are in row order.
pub fn settle(
    times: &[WallTime],
    Habits { order, ascending }: Habits,
    zone: &TimeZone,
) -> impl Iterator<Item = Result<Timestamp, Unsettled>> {
    let offset = move |time: DateTime| zone.to_ambiguous_timestamp(time).offset();
    times.chunk_by(move |a, b| share_a_fold(a.read(order), b.read(order), zone)).flat_map(
        move |rows| {
            // The clock runs through the hour, steps back once, and runs through it again.
            let turn = ascending.and_then(|ascending| {
                let steps_back = |row: &usize| {
                    let (before, this) = (rows[row - 1].read(order), rows[*row].read(order));
                    if ascending { this <= before } else { this >= before }
                };
                let mut turns = (1..rows.len()).filter(steps_back);
                turns.next().filter(|_| turns.next().is_none())
            });
            rows.iter().enumerate().map(move |(row, time)| {
                let time = time.read(order).ok_or(Unsettled::NoSuchDate)?;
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
        },
    )
}

/// What the rows so far say of a file's habits.
#[derive(Default)]
pub struct Survey {
    only_dmy: bool,
    only_mdy: bool,
    has_short_year: bool,
    /// The first date that fits both orders.
    either: Option<(i8, i8, i16)>,
    previous: Option<WallTime>,
    /// For each date order: the steps up and down, outside a repeated hour and within one.
    steps: [[(usize, usize); 2]; 3],
}

impl Survey {
    pub fn add(&mut self, wall: WallTime, zone: &TimeZone) {
        if let Some(previous) = self.previous.replace(wall) {
            for order in [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd] {
                if let (before @ Some(_), this @ Some(_)) = (previous.read(order), wall.read(order))
                {
                    let (up, down) = &mut self.steps[order as usize]
                        [usize::from(share_a_fold(before, this, zone))];
                    (*up, *down) =
                        (*up + usize::from(this > before), *down + usize::from(this < before));
                }
            }
        }
        let Day::Unordered { first, second, year, short_year } = wall.day else { return };
        self.has_short_year |= short_year;
        match (wall.day.read(DateOrder::Dmy), wall.day.read(DateOrder::Mdy)) {
            (Some(_), None) => self.only_dmy = true,
            (None, Some(_)) => self.only_mdy = true,
            (Some(dmy), Some(mdy)) if dmy != mdy => {
                self.either = self.either.or(Some((first, second, year)))
            }
            _ => {}
        }
    }

    pub fn habits(&self, order: Option<DateOrder>) -> Reply<Habits> {
        let order = order.map_or_else(|| self.date_order(), Ok)?;
        // Steps within a repeated hour count only where there are no others.
        let ascending = match self.steps[order as usize] {
            [(1.., 0), _] | [(0, 0), (2.., ..=1)] => Some(true),
            [(0, 1..), _] | [(0, 0), (..=1, 2..)] => Some(false),
            _ => None,
        };
        Ok(Habits { order, ascending })
    }

    fn date_order(&self) -> Reply<DateOrder> {
        let refuse = |cause: &str| {
            Err(Problem::invalid(
                "dateOrder",
                format!("{cause}; add ?dateOrder=dmy or ?dateOrder=mdy"),
            ))
        };
        match (self.only_dmy, self.only_mdy, self.either) {
            _ if self.has_short_year => {
                refuse("dates with a two-digit year can be read in several orders, also ymd")
            }
            (true, true, _) => refuse("some dates have the day first and some the month"),
            (false, false, Some((first, second, year))) => refuse(&format!(
                "dates such as {first:02}/{second:02}/{year} can be read day first or month first"
            )),
            (true, ..) => Ok(DateOrder::Dmy),
            (false, ..) => Ok(DateOrder::Mdy),
        }
    }
}
