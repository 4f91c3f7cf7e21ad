//! Events for MoEngage's Data API, each on the customer whose id is the user's.

use outbound::{Endpoint, Failure, FailureKind, Outbound};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{Medium, Outgoing, Provider};
use crate::text::{notice, shortened};

const MAX_TEXT_BYTES: usize = 2000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MoEngage {
    /// The URL of the account's data centre, such as `https://api-01.moengage.com`.
    base_url: Endpoint,
    /// MoEngage's workspace id.
    app_id: String,
    #[schema(write_only)]
    api_key: String,
}

/// Adds a prefix to a name that starts with `moe_`, which MoEngage reserves.
fn unreserved(name: &str) -> String {
    if name.to_lowercase().starts_with("moe_") { format!("hb_{name}") } else { name.to_owned() }
}

impl Provider for MoEngage {
    const SECRETS: &[&str] = &["apiKey"];
    const MEDIUM: Medium = Medium::Profile;

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let Outgoing { event, notice, .. } = message;
        let data = notice::data(event);
        let known = data.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let mut attributes: Map<String, Value> =
            known.map(|(name, value)| (unreserved(name), value.clone())).collect();
        attributes.insert("deliveryId".into(), json!(message.id));
        let text = notice.followed_by_link(&shortened(&notice.text, MAX_TEXT_BYTES));
        attributes.insert("text".into(), json!(text));
        // MoEngage refuses a time in the future, which another machine's clock can give.
        let at = event.timestamp.min(outbound.clock.now()).0 / 1_000_000;
        let action = json!({"action": unreserved(event.name()), "attributes": attributes, "current_time": at});
        let body = json!({"type": "event", "customer_id": message.address, "actions": [action]});
        let request =
            outbound.post(&self.base_url.with_segments(&["v1", "event", &self.app_id])).await?;
        let request = request.basic_auth(&self.app_id, Some(&self.api_key));
        let answer = outbound.exchange(request.json(&body)).await?;
        answer.check_status()?;
        if answer.json()["status"] == "fail" {
            return Err(answer.failure(FailureKind::Permanent));
        }
        Ok(())
    }
}
