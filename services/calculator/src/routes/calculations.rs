//! The route that computes one balance and stores nothing.

use axum::Json;
use domain::Dataset;
use errors::{Problem, Reply};
use platform::http::{Body, OtherFields, Viewer};
use serde::Deserialize;
use thermo::{CalculationType, ParameterMap, Parameters, Report};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Calculation {
    calculation_type: CalculationType,
    parameters: ParameterMap,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

/// Compute a balance
///
/// Nothing is stored. A whole dataset may be sent as it is.
#[utoipa::path(post, path = "/api/v1/calculations", tag = "Runs", request_body = Calculation,
    responses((status = 200, description = "A result of any status", body = Report)))]
pub async fn calculate(_: Viewer, Body(calculation): Body<Calculation>) -> Reply<Json<Report>> {
    calculation.other.allow_only(&[Dataset::READ_ONLY, &["name", "comment"]].concat())?;
    let parameters = Parameters::parse(calculation.calculation_type, &calculation.parameters)
        .map_err(|refusal| Problem::invalid(refusal.path_in("parameters"), refusal.cause))?;
    Ok(Json(parameters.balance().report()))
}
