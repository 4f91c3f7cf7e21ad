//! Push notifications to apps through Firebase Cloud Messaging, HTTP v1.

use std::collections::BTreeMap;

use contracts::{PushTarget, Timestamp, TokenHash};
use errors::{Problem, Reply};
use outbound::{Endpoint, Failure, FailureKind, Outbound};
use parking_lot::Mutex;
use platform::secrets;
use reqwest::StatusCode;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Medium, Outgoing, Provider, jwt};
use crate::text::shortened;

const SCOPE: &str = "https://www.googleapis.com/auth/firebase.messaging";
/// With the other fields, and every character escaped, this stays within FCM's 4,096 bytes.
const MAX_TEXT_BYTES: usize = 1200;

/// The cached access tokens with their expiry, by the hash of their service account.
static ACCESS_TOKENS: Mutex<BTreeMap<TokenHash, (String, Timestamp)>> = Mutex::new(BTreeMap::new());

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fcm {
    /// The key file that the Firebase console gives, as it is.
    #[schema(inline)]
    service_account: ServiceAccount,
    /// Sends data messages, which the app must show itself. FCM keeps up to 100 of those for
    /// an Android device that is offline, and otherwise only the newest.
    #[serde(default)]
    data_messages: bool,
    #[serde(default = "base_url")]
    base_url: Endpoint,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct ServiceAccount {
    project_id: String,
    client_email: String,
    private_key: String,
    token_uri: Endpoint,
}

fn base_url() -> Endpoint {
    Endpoint::fixed("https://fcm.googleapis.com")
}

impl ServiceAccount {
    fn key(&self) -> Option<RsaKeyPair> {
        let der = PrivatePkcs8KeyDer::from_pem_slice(self.private_key.as_bytes()).ok()?;
        RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok()
    }

    fn fingerprint(&self) -> TokenHash {
        secrets::hash(json!(self).to_string())
    }

    async fn access_token(&self, outbound: &Outbound) -> Result<String, Failure> {
        let now = outbound.clock.now();
        ACCESS_TOKENS.lock().retain(|_, (_, expires_at)| *expires_at > now);
        if let Some((token, _)) = ACCESS_TOKENS.lock().get(&self.fingerprint()) {
            return Ok(token.clone());
        }
        let key = self.key().ok_or_else(|| Failure::permanent("the private key cannot be read"))?;
        let issued = now.0 / 1_000_000;
        let claims = json!({"iss": self.client_email, "scope": SCOPE, "aud": self.token_uri, "iat": issued, "exp": issued + 3600});
        let assertion = jwt::signed("RS256", &claims, |text| {
            let mut signature = vec![0; key.public().modulus_len()];
            key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text, &mut signature)
                .map(|()| signature)
        })?;
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", &assertion),
        ];
        let answer = outbound.exchange(outbound.post(&self.token_uri).await?.form(&form)).await?;
        answer.check_status()?;
        let grant = answer.json();
        let token = grant["access_token"]
            .as_str()
            .ok_or_else(|| Failure::transient("Google gave no access token"))?;
        let expires_at =
            now.plus_seconds(grant["expires_in"].as_i64().unwrap_or(0).clamp(0, 3600) - 60);
        ACCESS_TOKENS.lock().insert(self.fingerprint(), (token.to_owned(), expires_at));
        Ok(token.to_owned())
    }
}

impl Provider for Fcm {
    const SECRETS: &[&str] = &["serviceAccount"];
    const MEDIUM: Medium = Medium::Push;

    fn check(&self) -> Reply<()> {
        let refusal = || Problem::invalid("serviceAccount.private_key", "is not an RSA key in PEM");
        self.service_account.key().map(drop).ok_or_else(refusal)
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let Some(PushTarget::Fcm { token }) = &message.device else {
            let cause = "the device is a browser, and this channel is for apps";
            return Err(Failure::permanent(cause));
        };
        let account = &self.service_account;
        let notice = &message.notice;
        // With the same tag, a repeat replaces the first on the screen.
        let mut body = json!({"message": {
            "token": token,
            "notification": {"title": notice.subject, "body": shortened(&notice.text, MAX_TEXT_BYTES)},
            "data": {"id": message.id, "type": message.event.name(), "link": notice.link.as_deref().unwrap_or_default()},
            "android": {"priority": if message.is_urgent { "HIGH" } else { "NORMAL" }, "notification": {"tag": message.id}},
            "apns": {"headers": {"apns-collapse-id": message.id}},
        }});
        if self.data_messages {
            let fields = body["message"].as_object_mut().expect("an object");
            let shown = fields.remove("notification").unwrap_or_default();
            fields["android"] = json!({"priority": fields["android"]["priority"]});
            for name in ["title", "body"] {
                fields["data"][name] = shown[name].clone();
            }
        }
        let url =
            self.base_url.with_segments(&["v1", "projects", &account.project_id, "messages:send"]);
        let request = outbound.post(&url).await?.bearer_auth(account.access_token(outbound).await?);
        let mut answer = outbound.exchange(request.json(&body)).await?;
        let details = answer.json()["error"]["details"].take();
        let has_code = |code: &str| {
            details.as_array().into_iter().flatten().any(|detail| detail["errorCode"] == code)
        };
        match answer.status {
            StatusCode::UNAUTHORIZED if !has_code("THIRD_PARTY_AUTH_ERROR") => {
                ACCESS_TOKENS.lock().remove(&account.fingerprint());
                return Err(answer.failure(FailureKind::Transient { retry_after_seconds: None }));
            }
            StatusCode::TOO_MANY_REQUESTS => {
                answer.retry_after_seconds = answer.retry_after_seconds.max(Some(60))
            }
            _ => {}
        }
        answer.check_status_or_gone(has_code("UNREGISTERED"))
    }
}
