//! A client that calls the public API in memory, with the browser's session.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::IntoHeaderName;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::response::Response;
use parking_lot::Mutex;
use platform::http::Page;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use tower::ServiceExt;
use uuid::Uuid;

use super::failure::{Failure, Refusal, Reply};

const MAX_ANSWER_BYTES: usize = 64 << 20;
const FORWARDED_HEADERS: [&str; 4] =
    ["cookie", "user-agent", "sec-ch-ua-platform", "x-heatbalance-address"];
const CHANGED_BY_ANOTHER: &str = "someone else has changed this since you opened it, so nothing was saved. \
    What you typed is still here. Open the page in another tab to see their change, or save again to replace it";
const CHANGED_BEFORE_BUTTON: &str = "someone else has changed this since you opened the page, so nothing was done. \
    The page now shows their change";

/// The answer to a POST, with the secret that it shows once.
#[derive(Deserialize)]
pub struct Created {
    pub id: Uuid,
    #[serde(alias = "token", alias = "link")]
    pub secret: Option<String>,
}

#[derive(Clone)]
pub struct Api {
    router: Router,
    headers: HeaderMap,
    /// The ETags of what this request has read, by path.
    etags: Arc<Mutex<HashMap<String, String>>>,
    /// The ETag that the submitted form was rendered with.
    pub form_etag: Option<String>,
    /// The ETag that the pressed button was rendered with.
    pub button_etag: Option<String>,
}

impl Api {
    pub fn new(router: &Router, browser: &HeaderMap) -> Self {
        let forwarded =
            browser.iter().filter(|(name, _)| FORWARDED_HEADERS.contains(&name.as_str()));
        Self {
            router: router.clone(),
            headers: forwarded.map(|(name, value)| (name.clone(), value.clone())).collect(),
            etags: Arc::default(),
            form_etag: None,
            button_etag: None,
        }
    }

    pub fn as_device(&self, token: &str) -> Reply<Self> {
        let without_session = Self { headers: HeaderMap::new(), ..self.clone() };
        without_session.with_header(header::AUTHORIZATION, &format!("Bearer {token}"))
    }

    /// A client for changing something else than what the form or the button was shown with.
    pub fn without_shown_etag(&self) -> Self {
        Self { form_etag: None, button_etag: None, ..self.clone() }
    }

    /// Adds a header to every later call.
    pub fn with_header(mut self, name: impl IntoHeaderName, value: &str) -> Reply<Self> {
        self.headers.insert(name, HeaderValue::try_from(value)?);
        Ok(self)
    }

    /// Calls the API. A path without a leading slash is below `/api/v1/`.
    pub async fn send(&self, method: Method, path: &str, body: Body) -> Reply<Response> {
        let base = if path.starts_with('/') { "" } else { "/api/v1/" };
        let mut request =
            Request::builder().method(method).uri(format!("{base}{path}")).body(body)?;
        *request.headers_mut() = self.headers.clone();
        let response = self.router.clone().oneshot(request).await?;
        if !response.status().is_success() {
            return Err(Failure::Refused(read(response).await?));
        }
        Ok(response)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Reply<T> {
        let response = self.send(Method::GET, path, Body::empty()).await?;
        if let Some(etag) = response.headers().get(header::ETAG) {
            self.etags.lock().entry(path.to_owned()).or_insert(etag.to_str()?.to_owned());
        }
        read(response).await
    }

    /// The ETag of `path`, as this request first read it.
    pub fn etag(&self, path: &str) -> Option<String> {
        self.etags.lock().get(path).cloned()
    }

    /// Like [`Self::get`], with `None` for a 404.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Reply<Option<T>> {
        match self.get(path).await {
            Err(Failure::Refused(refusal)) if refusal.status == 404 => Ok(None),
            other => other.map(Some),
        }
    }

    /// Every item of a list.
    pub async fn all<T: DeserializeOwned>(&self, path: &str) -> Reply<Vec<T>> {
        let first = format!("{path}{}limit=1000", if path.contains('?') { '&' } else { '?' });
        let mut items = Vec::new();
        let mut next = Some(first.clone());
        while let Some(path) = next {
            let page: Page<T> = self.get(&path).await?;
            items.extend(page.items);
            next = page.next.map(|cursor| format!("{first}&cursor={cursor}"));
        }
        Ok(items)
    }

    /// Like [`Self::all`], with each item read again from `{collection}/{id}`, which gives its ETag.
    pub async fn all_with_etags<T: DeserializeOwned>(
        &self,
        list: &str,
        collection: &str,
    ) -> Reply<Vec<T>> {
        let mut items = Vec::new();
        for Created { id, .. } in self.all(list).await? {
            items.extend(self.find(&format!("{collection}/{id}")).await?);
        }
        Ok(items)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Reply<T> {
        read(self.send(Method::POST, path, serde_json::to_vec(body)?.into()).await?).await
    }

    /// Posts, and ignores the answer's body.
    pub async fn post_command(&self, path: &str, body: &impl Serialize) -> Reply<()> {
        self.post::<IgnoredAny>(path, body).await.map(drop)
    }

    pub async fn put(&self, path: &str, body: &impl Serialize) -> Reply<()> {
        self.change(Method::PUT, path, serde_json::to_vec(body)?.into()).await
    }

    pub async fn delete(&self, path: &str) -> Reply<()> {
        self.change(Method::DELETE, path, Body::empty()).await
    }

    /// Sends a change with `If-Match`: the ETag of the form or button, or else the one read earlier.
    async fn change(&self, method: Method, path: &str, body: Body) -> Reply<()> {
        let mut api = self.clone();
        let shown = self.form_etag.clone().or(self.button_etag.clone());
        if let Some(etag) = shown.or_else(|| self.etag(path)) {
            let etag = etag.try_into().map_err(|_| Failure::invalid("etag", "is not an ETag"))?;
            api.headers.insert(header::IF_MATCH, etag);
        }
        match api.send(method, path, body).await {
            Err(Failure::Refused(Refusal { status: 412, .. })) => {
                let is_button = self.button_etag.is_some();
                let detail = if is_button { CHANGED_BEFORE_BUTTON } else { CHANGED_BY_ANOTHER };
                Err(Failure::Refused(Refusal { status: 412, detail: detail.into(), field: None }))
            }
            answer => answer.map(drop),
        }
    }
}

pub async fn read<T: DeserializeOwned>(response: Response) -> Reply<T> {
    let body = axum::body::to_bytes(response.into_body(), MAX_ANSWER_BYTES).await?;
    Ok(serde_json::from_slice(if body.is_empty() { b"null" } else { &body })?)
}

/// A path with a query, in which what is empty is left out.
pub fn with_query<Name: AsRef<str>, Text: ToString>(
    path: &str,
    pairs: impl IntoIterator<Item = (Name, Text)>,
) -> String {
    let pairs = pairs.into_iter().map(|(name, value)| (name, value.to_string()));
    let pairs = pairs.filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
