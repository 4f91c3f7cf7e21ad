//! Tells the datasets service whether an edit fits the bindings of the groups that use the dataset.

use axum::Json;
use axum::extract::State;
use domain::{BoundInput, Dataset};
use errors::{Problem, Reply};
use platform::http::{Body, Engineer};
use uuid::Uuid;

use super::groups::check_fit;
use crate::{Service, store};

const GROUPS_AT_ONCE: i64 = 1000;

pub async fn check_dataset(
    Engineer(member): Engineer,
    State(ingest): Service,
    Body(dataset): Body<Dataset>,
) -> Reply<Json<()>> {
    let mut after = Uuid::nil();
    loop {
        let groups =
            store::groups::list(ingest.pool(), member.workspace, after, GROUPS_AT_ONCE).await?;
        let Some(last) = groups.last() else { return Ok(Json(())) };
        after = last.id.0;
        for group in groups.iter().filter(|group| group.dataset_id == Some(dataset.id)) {
            let bound = BoundInput::all(&group.bindings, group.max_age_seconds)?;
            check_fit(&dataset, &bound).map_err(|misfit| {
                Problem::conflict(format!(
                    "this does not fit the group \"{}\" ({}), whose runs would fail: {}; \
                     change that binding first, or give the group another dataset",
                    group.name, group.id, misfit.detail
                ))
            })?;
        }
    }
}
