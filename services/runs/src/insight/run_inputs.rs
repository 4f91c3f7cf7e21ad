//! A saved run's inputs and their accuracies, as an analysis takes them.

use axum::http::StatusCode;
use contracts::Member;
use domain::{BoundInput, DEFAULT_MAX_AGE_SECONDS, Run};
use errors::{Problem, Reply};
use thermo::insight::Accuracies;
use thermo::{Parameters, Status};

use crate::Runs;

/// A run's inputs, or a 422 if it has no efficiency.
pub fn parameters_of(run: &Run) -> Reply<Parameters> {
    if run.efficiency.is_some() {
        return Parameters::parse(run.calculation_type, &run.inputs)
            .map_err(|refusal| Problem::invalid(refusal.path_in("inputs"), refusal.cause));
    }
    let cause = if run.batch.is_some() {
        "this run is a moment inside a batch, and only the whole batch has an efficiency"
    } else if run.status == Status::Ok {
        "this run has no efficiency, since it draws on stored heat; take one at high fire"
    } else {
        "this run has no efficiency, since it is not `ok`"
    };
    Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, cause))
}

/// Turns a moment of a cycling burner into the mean of its cycles, and notes that in `doubts`. False if it cannot.
pub fn as_mean_of_cycles(
    parameters: &mut Parameters,
    cycle_efficiency: Option<f64>,
    doubts: &mut Vec<String>,
) -> bool {
    let mean = cycle_efficiency.and_then(|efficiency| parameters.at_efficiency(efficiency));
    let Some(mean) = mean else {
        let cause = "The burner cycles or the load lags, and no whole cycles before this run tell what \
            it buys on average, so no saving is given.";
        doubts.push(cause.to_owned());
        return false;
    };
    *parameters = mean;
    let note = "The burner cycles or the load lags, so the bought heat is taken at its mean over \
        whole cycles.";
    doubts.push(note.to_owned());
    true
}

/// The accuracies as stated today: a sensor's by its binding, and a constant's by its dataset.
pub async fn accuracies(runs: &Runs, member: Member, run: &Run) -> Reply<Accuracies> {
    let dataset = runs.datasets.dataset(member, run.dataset_id).await?;
    let of_constants =
        dataset.map(|dataset| Accuracies::parse(dataset.calculation_type, &dataset.accuracies));
    let mut accuracies = of_constants.transpose()?.unwrap_or_default();
    let Some(id) = run.group_id else { return Ok(accuracies) };
    let Some(group) = runs.ingest.group(member, id).await? else { return Ok(accuracies) };
    for bound in BoundInput::all(&group.bindings, DEFAULT_MAX_AGE_SECONDS)? {
        accuracies.0.retain(|(input, _)| *input != bound.input);
        accuracies.0.extend(bound.accuracy.map(|accuracy| (bound.input, accuracy)));
    }
    Ok(accuracies)
}
