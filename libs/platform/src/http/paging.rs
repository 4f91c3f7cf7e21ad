//! Lists that come in pages, each with a cursor to the next.

use errors::{Problem, Reply};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

const DEFAULT_LIMIT: i64 = 100;
const MAX_LIMIT: i64 = 1000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The size of a page, from 1 to 1,000; by default 100.
    pub limit: Option<i64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

fn page_size(limit: Option<i64>) -> Reply<i64> {
    Some(limit.unwrap_or(DEFAULT_LIMIT))
        .filter(|limit| (1..=MAX_LIMIT).contains(limit))
        .ok_or_else(|| Problem::invalid("limit", format!("give 1 to {MAX_LIMIT}")))
}

impl Paging {
    /// How many rows to fetch: one more than the page, to learn whether another follows.
    pub fn rows(&self) -> Reply<i64> {
        Ok(page_size(self.limit)? + 1)
    }

    pub fn after<Key: std::str::FromStr>(&self) -> Reply<Option<Key>> {
        let key = self.cursor.as_deref().map(str::parse).transpose();
        key.map_err(|_| Problem::unparsable("not the `next` of an earlier page").at("cursor"))
    }

    pub fn after_id(&self) -> Reply<Uuid> {
        Ok(self.after()?.unwrap_or_default())
    }

    /// The cursor as an upper bound, for a list that has the newest first.
    pub fn before_id(&self) -> Reply<Uuid> {
        Ok(self.after()?.unwrap_or(Uuid::max()))
    }

    /// Makes a page of what was fetched with [`Self::rows`].
    pub fn page<T, Key: ToString>(
        &self,
        mut items: Vec<T>,
        key: impl Fn(&T) -> Key,
    ) -> Reply<axum::Json<Page<T>>> {
        let size = page_size(self.limit)? as usize;
        let next = (items.len() > size).then(|| key(&items[size - 1]).to_string());
        items.truncate(size);
        Ok(axum::Json(Page { items, next }))
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    pub next: Option<String>,
}
