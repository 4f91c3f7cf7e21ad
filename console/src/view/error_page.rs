//! Turns a handler's failure into a redirect or an error page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use super::{Block, Link, Page, Panel, sentence};
use crate::api::Failure;

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let refusal = match self {
            Self::Redirect(path) => return Redirect::to(&path).into_response(),
            Self::Refused(refusal) => refusal,
        };
        let status =
            StatusCode::from_u16(refusal.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let title = match refusal.status {
            404 => "That is not here",
            403 => "You may not do that",
            503 => "HeatBalance cannot answer just now",
            _ => "That did not work",
        };
        let links = vec![Link::new("Back to the plant", "/"), Link::new("My account", "/account")];
        let panel = Panel::new("", [Block::Text(sentence(&refusal.detail)), Block::Links(links)]);
        (status, Page::signed_out(title, [panel])).into_response()
    }
}
