//! Serves the style sheet, the scripts and the icon, which are built into the binary.

use std::io::Write;
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;

const STYLE: &str = include_str!("../../assets/console.css");
const SCRIPT: &str = include_str!("../../assets/console.js");
const ICON: &str = include_str!("../../assets/icon.svg");
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
const FOREVER: &str = "max-age=31536000, immutable";

/// A hash for each asset's address, so that browsers can cache them for good.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    let assets = [STYLE, SCRIPT, ICON, env!("CARGO_PKG_VERSION")].concat();
    hex::encode(&platform::secrets::hash(assets)[..6])
});

/// plotly.js, compressed. The crate gives it as the first of two script elements.
static PLOTLY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let elements = plotly::Plot::offline_js_sources();
    let script = elements.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
    let (script, _) = script.expect("a script element");
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(script.as_bytes()).expect("it writes to memory");
    encoder.finish().expect("it writes to memory")
});

pub async fn serve(Path(name): Path<String>) -> Response {
    let headers = |content_type| [(CONTENT_TYPE, content_type), (CACHE_CONTROL, FOREVER)];
    match name.as_str() {
        "console.css" => (headers("text/css; charset=utf-8"), STYLE).into_response(),
        "console.js" => (headers(JAVASCRIPT), SCRIPT).into_response(),
        "icon.svg" => (headers("image/svg+xml"), ICON).into_response(),
        "plotly.js" => match tokio::task::spawn_blocking(|| PLOTLY.as_slice()).await {
            Ok(gzip) => (headers(JAVASCRIPT), [(CONTENT_ENCODING, "gzip")], gzip).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        },
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
