//! The routes for a user's phone number, which gets alerts only once a code has confirmed it.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{Fact, OneTimeMessageFacts};
use errors::{Problem, Reply};
use platform::http::{Body, RequestActor, SignedIn, accepted};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::AppState;
use crate::one_time_message::{Purpose, StoredMessage};
use crate::store::one_time_messages::{self, Filter};
use crate::store::users::{self, User};
use crate::user::{Profile, lock};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PhoneDraft {
    /// With its country code, such as +44 7700 900123.
    phone: String,
}

/// Converts a phone number, as people write it, to E.164.
fn to_e164(typed: &str) -> Option<String> {
    // In "+44 (0)20 …" the 0 is not dialled.
    let compact = typed
        .replace("(0)", "")
        .replace(|character: char| character.is_whitespace() || "-.()/".contains(character), "");
    let digits = compact.strip_prefix('+')?;
    let is_number =
        (7..=15).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_digit());
    (is_number && !digits.starts_with('0')).then_some(compact)
}

/// Give my phone number
///
/// A code is sent to it, which lasts 10 minutes. An earlier number stays in use until this one is confirmed.
#[utoipa::path(put, path = "/api/v1/me/phone", tag = "My account", request_body = PhoneDraft,
    responses((status = 202, description = "The code is on its way", body = Object)))]
pub async fn set_phone(
    SignedIn(session): SignedIn,
    accounts: AppState,
    RequestActor(actor): RequestActor,
    Body(draft): Body<PhoneDraft>,
) -> Reply<Response> {
    let cause = "give the number with its country code, such as +44 7700 900123";
    let phone = to_e164(&draft.phone).ok_or_else(|| Problem::invalid("phone", cause))?;
    accounts.throttle("codes", &format!("code {}", session.user), 5, 3600).await?;
    let message =
        StoredMessage::new(&accounts.runtime, Purpose::Phone, Some(session.user), Some(phone));
    let mut transaction = accounts.pool().begin().await?;
    lock(&mut transaction, session.user).await?;
    one_time_messages::withdraw(&mut transaction, session.user, Purpose::Phone).await?;
    one_time_messages::insert(&mut transaction, &message).await?;
    let fact = Fact::PhoneCodeRequested(OneTimeMessageFacts { letter_id: message.id });
    accounts.outbox.announce(&mut transaction, None, &actor, fact).await?;
    transaction.commit().await?;
    Ok(accepted())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PhoneCode {
    code: String,
}

/// Confirm my phone number
///
/// Each code allows 5 guesses.
#[utoipa::path(post, path = "/api/v1/me/phone/confirmation", tag = "My account", request_body = PhoneCode,
    responses((status = 200, description = "My account", body = Profile)))]
pub async fn confirm_phone(
    SignedIn(session): SignedIn,
    accounts: AppState,
    Body(PhoneCode { code }): Body<PhoneCode>,
) -> Reply<Json<Profile>> {
    let no_code = || Problem::invalid("code", "none is awaited; give the number again");
    let filter =
        Filter { purpose: Some(Purpose::Phone), user: Some(session.user), ..Filter::default() };
    let message = one_time_messages::find(accounts.pool(), filter, accounts.now())
        .await?
        .ok_or_else(no_code)?;
    accounts.throttle("wrong codes", &format!("code {}", message.id), 5, 600).await?;
    if code.replace(' ', "") != message.code(&accounts.runtime) {
        return Err(Problem::invalid("code", "is not the one that was sent"));
    }
    let mut transaction = accounts.pool().begin().await?;
    let user = lock(&mut transaction, session.user).await?;
    if !one_time_messages::consume(&mut transaction, message.id).await? {
        return Err(no_code());
    }
    users::update(&mut transaction, &User { phone: message.address, ..user }).await?;
    transaction.commit().await?;
    Profile::of(&accounts, session.user).await
}

/// Remove my phone number
#[utoipa::path(delete, path = "/api/v1/me/phone", tag = "My account", responses((status = 204, description = "Removed")))]
pub async fn remove_phone(SignedIn(session): SignedIn, accounts: AppState) -> Reply<StatusCode> {
    let mut transaction = accounts.pool().begin().await?;
    let user = User { phone: None, ..lock(&mut transaction, session.user).await? };
    users::update(&mut transaction, &user).await?;
    one_time_messages::withdraw(&mut transaction, user.id, Purpose::Phone).await?;
    transaction.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

#[cfg(test)]
mod tests {
    use super::to_e164;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        for typed in
            ["+447700900123", " +44 7700 900-123", "+44 (0)7700 900123", "+44\u{a0}(7700) 900.123"]
        {
            assert_eq!(to_e164(typed).as_deref(), Some("+447700900123"), "{typed}");
        }
        for typed in ["07700 900123", "+0447700900123", "+44 77", "+44 7700 900123 ext 4"] {
            assert_eq!(to_e164(typed), None, "{typed}");
        }
    }
}
