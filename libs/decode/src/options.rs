//! What a caller states about a body: the query's hints and the times that are accepted.

use contracts::Timestamp;
use domain::DeviceSetup;
use errors::{Problem, Reply};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::binding::GroupContext;
use crate::text::DecimalMark;
use crate::time::DateOrder;

/// The range of times that a reading may have.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[schema(as = Present)]
pub struct AcceptedTimes {
    pub now: Timestamp,
    /// Retention keeps nothing older. Null where it is off.
    pub horizon: Option<Timestamp>,
}

// What ingest tells `heatbalance import`, so that it reads a file as the server would.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Setup {
    #[serde(flatten)]
    pub device: DeviceSetup,
    #[serde(flatten)]
    pub present: AcceptedTimes,
}

/// What the caller says about a body, where the body itself is ambiguous.
#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Hints {
    /// For dates such as 01/02/2026, where both orders fit the whole file.
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    /// The decimal mark of a CSV file, where numbers such as 1,250 leave it open.
    #[param(inline)]
    pub decimal: Option<DecimalMark>,
    /// The text's encoding, such as windows-1251, unless it is UTF-8 or has a byte order mark.
    /// A `charset` in the Content-Type does the same.
    pub charset: Option<String>,
    /// The sheet of a workbook in which several have readings.
    pub sheet: Option<String>,
    /// The zone of times that have no offset, such as Europe/Berlin, in place of the group's.
    pub time_zone: Option<String>,
}

impl Hints {
    pub(crate) fn zone(&self, group: &GroupContext) -> Reply<Option<TimeZone>> {
        let Some(name) = &self.time_zone else { return Ok(group.zone.clone()) };
        let unknown =
            |_| Problem::invalid("timeZone", "unknown; give a name such as Europe/Berlin or UTC");
        TimeZone::get(name).map(Some).map_err(unknown)
    }
}
