//! The routes that serve a report's document and the end of the archive's chain.

use anyhow::Context;
use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use contracts::{Attachment, ReportId};
use errors::{Problem, Reply};
use platform::http::{InstanceAdmin, Internal, Path, Viewer};
use tokio_util::io::ReaderStream;

use super::reports::find;
use crate::AppState;
use crate::archive::Link;
use crate::store::reports as store;

/// Fetch a report's document
#[utoipa::path(get, path = "/api/v1/reports/{id}/content", tag = "Reports",
    responses((status = 200, description = "409 until it is issued", content(
        (String = "application/pdf"), (Object = "application/json"), (String = "text/csv"),
        (String = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")))))]
pub async fn get_report_content(
    Viewer(member): Viewer,
    sender: AppState,
    Path(id): Path<ReportId>,
) -> Reply<Response> {
    let report = find(&sender, member, id).await?;
    let Some((sha256, bytes)) = report.issued_at.and(report.sha256.as_ref().zip(report.bytes))
    else {
        let cause = report.cause.as_deref().unwrap_or("it is pending");
        return Err(Problem::conflict(format!("it has not been issued: {cause}")));
    };
    let body = if report.kind.is_export() {
        let path = sender.exports.path(&report, sha256);
        let file = tokio::fs::File::open(path).await.context("cannot open an export")?;
        Body::from_stream(ReaderStream::with_capacity(file, 64 << 10))
    } else {
        store::content(sender.pool(), id).await?.context("a report has lost its document")?.into()
    };
    let headers = [
        (header::CONTENT_TYPE, report.format.content_type().to_owned()),
        (header::CONTENT_LENGTH, bytes.to_string()),
        (header::CONTENT_DISPOSITION, platform::http::attachment(&report.download_name())),
    ];
    Ok((headers, body).into_response())
}

pub async fn get_attachment(
    _: Internal,
    sender: AppState,
    Path(id): Path<ReportId>,
) -> Reply<Json<Attachment>> {
    let pool = sender.pool();
    let report = store::by_id(pool, id).await?.filter(|report| report.standing.is_in_force());
    let (report, content) =
        report.zip(store::content(pool, id).await?).ok_or_else(|| Problem::not_found("report"))?;
    Ok(Json(Attachment {
        file_name: report.download_name(),
        content_type: report.format.content_type().to_owned(),
        content,
    }))
}

/// Read the end of the archive's chain, as the database has it
///
/// Keep the hash elsewhere, for `heatbalance archive verify --head`.
#[utoipa::path(get, path = "/api/v1/admin/archive", tag = "Operations", responses((status = 200, description = "The last entry", body = Link)))]
pub async fn get_archive_head(_: InstanceAdmin, sender: AppState) -> Reply<Json<Link>> {
    Ok(Json(store::archive_head(sender.pool()).await?))
}
