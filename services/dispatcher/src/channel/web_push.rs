//! Push notifications to browsers, as in RFC 8030, encrypted as in RFC 8291 and signed as in RFC 8292.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use contracts::PushTarget;
use errors::{Problem, Reply};
use outbound::{Failure, Outbound};
use reqwest::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;
use web_push_native::p256::PublicKey;

use super::{Medium, Outgoing, Provider, jwt};
use crate::text::shortened;

/// With the other fields, and every character escaped, this stays within the protocol's 3,993 bytes.
const MAX_TEXT_BYTES: usize = 1200;
const TTL_SECONDS: i32 = 86_400;
/// The protocol allows 24 hours, by the push service's clock.
const SIGNATURE_SECONDS: i64 = 12 * 3600;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WebPush {
    /// Where push services reach the operator: `mailto:…` or `https://…`.
    contact: String,
    /// PKCS #8 in base64url; by default a new one. Browsers subscribe with the channel's `publicKey`.
    #[serde(default = "new_key")]
    #[schema(write_only, default = "")]
    private_key: String,
}

fn new_key() -> String {
    let key = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new());
    BASE64.encode(key.expect("the system has a random source"))
}

fn encrypted(text: String, p256dh: &str, auth: &str) -> Option<Vec<u8>> {
    let browser = PublicKey::from_sec1_bytes(&BASE64.decode(p256dh).ok()?).ok()?;
    let auth: [u8; 16] = BASE64.decode(auth).ok()?.try_into().ok()?;
    web_push_native::encrypt(text.into_bytes(), &browser, &auth.into()).ok()
}

impl WebPush {
    fn key(&self) -> Result<EcdsaKeyPair, Failure> {
        let der = BASE64.decode(&self.private_key).map_err(Failure::permanent)?;
        EcdsaKeyPair::from_pkcs8(&ES256, &der, &SystemRandom::new()).map_err(Failure::permanent)
    }

    pub fn public_key(&self) -> Result<String, Failure> {
        Ok(BASE64.encode(self.key()?.public_key()))
    }
}

impl Provider for WebPush {
    const SECRETS: &[&str] = &["privateKey"];
    const SENDS_ITS_SECRETS: bool = false;
    const MEDIUM: Medium = Medium::Push;

    fn check(&self) -> Reply<()> {
        if !Url::parse(&self.contact).is_ok_and(|url| ["mailto", "https"].contains(&url.scheme())) {
            return Err(Problem::invalid("contact", "give mailto:ADDRESS, or an https URL"));
        }
        let cause = "is not a P-256 key as PKCS #8 in base64url";
        self.key().map(drop).map_err(|_| Problem::invalid("privateKey", cause))
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let Some(PushTarget::WebPush { endpoint, p256dh, auth }) = &message.device else {
            let cause = "the device is an app, and this channel is for browsers";
            return Err(Failure::permanent(cause));
        };
        let endpoint = Url::parse(endpoint).map_err(Failure::permanent)?;
        let notice = &message.notice;
        let content = json!({"id": message.id, "type": message.event.name(), "title": notice.subject,
            "body": shortened(&notice.text, MAX_TEXT_BYTES), "link": notice.link});
        let body = encrypted(content.to_string(), p256dh, auth)
            .ok_or_else(|| Failure::permanent("the browser's keys are not valid"))?;
        let expires = outbound.clock.now().0 / 1_000_000 + SIGNATURE_SECONDS;
        let key = self.key()?;
        let claims = json!({"aud": endpoint.origin().ascii_serialization(), "exp": expires, "sub": self.contact});
        let token = jwt::signed("ES256", &claims, |text| {
            Ok(key.sign(&SystemRandom::new(), text)?.as_ref().to_vec())
        })?;
        let request = outbound
            .post(&endpoint)
            .await?
            .header(AUTHORIZATION, format!("vapid t={token}, k={}", self.public_key()?))
            .header(CONTENT_ENCODING, "aes128gcm")
            .header(CONTENT_TYPE, "application/octet-stream")
            .header("ttl", TTL_SECONDS)
            .header("urgency", if message.is_urgent { "high" } else { "normal" })
            // A repeat replaces one that the browser has not fetched yet.
            .header("topic", message.id.0.simple().to_string());
        let answer = outbound.exchange(request.body(body)).await?;
        answer.check_status_or_gone(matches!(answer.status.as_u16(), 404 | 410))
    }
}
