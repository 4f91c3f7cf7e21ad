//! The route that lists the keys which a group's newest readings have.

use std::collections::BTreeMap;

use axum::Json;
use contracts::{GroupId, Timestamp, Value};
use domain::{ArrivedKey, ArrivedKeys};
use errors::Reply;
use platform::http::{Path, Viewer};
use serde_json::json;

use super::group_record;
use crate::AppState;
use crate::inputs::Keys;
use crate::store::READINGS;
use crate::store::blocks::OpenBlock;

/// How many blocks of readings are read. A block has some tens of times.
const NEWEST_BLOCKS: usize = 8;

/// See which keys arrive
///
/// It lists the keys of the group's newest readings, bound or not, each with its latest value.
#[utoipa::path(get, path = "/api/v1/groups/{id}/keys", tag = "Groups and devices",
    responses((status = 200, description = "By key", body = ArrivedKeys)))]
pub async fn list_keys(
    Viewer(member): Viewer,
    calculator: AppState,
    Path(id): Path<GroupId>,
) -> Reply<Json<ArrivedKeys>> {
    let group = group_record(&calculator, member, id).await?.group.key;
    let mut connection = calculator.pool().acquire().await?;
    let blocks =
        READINGS.before(&mut connection, group, Timestamp::FAR_FUTURE, NEWEST_BLOCKS).await?;
    let mut keys = Keys::default();
    let mut latest = BTreeMap::new();
    for block in blocks.iter().rev() {
        for moment in OpenBlock::open(block, &mut keys)?.moments()? {
            latest.extend(moment.values().map(|(key, value)| (*key, (moment.at, value.clone()))));
        }
    }
    let item = |(key, (timestamp, value))| {
        let value = match value {
            Value::Number(number) => json!(number),
            Value::Text(text) => json!(&*text),
        };
        ArrivedKey { key: keys.name(key).to_owned(), value, timestamp }
    };
    let mut items = Vec::from_iter(latest.into_iter().map(item));
    items.sort_by(|one, other| one.key.cmp(&other.key));
    Ok(Json(ArrivedKeys { items }))
}
