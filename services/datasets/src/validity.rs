//! Works out which version's constants hold at which times.

use contracts::Timestamp;
use domain::{Dataset, EarlierConstants};

/// The limit on edits with a `validFrom`, since every version and every configuration carries the whole list.
const MAX_CHANGES: usize = 100;
/// How far ahead a change may be dated. A later time is a typing error.
const MAX_AHEAD_SECONDS: i32 = 366 * 86_400;

pub fn valid_from(earlier: &[EarlierConstants]) -> Option<Timestamp> {
    earlier.last().map(|last| last.until)
}

/// Returns the `earlier` list of the version that follows `current`, or why `valid_from` is refused.
/// Without `valid_from` the edit corrects the newest constants. With it, it replaces the constants from then on.
pub fn earlier_after_edit(
    current: &Dataset,
    valid_from: Option<Timestamp>,
    now: Timestamp,
) -> Result<Vec<EarlierConstants>, String> {
    let mut earlier = current.earlier.clone();
    let Some(until) = valid_from else { return Ok(earlier) };
    if !(Timestamp::YEAR_2000..=now.plus_seconds(MAX_AHEAD_SECONDS)).contains(&until) {
        return Err("give a time from the year 2000 up to a year from now".to_owned());
    }
    match earlier.iter().position(|constants| constants.until >= until) {
        Some(holding) => {
            earlier.truncate(holding + 1);
            earlier[holding].until = until;
        }
        None if earlier.len() >= MAX_CHANGES => {
            return Err(format!(
                "a dataset holds at most {MAX_CHANGES} changes of the plant; give the group a new dataset"
            ));
        }
        None => earlier.push(EarlierConstants {
            until,
            version: current.version,
            calculation_type: current.calculation_type,
            parameters: current.parameters.clone(),
        }),
    }
    Ok(earlier)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use uuid::Uuid;

    use super::*;

    fn day(number: i32) -> Timestamp {
        Timestamp::YEAR_2000.plus_seconds(number * 86_400)
    }

    /// Each earlier version with the day until which it holds, after edits that are valid from these days.
    fn after(edits: impl IntoIterator<Item = Option<i32>>) -> Result<Vec<(i32, i64)>, String> {
        let mut dataset: Dataset = serde_json::from_value(json!({
            "id": Uuid::nil(), "workspaceId": Uuid::nil(), "version": 1, "name": "Boiler",
            "calculationType": "Boiler", "parameters": {}, "createdAt": day(0), "updatedAt": day(0),
        }))
        .unwrap();
        for from in edits {
            dataset.earlier = earlier_after_edit(&dataset, from.map(day), day(200))?;
            dataset.version += 1;
        }
        let until = |constants: &EarlierConstants| constants.until.hours_since(day(0)) as i64 / 24;
        Ok(dataset.earlier.iter().map(|constants| (constants.version, until(constants))).collect())
    }

    #[test]
    fn a_change_keeps_the_newest_constants_for_the_time_before_it() {
        assert_eq!(after([None]).unwrap(), []);
        assert_eq!(after([Some(10), Some(20)]).unwrap(), [(1, 10), (2, 20)]);
        assert_eq!(after([None, Some(10), None, Some(20)]).unwrap(), [(2, 10), (4, 20)]);
    }

    #[test]
    fn the_same_time_again_is_a_correction_and_an_earlier_one_supersedes() {
        assert_eq!(after([Some(10), Some(10)]).unwrap(), [(1, 10)]);
        assert_eq!(after([Some(10), Some(20), Some(15)]).unwrap(), [(1, 10), (2, 15)]);
        assert_eq!(after([Some(10), Some(20), Some(10)]).unwrap(), [(1, 10)]);
        assert_eq!(after([Some(10), Some(20), Some(5)]).unwrap(), [(1, 5)]);
    }

    #[test]
    fn the_list_and_its_times_are_bounded_but_a_full_list_can_be_corrected() {
        let full = || (1..=100).map(Some);
        assert_eq!(after(full().chain([None, Some(100)])).unwrap().len(), 100);
        assert!(after(full().chain([Some(101)])).unwrap_err().contains("at most 100"));
        assert!(after([Some(-1)]).is_err() && after([Some(567)]).is_err());
    }
}
