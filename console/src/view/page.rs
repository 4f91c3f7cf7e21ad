//! A whole page: its navigation, heading, tabs and panels.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use contracts::Role;
use notation::Units;

use super::{Badge, Block, Link, Panel, Tone, assets, sentence};
use crate::api::Failure;
use crate::request::{BrowserRequest, PageContext, WORKSPACE_COOKIE, preference_cookie};

#[derive(Default, Template)]
#[template(path = "page.html")]
pub struct Page {
    title: String,
    subtitle: String,
    badges: Vec<Badge>,
    tabs: Vec<Link>,
    panels: Vec<Panel>,
    banner: Option<(Tone, String)>,
    status: StatusCode,
    /// `None` outside a session.
    navigation: Option<Navigation>,
}

struct Navigation {
    sections: Vec<Link>,
    user: String,
    workspace: String,
    workspace_id: String,
    is_us: bool,
    /// The page to return to after a switch of the units of measure.
    address: String,
}

const SECTIONS: [(&str, &str, &[&str], Role); 5] = [
    ("Plant", "/", &["/units", "/runs", "/datasets", "/new"], Role::Viewer),
    ("Alerts", "/alerts", &["/alerts", "/rules"], Role::Viewer),
    ("Reports", "/reports", &["/reports", "/monthly", "/destinations"], Role::Viewer),
    (
        "Notifications",
        "/notifications",
        &["/notifications", "/channels", "/deliveries"],
        Role::Engineer,
    ),
    ("Settings", "/prices", &["/prices", "/members", "/retention", "/operations"], Role::Viewer),
];

impl Page {
    pub fn signed_out(title: &str, panels: impl IntoIterator<Item = Panel>) -> Self {
        Self { title: title.to_owned(), panels: Vec::from_iter(panels), ..Self::default() }
    }

    pub fn new(
        context: &PageContext,
        title: &str,
        panels: impl IntoIterator<Item = Panel>,
    ) -> Self {
        let section = |(text, href, below, _): &(&str, &str, &[&str], Role)| {
            let is_below = below.iter().any(|path| context.path().starts_with(path));
            Link::new(*text, *href).current_if(context.path() == *href || is_below)
        };
        let workspace = context.workspace.as_ref();
        let permitted = SECTIONS.iter().filter(|(.., role)| context.can(*role));
        let navigation = Navigation {
            sections: permitted.map(section).collect(),
            user: context.me.name.clone(),
            workspace: workspace.map(|workspace| workspace.name.clone()).unwrap_or_default(),
            workspace_id: workspace.map(|workspace| workspace.id.to_string()).unwrap_or_default(),
            is_us: context.units == Units::Us,
            address: context.address.clone(),
        };
        let page = Self::signed_out(title, panels).with_outcome_banner(context);
        Self { navigation: Some(navigation), ..page }
    }

    /// Adds a banner with the outcome of the form that was sent.
    pub fn with_outcome_banner(mut self, request: &BrowserRequest) -> Self {
        if let Some(refusal) = request.refusal.get() {
            self.banner = Some((Tone::Bad, sentence(&refusal.detail)));
            self.status = StatusCode::from_u16(refusal.status).unwrap_or(self.status);
        } else if !request.query.get("done").is_empty() && request.action().is_none() {
            self.banner = Some((Tone::Good, "Done.".to_owned()));
        }
        self
    }

    pub fn with_subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    pub fn with_badges(self, badges: Vec<Badge>) -> Self {
        Self { badges, ..self }
    }

    /// Adds tabs. The current one is that whose address is the longest prefix of this page's.
    pub fn with_tabs(
        self,
        request: &BrowserRequest,
        tabs: impl IntoIterator<Item = (&'static str, impl Into<String>)>,
    ) -> Self {
        let mut tabs: Vec<_> = tabs.into_iter().map(|(text, href)| Link::new(text, href)).collect();
        let above = tabs.iter_mut().filter(|tab| request.path().starts_with(tab.href.as_str()));
        if let Some(nearest) = above.max_by_key(|tab| tab.href.len()) {
            nearest.is_current = true;
        }
        Self { tabs, ..self }
    }

    fn has_chart(&self) -> bool {
        let mut blocks = self.panels.iter().flat_map(|panel| &panel.blocks);
        blocks.any(|block| matches!(block, Block::Chart(_)))
    }

    fn version(&self) -> &str {
        &assets::VERSION
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        // After a link that names a workspace, the browser stays in that workspace.
        let named =
            self.navigation.as_ref().filter(|navigation| navigation.address.contains("workspace="));
        let cookie =
            named.map(|navigation| [preference_cookie(WORKSPACE_COOKIE, &navigation.workspace_id)]);
        match self.render() {
            Ok(html) => (self.status, cookie, Html(html)).into_response(),
            Err(error) => errors::Problem::from(error).into_response(),
        }
    }
}

/// A handler's failure becomes a redirect or an error page.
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
