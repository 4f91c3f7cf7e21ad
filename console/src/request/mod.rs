//! A browser's request, as the pages receive it.

mod context;
mod form_data;

pub use context::{
    BrowserRequest, Id, PageContext, UNITS_COOKIE, WORKSPACE_COOKIE, preference_cookie,
};
pub use form_data::FormData;
