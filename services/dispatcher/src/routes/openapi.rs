//! Corrects the derived OpenAPI schema of a channel's settings.

use utoipa::openapi::schema::AnyOf;
use utoipa::openapi::{OpenApi, RefOr, Schema};

/// Allows further fields and several matching kinds. As derived, no channel would fit: a kind's settings
/// share their object with the channel's own fields, and several kinds have the same settings.
pub fn loosen_channel_settings(mut document: OpenApi) -> OpenApi {
    let schemas = &mut document.components.get_or_insert_default().schemas;
    let Some(RefOr::T(Schema::OneOf(settings))) = schemas.get("ChannelSettings").cloned() else {
        return document;
    };
    for kind in &settings.items {
        if let RefOr::Ref(kind) = kind
            && let Some(name) = kind.ref_location.rsplit('/').next()
            && let Some(RefOr::T(Schema::Object(fields))) = schemas.get_mut(name)
        {
            fields.additional_properties = None;
        }
    }
    let any =
        AnyOf { items: settings.items, description: settings.description, ..AnyOf::default() };
    schemas.insert("ChannelSettings".into(), Schema::AnyOf(any).into());
    document
}
