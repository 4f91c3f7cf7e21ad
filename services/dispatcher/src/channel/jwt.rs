//! Signs JSON Web Tokens for the push channels.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use outbound::Failure;
use serde_json::{Value, json};

pub fn signed(
    algorithm: &str,
    claims: &Value,
    sign: impl FnOnce(&[u8]) -> Result<Vec<u8>, ring::error::Unspecified>,
) -> Result<String, Failure> {
    let header = json!({"typ": "JWT", "alg": algorithm});
    let text =
        format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    let signature =
        sign(text.as_bytes()).map_err(|_| Failure::permanent("cannot sign with the key"))?;
    Ok(format!("{text}.{}", BASE64.encode(signature)))
}
