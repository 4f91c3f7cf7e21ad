//! A whole page: its navigation, heading, tabs and panels.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use contracts::Role;
use notation::Units;

use super::{Badge, Block, Link, Panel, Tone, sentence};
use crate::assets;
use crate::visit::{Call, Visit, WORKSPACE_COOKIE, preference};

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
    frame: Option<Frame>,
}

struct Frame {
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
    pub fn outside(title: &str, panels: impl IntoIterator<Item = Panel>) -> Self {
        Self { title: title.to_owned(), panels: Vec::from_iter(panels), ..Self::default() }
    }

    pub fn new(visit: &Visit, title: &str, panels: impl IntoIterator<Item = Panel>) -> Self {
        let section = |(text, href, below, _): &(&str, &str, &[&str], Role)| {
            let is_below = below.iter().any(|path| visit.path().starts_with(path));
            Link::new(*text, *href).current_if(visit.path() == *href || is_below)
        };
        let workspace = visit.workspace.as_ref();
        let frame = Frame {
            sections: SECTIONS.iter().filter(|(.., role)| visit.can(*role)).map(section).collect(),
            user: visit.me.name.clone(),
            workspace: workspace.map(|workspace| workspace.name.clone()).unwrap_or_default(),
            workspace_id: workspace.map(|workspace| workspace.id.to_string()).unwrap_or_default(),
            is_us: visit.units == Units::Us,
            address: visit.address.clone(),
        };
        Self { frame: Some(frame), ..Self::outside(title, panels).answering(visit) }
    }

    /// Adds a banner with the outcome of the form that was sent.
    pub fn answering(mut self, call: &Call) -> Self {
        if let Some(refusal) = call.refusal.get() {
            self.banner = Some((Tone::Bad, sentence(&refusal.detail)));
            self.status = StatusCode::from_u16(refusal.status).unwrap_or(self.status);
        } else if !call.query.get("done").is_empty() && call.action().is_none() {
            self.banner = Some((Tone::Good, "Done.".to_owned()));
        }
        self
    }

    pub fn under(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    pub fn marked(self, badges: Vec<Badge>) -> Self {
        Self { badges, ..self }
    }

    /// Adds tabs. The current one is that whose address is the longest prefix of this page's.
    pub fn tabbed(
        self,
        call: &Call,
        tabs: impl IntoIterator<Item = (&'static str, impl Into<String>)>,
    ) -> Self {
        let mut tabs: Vec<_> = tabs.into_iter().map(|(text, href)| Link::new(text, href)).collect();
        let above = tabs.iter_mut().filter(|tab| call.path().starts_with(tab.href.as_str()));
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
        let named = self.frame.as_ref().filter(|frame| frame.address.contains("workspace="));
        let cookie = named.map(|frame| [preference(WORKSPACE_COOKIE, &frame.workspace_id)]);
        match self.render() {
            Ok(html) => (self.status, cookie, Html(html)).into_response(),
            Err(error) => errors::Problem::from(error).into_response(),
        }
    }
}
